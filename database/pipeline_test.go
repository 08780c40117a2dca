package database

import (
	"bytes"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"

	"github.com/fieldtrail/fieldtrail/fixtures/workload"
	"github.com/fieldtrail/fieldtrail/ingest"
	"github.com/fieldtrail/fieldtrail/internal/model"
	"github.com/fieldtrail/fieldtrail/internal/store"
	"github.com/fieldtrail/fieldtrail/internal/store/storetest"
	"github.com/fieldtrail/fieldtrail/query"
)

func TestNextWriterFinishesWhatIsPending(t *testing.T) {
	t.Parallel()
	all := generated(t, workload.ConfigMaps{Objects: 3, WritesEach: 12})
	want := newDatabase(t, Options{}).ingested(all).contents()

	for name, leave := range map[string]func(database){
		"evidence that is not analyzed": func(d database) { d.ingested(all[:9]).flushed(all[9:]) },
		"rows of another analyzer": func(d database) {
			_, err := d.ingested(all).store.DB().ExecContext(t.Context(), `
				UPDATE internal.settings SET value = '0' WHERE key = 'analyzer'; UPDATE internal.steps SET username = 'wrong'`)
			check(t, err)
		},
	} {
		t.Run(name, func(t *testing.T) {
			d := newDatabase(t, Options{})
			leave(d)
			next := reopen(t, d.store, Options{})
			if pending, err := d.store.Pending(t.Context()); err != nil || pending != 3 {
				t.Errorf("%d objects are pending (%v), want 3", pending, err)
			}
			if _, err := d.store.Export(t.Context(), t.TempDir(), ""); err == nil || !strings.Contains(err.Error(), "did not finish") {
				t.Errorf("Export: got %v; want a refusal", err)
			}
			check(t, next.Analyze(t.Context()))
			storetest.Equal(t, next.contents(), want)
		})
	}
}

func TestHugeEvidenceAndOddTextSurvive(t *testing.T) {
	t.Parallel()
	all := generated(t, workload.ConfigMaps{Objects: 1, WritesEach: 24, Payload: 900_000})
	all[0].UserAgent, all[0].Source.File = "<a>\x00\u2028'", "caf\xe9.log"
	d := newDatabase(t, Options{}).ingested(all)
	for query, want := range map[string]string{
		`SELECT length(new_value->>'$') AS n FROM field_changes WHERE path = '.data.payload'`: `{"n":900000}`,
		`SELECT count(*) AS n FROM field_changes WHERE path = '.data.heartbeat'`:              `{"n":22}`,
		`SELECT hex(user_agent) AS agent, source FROM writes WHERE seq = 1`:                   `{"agent":"3C613E00E280A827","source":"caf` + "\uFFFD" + `.log:1"}`,
	} {
		storetest.EqualRows(t, query, d.rows(query), []string{want})
	}
}

func TestManyLongValuesFitInLittleMemory(t *testing.T) {
	t.Parallel()
	const objects, size = 100, 900_000
	s := storetest.New(t, store.Options{MemoryLimit: NewBudget(MinMemoryLimit).Database, Threads: 1})
	d := reopen(t, s, Options{}).ingested(generated(t, workload.ConfigMaps{Objects: objects, WritesEach: 1, Payload: size}))
	_, err := s.DB().ExecContext(t.Context(), "CHECKPOINT")
	check(t, err)
	storetest.EqualRows(t, "payloads", d.rows(`SELECT count(*) AS n FROM field_changes WHERE strlen(new_value) > 900000`), []string{`{"n":100}`})
}

func TestEphemeralObjectsGetAHistoryOnlyIfAsked(t *testing.T) {
	t.Parallel()
	events := generated(t, workload.ConfigMaps{Objects: 2, WritesEach: 3})
	for i := range events {
		events[i].Object.Resource = "events"
	}
	d := newDatabase(t, Options{}).ingested(events)
	if writes, changes := len(d.rows("FROM writes")), len(d.rows("FROM field_changes")); writes == 0 || changes > 0 {
		t.Errorf("there are %d writes and %d changes; want writes alone", writes, changes)
	}
	if bytes.Contains(decompressed(t, d.store), []byte("heartbeat")) {
		t.Error("bodies are stored")
	}

	reopen(t, d.store, Options{TrackEphemeral: true})
	remembering := reopen(t, d.store, Options{}).ingested(events)
	storetest.Equal(t, remembering.contents(), newDatabase(t, Options{TrackEphemeral: true}).ingested(events).contents())
}

// decompressed returns all the evidence and checkpoints.
func decompressed(t *testing.T, s *store.Store) []byte {
	t.Helper()
	var encoded string
	check(t, s.DB().QueryRowContext(t.Context(), `SELECT string_agg(hex(data), '' ORDER BY frame_id, part) FROM internal.frames`).Scan(&encoded))
	frames, err := hex.DecodeString(encoded)
	check(t, err)
	decoder, err := zstd.NewReader(nil)
	check(t, err)
	defer decoder.Close()
	raw, err := decoder.DecodeAll(frames, nil)
	check(t, err)
	return raw
}

// secretValues lists the values of the Secrets in a log, plain and in base64.
func secretValues(t *testing.T, log string) (values []string) {
	t.Helper()
	lines, err := workload.Lines(log)
	check(t, err)
	for _, line := range lines {
		var event struct {
			ResponseObject struct {
				Kind string
				Data map[string][]byte
			}
		}
		if !strings.Contains(line, `"resource":"secrets"`) || json.Unmarshal([]byte(line), &event) != nil {
			continue
		}
		for _, value := range event.ResponseObject.Data {
			if len(value) > 12 { // shorter ones could occur by chance
				values = append(values, string(value), base64.StdEncoding.EncodeToString(value))
			}
		}
	}
	if len(values) == 0 {
		t.Fatal("the log holds no Secret to leak")
	}
	slices.Sort(values)
	return slices.Compact(values)
}

func TestSecretValuesNeverReachTheDisk(t *testing.T) {
	t.Parallel()
	const log = recordings + "incidents/audit.jsonl.gz"
	d := newDatabase(t, Options{})
	options, err := d.ReadOptions(t.Context())
	check(t, err)
	add := func(batch model.Batch) error { return d.Add(t.Context(), batch) }
	check(t, ingest.Read(t.Context(), []string{log, recordings + "incidents/after.yaml"}, options, add))
	d.ingested(nil)

	stored := decompressed(t, d.store)
	if !bytes.Contains(stored, []byte(model.RedactedPrefix)) {
		t.Fatal("the evidence holds no Secret")
	}
	for _, rows := range d.contents() {
		if text := strings.Join(rows, ""); strings.Contains(text, `"`+model.RedactedPrefix) {
			t.Error("a derived row shows an HMAC")
		} else {
			stored = append(stored, text...)
		}
	}
	check(t, d.Prune(t.Context(), *d.Summary().Last)) // for checkpoints
	stored = append(stored, decompressed(t, d.store)...)
	check(t, d.store.Close())
	file, err := os.ReadFile(d.store.Path())
	check(t, err)

	for _, value := range append(secretValues(t, log), string(options.SecretKey)) {
		if bytes.Contains(stored, []byte(value)) || bytes.Contains(file, []byte(value)) {
			t.Errorf("the database holds %q", value)
		}
	}
}

func TestExportedShardsAddUpToASingleRun(t *testing.T) {
	t.Parallel()
	all := recorded(t, "incidents/audit.jsonl.gz", "incidents/after.yaml")
	tree := filepath.Join(t.TempDir(), "it's [a] tree")
	export := func(shard store.Shard, observations []model.Observation) error {
		s := storetest.New(t, store.Options{AllowExternalAccess: true})
		defer s.Close()
		reopen(t, s, Options{Shard: shard}).ingested(observations)
		_, err := s.Export(t.Context(), tree, "")
		return err
	}

	// The first shard's files, of other days, are replaced further down.
	check(t, export(store.Shard{Index: 0, Count: 3}, generated(t, workload.ConfigMaps{Objects: 9, WritesEach: 12})))
	partial := storetest.Open(t, tree, store.Options{ReadOnly: true})
	if got := shortfallsOf(t, partial, query.Filter{}); len(got) != 1 || got[0].Kind != model.ShortfallShards || got[0].Count != 2 {
		t.Errorf("readers are told %q", got)
	}
	for index := range 3 {
		check(t, export(store.Shard{Index: index, Count: 3}, all))
	}
	if err := export(store.Whole, all[:10]); err == nil || !strings.Contains(err.Error(), "rows would repeat") {
		t.Errorf("got %v; want another number of shards refused", err)
	}
	shards, err := Open(t.Context(), tree, store.Options{ReadOnly: true})
	check(t, err)
	defer shards.Close()
	storetest.Equal(t, storetest.ContentsOf(t, shards), newDatabase(t, Options{}).ingested(all).contents())
}

func TestShardsTogetherLinkWritesToTheirEffects(t *testing.T) {
	t.Parallel()
	all, tree := recorded(t, "life/audit.jsonl.gz"), t.TempDir()
	for index := range 2 {
		s := storetest.New(t, store.Options{AllowExternalAccess: true})
		reopen(t, s, Options{Shard: store.Shard{Index: index, Count: 2}}).ingested(all)
		_, err := s.Export(t.Context(), tree, "")
		check(t, err)
	}
	want := newDatabase(t, Options{}).ingested(all).contents()
	if len(want["effects"]) == 0 || len(want["deploys"]) == 0 {
		t.Fatal("the recording has no effects or no deploys to compare")
	}
	shards, err := Open(t.Context(), tree, store.Options{ReadOnly: true, AllowExternalAccess: true})
	check(t, err)
	defer shards.Close()
	storetest.Equal(t, storetest.ContentsOf(t, shards), want)

	// Other readers have only the files.
	joined := t.TempDir()
	_, err = shards.Export(t.Context(), joined, "")
	check(t, err)
	storetest.Equal(t, storetest.ContentsAt(t, joined), want)
	for _, relation := range []string{"effects", "deploys", "writes", "findings"} {
		files := fmt.Sprintf("read_parquet('%s/%s/**/*.parquet', hive_partitioning = false)", joined, relation)
		storetest.EqualRows(t, relation, storetest.Rows(t, shards, "SELECT COLUMNS(lambda c: c <> 'source') FROM "+files), want[relation])
	}
}
