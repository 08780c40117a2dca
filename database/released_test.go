package database

import (
	"crypto/sha256"
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/klauspost/compress/zstd"

	"github.com/fieldtrail/fieldtrail/fixtures/workload"
	"github.com/fieldtrail/fieldtrail/ingest"
	"github.com/fieldtrail/fieldtrail/internal/model"
	"github.com/fieldtrail/fieldtrail/internal/store"
	"github.com/fieldtrail/fieldtrail/internal/store/storetest"
)

var release = flag.Bool("release", false, "write the database of the present format to testdata/released")

// releasedWrites is a history of which a released database holds all but the last writes, and has pruned the first.
var releasedWrites = workload.ConfigMaps{Objects: 1, WritesEach: 1200}

// releasedFormat is the latest format of which testdata/released has a database.
const releasedFormat = 3

const releasedPruned, releasedHeld = 100, 1190

func digestOf(t *testing.T, s *store.Store, query string) string {
	rows := storetest.Rows(t, s, query)
	return fmt.Sprintf("%d rows, sha256 %x", len(rows), sha256.Sum256([]byte(strings.Join(rows, "\n"))))
}

// TestReleasedDatabasesOpenWhole keeps the promise that a database, once written, keeps working.
func TestReleasedDatabasesOpenWhole(t *testing.T) {
	if *release {
		writeReleased(t, fmt.Sprintf("testdata/released/format%d", store.Format))
	}
	history := generated(t, releasedWrites)
	for format := 1; format <= releasedFormat; format++ {
		path, digests := readReleased(t, fmt.Sprintf("testdata/released/format%d", format))

		s := storetest.Open(t, path, store.Options{ReadOnly: true})
		for query, want := range digests {
			if got := digestOf(t, s, query); got != want {
				t.Errorf("format %d: %s: got %s, want %s", format, query, got, want)
			}
		}
		state, err := NewSource(s).StateAt(t.Context(), history[0].Object, time.Time{})
		if err != nil || !strings.Contains(string(state.Document), fmt.Sprintf(`"heartbeat":"%d"`, releasedHeld-2)) {
			t.Errorf("format %d: the object is %s (%v)", format, state.Document, err)
		}
		const writes = "SELECT name, audit_id, ts, username FROM writes WHERE namespace <> 'load'"
		before := storetest.Rows(t, s, writes)
		check(t, s.Close())

		// Its evidence and its settled checkpoint must still be readable, and take more.
		d := reopen(t, storetest.Open(t, path, store.Options{}), Options{})
		check(t, d.Rebuild(t.Context()))
		storetest.EqualRows(t, "after a rebuild, writes", d.rows(writes), before)
		const owners = "SELECT path, manager, username, valid_from FROM ownership WHERE namespace = 'load' AND to_seq IS NULL"
		storetest.EqualRows(t, "after an ingest, ownership", d.ingested(history).rows(owners), newDatabase(t, Options{}).ingested(history).rows(owners))
	}
}

// readReleased unpacks a released database, and returns the digests of what queries gave in its release.
func readReleased(t *testing.T, stem string) (path string, digests map[string]string) {
	packed, err := os.ReadFile(stem + ".duckdb.zst")
	if err != nil {
		t.Fatalf("%v; a new format needs its database: make released-database", err)
	}
	decoder, err := zstd.NewReader(nil)
	check(t, err)
	defer decoder.Close()
	file, err := decoder.DecodeAll(packed, nil)
	check(t, err)
	path = filepath.Join(t.TempDir(), "db")
	check(t, os.WriteFile(path, file, 0o600))

	text, err := os.ReadFile(stem + ".json")
	check(t, err)
	check(t, json.Unmarshal(text, &digests))
	return path, digests
}

func writeReleased(t *testing.T, stem string) {
	history := generated(t, releasedWrites)
	d := newDatabase(t, Options{}).ingested(history[:releasedHeld])
	check(t, d.Prune(t.Context(), history[releasedPruned].Received))

	// With a damaged line, and writes that are unfinished or lack bodies, so that no relation is empty.
	lines, err := workload.Lines(recordings + "incidents/audit.jsonl.gz")
	check(t, err)
	lines = slices.DeleteFunc(lines, func(line string) bool { return strings.Contains(line, `"resource":"events"`) })
	log := strings.NewReader(strings.Join(lines, "") + `{"kind":"Event","apiVersion":"audit.k8s.io/v1","auditID":` + "\n")
	check(t, ingest.ReadStream(t.Context(), "audit.log", log, readOptions, func(batch model.Batch) error { return d.Add(t.Context(), batch) }))
	unfinished := history[releasedHeld-1]
	unfinished.Object.Name, unfinished.Completed, unfinished.Code, unfinished.Bodies = "unfinished", time.Time{}, 0, model.Bodies{}
	unnamed, named := history[0], history[1]
	unnamed.Object.Namespace, unnamed.Object.Name = "sparse", ""
	unnamed.Bodies = model.Bodies{Request: `{"metadata":{"generateName":"job-"}}`}
	named.Object.Namespace, named.Object.Name, named.FieldManager, named.Bodies = "sparse", "job-x7k2p", "helm", model.Bodies{}
	edited := history[9]
	edited.Object, edited.Bodies = named.Object, model.Bodies{}
	check(t, d.Add(t.Context(), model.Batch{Shortfalls: []model.Shortfall{{Kind: model.ShortfallPartialExport, Source: "audit.log"}}}))
	d.ingested([]model.Observation{unfinished, unnamed, named, edited})

	digests := map[string]string{}
	for _, row := range d.rows(`
		SELECT 'SELECT ' || string_agg(column_name, ', ' ORDER BY column_index) || ' FROM ' || table_name AS query
		FROM duckdb_columns() WHERE schema_name = 'main' AND NOT internal
			AND table_name <> 'tools' -- its rows are the program's, and not the database's
		GROUP BY table_name`) {
		var view struct{ Query string }
		check(t, json.Unmarshal([]byte(row), &view))
		if strings.HasSuffix(view.Query, " shortfalls") {
			view.Query += " WHERE kind <> 'outdated'" // as a later release may find it
		}
		if digests[view.Query] = digestOf(t, d.store, view.Query); strings.HasPrefix(digests[view.Query], "0 rows") {
			t.Errorf("%s gives no rows", view.Query)
		}
	}
	check(t, d.store.Close())

	file, err := os.ReadFile(d.store.Path())
	check(t, err)
	encoder, err := zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedBestCompression))
	check(t, err)
	text, err := json.MarshalIndent(digests, "", "  ")
	check(t, err)
	check(t, os.MkdirAll(filepath.Dir(stem), 0o755))
	check(t, os.WriteFile(stem+".duckdb.zst", encoder.EncodeAll(file, nil), 0o644))
	check(t, os.WriteFile(stem+".json", append(text, '\n'), 0o644))
}
