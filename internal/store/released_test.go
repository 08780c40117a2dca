package store

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/fieldtrail/fieldtrail/internal/model"
)

func openReleased(t *testing.T, options Options) *Store {
	t.Helper()
	packed, err := os.ReadFile("../../database/testdata/released/format1.duckdb.zst")
	check(t, err)
	file, err := decoder().DecodeAll(packed, nil)
	check(t, err)
	path := filepath.Join(t.TempDir(), "db")
	check(t, os.WriteFile(path, file, 0o600))
	return mustOpen(t, path, options)
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// A repeat is known by the hash of these bytes.
func TestObservationsAreSpeltAsInTheRelease(t *testing.T) {
	ctx, headers, compared := t.Context(), headerReader{}, 0
	check(t, openReleased(t, Options{ReadOnly: true}).View(ctx, func(tx *Tx) error {
		ids, err := tx.ids(ctx, "SELECT object_id FROM internal.objects")
		check(t, err)
		byObject, err := tx.Chunks(ctx, ids)
		check(t, err)
		for _, chunks := range byObject {
			for _, chunk := range chunks {
				check(t, tx.Load(ctx, []*Frame{&chunk.Frame}))
				records, err := chunk.records()
				check(t, err)
				for _, r := range records {
					var o model.Observation
					check(t, headers.read(string(r.header), &o))
					if header, err := new(headerWriter).spell(&o); err != nil || string(header) != string(r.header) {
						t.Fatalf("got %s (%v)\nwant %s", header, err, r.header)
					}
					compared++
				}
			}
		}
		return nil
	}))
	if compared < 1000 {
		t.Errorf("only %d observations were compared", compared)
	}
}

func TestMigrationEndsWithTheColumnsOfANewDatabase(t *testing.T) {
	const columns = `SELECT concat_ws(' ', schema_name, table_name, column_name, data_type, comment) FROM duckdb_columns() WHERE NOT internal ORDER BY ALL`
	want := column(t, mustOpen(t, filepath.Join(t.TempDir(), "db"), Options{Create: true}), columns)
	if got := column(t, openReleased(t, Options{ReadOnly: true}), columns); !slices.Equal(got, want) {
		t.Errorf("got %q\nwant %q", got, want)
	}
}

func TestMissingColumnsAndChangedViewsAreMended(t *testing.T) {
	s := openReleased(t, Options{})
	const forecasts = "SELECT count(*) || ' ' || count(forecast) FROM overrides"
	mustExec(t, s, `ALTER TABLE internal.findings DROP COLUMN forecast; DROP TABLE internal.rollouts;
		CREATE OR REPLACE VIEW overrides AS SELECT 1; UPDATE internal.settings SET value = 'other' WHERE key = 'schema'`)
	want := column(t, s, "SELECT count(*) || ' 0' FROM internal.findings WHERE kind = 'override'")
	check(t, s.Close())

	s = mustOpen(t, s.Path(), Options{ReadOnly: true})
	if got := column(t, s, forecasts); !slices.Equal(got, want) {
		t.Errorf("%s gives %s, want %s", forecasts, got, want)
	}
	mustExec(t, s, "FROM rollouts")
}

func TestAnExportThatLacksColumnsAndViewsOpens(t *testing.T) {
	s, folder := openReleased(t, Options{ReadOnly: true, AllowExternalAccess: true}), t.TempDir()
	for path, rows := range map[string]string{
		"findings/cluster=a/day=2026-01-01/shard-0-of-1.0.parquet": "SELECT 'a' AS cluster, 'override' AS kind, '3'::JSON AS new_value",
		"findings/cluster=b/day=2026-01-01/shard-0-of-1.0.parquet": "SELECT 'b' AS cluster, 'override' AS kind, 'keep' AS forecast",
		"_exports/cluster=a/shard-0-of-1.json":                     "SELECT 1 AS format, 'a' AS cluster, 0 AS shard, 1 AS shards, true AS complete",
	} {
		path = filepath.Join(folder, path)
		check(t, os.MkdirAll(filepath.Dir(path), 0o700))
		mustExec(t, s, "COPY ("+rows+") TO "+literal(path))
	}
	got := column(t, mustOpen(t, folder, Options{ReadOnly: true}),
		"SELECT concat_ws(' ', cluster, new_value, typeof(new_value), forecast, summary) FROM overrides ORDER BY ALL")
	if want := []string{"a 3 JSON", "b JSON keep"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
