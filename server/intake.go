package server

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"sync/atomic"
	"time"

	"github.com/fieldtrail/fieldtrail/internal/clock"
	"github.com/fieldtrail/fieldtrail/internal/model"
	"github.com/fieldtrail/fieldtrail/internal/store"
)

const (
	// analysisPause lets evidence gather, so that a busy object is analysed once for many writes.
	analysisPause = time.Second
	// retryPause follows a failure to store or to analyse.
	retryPause = 5 * time.Second
	// failureMemory is short, because a server that is not ready gets no events with which to prove itself.
	failureMemory = 30 * time.Second
)

// Pipeline is where evidence goes. Analyze may run beside the others.
type Pipeline interface {
	Add(context.Context, model.Batch) error
	// Flush makes what was added durable.
	Flush(context.Context) error
	// Recover drops what was added but not stored, and lets Add and Flush work again after a failure.
	Recover()
	Analyze(context.Context) error
	// Cursor returns the position that the stored batches last gave for a name, or "".
	Cursor(ctx context.Context, name string) (string, error)
}

// intake commits the batches of all who are waiting at once, so that they
// share the cost of a sync, and each learns how its own commit went.
type intake struct {
	analyses atomic.Int64 // how many have ended
	pipeline Pipeline
	metrics  *metrics
	log      *slog.Logger

	submissions chan submission
	stopped     chan struct{}
	// unanalysed holds the time of the oldest commit that no analysis has begun on.
	unanalysed chan time.Time
	// broken gets the failure after which the database must be opened again.
	broken   chan error
	failedAt atomic.Pointer[time.Time]
	// starved is set while a commit waits for questions to give up their memory.
	starved atomic.Bool
}

type submission struct {
	batches []model.Batch
	done    chan error
}

var errStopping = errors.New("the server is stopping")

func newIntake(pipeline Pipeline, metrics *metrics, log *slog.Logger) *intake {
	in := &intake{
		pipeline: pipeline, metrics: metrics, log: log,
		submissions: make(chan submission), stopped: make(chan struct{}), unanalysed: make(chan time.Time, 1),
		broken: make(chan error, 1),
	}
	in.wakeAnalysis(time.Now()) // An earlier run may have been killed.
	return in
}

// Keep is for a task's evidence, which nobody will send again: it tries until
// the batch is durable or ctx ends.
func (s *Server) Keep(ctx context.Context, batch model.Batch) error {
	for {
		err := s.intake.submit(batch)
		if err == nil || !clock.Pause(ctx, retryPause) {
			return err
		}
	}
}

// submit returns nil once the batches are durable.
func (in *intake) submit(batches ...model.Batch) error {
	done := make(chan error, 1)
	select {
	case in.submissions <- submission{batches, done}:
		return <-done
	case <-in.stopped:
		return errStopping
	}
}

func (in *intake) commitLoop(ctx context.Context) {
	defer close(in.stopped)
	for {
		select {
		case <-ctx.Done():
			return
		case first := <-in.submissions:
			group := in.gather(first)
			err := in.commit(context.WithoutCancel(ctx), group)
			for _, member := range group {
				member.done <- err
			}
		}
	}
}

func (in *intake) gather(group ...submission) []submission {
	for {
		select {
		case next := <-in.submissions:
			group = append(group, next)
		default:
			return group
		}
	}
}

func (in *intake) commit(ctx context.Context, group []submission) error {
	var batches []model.Batch
	for _, member := range group {
		batches = append(batches, member.batches...)
	}
	if err := in.storeBeforeQuestions(ctx, batches); err != nil {
		in.failedAt.Store(new(time.Now()))
		in.failed("store", err)
		in.log.Error("cannot store evidence", "error", err)
		return err
	}
	in.failedAt.Store(nil)
	in.metrics.stored(batches)
	in.wakeAnalysis(time.Now())
	return nil
}

// storeBeforeQuestions stops the running questions if they have left too little memory, and tries again.
func (in *intake) storeBeforeQuestions(ctx context.Context, batches []model.Batch) error {
	defer in.starved.Store(false)
	for wait := 20 * time.Millisecond; ; wait *= 2 {
		err := in.store(ctx, batches)
		if err != nil {
			in.pipeline.Recover()
		}
		if !errors.Is(err, store.ErrMemory) || wait > time.Second {
			return err
		}
		in.starved.Store(true)
		time.Sleep(wait)
	}
}

func (in *intake) store(ctx context.Context, batches []model.Batch) error {
	for _, batch := range batches {
		if err := in.pipeline.Add(ctx, batch); err != nil {
			return err
		}
	}
	return in.pipeline.Flush(ctx)
}

func (in *intake) failed(task string, err error) {
	in.metrics.failed(task)
	// DuckDB gives this cause no type of its own when a commit meets it.
	if strings.Contains(err.Error(), "database has been invalidated") {
		select {
		case in.broken <- err:
		default:
		}
	}
}

// untilBroken ends the server when only a restart will help, rather than have it refuse every batch from then on.
func (in *intake) untilBroken(ctx context.Context) error {
	select {
	case <-ctx.Done():
		return nil
	case err := <-in.broken:
		return fmt.Errorf("the database must be opened again; start serve anew, and it recovers all that was acknowledged: %w", err)
	}
}

func (in *intake) failing() bool {
	at := in.failedAt.Load()
	return at != nil && time.Since(*at) < failureMemory
}

func (in *intake) wakeAnalysis(committed time.Time) {
	select {
	case in.unanalysed <- committed:
	default:
	}
}

func (in *intake) analyzeLoop(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case oldest := <-in.unanalysed:
			in.metrics.analysingSince.Store(&oldest)
			for err := in.pipeline.Analyze(ctx); err != nil && ctx.Err() == nil; err = in.pipeline.Analyze(ctx) {
				in.failed("analyze", err)
				in.log.Error("cannot analyse; the evidence is stored, and analysis will be tried again", "error", err)
				clock.Pause(ctx, retryPause)
			}
			in.metrics.analysingSince.Store(nil)
			in.analyses.Add(1)
			clock.Pause(ctx, analysisPause)
		}
	}
}
