package query_test

import (
	"bytes"
	"fmt"
	"reflect"
	"slices"
	"testing"
	"time"

	"github.com/fieldtrail/fieldtrail/database/databasetest"
	"github.com/fieldtrail/fieldtrail/fixtures"
	"github.com/fieldtrail/fieldtrail/fixtures/workload"
	"github.com/fieldtrail/fieldtrail/internal/model"
	"github.com/fieldtrail/fieldtrail/query"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func expect[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s:\ngot  %#v\nwant %#v", what, got, want)
	}
}

func each[Row any](rows []Row, spell func(Row) string) (lines []string) {
	for _, row := range rows {
		lines = append(lines, spell(row))
	}
	return lines
}

var (
	firstMap = model.Object{Resource: "configmaps", Namespace: "load", Name: "cm-0"}
	mode     = model.FieldPath("data", "mode")
)

// fights has two ConfigMaps. On each an operator sets mode twice, and a controller puts it back both times.
func fights(t *testing.T) query.Source {
	t.Helper()
	var log bytes.Buffer
	if err := (workload.ConfigMaps{Objects: 2, WritesEach: 21}).Write(&log); err != nil {
		t.Fatal(err)
	}
	return databasetest.Source(t, &log)
}

func TestQuestionsAboutAFight(t *testing.T) {
	ctx, source, one := t.Context(), fights(t), query.Filter{Object: firstMap, MinSeverity: model.Low}

	expect(t, "overrides", each(must(query.EachFinding(ctx, source, one)), func(f query.Finding) string {
		return fmt.Sprint(f.Severity, " ", f.Manager, " ", f.New, " ", f.Parsed.Elements())
	}), []string{
		`medium kubectl-patch "manual" [.data .mode]`, `high controller "auto" [.data .mode]`,
		`high kubectl-patch "manual" [.data .mode]`, `high controller "auto" [.data .mode]`,
	})
	expect(t, "folded findings", each(must(query.Findings(ctx, source, one)), func(f query.FoldedFinding) string {
		return fmt.Sprint(f.Manager, " ", f.Count, f.CountBack)
	}), []string{"controller 2 2"})
	expect(t, "contests", each(must(query.Contested(ctx, source, query.Filter{})), func(c query.Contest) string {
		return fmt.Sprint(c.Name, " ", c.Rounds, " ", c.Sides[0].Manager, c.Sides[0].Values, " ", c.Sides[1].Manager, c.Sides[1].Values)
	}), []string{`cm-1 3 controller["auto"] kubectl-patch["manual"]`, `cm-0 3 controller["auto"] kubectl-patch["manual"]`})
	expect(t, "history", each(must(query.History(ctx, source, one, mode, false)), func(c query.Change) string {
		return fmt.Sprint(c.Seq, " ", c.Op, " ", c.New, " ", c.Override)
	}), []string{`1 add "auto" `, `10 change "manual" medium`, `11 change "auto" high`, `20 change "manual" high`, `21 change "auto" high`})

	lanes := must(query.Lanes(ctx, source, one, []query.Lane{query.LaneOf(firstMap, mode)}))
	expect(t, "spans", each(lanes[0].Spans, func(s query.LaneSpan) string { return fmt.Sprint(s.Seq, s.Owners, s.To == nil) }),
		[]string{"1 [controller] false", "10 [kubectl-patch] false", "11 [controller] false", "20 [kubectl-patch] false", "21 [controller] true"})

	rules, _, err := query.ParseRules([]byte("rules:\n- {action: quiet, reason: known, object: cm/cm-0}\n- {action: acknowledge, reason: soon, object: cm/cm-1}"), workload.Start)
	if err != nil {
		t.Fatal(err)
	}
	expect(t, "tally under rules", must(query.TallyFindings(ctx, source, query.Filter{Rules: rules, MinSeverity: model.Low})),
		query.Tally{Hidden: 4, Quieted: 4, Acknowledged: 4})
}

func TestCoverageOfAPeriod(t *testing.T) {
	source := fights(t)
	for name, test := range map[string]struct {
		since, until  time.Duration
		gaps          int
		has, complete bool
	}{
		"that the log fills": {0, 4 * time.Second, 0, true, true},
		"that starts early":  {-time.Hour, 4 * time.Second, 1, true, false},
		"around the log":     {-time.Hour, time.Hour, 2, true, false},
		"after the log":      {time.Hour, 2 * time.Hour, 1, false, false},
	} {
		c := must(query.CoverageOf(t.Context(), source, query.Filter{Since: workload.Start.Add(test.since), Until: workload.Start.Add(test.until)}))
		if len(c.Logs[0].Gaps) != test.gaps || c.HasLog() != test.has || c.Complete() != test.complete {
			t.Errorf("a period %s has %+v", name, c)
		}
	}
}

func TestQuestionsAboutTheRecording(t *testing.T) {
	ctx, source := t.Context(), databasetest.Source(t, fixtures.Incidents())

	contests := must(query.Contested(ctx, source, query.Filter{Namespace: "hpa-revert"}))
	expect(t, "stakes", each(contests, func(c query.Contest) string { return c.Path + " " + string(c.Stake) }), []string{".spec.replicas replicas"})

	byControlPlane := func(withRoutine bool) bool {
		return slices.ContainsFunc(must(query.Timeline(ctx, source, query.Filter{}, withRoutine)), func(c query.Change) bool {
			return c.Op == query.OpCreate && c.Actor().IsControlPlane()
		})
	}
	expect(t, "what the control plane creates is routine", []bool{byControlPlane(false), byControlPlane(true)}, []bool{false, true})

	for _, resource := range must(query.Coverage(ctx, source, query.Filter{})) {
		if !(model.Object{Group: resource.Group, Resource: resource.Resource}).HasHistory() {
			t.Errorf("%s has no history, and yet a coverage", resource.Resource)
		}
	}
	for _, ready := range query.ReadyQueries() {
		if _, err := query.RunSQL(ctx, source, query.Filter{Namespace: "hpa-revert"}, ready.SQL); err != nil {
			t.Errorf("%s: %v", ready.Name, err)
		}
	}
}
