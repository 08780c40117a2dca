package server

import (
	"context"
	"time"

	"github.com/robfig/cron/v3"

	"github.com/fieldtrail/fieldtrail/internal/clock"
)

// Scheduled is the task of running a job at each time of a schedule, read in
// UTC. A job that fails is logged and counted, and runs again the next time.
func (s *Server) Scheduled(name string, schedule cron.Schedule, job func(context.Context) error) Task {
	return func(ctx context.Context) error {
		s.metrics.failures.WithLabelValues(name)
		for {
			next := schedule.Next(time.Now().UTC())
			if next.IsZero() || !clock.Pause(ctx, time.Until(next)) {
				return nil
			}
			if err := job(ctx); err == nil {
				s.config.Log.Info("ran a scheduled job", "job", name)
			} else if ctx.Err() == nil {
				s.metrics.failed(name)
				s.config.Log.Error("a scheduled job failed", "job", name, "error", err)
			}
		}
	}
}

// NowAndEvery is a schedule that does not wait for its first time, so that a server which is often restarted still keeps to it.
func NowAndEvery(interval time.Duration) cron.Schedule { return &nowAndEvery{interval: interval} }

type nowAndEvery struct{ interval, wait time.Duration }

func (s *nowAndEvery) Next(after time.Time) time.Time {
	next := after.Add(s.wait)
	s.wait = s.interval
	return next
}
