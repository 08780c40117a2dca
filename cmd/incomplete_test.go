package cmd

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/fieldtrail/fieldtrail/database"
	"github.com/fieldtrail/fieldtrail/ingest"
	"github.com/fieldtrail/fieldtrail/internal/model"
	"github.com/fieldtrail/fieldtrail/internal/store"
)

// inbox is a receiver of notifications.
type inbox struct {
	*httptest.Server
	bodies chan string
}

func newInbox(t *testing.T) inbox {
	bodies := make(chan string, 20)
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		bodies <- string(body)
	}))
	t.Cleanup(server.Close)
	return inbox{server, bodies}
}

func (i inbox) only(t *testing.T) string {
	t.Helper()
	if len(i.bodies) != 1 {
		t.Fatalf("%d messages arrived, want 1", len(i.bodies))
	}
	return <-i.bodies
}

func mustNotContain(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if strings.Contains(text, part) {
			t.Errorf("%q is in:\n%.3000s", part, text)
		}
	}
}

// storeOnly adds a log and some shortfalls to the workspace's database, as an ingest does that is stopped before its analysis.
func (w workspace) storeOnly(log *madeUpLog, shortfalls ...model.Shortfall) {
	w.t.Helper()
	ctx := w.t.Context()
	s, err := store.Open(ctx, filepath.Join(w.dir, "fieldtrail.duckdb"), store.Options{})
	if err != nil {
		w.t.Fatal(err)
	}
	p, err := database.New(ctx, s, database.Options{})
	if err != nil {
		w.t.Fatal(err)
	}
	add := func(batch model.Batch) error {
		batch.Shortfalls = shortfalls
		return p.Add(ctx, batch)
	}
	if err := errors.Join(ingest.ReadStream(ctx, "more.log", &log.events, ingest.Options{SecretKey: []byte("key")}, add), p.Flush(ctx), s.Close()); err != nil {
		w.t.Fatal(err)
	}
}

func TestIncompleteEvidenceNeverReadsAsAllClear(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		more       func(*madeUpLog)
		shortfalls []model.Shortfall
		says       string
		ungated    int
	}{
		"not analyzed": {func(log *madeUpLog) { log.rounds(monday.Add(time.Hour), 3, "flags", "a") }, nil, "not yet analyzed", exitNoData},
		"partial export": {func(log *madeUpLog) { log.reads(monday, time.Hour) },
			[]model.Shortfall{{Kind: model.ShortfallPartialExport, Source: "aks.json"}}, "says that it is partial", exitDone},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			var log madeUpLog
			log.reads(monday, oneDay)
			log.set(monday, operator, "calm", "on", "a")
			w := log.ingest(t)
			w.run(exitDone, "report", "contested", "--fail-on", "high", "--until", "2026-03-02")
			log.events.Reset()
			test.more(&log)
			w.storeOnly(&log, test.shortfalls...)

			for _, command := range []string{"findings", "overrides", "report contested", "report postmortem"} {
				_, stderr := w.run(exitNoData, append(strings.Fields(command), "--fail-on", "high", "--until", "2026-03-02")...)
				mustContain(t, stderr, test.says)
				mustNotContain(t, stderr, "No findings", "No overrides")
			}
			for _, report := range []string{"contested", "postmortem"} {
				for _, format := range []string{"text", "markdown", "html", "json"} {
					page, _ := w.run(test.ungated, "report", report, "-o", format)
					mustContain(t, page, "evidence is incomplete")
					mustNotContain(t, page, "No fights", "No write was lost", "covers the whole period")
				}
			}
			receiver := newInbox(t)
			w.run(test.ungated, "report", "contested", "--notify", receiver.URL, "--notify-format", "slack")
			mustContain(t, receiver.only(t), "evidence is incomplete", test.says)
			w.run(test.ungated, "report", "contested", "--notify", receiver.URL)
			mustContain(t, receiver.only(t), "evidence is incomplete", `"complete": false`)
		})
	}
}

func TestMessagesReachEveryReceiverWithoutValues(t *testing.T) {
	t.Parallel()
	var log madeUpLog
	for i := range 5 {
		log.set(monday.Add(time.Duration(i)*time.Minute), []madeUpWriter{reconciler, operator}[i%2], "db", fmt.Sprint("canary", i%2), "url")
	}
	w, first, second := log.ingest(t), newInbox(t), newInbox(t)
	for _, format := range []string{"slack", "json"} {
		report, _ := w.run(exitDone, "report", "contested", "--notify", first.URL, "--notify", second.URL, "--notify-format", format)
		mustContain(t, report, "canary0")
		for _, message := range []string{first.only(t), second.only(t)} {
			mustContain(t, message, "data.url", "(withheld)")
			mustNotContain(t, message, "canary")
		}
		w.run(exitDone, "report", "contested", "--notify", first.URL, "--notify-format", format, "--notify-values")
		mustContain(t, first.only(t), "canary0", "canary1")
	}
}

func TestLongListsStayOneDocument(t *testing.T) {
	t.Parallel()
	var log madeUpLog
	keys := make([]string, 50)
	for i := range keys {
		keys[i] = fmt.Sprint("key", i)
	}
	const rounds = 2 * batchSize / 50 // with the override before them, two batches and a little
	log.rounds(monday, rounds, "flags", keys...)
	w, want := log.ingest(t), (rounds+1)*len(keys)
	for _, args := range [][]string{{"overrides"}, {"query", "FROM overrides"}} {
		if rows := decodeReport[[]json.RawMessage](w, exitDone, args...); len(rows) != want {
			t.Errorf("%s has %d rows of JSON, want %d", args, len(rows), want)
		}
		for _, format := range []string{"csv", "table"} {
			if table, _ := w.run(exitDone, append(args, "-o", format)...); strings.Count(table, "\n") != want+1 {
				t.Errorf("%s as %s has %d lines, want %d and the titles", args, format, strings.Count(table, "\n"), want)
			}
		}
	}
}

func TestAnEmptyFolderStillSendsItsReport(t *testing.T) {
	t.Parallel()
	w, receiver := workspace{t: t, dir: t.TempDir()}, newInbox(t)
	w.run(exitDone, "ingest", "--allow-empty", t.TempDir())
	w.run(exitDone, "prune", "--before=90d")
	w.run(exitNoData, "report", "contested", "--since=7d", "--out=contested.html", "--notify", receiver.URL)
	mustContain(t, receiver.only(t), "No audit data for this period")
}
