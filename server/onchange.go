package server

import (
	"context"
	"time"

	"github.com/fieldtrail/fieldtrail/internal/clock"
)

const (
	changePoll    = 500 * time.Millisecond
	failedJobWait = time.Minute
)

// OnChange is the task of running a job at the start, and then whenever new evidence has been analyzed.
// It rests for as long as the job took, so that a large database keeps time for its batches.
func (s *Server) OnChange(name string, job func(context.Context) error) Task {
	return func(ctx context.Context) error {
		s.metrics.failures.WithLabelValues(name)
		seen, rest := int64(-1), changePoll
		for clock.Pause(ctx, rest) {
			analyses := s.intake.analyses.Load()
			if analyses == seen {
				rest = changePoll
				continue
			}
			started := time.Now()
			err := job(ctx)
			switch {
			case err == nil:
				seen, rest = analyses, max(time.Since(started), changePoll)
			case ctx.Err() == nil:
				s.JobFailed(name, err)
				rest = failedJobWait
			}
		}
		return nil
	}
}

// JobFailed logs and counts a failure of background work that will be tried again.
func (s *Server) JobFailed(name string, err error) {
	s.metrics.failed(name)
	s.config.Log.Error("a job failed, and will be tried again", "job", name, "error", err)
}
