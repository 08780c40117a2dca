package server

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"

	"github.com/fieldtrail/fieldtrail/ingest"
	"github.com/fieldtrail/fieldtrail/internal/model"
)

// AuditPath is the route of the audit webhook.
const AuditPath = "/audit"

// commitSize bounds the bodies that one stream holds in memory.
const commitSize = 16 << 20

// receive answers 200 only once every event of the request is durable.
func (s *Server) receive(w http.ResponseWriter, r *http.Request) {
	body := &watchedReader{Reader: http.MaxBytesReader(w, r.Body, s.config.MaxBody)}
	rejects, err := s.load(r.Context(), "webhook", body, s.config.ReadOptions)
	_, tooLarge := errors.AsType[*http.MaxBytesError](body.err)
	_, notStored := errors.AsType[storeError](err)

	status, problem := http.StatusBadRequest, ""
	switch {
	case notStored:
		w.Header().Set("Retry-After", "5")
		status, problem = http.StatusServiceUnavailable, "the events could not be stored; send them again"
	case tooLarge:
		status = http.StatusRequestEntityTooLarge
		problem = fmt.Sprintf("the body is over %d bytes; "+
			"lower the API server's --audit-webhook-batch-max-size, or raise --max-body", s.config.MaxBody)
	case body.err != nil:
		problem = "the body broke off: " + body.err.Error()
	case err != nil:
		problem = err.Error()
	case len(rejects) > 0:
		problem = fmt.Sprintf("%d of the records could not be read (%s); the others are stored", len(rejects), rejects[0].Reason)
	default:
		return
	}
	s.config.Log.Warn("a batch was not acknowledged", "from", r.RemoteAddr, "status", status, "reason", problem)
	http.Error(w, problem, status)
}

// watchedReader remembers a failed read, which ingest would take for a log that was cut short.
type watchedReader struct {
	io.Reader
	err error
}

func (r *watchedReader) Read(p []byte) (int, error) {
	n, err := r.Reader.Read(p)
	if err != nil && !errors.Is(err, io.EOF) {
		r.err = err
	}
	return n, err
}

// storeError is a failure of ours, which the same input may not meet again.
type storeError struct{ error }

// load reads a stream to its end and commits what it holds. Further batches are committed with its last, unless ctx ends first.
func (s *Server) load(
	ctx context.Context, name string, stream io.Reader, options ingest.Options, after ...model.Batch,
) (rejects []model.Reject, err error) {
	var (
		held      []model.Batch
		size      int
		commitErr error
	)
	err = ingest.ReadStream(ctx, name, stream, options, func(batch model.Batch) error {
		held, rejects = append(held, batch), append(rejects, batch.Rejects...)
		for i := range batch.Observations {
			size += 512 + len(batch.Observations[i].Request) + len(batch.Observations[i].Response)
		}
		if size > commitSize {
			commitErr = s.intake.submit(held...)
			held, size = nil, 0
		}
		return commitErr
	})
	if ctx.Err() == nil {
		held = append(held, after...)
	}
	if commitErr == nil && len(held) > 0 {
		commitErr = s.intake.submit(held...)
	}
	if commitErr != nil {
		return rejects, storeError{commitErr}
	}
	return rejects, err
}
