package server

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/fieldtrail/fieldtrail/database"
	"github.com/fieldtrail/fieldtrail/internal/model"
	"github.com/fieldtrail/fieldtrail/internal/store"
	"github.com/fieldtrail/fieldtrail/query"
)

// ledger is a pipeline that shows what is durable, and can be made to stall or fail.
type ledger struct {
	sync.Mutex
	added, durable []string
	beforeFlush    func() error
	cursors        sync.Map
	shortfalls     []model.Shortfall
}

func (l *ledger) Add(_ context.Context, batch model.Batch) error {
	for _, o := range batch.Observations {
		l.added = append(l.added, o.AuditID)
	}
	for _, cursor := range batch.Cursors {
		l.cursors.Store(cursor.Source, cursor.Position)
	}
	l.shortfalls = append(l.shortfalls, batch.Shortfalls...)
	return nil
}

func (l *ledger) Cursor(_ context.Context, name string) (string, error) {
	position, _ := l.cursors.LoadOrStore(name, "")
	return position.(string), nil
}

func (l *ledger) Flush(context.Context) error {
	if l.beforeFlush != nil {
		if err := l.beforeFlush(); err != nil {
			return err
		}
	}
	l.Lock()
	defer l.Unlock()
	l.durable, l.added = append(l.durable, l.added...), nil
	return nil
}

func (l *ledger) Recover() { l.added = nil }

func (l *ledger) Analyze(context.Context) error { return nil }

func (l *ledger) stored() []string {
	l.Lock()
	defer l.Unlock()
	return slices.Clone(l.durable)
}

func event(id string) string {
	return fmt.Sprintf(`{"level":"Metadata","auditID":%q,"stage":"ResponseComplete","verb":"patch","user":{"username":"oncall@example.com"},`+
		`"requestURI":"/api/v1/namespaces/shop/configmaps/flags","objectRef":{"resource":"configmaps","namespace":"shop","name":"flags","apiVersion":"v1"},`+
		`"responseStatus":{"code":200},"requestReceivedTimestamp":"2026-03-04T14:30:00.000000Z","stageTimestamp":"2026-03-04T14:30:01.000000Z"}`, id)
}

func eventList(events ...string) string {
	return `{"kind":"EventList","apiVersion":"audit.k8s.io/v1","metadata":{},"items":[` + strings.Join(events, ",") + "]}"
}

// fixture is a server on an empty database, not yet running.
type fixture struct {
	*Server
	ledger *ledger
	url    string
	client *http.Client
}

func newFixture(t *testing.T, options EndpointOptions) *fixture {
	t.Helper()
	path := filepath.Join(t.TempDir(), "test.duckdb")
	s := must(store.Open(t.Context(), path, store.Options{Create: true, MemoryLimit: 64 << 20, WriterShare: 40 << 20}))
	t.Cleanup(func() { s.Close() })
	options.Address = "127.0.0.1:0"
	endpoint, ledger := must(Listen(options)), &ledger{}
	t.Cleanup(func() { endpoint.Close() })
	return &fixture{ledger: ledger, url: endpoint.URL(), client: &http.Client{}, Server: New(Config{
		Database: path, Pipeline: ledger, Source: database.NewSource(s).Bounded(1 << 20), Freeze: s.Freeze, Endpoint: endpoint,
		MaxBody: 4096, QueryTimeout: time.Minute, UnderMemoryPressure: s.UnderMemoryPressure, Log: slog.New(slog.DiscardHandler),
	})}
}

// start runs the server, and returns how to stop it before the test ends.
func (f *fixture) start(t *testing.T, tasks ...Task) (stop func()) {
	ctx, cancel := context.WithCancel(t.Context())
	started, done := make(chan struct{}), make(chan error)
	go func() {
		done <- f.Run(ctx, append(tasks, func(context.Context) error { close(started); return nil })...)
	}()
	<-started
	stop = sync.OnceFunc(func() {
		cancel()
		if err := <-done; err != nil {
			t.Errorf("Run: %v", err)
		}
	})
	t.Cleanup(stop)
	return stop
}

type reply struct {
	status int
	header http.Header
	body   string
}

// send makes a GET without a body and a POST with one. Headers come as name and value.
func (f *fixture) send(path, body string, headers ...string) reply {
	request := must(http.NewRequest(http.MethodPost, f.url+path, strings.NewReader(body)))
	if body == "" {
		request.Method = http.MethodGet
	}
	request.Header.Set("Content-Type", "application/json")
	for pair := range slices.Chunk(headers, 2) {
		request.Header.Set(pair[0], pair[1])
	}
	request.Host = cmp.Or(request.Header.Get("Host"), request.Host)
	response, err := f.client.Do(request)
	if err != nil {
		return reply{body: err.Error()}
	}
	defer response.Body.Close()
	return reply{response.StatusCode, response.Header, string(must(io.ReadAll(response.Body)))}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func TestWebhookAnswers(t *testing.T) {
	f := newFixture(t, EndpointOptions{})
	f.start(t)
	for _, test := range []struct {
		name, path, body string
		status           int
		stores           []string
	}{
		{"a batch", "/audit?timeout=30s", eventList(event("a"), event("b")), http.StatusOK, []string{"a", "b"}},
		{"a batch at the root", "/", eventList(event("c")), http.StatusOK, []string{"c"}},
		{"an empty batch", "/audit", eventList(), http.StatusOK, nil},
		{"text", "/audit", "hello", http.StatusBadRequest, nil},
		{"a batch that is cut off", "/audit", eventList(event("d"))[:200], http.StatusBadRequest, nil},
		{"one bad record among good ones", "/audit", event("e") + "\n{\"auditID\":\n" + event("f") + "\n", http.StatusBadRequest, []string{"e", "f"}},
		{"too much", "/audit", eventList(event(strings.Repeat("x", 5000))), http.StatusRequestEntityTooLarge, nil},
	} {
		before := len(f.ledger.stored())
		got := f.send(test.path, test.body)
		if stored := f.ledger.stored()[before:]; got.status != test.status || !slices.Equal(stored, test.stores) {
			t.Errorf("%s: %d %q and stored %q, want %d and %q", test.name, got.status, got.body, stored, test.status, test.stores)
		}
	}
	metrics := f.send("/metrics", "").body
	for _, line := range []string{
		"fieldtrail_events_total 5", "fieldtrail_last_event_timestamp_seconds 1.772634601e+09",
		`fieldtrail_findings{kind="override",severity="high"} 0`, `fieldtrail_http_requests_total{code="200",route="/audit"} 3`,
	} {
		if !strings.Contains(metrics, line+"\n") {
			t.Errorf("/metrics lacks %s", line)
		}
	}
}

func TestFailedCommitIsNotAcknowledged(t *testing.T) {
	f := newFixture(t, EndpointOptions{})
	failures := []error{errors.New("no space left on device"), nil}
	f.ledger.beforeFlush = func() (err error) {
		err, failures = failures[0], failures[1:]
		return err
	}
	f.start(t)
	for _, want := range []int{http.StatusServiceUnavailable, http.StatusOK} {
		got := f.send(AuditPath, eventList(event("a")))
		if retry := got.header.Get("Retry-After") != ""; got.status != want || retry != (want != http.StatusOK) {
			t.Errorf("answered %+v, want %d", got, want)
		}
		if ready, healthy := f.send("/readyz", ""), f.send("/healthz", ""); ready.status != want || healthy.status != http.StatusOK {
			t.Errorf("after a %d: /readyz %d, /healthz %d", want, ready.status, healthy.status)
		}
	}
	if stored := f.ledger.stored(); !slices.Equal(stored, []string{"a"}) {
		t.Errorf("stored %q", stored)
	}
}

func TestQuestionsMakeWayForABatch(t *testing.T) {
	f := newFixture(t, EndpointOptions{})
	var asking atomic.Bool
	f.ledger.beforeFlush = func() error {
		if asking.Load() {
			return store.ErrMemory
		}
		return nil
	}
	f.start(t)
	sent := make(chan reply)
	err := f.Ask(t.Context(), func(ctx context.Context, source query.Source) error {
		asking.Store(true)
		defer asking.Store(false)
		go func() { sent <- f.send(AuditPath, eventList(event("a"))) }()
		_, err := source.AdHoc(ctx, "SELECT sum(hash(i)) FROM range(1_000_000_000_000) t(i)")
		return err
	})
	if got := <-sent; !errors.Is(err, errGreedy) || got.status != http.StatusOK || !slices.Equal(f.ledger.stored(), []string{"a"}) {
		t.Errorf("the question ended with %v, the batch got %+v, and %q is stored", err, got, f.ledger.stored())
	}
}

func TestInvalidatedDatabaseEndsTheServer(t *testing.T) {
	f := newFixture(t, EndpointOptions{})
	fatal := errors.New(`cannot write: Checkpoint failed for database "fieldtrail". The database has been invalidated`)
	f.ledger.beforeFlush = func() error { return fatal }
	ctx, cancel := context.WithTimeout(t.Context(), 10*time.Second)
	defer cancel()
	err := f.Run(ctx, func(context.Context) error {
		f.send(AuditPath, eventList(event("a")))
		return nil
	})
	if !errors.Is(err, fatal) {
		t.Errorf("Run returned %v", err)
	}
}

func TestSlowDiskHoldsAnswersBackAndShedsLoad(t *testing.T) {
	f := newFixture(t, EndpointOptions{})
	f.sendSlots = newSlots(1, 50*time.Millisecond)
	flushing, release := make(chan struct{}), make(chan struct{})
	f.ledger.beforeFlush = func() error {
		close(flushing)
		<-release
		return nil
	}
	stop := f.start(t)
	first := make(chan reply, 1)
	go func() { first <- f.send(AuditPath, eventList(event("a"))) }()
	<-flushing

	if got := f.send(AuditPath, eventList(event("b"))); got.status != http.StatusTooManyRequests || got.header.Get("Retry-After") == "" {
		t.Errorf("the second batch got %+v, want 429 with Retry-After", got)
	}
	if len(first) > 0 {
		t.Error("the first batch was answered before it was durable")
	}
	// A stop waits for the batch in flight.
	time.AfterFunc(50*time.Millisecond, func() { close(release) })
	stop()
	if got := <-first; got.status != http.StatusOK || !slices.Equal(f.ledger.stored(), []string{"a"}) {
		t.Errorf("the first batch got %+v, and %q is stored", got, f.ledger.stored())
	}
}

func TestHolderFindsOnlyARunningServerOfThatFile(t *testing.T) {
	f := newFixture(t, EndpointOptions{})
	stop, database := f.start(t), f.config.Database
	if _, ok := Holder(t.Context(), database); !ok {
		t.Error("the running server was not found")
	}
	if mode := must(os.Stat(contactPath(database))).Mode(); mode != 0o600 {
		t.Errorf("the contact has mode %s", mode)
	}
	copied := filepath.Join(t.TempDir(), "test.duckdb")
	writeFile(t, contactPath(copied), string(must(os.ReadFile(contactPath(database)))))
	if _, ok := Holder(t.Context(), copied); ok {
		t.Error("a copy of the folder was answered by the original's server")
	}
	stop()
	if _, err := os.Stat(contactPath(database)); err == nil {
		t.Error("the contact outlived a clean stop")
	}
}

func writeFile(t *testing.T, path, content string) string {
	t.Helper()
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}
