package reports_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"testing"

	"github.com/fieldtrail/fieldtrail/database/databasetest"
	"github.com/fieldtrail/fieldtrail/fixtures"
	"github.com/fieldtrail/fieldtrail/query"
	"github.com/fieldtrail/fieldtrail/reports"
	"github.com/fieldtrail/fieldtrail/reports/contested"
	"github.com/fieldtrail/fieldtrail/reports/postmortem"
)

// decode reads a report back from its JSON.
func decode[Data any](t *testing.T, write func(reports.Terminal, reports.Format) error) (data Data) {
	t.Helper()
	var out bytes.Buffer
	if err := errors.Join(write(reports.Terminal{Writer: &out}, reports.FormatJSON), json.Unmarshal(out.Bytes(), &data)); err != nil {
		t.Fatal(err)
	}
	return data
}

func TestManyObjectsWithOneFight(t *testing.T) {
	source := fights(t, 230)

	summary := decode[struct {
		Fights []struct {
			Objects, Rounds int
			Example         query.FieldKey
		}
		Other []json.RawMessage
	}](t, must(contested.Build(t.Context(), source, query.Filter{}, 5)).Write)
	if len(summary.Fights) != 1 || len(summary.Other) > 0 {
		t.Fatalf("want one fight that accounts for every finding, got %+v", summary)
	}
	if fight := summary.Fights[0]; fight.Objects != 230 || fight.Rounds != 3*230 || fight.Example.Path != ".data.mode" {
		t.Errorf("the fight is %+v", fight)
	}

	report := decode[struct {
		Contests []query.Contest
		Lanes    []query.Lane
		Omitted  struct{ Contests, Findings, Lanes int }
	}](t, must(postmortem.Build(t.Context(), source, query.Filter{})).Write)
	if left := report.Omitted; len(report.Contests) != 200 || len(report.Lanes) != 20 || left.Contests != 30 || left.Findings != 30 || left.Lanes != 210 {
		t.Errorf("the postmortem has %d contests and %d lanes, and leaves out %+v", len(report.Contests), len(report.Lanes), left)
	}
}

func TestRowsHoldTheFactsOfTheirSentences(t *testing.T) {
	findings := must(query.EachFinding(t.Context(), databasetest.Source(t, fixtures.Incidents()), query.Filter{}))
	if len(findings) == 0 {
		t.Fatal("the recording has no findings")
	}
	for _, f := range findings {
		if again := f.Row().Sentence().String(); again != f.Summary {
			t.Fatalf("stored  %s\nbut got %s", f.Summary, again)
		}
	}
}
