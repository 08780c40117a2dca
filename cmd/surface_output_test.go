package cmd

import (
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/fieldtrail/fieldtrail/fixtures"
	"github.com/fieldtrail/fieldtrail/internal/fix"
)

// usersJSON are the keys that hold a piece of a user's object, whose shape is not ours to promise.
var usersJSON = regexp.MustCompile(`(value|values|object|path_elements|extra|wanted|asked|before|after)$`)

// outputSurface lists every key, at any depth and with its type, that the commands print on the recorded incidents.
func outputSurface(t *testing.T) []string {
	p := processes{t, t.TempDir()}.withIncidents()
	log, err := io.ReadAll(fixtures.Incidents())
	if err != nil || os.WriteFile(filepath.Join(p.dir, "audit.jsonl.gz"), log, 0o600) != nil {
		t.Fatal("cannot copy the log")
	}
	lines := map[string]bool{}
	for _, call := range [][2]string{
		{"why", "deploy/api memory -n webhook-limit"}, {"why", "deploy/web replicas -n hpa-revert"}, {"why", "deploy/api image -n edit-vanishes"},
		{"blame", "deploy/web -n hpa-revert"}, {"history", "deploy/web -n hpa-revert"}, {"timeline", "-n edit-vanishes"},
		{"findings"}, {"overrides"}, {"contested"}, {"managers"}, {"coverage"}, {"query", "--list"}, {"version"},
		{"fix", "a263c5eb"}, {"fix", "7dd9be1c"}, {"fix", "902f91c2"}, {"report postmortem"}, {"report contested"}, {"policy", "--check " + recommendedPolicy(t, p)},
		{"export", "exported"}, {"ingest", "audit.jsonl.gz"},
	} {
		output, _ := p.command(strings.Fields(call[0] + " " + call[1] + " -o json")...).Output() // An exit code can mean findings.
		var document any
		if err := json.Unmarshal(output, &document); err != nil {
			t.Errorf("%s prints no JSON: %s", call, p.transcript(strings.Fields(call[0]+" "+call[1]+" -o json")...))
		}
		addKeys(lines, "output "+call[0]+" ", document)
	}
	// No recorded incident is of a tool whose steps were never run.
	var untested any
	text, err := json.Marshal([]fix.Fix{{Steps: []fix.Step{{Untested: true}}}})
	if err != nil || json.Unmarshal(text, &untested) != nil {
		t.Fatal("cannot spell a step as JSON")
	}
	addKeys(lines, "output fix ", untested)
	return slices.Collect(maps.Keys(lines))
}

func recommendedPolicy(t *testing.T, p processes) string {
	if err := os.WriteFile(filepath.Join(p.dir, "policy.yaml"), []byte(p.transcript("policy")), 0o600); err != nil {
		t.Fatal(err)
	}
	return "policy.yaml"
}

func addKeys(lines map[string]bool, path string, value any) {
	if usersJSON.MatchString(path) {
		lines[path] = true
		return
	}
	switch value := value.(type) {
	case nil:
	case map[string]any:
		for key, member := range value {
			addKeys(lines, path+"."+key, member)
		}
	case []any:
		for _, element := range value {
			addKeys(lines, path+"[]", element)
		}
	default:
		lines[fmt.Sprintf("%s %T", path, value)] = true
	}
}

var (
	documentedRoute = regexp.MustCompile("`(GET|POST) (/[\\w/]*)`")
	metricSample    = regexp.MustCompile(`(?m)^(fieldtrail_\w+)(\{.*\})? `)
	labelValue      = regexp.MustCompile(`="[^"]*"`)
)

// serverSurface lists the manual's routes that a running server has, and its metrics with their labels.
func serverSurface(t *testing.T) []string {
	url, stop := processes{t, t.TempDir()}.withIncidents().serve()
	defer stop()
	call := func(method, path string) (int, string) {
		request, err := http.NewRequestWithContext(t.Context(), method, url+path, strings.NewReader(""))
		if err != nil {
			t.Fatal(err)
		}
		response, err := http.DefaultClient.Do(request)
		if err != nil {
			t.Fatal(err)
		}
		defer response.Body.Close()
		body, _ := io.ReadAll(response.Body) // A short body lacks lines, which the caller reports.
		return response.StatusCode, string(body)
	}
	var lines []string
	for _, route := range documentedRoute.FindAllStringSubmatch(readPage(t, "../docs/live.md"), -1) {
		if code, _ := call(route[1], route[2]); code == http.StatusNotFound || code == http.StatusMethodNotAllowed {
			t.Errorf("the manual has %s, which answers %d", route[0], code)
		}
		lines = append(lines, "route "+route[1]+" "+route[2])
	}
	_, metrics := call(http.MethodGet, "/metrics")
	for _, sample := range metricSample.FindAllStringSubmatch(metrics, -1) {
		lines = append(lines, "metric "+sample[1]+labelValue.ReplaceAllString(sample[2], ""))
	}
	slices.Sort(lines)
	return slices.Compact(lines)
}
