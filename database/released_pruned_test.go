package database

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/klauspost/compress/zstd"

	"github.com/fieldtrail/fieldtrail/internal/store"
	"github.com/fieldtrail/fieldtrail/internal/store/storetest"
)

// The first release pruned all the evidence of this database, so only its checkpoints know the authors, intents and open findings.
func TestAPrunedReleasedDatabaseKeepsItsState(t *testing.T) {
	packed, err := os.ReadFile("testdata/released/format1-pruned.duckdb.zst")
	check(t, err)
	file, err := zstd.DecodeTo(nil, packed)
	check(t, err)
	path := filepath.Join(t.TempDir(), "db")
	check(t, os.WriteFile(path, file, 0o600))

	d := reopen(t, storetest.Open(t, path, store.Options{}), Options{})
	check(t, d.Rebuild(t.Context()))
	storetest.EqualRows(t, "findings",
		d.rows("SELECT concat_ws(' ', name, kind, username, new_value::JSON ->> '$') AS f FROM findings WHERE kind IN ('drift', 'orphan')"),
		[]string{
			`{"f":"new-style drift oncall@example.com 1Gi"}`,
			`{"f":"old-style drift oncall@example.com 1Gi"}`,
			`{"f":"settings orphan system:serviceaccount:ci:deployer true"}`,
		})
	storetest.EqualRows(t, "owners", d.rows("SELECT count(username) AS n FROM ownership WHERE to_seq IS NULL"), []string{`{"n":63}`})
}
