package cmd

import (
	"bufio"
	"errors"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/fieldtrail/fieldtrail/fixtures/workload"
	"github.com/fieldtrail/fieldtrail/internal/cloudtest"
	"github.com/fieldtrail/fieldtrail/internal/store"
	"github.com/fieldtrail/fieldtrail/internal/store/storetest"
)

// The commands of these tests inherit the environment, in which cloudtest has put fake credentials.

// rowsAt reads a database that no process holds.
func rowsAt(t *testing.T, db, query string) []string {
	t.Helper()
	s := storetest.Open(t, db, store.Options{ReadOnly: true})
	defer s.Close()
	return storetest.Rows(t, s, query)
}

func TestAFetchGoesOnAfterAKill(t *testing.T) {
	var text strings.Builder
	file := filepath.Join(t.TempDir(), "audit.log")
	err := workload.ConfigMaps{Objects: 10, WritesEach: 24}.Write(&text)
	if err := errors.Join(err, os.WriteFile(file, []byte(text.String()), 0o600)); err != nil {
		t.Fatal(err)
	}
	var log []cloudtest.Entry
	for line := range strings.Lines(text.String()) {
		log = append(log, cloudtest.Entry{At: workload.Start.Add(time.Duration(len(log)) * time.Minute), Event: strings.TrimSpace(line)})
	}
	const changes = "SELECT name, audit_id, path, old_value::VARCHAR, new_value::VARCHAR, manager, username FROM field_changes"
	mustRun(t, "ingest", "--db", file+".duckdb", file)
	want := rowsAt(t, file+".duckdb", changes)

	for _, provider := range cloudtest.Providers {
		t.Run(provider.Name, func(t *testing.T) {
			service, db := cloudtest.Start(t, provider, log), filepath.Join(t.TempDir(), "db")
			service.PageSize = 100
			args := []string{"ingest", "--db", db, service.Source, "--since", "2026-03-04T12:00Z", "--until", "2026-03-04T16:00Z"}

			doomed, started, served := exec.Command("fieldtrail", args...), make(chan struct{}), 0
			service.Before(func(int, http.ResponseWriter) bool {
				_, more := service.Asked()
				if served += more; served == 0 {
					return false
				}
				<-started
				_ = doomed.Process.Kill() // Wait tells.
				return true
			})
			err := doomed.Start()
			if close(started); err != nil || doomed.Wait() == nil || doomed.ProcessState.ExitCode() != -1 {
				t.Fatalf("the fetch was not killed: %v, %v", err, doomed.ProcessState)
			}
			service.Before(nil)
			if unfetched := rowsAt(t, db, "FROM shortfalls WHERE kind = 'unfetched'"); len(unfetched) != 1 {
				t.Errorf("after the kill the periods not covered are %v; want the rest", unfetched)
			}

			mustRun(t, args...)
			// Loki's first page is one hour, all of which is still open.
			starts, _ := service.Asked()
			if provider.Name != "loki" && starts[0].Before(workload.Start.Add(30*time.Minute)) {
				t.Errorf("it started again at %s", starts[0])
			}
			storetest.EqualRows(t, "field_changes", rowsAt(t, db, changes), want)
			storetest.EqualRows(t, "shortfalls", rowsAt(t, db, "FROM shortfalls"), nil)
		})
	}
}

func TestAFetchThatIsRefused(t *testing.T) {
	service := cloudtest.Start(t, cloudtest.GKE, cloudtest.Log("write", "patch", time.Now().Add(-3*time.Hour), time.Minute, 180))
	db := filepath.Join(t.TempDir(), "db")
	refused := func() {
		t.Helper()
		service.Deny(true)
		if err := finish(exec.Command("fieldtrail", "ingest", "--db", db, service.Source)); err == nil || !strings.Contains(err.Error(), "roles/logging.viewer") {
			t.Errorf("got %v; want the role that is missing", err)
		}
		service.Deny(false)
	}
	report := func() error {
		return finish(exec.Command("fieldtrail", "report", "contested", "--db", db, "--since", "2h", "--fail-on", "high"))
	}

	refused()
	if _, err := os.Stat(db); err == nil {
		t.Error("a first fetch that failed left a database behind")
	}
	mustRun(t, "ingest", "--db", db, service.Source, "--until", "1h")
	refused()
	if err := report(); err == nil || !strings.Contains(err.Error(), "exit status 4") || !strings.Contains(err.Error(), "gke://shop") {
		t.Errorf("got %v; want a report that says what was not fetched", err)
	}
	mustRun(t, "ingest", "--db", db, service.Source)
	storetest.EqualRows(t, "shortfalls", rowsAt(t, db, "FROM shortfalls"), nil)
	if writes := rowsAt(t, db, "FROM writes"); len(writes) != 180 {
		t.Errorf("there are %d writes, want 180", len(writes))
	}
}

func TestServePolls(t *testing.T) {
	start, db := time.Now(), filepath.Join(t.TempDir(), "db")
	service := cloudtest.Start(t, cloudtest.Loki, cloudtest.Log("old", "patch", start.Add(-time.Hour), time.Minute, 60))
	service.Deny(true)
	serve := exec.CommandContext(t.Context(), "fieldtrail", "serve", "--db", db, "--listen=127.0.0.1:0", "--log-format=json",
		"--poll", service.Source, "--poll-interval=1s")
	stderr, err := serve.StderrPipe()
	if err := errors.Join(err, serve.Start()); err != nil {
		t.Fatal(err)
	}
	log := bufio.NewScanner(stderr)
	await := func(message string) {
		t.Helper()
		for log.Scan() {
			if line := gjson.Parse(log.Text()); line.Get("msg").Str == message {
				return
			}
		}
		t.Fatalf("serve ended without saying %q", message)
	}

	await("a scheduled job failed")
	service.Deny(false)
	await("ran a scheduled job")
	service.Add(cloudtest.Log("late", "patch", start.Add(-3*time.Minute), time.Second, 5)...)
	service.Asked()
	await("ran a scheduled job")
	await("ran a scheduled job")              // the one before may have begun too early
	_ = serve.Process.Signal(syscall.SIGTERM) // Wait tells if it had ended.
	await("stopped")
	if err := serve.Wait(); err != nil {
		t.Fatal(err)
	}
	if starts, _ := service.Asked(); slices.MinFunc(starts, time.Time.Compare).Before(start.Add(-12 * time.Minute)) {
		t.Errorf("later polls asked from %v", starts)
	}
	if writes := rowsAt(t, db, "FROM writes"); len(writes) != 65 {
		t.Errorf("there are %d writes, want 65", len(writes))
	}
}

func TestMistakesInAFetchContactNothing(t *testing.T) {
	service := cloudtest.Start(t, cloudtest.EKS, nil)
	service.Before(func(int, http.ResponseWriter) bool {
		t.Error("the service was called")
		return false
	})
	for args, want := range map[string]string{
		"ingest audit.log --since 1h":                "files are read whole",
		"ingest eks://prod audit.log":                "by itself",
		"ingest eks://prod --since 1h --until 2h":    "after --until",
		"ingest eks://prod --since 2999-01-01":       "future",
		"ingest eks://prod --refetch":                "needs --since",
		"ingest eks://prod --at now":                 "is for files",
		"ingest s3://logs":                           "download the files",
		"serve --poll audit.log":                     "--follow",
		"serve --poll eks://prod --poll eks://other": "once",
		"serve --poll-interval 1m":                   "without --poll",
		"serve --poll eks://prod --poll-interval 0":  "at least 1s",
	} {
		command := exec.Command("fieldtrail", strings.Fields(args)...)
		command.Dir = t.TempDir()
		if err := finish(command); err == nil || !strings.Contains(err.Error(), "exit status 2") || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v; want a usage error with %q", err, want)
		}
	}
}
