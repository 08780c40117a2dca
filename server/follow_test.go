package server

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
)

func appendTo(path, text string) {
	file := must(os.OpenFile(path, os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o600))
	defer file.Close()
	must(file.WriteString(text))
}

func TestTailReadsEachLineOnceThroughRotation(t *testing.T) {
	path, clock := filepath.Join(t.TempDir(), "audit.log"), time.Now()
	log := &tail{path: path, now: func() time.Time { return clock }}
	defer log.close()
	long := strings.Repeat("x", followChunk+1) + "\n"
	for _, step := range []struct {
		name string
		do   func()
		want string // each chunk as firstLine:lines
	}{
		{"no file yet", func() {}, ""},
		{"half a line waits", func() { appendTo(path, "a\nb") }, "1:a\n"},
		{"its other half", func() { appendTo(path, "b\nc\n") }, "2:bb\nc\n"},
		{"a line longer than a read", func() { appendTo(path, long) }, "4:" + long},
		{"truncated", func() { writeFile(t, path, "d\n") }, "1:d\n"},
		{"truncated and grown past the old end", func() { writeFile(t, path, "e\nf\n") }, "1:e\nf\n"},
		{"renamed", func() { appendTo(path, "g\n"); must(0, os.Rename(path, path+".1")) }, "3:g\n"},
		{"replaced", func() { appendTo(path, "h\n") }, "1:h\n"},
		{"the writer still holds the old file", func() { appendTo(path+".1", "i\nj") }, "4:i\n"},
		{"the old file falls still", func() { clock = clock.Add(2 * rotationGrace); appendTo(path, "k\n") }, "5:j2:k\n"},
	} {
		step.do()
		got := ""
		for chunk := must(log.next()); len(chunk.lines) > 0 || log.rotated; chunk = must(log.next()) {
			if !log.rotated {
				got += fmt.Sprintf("%d:%s", chunk.firstLine, chunk.lines)
			}
			log.rotated = false
		}
		if got != step.want {
			t.Errorf("%s: read %.40q, want %.40q", step.name, got, step.want)
		}
	}
	if len(log.files) != 1 {
		t.Errorf("%d files are still open", len(log.files))
	}
}

func TestFollowStoresEventsAroundDamage(t *testing.T) {
	f := newFixture(t, EndpointOptions{})
	flushed := make(chan struct{})
	f.ledger.beforeFlush = func() error { close(flushed); return nil }
	stop := f.start(t, f.Follow(writeFile(t, filepath.Join(t.TempDir(), "audit.log"), event("a")+"\ngarbage\n"+event("b")+"\n")))
	<-flushed
	stop()
	if stored := f.ledger.stored(); !slices.Equal(stored, []string{"a", "b"}) {
		t.Errorf("stored %q", stored)
	}
}

func (l *ledger) await(t *testing.T, id string) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !slices.Contains(l.stored(), id); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("%s is not among %q", id, l.stored())
		}
	}
}

func TestFollowGoesOnFromWhereItWas(t *testing.T) {
	compress := func(path, to string) {
		var packed bytes.Buffer
		w := gzip.NewWriter(&packed)
		must(w.Write(must(os.ReadFile(path))))
		must(0, w.Close())
		must(0, os.WriteFile(to, packed.Bytes(), 0o600))
		must(0, os.Remove(path))
	}
	copyAndTruncate := func(path string) {
		must(0, os.WriteFile(path+".1", must(os.ReadFile(path)), 0o600))
		must(0, os.Truncate(path, 0))
	}
	// The event b is written after a is stored, and z after the rotation.
	for name, test := range map[string]struct {
		rotate       func(path string)
		whileRunning bool
		want         string
	}{
		"no rotation":                        {rotate: func(string) {}, want: "a b z"},
		"copied and truncated":               {rotate: copyAndTruncate, want: "a b z"},
		"copied and truncated while it runs": {rotate: copyAndTruncate, whileRunning: true, want: "a b z"},
		"rotated twice, and compressed": {want: "a b c z", rotate: func(path string) {
			folder := filepath.Dir(path)
			compress(path, filepath.Join(folder, "audit-2026-03-04T12-00-00.000.log.gz"))
			appendTo(filepath.Join(folder, "audit-2026-03-04T13-00-00.000.log"), event("c")+"\n")
			appendTo(filepath.Join(folder, "audit-other.log"), event("of another log")+"\n")
		}},
		"deleted": {rotate: func(path string) { must(0, os.Remove(path)) }, want: "a z"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			path := writeFile(t, filepath.Join(t.TempDir(), "audit.log"), event("a")+"\n")
			f := newFixture(t, EndpointOptions{})
			stop := f.start(t, f.Follow(path))
			f.ledger.await(t, "a")
			if !test.whileRunning {
				stop()
			}
			appendTo(path, event("b")+"\n")
			test.rotate(path)
			appendTo(path, event("z")+"\n")
			if !test.whileRunning {
				again := newFixture(t, EndpointOptions{})
				again.config.Pipeline, again.intake.pipeline = f.ledger, f.ledger
				stop = again.start(t, again.Follow(path))
			}
			f.ledger.await(t, "z")
			stop()
			if got := strings.Join(f.ledger.stored(), " "); got != test.want {
				t.Errorf("stored %q, want %q", got, test.want)
			}
			if lost := name == "deleted"; lost != (len(f.ledger.shortfalls) == 1) {
				t.Errorf("the shortfalls are %v", f.ledger.shortfalls)
			}
		})
	}
}
