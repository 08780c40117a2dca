package cmd

import (
	"errors"
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"sync"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

var update = flag.Bool("update", false, "rewrite expected output, golden lists and generated docs")

func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){"fieldtrail": func() { os.Exit(Main()) }})
}

// TestScripts runs the journeys in testdata/script through the real command. Besides
// testscript's own commands they have $RECORDINGS, the folder of recorded logs, and:
//
//	incidents            puts a database of the recorded incidents at fieldtrail.duckdb
//	exits CODE ARGS...   runs fieldtrail and checks its exit code
func TestScripts(t *testing.T) {
	t.Parallel()
	testscript.Run(t, scriptParams(t, "testdata/script"))
}

func scriptParams(t *testing.T, dir string) testscript.Params {
	recordings, err := filepath.Abs("../fixtures/recordings")
	if err != nil {
		t.Fatal(err)
	}
	return testscript.Params{
		Dir:                 dir,
		UpdateScripts:       *update,
		RequireExplicitExec: true,
		Setup: func(env *testscript.Env) error {
			env.Setenv("RECORDINGS", recordings)
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"incidents": copyIncidents, "exits": checkExitCode},
	}
}

// incidentsDatabase is ingested once for all tests.
var incidentsDatabase = sync.OnceValues(func() ([]byte, error) {
	dir, err := os.MkdirTemp("", "incidents")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	db := filepath.Join(dir, "incidents.duckdb")
	ingest := exec.Command("fieldtrail", "ingest", "--db", db, "../fixtures/recordings/incidents/audit.jsonl.gz")
	if output, err := ingest.CombinedOutput(); err != nil {
		return nil, errors.Join(err, errors.New(string(output)))
	}
	return os.ReadFile(db)
})

func copyIncidents(ts *testscript.TestScript, _ bool, _ []string) {
	database, err := incidentsDatabase()
	ts.Check(err)
	ts.Check(os.WriteFile(ts.MkAbs("fieldtrail.duckdb"), database, 0o600))
}

func checkExitCode(ts *testscript.TestScript, _ bool, args []string) {
	want, err := strconv.Atoi(args[0])
	ts.Check(err)
	got := 0
	err = ts.Exec("fieldtrail", args[1:]...)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		got = exit.ExitCode()
	} else {
		ts.Check(err)
	}
	if got != want {
		ts.Fatalf("exit code %d, want %d", got, want)
	}
}
