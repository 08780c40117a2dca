package server

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/fieldtrail/fieldtrail/database"
	"github.com/fieldtrail/fieldtrail/internal/clock"
	"github.com/fieldtrail/fieldtrail/internal/model"
	"github.com/fieldtrail/fieldtrail/internal/store"
	"github.com/fieldtrail/fieldtrail/query"
)

// The routes of query.Source, one for each method.
const (
	selectPath   = "/v1/select"
	queryPath    = "/v1/query"
	portraitPath = "/v1/portrait"
	tryPath      = "/v1/try"
)

const (
	maxQuestionSize = 4 << 20
	// memoryPoll is short, because a query can take a gigabyte a second.
	memoryPoll = 5 * time.Millisecond
)

type portraitQuestion struct {
	Object model.Object `json:"object"`
	At     time.Time    `json:"at,omitzero"`
}

// routeQuestions adds the routes that read. Their work ends with serving, so that no query holds up a stop.
func (s *Server) routeQuestions(serving context.Context, mux *http.ServeMux, access access) {
	source := sandbox{s.config.Source}
	for path, handler := range map[string]http.HandlerFunc{
		rowsPath:   s.sendRows(serving),
		backupPath: s.sendBackup(serving),
		selectPath: answer(serving, s, source.Select),
		queryPath: answer(serving, s, func(ctx context.Context, statement query.Statement) (*query.Result, error) {
			return source.AdHoc(ctx, statement.SQL)
		}),
		portraitPath: answer(serving, s, func(ctx context.Context, question portraitQuestion) (model.ObjectState, error) {
			return source.StateAt(ctx, question.Object, question.At)
		}),
		tryPath: answer(serving, s, func(ctx context.Context, trials []model.Trial) ([]model.Prediction, error) {
			return query.Try(ctx, s.config.Source, trials)
		}),
	} {
		mux.Handle("POST "+path, s.metrics.counted(path, access.require(reading, requireJSON(handler))))
	}
}

// answer serves a function as JSON.
func answer[Question, Answer any](
	serving context.Context, s *Server, find func(context.Context, Question) (Answer, error),
) http.HandlerFunc {
	return s.readSlots.limit(func(w http.ResponseWriter, r *http.Request) {
		if result, ok := ask(serving, s, w, r, find); ok {
			w.Header().Set("Content-Type", "application/json")
			encoder := json.NewEncoder(w)
			encoder.SetEscapeHTML(false)
			_ = encoder.Encode(result) // The client notices an answer that breaks off.
		}
	})
}

// ask finds the answer to a request's question. An error goes out as text, for the client to show as if it were its own.
func ask[Question, Answer any](
	serving context.Context, s *Server, w http.ResponseWriter, r *http.Request, find func(context.Context, Question) (Answer, error),
) (result Answer, ok bool) {
	var question Question
	if err := json.NewDecoder(http.MaxBytesReader(w, r.Body, maxQuestionSize)).Decode(&question); err != nil {
		http.Error(w, "cannot read the question: "+err.Error(), http.StatusBadRequest)
		return result, false
	}
	ctx, stop := context.WithCancelCause(r.Context())
	defer stop(nil)
	go func() { stop(s.supervise(serving, ctx)) }()

	switch found, err := find(ctx, question); {
	case err == nil:
		return found, true
	case serving.Err() != nil:
		http.Error(w, errStopping.Error(), http.StatusServiceUnavailable)
	case ctx.Err() != nil:
		http.Error(w, context.Cause(ctx).Error(), http.StatusUnprocessableEntity)
	case errors.Is(err, store.ErrMemory):
		http.Error(w, errGreedy.Error(), http.StatusUnprocessableEntity)
	default:
		http.Error(w, err.Error(), http.StatusUnprocessableEntity)
	}
	return result, false
}

// Ask runs a task's own questions, once the analysis has caught up. They yield to the writer as any others do, but may take any time.
func (s *Server) Ask(ctx context.Context, questions func(context.Context, query.Source) error) error {
	asking, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	go func() { stop(s.watchMemory(asking)) }()
	source := s.config.Source.Bounded(0)
	err := database.AwaitAnalysis(asking, source)
	if err == nil {
		err = questions(asking, source)
	}
	if err != nil && asking.Err() != nil {
		return context.Cause(asking)
	}
	return err
}

var errGreedy = errors.New("the query needs more memory than a running server can spare; narrow it, raise serve's --memory-limit, " +
	"or ask a copy (fieldtrail backup)")

// supervise returns why a question must stop, or nil once it has ended.
func (s *Server) supervise(serving, question context.Context) error {
	running, stop := context.WithTimeout(question, s.config.QueryTimeout)
	defer stop()
	defer context.AfterFunc(serving, stop)()
	switch err := s.watchMemory(running); {
	case err != nil || question.Err() != nil:
		return err
	case serving.Err() != nil:
		return errStopping
	default:
		return fmt.Errorf("the query ran for more than %s; narrow it, or raise serve's --query-timeout", s.config.QueryTimeout)
	}
}

// watchMemory returns an error as soon as a question must make way for the writer, and nil if ctx ends first.
func (s *Server) watchMemory(ctx context.Context) error {
	for clock.Pause(ctx, memoryPoll) {
		if s.intake.starved.Load() || s.config.UnderMemoryPressure(ctx) {
			return errGreedy
		}
	}
	return nil
}
