package database

import (
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/fieldtrail/fieldtrail/fixtures/workload"
	"github.com/fieldtrail/fieldtrail/internal/model"
	"github.com/fieldtrail/fieldtrail/internal/store/storetest"
)

// since reads what pruning before a time must leave as it was: the present, and the history from then on.
func (d database) since(t time.Time) storetest.Contents {
	later := " WHERE ts >= '" + t.Format("2006-01-02 15:04:05.999999") + "'"
	contents := storetest.Contents{}
	for name, query := range map[string]string{
		"writes":        "SELECT audit_id, name, outcome, manager FROM writes" + later,
		"field_changes": "FROM field_changes" + later,
		"findings":      "FROM findings" + later,
		"ownership":     "FROM ownership WHERE to_seq IS NULL",
		"field_values":  "FROM field_values WHERE to_seq IS NULL",
	} {
		contents[name] = d.rows(query)
	}
	return contents
}

func TestPruneKeepsThePresentAndLaterHistory(t *testing.T) {
	t.Parallel()
	// An object that is gone is forgotten whole, so those that come back would start afresh.
	all := recorded(t, "incidents/audit.jsonl.gz")
	deleted := map[model.Object]bool{}
	for _, o := range all {
		deleted[o.Object] = deleted[o.Object] || o.Verb == model.VerbDelete || o.Kind == model.Member
	}
	all = slices.DeleteFunc(all, func(o model.Observation) bool { return deleted[o.Object] })
	slices.SortStableFunc(all, func(a, b model.Observation) int { return a.Received.Compare(b.Received) })
	first, second := all[len(all)*6/10].Received, all[len(all)*8/10].Received
	whole := newDatabase(t, Options{}).ingested(all)

	d := newDatabase(t, Options{}).ingested(all[:len(all)*7/10])
	check(t, d.Prune(t.Context(), first))
	storetest.Equal(t, d.ingested(all).since(first), whole.since(first))
	if d.Summary().Pruned == 0 {
		t.Error("pruned evidence was taken in again")
	}

	check(t, d.Prune(t.Context(), second))
	storetest.Equal(t, d.since(second), whole.since(second))
	pruned := d.contents()
	check(t, d.Prune(t.Context(), second))
	check(t, d.Rebuild(t.Context()))
	storetest.Equal(t, d.contents(), pruned)
}

func TestPruneDropsWhatIsOld(t *testing.T) {
	t.Parallel()
	all := generated(t, workload.ConfigMaps{Objects: 2, WritesEach: 500})
	kept, gone := all[0].Object, all[1].Object
	end := all[len(all)-1].Received.Add(time.Second)
	all = append(all, model.Observation{Object: gone, Kind: model.Absence, UID: all[1].UID, Received: end})
	other := all[0]
	other.Object.Cluster = "other"
	d := newDatabase(t, Options{}).ingested(append(all, other))
	want, err := NewSource(d.store).StateAt(t.Context(), kept, time.Time{})
	check(t, err)

	check(t, reopen(t, d.store, Options{Cluster: "other"}).Prune(t.Context(), end.Add(time.Hour)))
	if writes := d.rows("FROM writes WHERE cluster = ''"); len(writes) != 1000 {
		t.Errorf("pruning another cluster left %d writes", len(writes))
	}

	check(t, d.Prune(t.Context(), end.Add(time.Hour)))
	for query, want := range map[string][]string{
		"SELECT name FROM objects WHERE cluster = ''": {`{"name":"cm-0"}`},
		"SELECT frame_id FROM internal.chunks":        nil,
		// The fight over mode is open, so its 50 reverts stay, with the writes that they undid.
		"SELECT path, username FROM field_changes WHERE cluster = '' AND path LIKE '.data.%' AND (path <> '.data.mode' OR seq = 500)": {
			`{"path":".data.heartbeat","username":"system:serviceaccount:load:controller"}`,
			`{"path":".data.mode","username":"oncall@example.com"}`,
			`{"path":".data.payload","username":"system:serviceaccount:load:controller"}`,
		},
		"SELECT count(*) AS n FROM writes WHERE cluster = ''": {`{"n":101}`},
	} {
		storetest.EqualRows(t, query, d.rows(query), want)
	}
	if got, err := NewSource(d.store).StateAt(t.Context(), kept, time.Time{}); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("the portrait changed (%v):\n got %+v\nwant %+v", err, got, want)
	}
	if _, err := NewSource(d.store).StateAt(t.Context(), kept, workload.Start.Add(time.Second)); err == nil || !strings.Contains(err.Error(), "pruned") {
		t.Errorf("got %v; want to be told that the moment is pruned", err)
	}
}

func TestPruneAmongDeletesAndRaces(t *testing.T) {
	t.Parallel()
	all := recorded(t, "churn/before.yaml", "churn/audit.jsonl.gz")
	slices.SortStableFunc(all, func(a, b model.Observation) int { return a.Received.Compare(b.Received) })
	d := newDatabase(t, Options{}).ingested(all)
	for _, percent := range []int{50, 90} {
		before := all[len(all)*percent/100].Received
		want := d.since(before)
		check(t, d.Prune(t.Context(), before))
		storetest.Equal(t, d.since(before), want)
		check(t, d.Rebuild(t.Context()))
		storetest.Equal(t, d.since(before), want)
	}
}
