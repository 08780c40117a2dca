package database

import (
	"slices"
	"testing"
	"time"

	"github.com/fieldtrail/fieldtrail/fixtures/workload"
	"github.com/fieldtrail/fieldtrail/internal/model"
	"github.com/fieldtrail/fieldtrail/internal/store"
	"github.com/fieldtrail/fieldtrail/internal/store/storetest"
	"github.com/fieldtrail/fieldtrail/query"
)

func shortfallsOf(t *testing.T, s *store.Store, filter query.Filter) []model.Shortfall {
	t.Helper()
	shortfalls, err := query.Shortfalls(t.Context(), NewSource(s), filter)
	check(t, err)
	return shortfalls
}

func wantShortfalls(t *testing.T, when string, s *store.Store, filter query.Filter, want ...model.Shortfall) {
	t.Helper()
	if got := shortfallsOf(t, s, filter); !slices.Equal(got, want) {
		t.Errorf("%s: got %#v, want %#v", when, got, want)
	}
}

// readAgain closes the database, and opens it as a command that asks would.
func (d database) readAgain() *store.Store {
	check(d.t, d.store.Close())
	return storetest.Open(d.t, d.store.Path(), store.Options{ReadOnly: true, AllowExternalAccess: true})
}

func TestUnanalyzedEvidenceIsAShortfall(t *testing.T) {
	t.Parallel()
	d := newDatabase(t, Options{}).flushed(generated(t, workload.ConfigMaps{Objects: 3, WritesEach: 2}))
	want := model.Shortfall{Kind: model.ShortfallUnanalyzed, Count: 3}

	// A server that is stuck: those who ask wait until the evidence is overdue.
	_, err := d.store.DB().Exec("UPDATE internal.pending SET marked_at = now()::TIMESTAMP - INTERVAL 9700 MILLISECONDS")
	check(t, err)
	check(t, AwaitAnalysis(t.Context(), NewSource(d.store)))
	wantShortfalls(t, "on a server", d.store, query.Filter{}, want)

	_, err = d.store.DB().Exec("UPDATE internal.pending SET marked_at = now()::TIMESTAMP + INTERVAL 1 HOUR")
	check(t, err)
	wantShortfalls(t, "while it is awaited", d.store, query.Filter{})
	wantShortfalls(t, "after a kill", d.readAgain(), query.Filter{}, want)
}

func TestShortfallsLastUntilMended(t *testing.T) {
	t.Parallel()
	day := func(n int) time.Time { return time.Date(2026, 3, n, 0, 0, 0, 0, time.UTC) }
	var (
		partial   = model.Shortfall{Kind: model.ShortfallPartialExport, Source: "a.json", Detail: "PartialError"}
		unfetched = model.Shortfall{Kind: model.ShortfallUnfetched, Source: "eks://prod", From: day(3), To: day(4)}
	)
	d := newDatabase(t, Options{}).ingested(generated(t, workload.ConfigMaps{Objects: 1, WritesEach: 2}))
	add := func(batches ...model.Batch) {
		for _, batch := range batches {
			check(t, d.Add(t.Context(), batch))
		}
		check(t, d.Flush(t.Context()))
	}
	add(model.Batch{Opened: []string{"a.json"}, Shortfalls: []model.Shortfall{partial, unfetched}})
	wantShortfalls(t, "at first", d.store, query.Filter{}, partial, unfetched)
	wantShortfalls(t, "in a later period", d.store, query.Filter{Since: day(5)}, partial)
	wantShortfalls(t, "in an earlier period", d.store, query.Filter{Until: day(2)}, partial)
	wantShortfalls(t, "in another cluster", d.store, query.Filter{Cluster: "other"})

	add(model.Batch{Opened: []string{"a.json"}, Mended: []model.Shortfall{{Kind: model.ShortfallUnfetched, From: day(1), To: day(3).Add(time.Hour)}}})
	wantShortfalls(t, "after the file and part of the period came again", d.store, query.Filter{}, unfetched)
	whole := model.Batch{Mended: []model.Shortfall{{Kind: model.ShortfallUnfetched, Source: "eks://prod"}}}
	add(model.Batch{Shortfalls: []model.Shortfall{unfetched}}, whole, model.Batch{Shortfalls: []model.Shortfall{partial}})
	wantShortfalls(t, "after all of it came", d.store, query.Filter{}, partial)

	folder := t.TempDir()
	_, err := d.readAgain().Export(t.Context(), folder, "")
	check(t, err)
	wantShortfalls(t, "in an export", storetest.Open(t, folder, store.Options{ReadOnly: true}), query.Filter{}, partial)
}

func TestRowsOfAReleaseAreOutdatedUntilDerivedAgain(t *testing.T) {
	t.Parallel()
	path, _ := readReleased(t, "testdata/released/format1")
	s := storetest.Open(t, path, store.Options{})
	wantShortfalls(t, "after the migration", s, query.Filter{Cluster: "any"}, model.Shortfall{Kind: model.ShortfallOutdated})
	check(t, reopen(t, s, Options{}).Analyze(t.Context()))
	wantShortfalls(t, "after an analysis", s, query.Filter{})
}

func TestCursorIsKeptWithItsEvidence(t *testing.T) {
	t.Parallel()
	d := newDatabase(t, Options{Cluster: "prod"})
	want := func(p *Pipeline, position string) {
		t.Helper()
		if got, err := p.Cursor(t.Context(), "eks://prod"); err != nil || got != position {
			t.Errorf("the cursor is %q (%v), want %q", got, err, position)
		}
	}
	for _, position := range []string{"1", "2"} {
		check(t, d.Add(t.Context(), model.Batch{Cursors: []model.Cursor{{Source: "eks://prod", Position: position}}}))
	}
	want(d.Pipeline, "")
	check(t, d.Flush(t.Context()))
	want(d.Pipeline, "2")
	want(reopen(t, d.store, Options{Cluster: "other"}).Pipeline, "")
}
