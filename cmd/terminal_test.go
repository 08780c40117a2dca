package cmd

import (
	"errors"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/fieldtrail/fieldtrail/query"
)

func TestOutputFitsTheTerminal(t *testing.T) {
	t.Parallel()
	database, err := incidentsDatabase()
	if err != nil {
		t.Fatal(err)
	}
	db := filepath.Join(t.TempDir(), "incidents.duckdb")
	if err := os.WriteFile(db, database, 0o600); err != nil {
		t.Fatal(err)
	}
	calls := []string{
		"findings --severity info", "overrides", "contested", "timeline", "managers", "coverage", "query --list",
		"blame deploy/api -n mixed-apply", "history deploy/api -n mixed-apply --routine", "why deploy/api spec -n imperative-bypass",
		"query FROM\toverrides",
	}
	for _, ready := range query.ReadyQueries() {
		calls = append(calls, "query --run "+ready.Name)
	}
	const width = 80
	for _, call := range calls {
		var out strings.Builder
		env := map[string]string{"FIELDTRAIL_DB": db, "FIELDTRAIL_WIDTH": strconv.Itoa(width)}
		a := &app{stdout: &out, stderr: &out, getenv: func(name string) string { return env[name] }, now: time.Now}
		if code := a.run(t.Context(), strings.Split(call, " ")); code != exitDone || out.Len() == 0 {
			t.Errorf("%s: exit %d\n%s", call, code, &out)
		}
		for line := range strings.SplitSeq(out.String(), "\n") {
			if utf8.RuneCountInString(line) > width {
				t.Errorf("%s: wider than %d columns: %s", call, width, line)
				break
			}
		}
	}
}

type fullDisk struct{}

func (fullDisk) Write([]byte) (int, error) { return 0, errors.New("no space left on device") }

func TestLostOutputFailsTheCommand(t *testing.T) {
	var stderr strings.Builder
	a := &app{stdout: fullDisk{}, stderr: &stderr, getenv: func(string) string { return "" }, now: time.Now}
	if code := a.run(t.Context(), []string{"version"}); code != exitFailed || !strings.Contains(stderr.String(), "no space left") {
		t.Errorf("exit %d, stderr %q", code, &stderr)
	}
}
