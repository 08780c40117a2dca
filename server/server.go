// Package server keeps a database open while evidence streams in. It is the API
// server's audit webhook backend, and it answers the questions that other
// processes cannot put to the locked file themselves.
package server

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"os"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/fieldtrail/fieldtrail/database"
	"github.com/fieldtrail/fieldtrail/ingest"
	"github.com/fieldtrail/fieldtrail/internal/store"
	"github.com/fieldtrail/fieldtrail/query"
)

const (
	// stopGrace is for the requests in flight, and then again for the last
	// analysis. Together they fit into a pod's default of 30 seconds.
	stopGrace = 12 * time.Second
)

// Config is what a Server works with.
type Config struct {
	// Database is the path of the file, beside which the server leaves its contact.
	Database string
	Pipeline Pipeline
	Source   database.Source
	// Freeze gives the database for a backup.
	Freeze func(context.Context) (*store.Frozen, error)
	// Rules gives the user's rules, for the gauge of open findings. It may be nil.
	Rules func() ([]query.Rule, error)
	// ReadOptions say how to read events.
	ReadOptions ingest.Options
	// Endpoint is where events and questions come from afar. Without one, only the owner of the database can ask.
	Endpoint *Endpoint
	// MaxBody bounds a webhook request, in bytes.
	MaxBody int64
	// QueryTimeout bounds one question.
	QueryTimeout time.Duration
	// UnderMemoryPressure reports that questions leave the writer too little memory.
	UnderMemoryPressure func(context.Context) bool
	Log                 *slog.Logger
}

// Server stores what it is sent and what its tasks bring, and analyses it in the background.
type Server struct {
	config  Config
	metrics *metrics
	intake  *intake
	// Slots limit how many requests of each kind are worked on at once.
	sendSlots, readSlots slots
}

// New prepares a server without starting it.
func New(config Config) *Server {
	metrics := newMetrics(config.Source, config.Log)
	metrics.rules = config.Rules
	return &Server{
		config:    config,
		metrics:   metrics,
		intake:    newIntake(config.Pipeline, metrics, config.Log),
		sendSlots: newSlots(8, 2*time.Second),
		readSlots: newSlots(2, config.QueryTimeout),
	}
}

// Task is work that runs beside the server until its context ends. An error stops the server.
type Task func(context.Context) error

// Run serves until ctx ends or a task fails. It then finishes the requests in
// flight and analyses what they brought.
func (s *Server) Run(ctx context.Context, tasks ...Task) error {
	// The owner of the database gets a door of their own, which needs neither the endpoint's certificate nor its tokens.
	local, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return fmt.Errorf("cannot listen on loopback: %w", err)
	}
	defer local.Close()
	contact := contact{URL: "http://" + local.Addr().String(), Token: rand.Text()}
	if err := contact.write(s.config.Database); err != nil {
		return err
	}
	defer os.Remove(contactPath(s.config.Database))

	// Storing outlives everything that has something to store.
	storing, stopStoring := context.WithCancel(context.WithoutCancel(ctx))
	var background sync.WaitGroup
	background.Go(func() { s.intake.commitLoop(storing) })
	background.Go(func() { s.intake.analyzeLoop(storing) })

	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error {
		mux, owner := http.NewServeMux(), access{read: credential{token: contact.Token}}
		s.routeQuestions(ctx, mux, owner)
		mux.Handle("POST "+pingPath, owner.require(reading, func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "{}") }))
		return serve(ctx, local, refuseBrowsers(mux), s.config.QueryTimeout, s.config.Log)
	})
	group.Go(func() error { return s.intake.untilBroken(ctx) })
	if endpoint := s.config.Endpoint; endpoint != nil {
		group.Go(func() error {
			return serve(ctx, endpoint.listener, s.routes(ctx, endpoint.access), s.config.QueryTimeout, s.config.Log)
		})
	}
	for _, task := range tasks {
		group.Go(func() error {
			if err := task(ctx); ctx.Err() == nil || !errors.Is(err, context.Canceled) {
				return err
			}
			return nil
		})
	}
	err = group.Wait()
	stopStoring()
	background.Wait()

	last, cancel := context.WithTimeout(context.WithoutCancel(ctx), stopGrace)
	defer cancel()
	if err := s.config.Pipeline.Analyze(last); err != nil {
		s.config.Log.Warn("stopped with analysis outstanding; the evidence is stored, and the next start catches up", "error", err)
	}
	return err
}

func (s *Server) routes(ctx context.Context, access access) http.Handler {
	mux := http.NewServeMux()
	receive := s.metrics.counted(AuditPath, access.require(sending, requireJSON(s.sendSlots.limit(s.receive))))
	mux.Handle("POST "+AuditPath, receive)
	// A webhook kubeconfig that leaves the path out would otherwise lose every event.
	mux.Handle("POST /{$}", receive)
	s.routeQuestions(ctx, mux, access)
	mux.HandleFunc("GET /healthz", probe(s.healthy))
	mux.HandleFunc("GET /readyz", probe(s.ready))
	mux.Handle("GET /metrics", s.metrics.handler())
	return refuseBrowsers(mux)
}

func serve(ctx context.Context, listener net.Listener, handler http.Handler, queryTimeout time.Duration, log *slog.Logger) error {
	server := &http.Server{
		Handler:           handler,
		ReadHeaderTimeout: 10 * time.Second,
		ReadTimeout:       time.Minute,
		WriteTimeout:      time.Minute + 2*queryTimeout,
		IdleTimeout:       2 * time.Minute,
		MaxHeaderBytes:    32 << 10,
		ErrorLog:          slog.NewLogLogger(log.Handler(), slog.LevelWarn),
	}
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(listener) }()
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
	}
	grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), stopGrace)
	defer cancel()
	if err := server.Shutdown(grace); err != nil {
		log.Warn("cut off requests that did not finish; they were not acknowledged", "error", err)
	}
	return server.Close()
}

// healthy fails when only a restart will help: DuckDB refuses every query after a fatal error.
func (s *Server) healthy(ctx context.Context) error {
	if _, err := s.config.Source.Select(ctx, query.Statement{SQL: "SELECT 1 FROM rejects LIMIT 1"}); err != nil {
		s.config.Log.Error("the database does not answer", "error", err)
		return errors.New("the database does not answer")
	}
	return nil
}

func (s *Server) ready(ctx context.Context) error {
	if s.intake.failing() {
		return errors.New("the last events could not be stored")
	}
	return s.healthy(ctx)
}

func probe(check func(context.Context) error) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if err := check(r.Context()); err != nil {
			http.Error(w, err.Error(), http.StatusServiceUnavailable)
			return
		}
		fmt.Fprintln(w, "ok")
	}
}

// slots is a semaphore with a limit on how long a request waits for it.
type slots struct {
	taken    chan struct{}
	patience time.Duration
}

func newSlots(n int, patience time.Duration) slots { return slots{make(chan struct{}, n), patience} }

// limit answers 429 with Retry-After when no slot comes free. client-go repeats
// such a request up to ten times before the audit backend's own retries begin.
func (s slots) limit(next http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		select {
		case s.taken <- struct{}{}:
			defer func() { <-s.taken }()
			next(w, r)
		case <-time.After(s.patience):
			w.Header().Set("Retry-After", "1")
			http.Error(w, "the server is busy; try again", http.StatusTooManyRequests)
		}
	}
}
