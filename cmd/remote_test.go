package cmd

import (
	"encoding/json"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// questions has calls of each command that asks, and some that fail.
var questions = []string{
	"why deploy/api memory -n webhook-limit", "why deploy/nothing replicas",
	"blame secret/db -o json", "blame deploy/api -n recreate",
	"history deploy/web -n hpa-revert",
	"show wd/edge -n atomic-list",
	"findings --fail-on high", "findings a263c5eb",
	"overrides -o csv",
	"contested",
	"timeline -n edit-vanishes",
	"diff -n hpa-revert --since 2000-01-01 --until 2100-01-01", "diff -n edit-vanishes --since 2000-01-01 --until 2100-01-01 --patch",
	"managers",
	"query SELEKT", "query --list",
	"check -f MANIFESTS -o json",
	"fix a263c5eb", "fix c3d99897 -o json",
	"report contested -o json", "report postmortem -n hpa-revert -o html",
	"coverage",
}

// age is all of an answer that depends on when it is asked.
var age = regexp.MustCompile(`(, |the last )\d+\w( \d+\w)?`)

func TestEveryCommandThatAsksHasAQuestion(t *testing.T) {
	askNothing := []string{
		"ingest", "snapshot", "demo", "ui", "ack", "serve", "policy", "rebuild", "prune", "export", "backup", "version", "completion",
	}
	for _, command := range (&app{getenv: func(string) string { return "" }}).rootCommand().Commands() {
		asks := func(question string) bool { return strings.Fields(question)[0] == command.Name() }
		if slices.ContainsFunc(questions, asks) == slices.Contains(askNothing, command.Name()) {
			t.Errorf("%s must be either among the questions or among the commands that ask nothing", command.Name())
		}
	}
}

func TestAnswersAreTheSameWhileServeRuns(t *testing.T) {
	t.Parallel()
	served, plain := processes{t, t.TempDir()}.withIncidents(), processes{t, t.TempDir()}.withIncidents()
	_, stop := served.serve()
	defer stop()
	questions := slices.Clone(questions)
	manifests, err := filepath.Abs("../fixtures/record/manifests/crds.yaml")
	if err != nil {
		t.Fatal(err)
	}
	var ready []struct{ Name string }
	if err := json.Unmarshal([]byte(plain.transcript("query", "--list", "-o", "json")), &ready); err != nil {
		t.Fatal(err)
	}
	for _, query := range ready {
		if output, err := served.command("query", "--run", query.Name).CombinedOutput(); err != nil {
			t.Errorf("the ready query %s, through serve: %v: %s", query.Name, err, output)
		}
	}
	questions = append(questions, "query --run "+ready[0].Name+" -n recreate")
	for _, question := range questions {
		args := strings.Fields(strings.ReplaceAll(question, "MANIFESTS", manifests))
		got, want := served.transcript(args...), plain.transcript(args...)
		if age.ReplaceAllString(got, "") != age.ReplaceAllString(want, "") {
			t.Errorf("%s, through serve:\n%.2000s\nfrom the file:\n%.2000s", question, got, want)
		}
	}
	for _, args := range [][]string{{"ingest", "-"}, {"query", "--allow-files", "SELECT 1"}} {
		if got := served.transcript(args...); !strings.Contains(got, "a running") {
			t.Errorf("%s while serve runs: %s", args, got)
		}
	}
}
