package database

import (
	"bytes"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/fieldtrail/fieldtrail/fixtures/workload"
	"github.com/fieldtrail/fieldtrail/internal/model"
	"github.com/fieldtrail/fieldtrail/internal/store"
	"github.com/fieldtrail/fieldtrail/internal/store/storetest"
)

// unredactedRoute is the history of a Route as format 1 stored it, with its private key.
func unredactedRoute(name string, start time.Time) (history []model.Observation) {
	for i := range 3 {
		at := start.Add(time.Duration(i) * time.Hour)
		body := model.Value(fmt.Sprintf(`{"apiVersion":"route.openshift.io/v1","kind":"Route","metadata":{"name":%q,"namespace":"shop","uid":"u","resourceVersion":"%d"},`+
			`"spec":{"host":"shop.example.com","tls":{"key":"CANARY%[2]d"}}}`, name, i+1))
		history = append(history, model.Observation{
			Object: model.Object{Group: "route.openshift.io", Resource: "routes", Namespace: "shop", Name: name},
			Kind:   model.Request, Verb: model.VerbUpdate, Version: "v1", AuditID: fmt.Sprint(name, i), Username: fmt.Sprint("user", i), FieldManager: "kubectl-edit",
			Received: at, Completed: at, Code: 200, UID: "u", ResourceVersion: uint64(i + 1), Bodies: model.Bodies{Request: body, Response: body},
		})
	}
	return history
}

func TestScrubLeavesNoByteOfWhatAReleaseStored(t *testing.T) {
	t.Parallel()
	path, _ := readReleased(t, "testdata/released/format1")
	start := time.Date(2020, 1, 1, 0, 0, 0, 0, time.UTC)
	d := reopen(t, storetest.Open(t, path, store.Options{}), Options{}).ingested(unredactedRoute("pruned", start))
	check(t, d.Prune(t.Context(), start.AddDate(0, 0, 1)))
	d.ingested(unredactedRoute("kept", start.AddDate(0, 0, 2)))

	leaks := func() (places []string) {
		for relation, rows := range d.contents() {
			if strings.Contains(strings.Join(rows, ""), "CANARY") {
				places = append(places, relation)
			}
		}
		for _, name := range []string{"pruned", "kept"} {
			state, err := NewSource(d.store).StateAt(t.Context(), unredactedRoute(name, start)[0].Object, time.Time{})
			if check(t, err); !strings.Contains(string(state.Document), "shop.example.com") {
				t.Errorf("the Route %s is %s", name, state.Document)
			} else if strings.Contains(string(state.Document), "CANARY") {
				places = append(places, "the evidence of "+name)
			}
		}
		check(t, d.store.Close())
		for _, file := range d.store.Files()[:2] {
			if content, _ := os.ReadFile(file); bytes.Contains(content, []byte("CANARY")) {
				places = append(places, file)
			}
		}
		d = reopen(t, storetest.Open(t, path, store.Options{}), Options{})
		return places
	}
	if places := leaks(); len(places) < 4 {
		t.Fatalf("before the scrub, the canary is only in %v", places)
	}
	const others = "SELECT name, audit_id, ts, username FROM writes WHERE name <> 'pruned'"
	before := d.rows(others)

	check(t, d.Scrub(t.Context()))
	storetest.EqualRows(t, "writes", d.rows(others), before)
	if changes := d.rows("FROM field_changes WHERE name = 'kept' AND path = '.spec.tls.key' AND op = 'change'"); len(changes) != 2 {
		t.Errorf("the key's changes are %v, want two", changes)
	}
	if places := leaks(); len(places) > 0 {
		t.Errorf("the canary is still in %v", places)
	}
	if flags := d.rows("FROM internal.settings WHERE key = 'unscrubbed' AND value <> ''"); len(flags) > 0 {
		t.Error("the next writer would scrub again")
	}
}

func TestIngestingAgainFillsInGroupsAndExtra(t *testing.T) {
	t.Parallel()
	history := generated(t, workload.ConfigMaps{Objects: 2, WritesEach: 40})
	released := slices.Clone(history)
	for i := range history {
		released[i].Groups, released[i].Extra = nil, nil
		history[i].Groups, history[i].Extra = []string{"sre"}, map[string][]string{"sessionName": {"alice"}}
	}
	d := newDatabase(t, Options{}).ingested(released)
	if known := d.rows("FROM writes WHERE groups IS NOT NULL OR extra IS NOT NULL"); len(known) > 0 {
		t.Fatalf("what was never stored is not NULL: %s", known[0])
	}
	storetest.Equal(t, d.ingested(history).contents(), newDatabase(t, Options{}).ingested(history).contents())
	if unknown := d.rows("FROM writes WHERE groups IS NULL OR extra IS NULL"); len(unknown) > 0 {
		t.Errorf("not filled in: %s", unknown[0])
	}
}
