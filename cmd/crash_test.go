package cmd

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/fieldtrail/fieldtrail/database"
	"github.com/fieldtrail/fieldtrail/fixtures/workload"
	"github.com/fieldtrail/fieldtrail/internal/store"
	"github.com/fieldtrail/fieldtrail/internal/store/storetest"
	"github.com/fieldtrail/fieldtrail/query"
)

// finish runs a process, and puts the end of its output into any error.
func finish(process *exec.Cmd) error {
	output, err := process.CombinedOutput()
	if err != nil {
		return fmt.Errorf("%s: %w: %s", process, err, output[max(len(output)-4000, 0):])
	}
	return nil
}

func mustRun(t *testing.T, args ...string) {
	t.Helper()
	if err := finish(exec.Command("fieldtrail", args...)); err != nil {
		t.Fatal(err)
	}
}

// crashScene is an ingest that tests disturb, and what it gives when they do not.
type crashScene struct {
	log  string
	took time.Duration
	want storetest.Contents
}

// newCrashScene writes a log whose bodies fill the smallest buffer twice, so that an ingest commits several times.
func newCrashScene(t *testing.T) *crashScene {
	folder := t.TempDir()
	scene := &crashScene{log: filepath.Join(folder, "audit.log")}
	var log strings.Builder
	err := workload.ConfigMaps{Objects: 20, WritesEach: 32, Payload: 60_000}.Write(&log)
	if err := errors.Join(err, os.WriteFile(scene.log, []byte(log.String()), 0o600)); err != nil {
		t.Fatal(err)
	}
	db, start := filepath.Join(folder, "undisturbed.duckdb"), time.Now()
	mustRun(t, scene.args(db)...)
	scene.took, scene.want = time.Since(start), storetest.ContentsAt(t, db)
	return scene
}

func (c *crashScene) args(db string) []string {
	return []string{"ingest", "--db", db, "--memory-limit", "320Mi", c.log}
}

// recovers checks that what a disturbed ingest left opens, and that running it again makes up for everything.
func (c *crashScene) recovers(t *testing.T, db string) {
	t.Helper()
	if _, err := os.Stat(db); err == nil {
		s := storetest.Open(t, db, store.Options{ReadOnly: true})
		shortfalls, err := query.Shortfalls(t.Context(), database.NewSource(s), query.Filter{})
		if err != nil {
			t.Fatal(err)
		}
		if lagging := storetest.Rows(t, s, "FROM internal.objects ANTI JOIN writes USING (object_id) WHERE name <> ''"); len(lagging) > 0 && len(shortfalls) == 0 {
			t.Errorf("%d objects are not analyzed, and readers are not told", len(lagging))
		}
		_ = s.Close()
	}
	mustRun(t, c.args(db)...)
	storetest.Equal(t, storetest.ContentsAt(t, db), c.want)
}

func TestNothingIsLost(t *testing.T) {
	t.Parallel()
	scene := newCrashScene(t)

	for signal, moments := range map[syscall.Signal]int{syscall.SIGKILL: 20, syscall.SIGINT: 4} {
		t.Run(signal.String(), func(t *testing.T) {
			t.Parallel()
			for moment := range moments {
				db := filepath.Join(t.TempDir(), "db")
				// The moments are spread over the whole run. If the machine has become quicker, aim earlier.
				for delay := scene.took * time.Duration(2*moment+1) / time.Duration(2*moments); ; delay = delay * 3 / 4 {
					if interrupt(t, scene.args(db), signal, delay) {
						break
					}
					if err := os.Remove(db); err != nil {
						t.Fatal(err)
					}
				}
				scene.recovers(t, db)
			}
		})
	}

	// A limit on the size of files makes writes fail as a full disk does.
	for _, blocks := range []int{16, 1100, 3000} {
		t.Run(fmt.Sprintf("disk full at %d blocks", blocks), func(t *testing.T) {
			t.Parallel()
			db := filepath.Join(t.TempDir(), "db")
			limited := fmt.Sprintf(`trap '' XFSZ; ulimit -f %d && exec fieldtrail "$@"`, blocks)
			err := finish(exec.Command("sh", append([]string{"-c", limited, "sh"}, scene.args(db)...)...))
			if err == nil || !strings.Contains(err.Error(), "exit status 1: fieldtrail: cannot") {
				t.Errorf("got %v; want a failure that says what could not be written", err)
			}
			scene.recovers(t, db)
		})
	}
}

// interrupt signals a command after a delay, and reports whether that stopped it before its end.
func interrupt(t *testing.T, args []string, signal syscall.Signal, delay time.Duration) bool {
	t.Helper()
	process := exec.Command("fieldtrail", args...)
	if err := process.Start(); err != nil {
		t.Fatal(err)
	}
	timer := time.AfterFunc(delay, func() { _ = process.Process.Signal(signal) })
	err := process.Wait()
	if timer.Stop() && err != nil {
		t.Fatalf("the ingest failed by itself: %v", err)
	}
	return err != nil
}

func TestLockedDatabaseNamesItsHolder(t *testing.T) {
	t.Parallel()
	db := filepath.Join(t.TempDir(), "db")
	holder := exec.Command("fieldtrail", "ingest", "--db", db, "-")
	stdin, err := holder.StdinPipe()
	if err := errors.Join(err, holder.Start()); err != nil {
		t.Fatal(err)
	}
	// The pipe holds less than this, so once it is written the holder is reading, and has the lock.
	if err := (workload.ConfigMaps{Objects: 1, WritesEach: 20, Payload: 100_000}).Write(stdin); err != nil {
		t.Fatal(err)
	}

	_, err = store.Open(t.Context(), db, store.Options{ReadOnly: true, LockWait: time.Millisecond})
	if locked, ok := errors.AsType[*store.LockedError](err); !ok || locked.PID != holder.Process.Pid {
		t.Errorf("got %v; want it locked by PID %d", err, holder.Process.Pid)
	}

	time.AfterFunc(200*time.Millisecond, func() { _ = stdin.Close() })
	s := storetest.Open(t, db, store.Options{ReadOnly: true, LockWait: time.Minute})
	if err := holder.Wait(); err != nil {
		t.Fatal(err)
	}
	if writes := storetest.Rows(t, s, "FROM writes"); len(writes) != 20 {
		t.Errorf("after waiting for the lock there are %d writes, want 20", len(writes))
	}
}
