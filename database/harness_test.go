package database

import (
	"slices"
	"strings"
	"testing"

	"github.com/fieldtrail/fieldtrail/fixtures/workload"
	"github.com/fieldtrail/fieldtrail/ingest"
	"github.com/fieldtrail/fieldtrail/internal/model"
	"github.com/fieldtrail/fieldtrail/internal/store"
	"github.com/fieldtrail/fieldtrail/internal/store/storetest"
)

const recordings = "../fixtures/recordings/"

var readOptions = ingest.Options{SecretKey: []byte("a key for tests")}

// database is a pipeline into a new store, whose methods fail the test on any error.
type database struct {
	*Pipeline
	t *testing.T
}

func newDatabase(t *testing.T, options Options) database {
	t.Helper()
	return reopen(t, storetest.New(t, store.Options{}), options)
}

func reopen(t *testing.T, s *store.Store, options Options) database {
	t.Helper()
	p, err := New(t.Context(), s, options)
	check(t, err)
	return database{p, t}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (d database) flushed(observations []model.Observation) database {
	d.t.Helper()
	check(d.t, d.Add(d.t.Context(), model.Batch{Observations: observations}))
	check(d.t, d.Flush(d.t.Context()))
	return d
}

func (d database) ingested(observations []model.Observation) database {
	d.t.Helper()
	check(d.t, d.flushed(observations).Analyze(d.t.Context()))
	return d
}

func (d database) contents() storetest.Contents { return storetest.ContentsOf(d.t, d.store) }

func (d database) rows(query string) []string {
	d.t.Helper()
	return storetest.Rows(d.t, d.store, query)
}

func collect(into *[]model.Observation) func(model.Batch) error {
	return func(batch model.Batch) error {
		*into = append(*into, batch.Observations...)
		return nil
	}
}

// recorded reads files of a recording.
func recorded(t *testing.T, files ...string) (observations []model.Observation) {
	t.Helper()
	for _, file := range files {
		check(t, ingest.Read(t.Context(), []string{recordings + file}, readOptions, collect(&observations)))
	}
	return observations
}

// generated returns one observation for each write of a made-up log.
func generated(t *testing.T, log workload.ConfigMaps) (observations []model.Observation) {
	t.Helper()
	var text strings.Builder
	check(t, log.Write(&text))
	check(t, ingest.ReadStream(t.Context(), "audit.log", strings.NewReader(text.String()), readOptions, collect(&observations)))
	return slices.DeleteFunc(observations, func(o model.Observation) bool { return o.Kind != model.Request })
}
