package reports_test

import (
	"bytes"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/fieldtrail/fieldtrail/database/databasetest"
	"github.com/fieldtrail/fieldtrail/query"
	"github.com/fieldtrail/fieldtrail/reports"
	"github.com/fieldtrail/fieldtrail/reports/postmortem"
)

func TestThePostmortemOpensWithTheDamage(t *testing.T) {
	t.Parallel()
	log := must(os.Open("../fixtures/recordings/life/audit.jsonl.gz"))
	defer log.Close()
	source := databasetest.Source(t, log)
	build := func(filter query.Filter) *postmortem.Report {
		return must(postmortem.Build(t.Context(), source, filter))
	}
	render := func(report *postmortem.Report, format reports.Format) string {
		var out bytes.Buffer
		if err := report.Write(reports.Terminal{Writer: &out, Width: 100}, format); err != nil {
			t.Fatal(err)
		}
		return out.String()
	}
	at := func(clock string) time.Time { return must(time.Parse(time.DateTime, "2026-12-25 "+clock)) }

	for name, c := range map[string]struct {
		filter query.Filter
		told   []string
		// paragraphs counts those of the story.
		paragraphs int
	}{
		"a release that overrode nobody": {query.Filter{Namespace: "refunds"}, []string{
			"3 pods of deploy/gateway could not pull their image for 14s", "→ example.com/gateway:missing", "revision 4, a rollback to 2"}, 3},
		"admission, once for all pods": {query.Filter{Namespace: "stock"}, []string{"2 pods of deploy/indexer were OOMKilled", "LimitRanger set"}, 3},
		"a scale-down against an autoscaler": {query.Filter{Namespace: "wallet"}, []string{
			"4 pods of deploy/gateway were deleted", "replicas 2 → 4", "will put 2 back"}, 3},
		"a cause before the period": {query.Filter{Namespace: "chat", Since: at("16:22:30"), Until: at("16:22:40")}, []string{
			"not over when the period ends, 5.9s later", "from 1Gi to 256Mi", "revision 2"}, 3},
		"an ordinary scale-down": {query.Filter{Namespace: "pricing"}, []string{"nothing was overridden"}, 1},
	} {
		story := build(c.filter).Story()
		for _, words := range c.told {
			if len(story) != c.paragraphs || !strings.Contains(strings.Join(story, " "), words) {
				t.Errorf("%s: want %q in %d paragraphs, got %q", name, words, c.paragraphs, story)
			}
		}
	}

	outage := build(query.Filter{Namespace: "chat"})
	text := render(outage, reports.FormatText)
	golden(t, "outage.txt", []byte(text))
	if lines := strings.Count(text, "\n"); lines > 80 {
		t.Errorf("the postmortem has %d lines", lines)
	}
	if whole := render(outage.WithRoutine(), reports.FormatText); !strings.Contains(whole, "app.kubernetes.io/version") {
		t.Errorf("the whole timeline lacks the version labels:\n%s", whole)
	}
	if !strings.Contains(render(outage, reports.FormatHTML), "from 16:21:22.372 for 7.2s") {
		t.Error("the chart lacks the first outage")
	}
}
