package cmd

import (
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/fieldtrail/fieldtrail/database/databasetest"
	"github.com/fieldtrail/fieldtrail/internal/model"
	"github.com/fieldtrail/fieldtrail/query"
	"github.com/fieldtrail/fieldtrail/reports/explorer"
)

var everyStory = flag.Bool("every-story", false, "compare the explorer with the commands on every story, and not on two of each recording")

// pagedAbout lists the objects that a pager would name. Each story has a namespace, and is known by its
// workload or else by what has findings. A Service that met with damage counts besides.
const pagedAbout = `
	WITH candidates AS (
		SELECT cluster, api_group, resource, namespace, name, CASE
			WHEN resource = 'services' AND object_id IN (SELECT object_id FROM effects) THEN 'damage'
			WHEN object_id IN (SELECT workload_id FROM internal.damage WHERE effect <> 'pod-deleted') THEN 'damage'
			WHEN object_id IN (SELECT object_id FROM findings WHERE severity <> 'info') THEN 'findings'
			WHEN resource IN ('deployments', 'statefulsets', 'daemonsets', 'cronjobs') THEN 'ordinary'
		END AS sort
		FROM objects WHERE name <> '' AND resource <> 'pods'
	)
	FROM candidates WHERE sort IS NOT NULL
	QUALIFY row_number() OVER (PARTITION BY namespace, sort = 'damage' AND resource = 'services' ORDER BY sort, resource, name) = 1
	ORDER BY sort, namespace = '', namespace, resource DESC`

type story struct {
	model.Object
	Sort string
}

func TestTheExplorerGivesTheCommandsAnswers(t *testing.T) {
	t.Parallel()
	logs, err := filepath.Glob("../fixtures/recordings/*/audit.jsonl.gz")
	if err != nil || len(logs) == 0 {
		t.Fatal("there are no recordings", err)
	}
	for _, path := range logs {
		t.Run(filepath.Base(filepath.Dir(path)), func(t *testing.T) {
			t.Parallel()
			log, err := os.Open(path)
			if err != nil {
				t.Fatal(err)
			}
			defer log.Close()
			source := &rememberingSource{Source: databasetest.Source(t, log)}
			stories, err := query.Select[story](t.Context(), source, query.Statement{SQL: pagedAbout})
			if err != nil || len(stories) == 0 {
				t.Fatal("there are no stories", err)
			}
			if !*everyStory {
				stories = slices.CompactFunc(stories, func(a, b story) bool { return a.Sort == b.Sort })
				stories = stories[:min(len(stories), 2)]
			}
			for _, s := range stories {
				t.Run(s.Namespace+" "+s.Resource+" "+s.Name, func(t *testing.T) { compareAnswers(asker{t, source}, s.Object) })
			}
		})
	}
}

// rememberingSource runs each statement once. Where a page and a command agree, they mostly ask the same.
type rememberingSource struct {
	query.Source
	results sync.Map
}

func (s *rememberingSource) Select(ctx context.Context, statement query.Statement) (*query.Result, error) {
	key := string(asJSON(statement))
	if known, found := s.results.Load(key); found {
		return known.(*query.Result), nil
	}
	result, err := s.Source.Select(ctx, statement)
	if err == nil {
		s.results.Store(key, result)
	}
	return result, err
}

// asker runs commands and opens pages within the test's process.
type asker struct {
	*testing.T
	source query.Source
}

func (a asker) run(args ...string) string {
	a.Helper()
	var stdout, stderr strings.Builder
	command := &app{stdout: &stdout, stderr: &stderr, getenv: func(string) string { return "" }, now: time.Now, opened: a.source}
	if code := command.run(a.Context(), args); code != exitDone {
		a.Fatalf("fieldtrail %q exits %d: %s", args, code, &stderr)
	}
	return stdout.String()
}

func answerOf[Answer any](a asker, args ...string) (answer Answer) {
	a.Helper()
	if err := json.Unmarshal([]byte(a.run(append(args, "-o", "json")...)), &answer); err != nil {
		a.Fatal(err)
	}
	return answer
}

func (a asker) open(address string) string {
	a.Helper()
	handler := explorer.Handler{Source: a.source, Now: time.Now, Rules: func() ([]query.Rule, error) { return nil, nil }}
	response := httptest.NewRecorder()
	handler.ServeHTTP(response, httptest.NewRequestWithContext(a.Context(), http.MethodGet, "/"+address, nil))
	if response.Code != http.StatusOK {
		a.Fatalf("%s answers %d: %.600s", address, response.Code, pageText(response.Body.String()))
	}
	return response.Body.String()
}

var (
	findingsTab = regexp.MustCompile(`Findings (\d+) YAML`)
	changedPath = regexp.MustCompile(`class="item path" href="[^"]*" title="([^"]*)"`)
)

func compareAnswers(a asker, object model.Object) {
	typeName := strings.TrimSuffix(object.Resource+"."+object.Group, ".")
	named := []string{typeName + "/" + object.Name}
	if object.Namespace != "" {
		named = append(named, "-n", object.Namespace)
	}
	address := "?" + url.Values{"type": {typeName}, "name": {object.Name}, "namespace": {object.Namespace}}.Encode()

	postmortem := append([]string{"report", "postmortem"}, named...)
	if download := a.open("postmortem" + address); download != a.run(append(postmortem, "-o", "html")...) {
		a.Errorf("the download is not the command's postmortem:\n%.600s", pageText(download))
	}
	report := answerOf[struct {
		Headline string
		Since    time.Time
		Effects  []struct{ Effect string }
		Timeline []struct {
			model.Object
			At time.Time `json:"ts"`
		}
	}](a, postmortem...)

	// The diff is from the second that is shown for the object's last write.
	since := report.Since
	for _, entry := range report.Timeline {
		if entry.Object == object {
			since = entry.At
		}
	}
	second := since.Format(time.RFC3339)
	markup := a.open("object" + address + "&at=2100-01-01&base=" + url.QueryEscape(second))
	page := pageText(markup)
	isHarmed := slices.ContainsFunc(report.Effects, func(e struct{ Effect string }) bool { return e.Effect != "pod-deleted" })
	if isHarmed && !strings.Contains(page, report.Headline) {
		a.Errorf("the page does not open with %q:\n%.600s", report.Headline, page)
	}

	list := a.run(append([]string{"findings"}, named...)...)
	if got, want := findingsTab.FindStringSubmatch(page)[1], fmt.Sprint(max(strings.Count(list, "\n")-1, 0)); got != want {
		a.Errorf("the page counts %s findings, and the command lists\n%s", got, list)
	}

	var onPage, fromCommand []string
	markup, _, _ = strings.Cut(markup, `<details id="routine"`)
	for _, row := range changedPath.FindAllStringSubmatch(markup, -1) {
		onPage = append(onPage, pageText(row[1]))
	}
	diff := slices.Concat([]string{"diff", "--exact", "--since", second, "--until", "2100-01-01"}, named)
	for _, change := range answerOf[[]struct{ Path string }](a, diff...) {
		fromCommand = append(fromCommand, change.Path)
	}
	if !slices.Equal(onPage, fromCommand) {
		a.Errorf("the page's diff has %q, and the command's %q", onPage, fromCommand)
	}
}
