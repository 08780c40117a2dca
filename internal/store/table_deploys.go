package store

import (
	"context"
	"encoding/json"

	"github.com/fieldtrail/fieldtrail/internal/model"
)

func init() {
	declareDerived("runs", func(h *model.History) []model.Run { return h.Runs }, func(r *row, run *model.Run) {
		r.integer("emitted_at", run.EmittedAt)
		r.text("audit_id", run.AuditID)
		r.text("tool", string(run.Tool))
		r.text("revision", run.Revision)
		r.text("action", string(run.Action))
		r.optionalInteger("rollback_to", run.RollbackTo)
		r.text("status", string(run.Status))
		r.text("chart", run.Chart)
		r.application(run.Application)
		r.text("username", run.Actor.Username)
		r.text("principal", run.Actor.Who())
		r.text("user_agent", run.UserAgent)
		r.text("initiated_by", run.InitiatedBy)
		r.text("requested_by", run.RequestedBy)
		r.boolean("remote", run.Remote)
		r.timestamp("started_at", run.StartedAt)
		r.timestamp("ended_at", run.EndedAt)
		r.text("evidence", string(run.Evidence))
	})
	declareDerived("tool_writes", func(h *model.History) []model.ToolWrite { return h.ToolWrites }, func(r *row, w *model.ToolWrite) {
		r.integer("emitted_at", w.EmittedAt)
		r.integer("seq", w.Seq)
		r.timestamp("ts", w.At)
		r.text("audit_id", w.AuditID)
		r.text("tool", string(w.Tool))
		r.text("username", w.Username)
		r.text("principal", w.Who())
		r.text("user_agent", w.UserAgent)
		r.bigint("series", w.Series)
		r.application(w.Application)
		r.text("action", string(w.Action))
		r.text("change_cause", w.ChangeCause)
		r.boolean("failed", w.Failed)
		r.boolean("is_record", w.Record)
		r.text("part", string(w.Part))
		r.boolean("spanned", w.Spanned)
	})
	declareDerived("intents", func(h *model.History) []model.Intent { return h.Intents }, func(r *row, i *model.Intent) {
		r.integer("emitted_at", model.AtEnd)
		r.text("path", string(i.Path))
		r.text("value", string(i.Value))
		r.actor(i.Actor)
		r.text("tool", string(i.Tool))
		r.text("application", i.Application.Name)
		r.text("audit_id", i.AuditID)
		r.text("evidence", string(i.Evidence))
	})
	declareDerived("unknown_intents", func(h *model.History) []model.UnknownIntent { return h.UnknownIntents },
		func(r *row, u *model.UnknownIntent) {
			r.integer("emitted_at", model.AtEnd)
			r.timestamp("ts", u.At)
			r.actor(u.Actor)
			r.text("tool", string(u.Tool))
			r.text("reason", u.Reason)
		})
	deploySettings := func(h *model.History) []model.DeploySettings { return h.DeploySettings }
	declareDerived("deploy_settings", deploySettings, func(r *row, settings *model.DeploySettings) {
		r.integer("emitted_at", model.AtEnd)
		r.text("settings", jsonText(settings))
	})
}

func (r *row) application(a model.Application) {
	r.text("application", a.Name)
	r.text("application_namespace", a.Namespace)
}

// DeploySettings lists the settings that the analysis has found, in a fixed order.
func (tx *Tx) DeploySettings(ctx context.Context) (all []model.DeploySettings, err error) {
	const list = "SELECT '[' || coalesce(string_agg(settings, ',' ORDER BY settings), '') || ']' FROM internal.deploy_settings"
	var text string
	if err := scan(ctx, tx.conn, list, nil, []any{&text}, func() {}); err != nil {
		return nil, err
	}
	err = json.Unmarshal([]byte(text), &all)
	return all, err
}

// MarkApplications makes pending the objects that some applications want something of. Their checkpoints still hold.
func (tx *Tx) MarkApplications(ctx context.Context, names []string) {
	tx.exec(ctx, `
		INSERT INTO internal.pending (object_id, arrival, earliest, never_derived)
		SELECT DISTINCT object_id, ?, TIMESTAMP '9999-01-01', false FROM internal.intents
		WHERE application IN (SELECT unnest(?::VARCHAR::JSON::VARCHAR[]))`, tx.store.lastFrame.Load(), jsonText(names))
}

// MarkShared makes pending the objects over which one of some applications has met another. It reports whether there is one.
func (tx *Tx) MarkShared(ctx context.Context, names []string) (marked bool, err error) {
	if len(names) == 0 {
		return false, nil
	}
	const mark = `
		INSERT INTO internal.pending (object_id, arrival, earliest, never_derived)
		SELECT DISTINCT object_id, ?, TIMESTAMP '9999-01-01', false FROM internal.findings
		WHERE deployer <> other_deployer AND list_has_any(?::VARCHAR::JSON::VARCHAR[],
			[regexp_extract(deployer, '[^ /]+$'), regexp_extract(other_deployer, '[^ /]+$')])
		RETURNING true`
	err = scan(ctx, tx.conn, mark, []any{tx.store.lastFrame.Load(), jsonText(names)}, []any{&marked}, func() {})
	return marked, err
}
