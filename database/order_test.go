package database

import (
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/fieldtrail/fieldtrail/fixtures/workload"
	"github.com/fieldtrail/fieldtrail/internal/model"
	"github.com/fieldtrail/fieldtrail/internal/store"
	"github.com/fieldtrail/fieldtrail/internal/store/storetest"
)

var seed = flag.Uint64("seed", 1, "seed of the orders and splits")

// writes are ways in which the same observations can reach a database, in parts.
var writes = map[string]func(*rand.Rand, []model.Observation) [][]model.Observation{
	"in order": func(random *rand.Rand, all []model.Observation) [][]model.Observation {
		return split(random, all, 4)
	},
	"newest part first": func(random *rand.Rand, all []model.Observation) [][]model.Observation {
		parts := split(random, all, 3)
		slices.Reverse(parts)
		return parts
	},
	"a few late": func(random *rand.Rand, all []model.Observation) [][]model.Observation {
		var punctual, late []model.Observation
		for _, o := range all {
			if random.IntN(100) == 0 {
				late = append(late, o)
			} else {
				punctual = append(punctual, o)
			}
		}
		return [][]model.Observation{punctual, late}
	},
	"shuffled and repeated": func(random *rand.Rand, all []model.Observation) [][]model.Observation {
		more := slices.Concat(all, split(random, all, 2)[1])
		random.Shuffle(len(more), func(i, j int) { more[i], more[j] = more[j], more[i] })
		return split(random, more, 3)
	},
}

func split(random *rand.Rand, all []model.Observation, n int) (parts [][]model.Observation) {
	for ; n > 1; n-- {
		size := len(all)/n/2 + random.IntN(len(all)/n)
		parts, all = append(parts, all[:size]), all[size:]
	}
	return append(parts, all)
}

func withoutResponses(observations []model.Observation) []model.Observation {
	observations = slices.DeleteFunc(slices.Clone(observations), func(o model.Observation) bool { return o.Kind == model.Member })
	for i := range observations {
		if o := &observations[i]; o.Kind == model.Request {
			o.Response, o.ResourceVersion, o.Level = model.Absent, 0, "Request"
		}
	}
	return observations
}

func TestResultDependsOnlyOnTheSetOfObservations(t *testing.T) {
	t.Parallel()
	incidents := recorded(t, "incidents/before.yaml", "incidents/audit.jsonl.gz", "incidents/after.yaml")
	for name, all := range map[string][]model.Observation{
		"incidents":          incidents,
		"incidents replayed": withoutResponses(incidents),
		"churn":              recorded(t, "churn/audit.jsonl.gz"),
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			want := newDatabase(t, Options{}).ingested(all).contents()
			for way, deliver := range writes {
				t.Run(way, func(t *testing.T) {
					d := newDatabase(t, Options{})
					for _, part := range deliver(rand.New(rand.NewPCG(*seed, uint64(len(way)))), all) {
						d.ingested(part)
					}
					storetest.Equal(t, d.contents(), want)
				})
			}
		})
	}
}

func TestLongHistoryResumesFromCheckpoints(t *testing.T) {
	t.Parallel()
	all := generated(t, workload.ConfigMaps{Objects: 1, WritesEach: 4000})
	whole := newDatabase(t, Options{}).ingested(all)

	d := newDatabase(t, Options{}).ingested(slices.Concat(all[:3850], all[3851:3900]))
	// A row that a derivation from the start would replace.
	_, err := d.store.DB().ExecContext(t.Context(), `UPDATE internal.steps SET file = 'left alone' WHERE seq = 5`)
	check(t, err)
	d.ingested(all[3900:]).ingested(all[3850:3851])
	storetest.Equal(t, d.contents(), whole.contents())
	if len(d.rows(`FROM internal.steps WHERE file = 'left alone'`)) != 1 {
		t.Error("the history was derived again from its start")
	}

	check(t, d.Rebuild(t.Context()))
	storetest.Equal(t, d.contents(), whole.contents())
	if len(d.rows(`FROM internal.steps WHERE file = 'left alone'`)) != 0 {
		t.Error("Rebuild did not start from the start")
	}
	if orphans := d.rows(`SELECT frame_id FROM internal.frames
		EXCEPT SELECT frame_id FROM internal.chunks EXCEPT SELECT frame_id FROM internal.checkpoints`); len(orphans) > 0 {
		t.Errorf("nothing refers to the frames %v", orphans)
	}
}

func TestThinnedCheckpointsStayFewAndNear(t *testing.T) {
	t.Parallel()
	const steps, every = 100_000, 100
	var kept []*store.Checkpoint
	for seq := every; seq <= steps; seq += every {
		kept = thin(append(kept, &store.Checkpoint{Checkpoint: model.Checkpoint{Seq: seq}}))
	}
	if len(kept) > 20 {
		t.Errorf("%d checkpoints are kept", len(kept))
	}
	previous := 0
	for _, c := range kept {
		if redone, lateness := steps-previous, steps-c.Seq+every; redone > 2*lateness {
			t.Errorf("evidence %d steps late costs %d steps", lateness, redone)
		}
		previous = c.Seq
	}
}

func TestSweepReachesEarlierAndLaterArrivals(t *testing.T) {
	t.Parallel()
	all := generated(t, workload.ConfigMaps{Objects: 2, WritesEach: 1})
	at := workload.Start.Add(time.Minute)
	for _, namespace := range []string{"load", ""} {
		collection := model.Object{Resource: "configmaps", Namespace: namespace}
		emptyListing := []model.Observation{{Object: collection, Kind: model.Listing, Received: at}}
		d := newDatabase(t, Options{}).ingested(all[:1]).ingested(emptyListing).ingested(all[1:])
		if gone := d.rows(`SELECT name FROM objects WHERE deleted`); len(gone) != 2 {
			t.Errorf("after an empty listing of namespace %q, only %v are gone", namespace, gone)
		}
	}
}

func TestManySmallBatchesBesideQueries(t *testing.T) {
	t.Parallel()
	all := generated(t, workload.ConfigMaps{Objects: 2, WritesEach: 40})
	d := newDatabase(t, Options{})
	var background sync.WaitGroup
	for part := range slices.Chunk(all, 2) {
		d.flushed(part)
		background.Wait()
		background.Go(func() {
			_, err := NewSource(d.store).StateAt(t.Context(), all[0].Object, time.Time{})
			if err := errors.Join(err, d.Analyze(t.Context())); err != nil {
				t.Error(err)
			}
		})
	}
	background.Wait()
	storetest.Equal(t, d.contents(), newDatabase(t, Options{}).ingested(all).contents())
	if chunks := d.rows(`SELECT frame_id FROM internal.chunks`); len(chunks) > 2*16 {
		t.Errorf("80 small objects lie in %d chunks", len(chunks))
	}
}

func TestRepeatsAreNotStored(t *testing.T) {
	t.Parallel()
	all := generated(t, workload.ConfigMaps{Objects: 3, WritesEach: 5})
	d := newDatabase(t, Options{}).ingested(all[:10])
	for i := range all {
		all[i].Source = model.Source{File: fmt.Sprint("another file ", i)}
	}
	d.ingested(slices.Concat(all, all))
	if got := d.Summary(); got.Writes != 40 || got.New != 15 {
		t.Errorf("of %d writes %d were new; want 15 of 40", got.Writes, got.New)
	}
	d.flushed(all)
	if pending, err := d.store.Pending(t.Context()); pending != 0 || err != nil {
		t.Errorf("repeats made %d objects pending (%v)", pending, err)
	}
}

func TestNamelessRequestsAreTakenInWindows(t *testing.T) {
	t.Parallel()
	const requests = 12_000
	var all []model.Observation
	for i := range requests {
		received := workload.Start.Add(time.Duration(i/3) * time.Millisecond)
		first := model.Observation{
			Object: model.Object{Group: "authorization.k8s.io", Resource: "subjectaccessreviews"}, Kind: model.Request,
			Verb: model.VerbCreate, AuditID: fmt.Sprint(i), Received: received, UserAgent: strings.Repeat("x", 200),
		}
		completed := first
		completed.Completed, completed.Code = received.Add(time.Second), 201
		all = append(all, first, completed)
	}
	for way, deliver := range writes {
		d := newDatabase(t, Options{})
		for _, part := range deliver(rand.New(rand.NewPCG(*seed, 0)), all) {
			d.ingested(part)
		}
		storetest.EqualRows(t, way, d.rows(`
			SELECT count(*) AS writes, count(DISTINCT audit_id) FILTER (code = 201) AS completed,
				(SELECT count(*) > 0 FROM internal.checkpoints) AS resumable FROM writes`),
			[]string{fmt.Sprintf(`{"writes":%d,"completed":%[1]d,"resumable":true}`, requests)})
	}
}

func TestLanesGiveTheRowsOfOneTransaction(t *testing.T) {
	t.Parallel()
	all := recorded(t, "incidents/audit.jsonl.gz")
	budget := NewBudget(0)
	budget.lanes, budget.laneObjects, budget.buffer = 3, 1, 256<<10
	// The second half replaces rows of the first, in several rounds.
	d := newDatabase(t, Options{Budget: budget}).ingested(all[len(all)/2:]).ingested(all[:len(all)/2])
	storetest.Equal(t, d.contents(), newDatabase(t, Options{}).ingested(all).contents())
}
