package reports_test

import (
	"bytes"
	"flag"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/diff"

	"github.com/fieldtrail/fieldtrail/database/databasetest"
	"github.com/fieldtrail/fieldtrail/fixtures/workload"
	"github.com/fieldtrail/fieldtrail/query"
	"github.com/fieldtrail/fieldtrail/reports"
	"github.com/fieldtrail/fieldtrail/reports/contested"
	"github.com/fieldtrail/fieldtrail/reports/postmortem"
)

var update = flag.Bool("update", false, "rewrite the golden files")

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// fights is a log in which a controller reverts an operator twice on each ConfigMap.
func fights(t *testing.T, objects int) query.Source {
	t.Helper()
	var log bytes.Buffer
	if err := (workload.ConfigMaps{Objects: objects, WritesEach: 21}).Write(&log); err != nil {
		t.Fatal(err)
	}
	// The heartbeats between the rounds would only lengthen the reports.
	lines := slices.Collect(strings.Lines(log.String()))
	lines = slices.Concat(lines[:objects], lines[8*objects:11*objects], lines[18*objects:])
	return databasetest.Source(t, strings.NewReader(strings.Join(lines, "")))
}

// assets are the parts of a page that a browser tests better.
var assets = regexp.MustCompile(`(?s)<style>.*?</style>|<script>.*?</script>|sha256-.*?=`)

func golden(t *testing.T, name string, got []byte) {
	t.Helper()
	path := filepath.Join("testdata", name)
	if got = assets.ReplaceAll(got, []byte("…")); *update {
		if err := os.WriteFile(path, got, 0o600); err != nil {
			t.Fatal(err)
		}
	}
	if lines := diff.Diff(path, must(os.ReadFile(path)), "got", got); lines != nil {
		t.Errorf("%s differs; run `make docs` and read the change:\n%s", path, lines)
	}
}

func TestEachFormatOfEachReport(t *testing.T) {
	source := fights(t, 1)
	summary := must(contested.Build(t.Context(), source, query.Filter{}, 5))
	for name, write := range map[string]func(reports.Terminal, reports.Format) error{
		"postmortem": must(postmortem.Build(t.Context(), source, query.Filter{})).Write,
		"contested":  summary.Write,
	} {
		for extension, format := range map[string]reports.Format{
			".txt": reports.FormatText, ".md": reports.FormatMarkdown, ".json": reports.FormatJSON, ".html": reports.FormatHTML,
		} {
			var out bytes.Buffer
			if err := write(reports.Terminal{Writer: &out, Width: 100}, format); err != nil {
				t.Fatal(err)
			}
			golden(t, name+extension, out.Bytes())
		}
	}
	golden(t, "contested.slack.json", must(summary.SlackMessage(contested.MessageOptions{Explorer: "https://fieldtrail.example.com"})))
	golden(t, "contested.message.json", must(summary.JSONMessage(contested.MessageOptions{Explorer: "https://fieldtrail.example.com"})))
}
