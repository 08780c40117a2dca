package store

import (
	"context"
	"database/sql"
	"fmt"
	"strconv"
	"strings"
	"sync"

	"github.com/cespare/xxhash/v2"
)

// Format is the version of the tables and of the layout of a chunk. The views are no part of it.
const Format = 3

// schemaDigest identifies the declared tables and views. A database records those that it has.
var schemaDigest = sync.OnceValue(func() string {
	digest := xxhash.New()
	for _, t := range tables {
		fmt.Fprint(digest, t.definition(nil))
	}
	for _, v := range views() {
		fmt.Fprint(digest, v.name, v.source)
	}
	fmt.Fprint(digest, glossary)
	return strconv.FormatUint(digest.Sum64(), 16)
})

// keepJoinsOfFormat2 stores what that format's views computed for each question, while the file still has those views.
const keepJoinsOfFormat2 = `
	INSERT INTO internal.joined_deploys BY NAME FROM deploys;
	INSERT INTO internal.joined_deploy_writes BY NAME
		SELECT d.*, w.ts FROM internal.deploy_writes d JOIN internal.tool_writes w USING (object_id, seq);
	INSERT INTO internal.joined_effects BY NAME FROM effects;
	INSERT INTO internal.joined_places BY NAME SELECT DISTINCT cluster, namespace FROM effects;
	DROP VIEW internal.deploy_facts;
	DROP VIEW internal.symptom_facts;
	DROP VIEW internal.trigger_facts;
	DROP MACRO TABLE internal.damage_in;
	DROP MACRO TABLE internal.pod_ailments_in;
	DROP MACRO TABLE internal.pod_deletions_in;
	DROP TABLE internal.symptoms;
	DROP TABLE internal.triggers;
	DROP TABLE IF EXISTS internal.ignore_rules;
`

// migrate gives a database of any format up to Format, or an empty one, the declared tables
// and views, in one transaction. Formats differ only by what was added, which is NULL in old rows.
func migrate(ctx context.Context, db *sql.DB, query func(*view) string) error {
	tx, err := db.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	defer func() { _ = tx.Rollback() }()

	existing, err := columnsIn(ctx, tx, "internal")
	if err != nil {
		return err
	}
	settings := map[Setting]string{settingFormat: strconv.Itoa(Format), settingSchema: schemaDigest()}
	format, _ := getSetting(ctx, db, settingFormat) // an empty database has no settings
	if format == "1" {
		settings[SettingUnscrubbed], settings[SettingOutdated] = "true", "true"
	}
	var statements strings.Builder
	statements.WriteString("CREATE SCHEMA IF NOT EXISTS internal;\n")
	for _, t := range tables {
		definition := t.definition(existing[t.name])
		statements.WriteString(definition)
		if len(existing) > 0 && definition != "" && t.addHistory != nil {
			settings[SettingOutdated] = "true"
		}
	}
	if format == "2" {
		statements.WriteString(keepJoinsOfFormat2)
	}
	for _, v := range views() {
		statements.WriteString(v.definition(query(v)))
	}
	if _, err := tx.ExecContext(ctx, statements.String()); err != nil {
		return err
	}
	if err := describe(ctx, tx); err != nil {
		return err
	}
	for key, value := range settings {
		if err := putSetting(ctx, tx, key, value); err != nil {
			return err
		}
	}
	return tx.Commit()
}

// columnsIn lists the columns of each table and view in a schema.
func columnsIn(ctx context.Context, q querier, schema string) (map[string][]string, error) {
	columns := map[string][]string{}
	var relation, column string
	return columns, scan(ctx, q, `
		SELECT table_name, column_name FROM duckdb_columns()
		WHERE database_name = current_database() AND schema_name = ? AND NOT internal ORDER BY column_index`,
		[]any{schema}, []any{&relation, &column}, func() { columns[relation] = append(columns[relation], column) })
}

// describe comments on each view of the SQL contract, and on its columns.
func describe(ctx context.Context, q querier) error {
	columns, err := columnsIn(ctx, q, "main")
	if err != nil {
		return err
	}
	var comments strings.Builder
	shared := meaningsIn(glossary, "")
	for _, v := range views() {
		if v.takes != "" {
			continue
		}
		fmt.Fprintf(&comments, "COMMENT ON VIEW %s IS %s;\n", v.name, literal(v.about))
		for _, column := range columns[v.name] {
			meaning, own := v.meanings[column]
			if !own {
				meaning = shared[column]
			}
			fmt.Fprintf(&comments, "COMMENT ON COLUMN %s.%q IS %s;\n", v.name, column, literal(meaning))
		}
	}
	_, err = q.ExecContext(ctx, comments.String())
	return err
}
