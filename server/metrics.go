package server

import (
	"context"
	"log/slog"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/fieldtrail/fieldtrail/internal/clock"
	"github.com/fieldtrail/fieldtrail/internal/model"
	"github.com/fieldtrail/fieldtrail/query"
)

// findingsMaxAge keeps scrapes, which need no credential, from loading the database.
const findingsMaxAge = 5 * time.Second

// metrics holds counts and times alone: a label may name a namespace, but no object or user.
type metrics struct {
	registry *prometheus.Registry
	source   query.Source
	rules    func() ([]query.Rule, error)
	log      *slog.Logger

	events, snapshots, rejects prometheus.Counter
	requests, failures         *prometheus.CounterVec
	lastEvent, eventLag        prometheus.Gauge
	findings, open             *prometheus.GaugeVec

	newest         time.Time // of all events; only the commit loop uses it
	analysingSince atomic.Pointer[time.Time]

	counting  sync.Mutex
	countedAt time.Time
}

func newMetrics(source query.Source, log *slog.Logger) *metrics {
	m := &metrics{registry: prometheus.NewRegistry(), source: source, log: log}
	m.registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	add := promauto.With(m.registry)
	counter := func(name, help string) prometheus.CounterOpts {
		return prometheus.CounterOpts{Namespace: "fieldtrail", Name: name, Help: help}
	}
	gauge := func(name, help string) prometheus.GaugeOpts { return prometheus.GaugeOpts(counter(name, help)) }

	m.events = add.NewCounter(counter("events_total", "Audit events taken in, reads and repeats included."))
	m.snapshots = add.NewCounter(counter("snapshots_total", "Revisions of objects stored."))
	m.rejects = add.NewCounter(counter("rejected_records_total", "Records that could not be read."))
	m.requests = add.NewCounterVec(counter("http_requests_total", "Requests to send or to read."), []string{"route", "code"})
	m.failures = add.NewCounterVec(counter("failures_total", "Failures of background work."), []string{"task"})
	m.lastEvent = add.NewGauge(gauge("last_event_timestamp_seconds", "Time of the newest audit event since the start."))
	m.eventLag = add.NewGauge(gauge("event_lag_seconds", "Age of the last commit's newest event when it became durable."))
	m.findings = add.NewGaugeVec(gauge("findings", "Findings in the database, before users' rules."), []string{"kind", "severity"})
	m.open = add.NewGaugeVec(gauge("open_findings", "Open findings above info that no rule quiets or acknowledges."),
		[]string{"namespace", "kind", "severity"})
	add.NewGaugeFunc(gauge("analysis_lag_seconds", "Age of the oldest commit that the running analysis covers; 0 when idle."),
		func() float64 {
			if since := m.analysingSince.Load(); since != nil {
				return time.Since(*since).Seconds()
			}
			return 0
		})
	m.failures.WithLabelValues("store")
	m.failures.WithLabelValues("analyze")
	return m
}

func (m *metrics) failed(task string) { m.failures.WithLabelValues(task).Inc() }

func (m *metrics) stored(batches []model.Batch) {
	var newest time.Time
	for _, batch := range batches {
		m.events.Add(float64(batch.Events))
		m.rejects.Add(float64(len(batch.Rejects)))
		for i := range batch.Observations {
			if batch.Observations[i].Kind == model.Snapshot {
				m.snapshots.Inc()
			}
		}
		for _, activity := range batch.Activity {
			newest = clock.Later(newest, activity.Last)
		}
	}
	if !newest.IsZero() {
		m.eventLag.Set(time.Since(newest).Seconds())
	}
	// One event from a clock that is ahead must not hide a silence.
	newest = clock.Earlier(newest, time.Now())
	if newest.After(m.newest) {
		m.newest = newest
		m.lastEvent.Set(float64(newest.UnixMicro()) / 1e6)
	}
}

func (m *metrics) counted(route string, next http.HandlerFunc) http.Handler {
	return promhttp.InstrumentHandlerCounter(m.requests.MustCurryWith(prometheus.Labels{"route": route}), next)
}

func (m *metrics) handler() http.Handler {
	expose := promhttp.HandlerFor(m.registry, promhttp.HandlerOpts{MaxRequestsInFlight: 4})
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if err := m.countFindings(r.Context()); err != nil {
			m.log.Warn("cannot count the findings for /metrics", "error", err)
		}
		expose.ServeHTTP(w, r)
	})
}

func (m *metrics) countFindings(ctx context.Context) error {
	m.counting.Lock()
	defer m.counting.Unlock()
	if time.Since(m.countedAt) < findingsMaxAge {
		return nil
	}
	m.countedAt = time.Now()
	type group struct {
		Kind     model.FindingKind `json:"kind"`
		Severity model.Severity    `json:"severity"`
	}
	rows, err := query.Select[struct {
		group
		Count float64 `json:"count"`
	}](ctx, m.source, query.Statement{SQL: "SELECT kind, severity, count(*) AS count FROM findings GROUP BY ALL"})
	if err != nil {
		return err
	}
	counts := map[group]float64{}
	for _, row := range rows {
		counts[row.group] = row.Count
	}
	// Every series exists from the start, so that an alert sees its first rise.
	for _, kind := range model.FindingKinds() {
		for _, severity := range model.Severities() {
			m.findings.WithLabelValues(string(kind), string(severity)).Set(counts[group{kind, severity}])
		}
	}
	return m.countOpen(ctx)
}

func (m *metrics) countOpen(ctx context.Context) (err error) {
	var filter query.Filter
	if m.rules != nil {
		if filter.Rules, err = m.rules(); err != nil {
			return err
		}
	}
	counts, err := query.CountOpen(ctx, m.source, filter)
	if err != nil {
		return err
	}
	m.open.Reset()
	for _, c := range counts {
		m.open.WithLabelValues(c.Namespace, string(c.Kind), string(c.Severity)).Set(float64(c.Count))
	}
	return nil
}
