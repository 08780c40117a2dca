package store

import "context"

// Setting names a fact that a database records about itself.
type Setting string

const (
	settingFormat Setting = "format"
	settingSchema Setting = "schema"
	// settingUnvacuumed counts the writers since the last vacuum.
	settingUnvacuumed Setting = "unvacuumed"
	// SettingAnalyzer is the version of the analyzer that derived the rows.
	SettingAnalyzer Setting = "analyzer"
	// SettingShard is the share of the objects that the database holds, as I/N.
	SettingShard Setting = "shard"
	// SettingEphemeral is set once Events, Leases and review requests get a field history.
	SettingEphemeral Setting = "ephemeral"
	// SettingClusters gives, as JSON, the name of each cluster by the id that exports have for it.
	SettingClusters Setting = "clusters"
	// SettingKey is a fingerprint of the key under which Secrets' values are hashed.
	SettingKey Setting = "key"
	// SettingDeployers holds the deployers' settings under which the rows were derived, as JSON.
	SettingDeployers Setting = "deploy_settings"
	// SettingOutdated is set from a migration that added columns until the rows are to be derived again.
	SettingOutdated Setting = "outdated"
	// SettingUnscrubbed is set while the file may hold values that format 1 did not redact.
	SettingUnscrubbed Setting = "unscrubbed"
)

// SettingCursor is how far a log service has been read into a cluster.
func SettingCursor(cluster, source string) Setting {
	return Setting("cursor " + jsonText([]string{cluster, source}))
}

var _ = declare("settings", func(r *row, _ *Setting) {
	r.name("key", "")
	r.name("value", "")
})

// Setting returns the recorded value, or "" if there is none.
func (tx *Tx) Setting(ctx context.Context, key Setting) (string, error) {
	return getSetting(ctx, tx.conn, key)
}

// Set records a value.
func (tx *Tx) Set(ctx context.Context, key Setting, value string) {
	tx.fail(putSetting(ctx, tx.conn, key, value))
}

func getSetting(ctx context.Context, q querier, key Setting) (value string, err error) {
	err = scan(ctx, q, `SELECT value FROM internal.settings WHERE key = ?`, []any{string(key)}, []any{&value}, func() {})
	return value, err
}

func putSetting(ctx context.Context, q querier, key Setting, value string) error {
	if _, err := q.ExecContext(ctx, `DELETE FROM internal.settings WHERE key = ?`, string(key)); err != nil {
		return err
	}
	_, err := q.ExecContext(ctx, `INSERT INTO internal.settings VALUES (?, ?)`, string(key), value)
	return err
}
