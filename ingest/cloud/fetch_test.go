package cloud

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/fieldtrail/fieldtrail/ingest"
	"github.com/fieldtrail/fieldtrail/internal/cloudtest"
	"github.com/fieldtrail/fieldtrail/internal/model"
)

func init() { firstWait = 20 * time.Millisecond }

var (
	noon = time.Date(2026, 3, 4, 12, 0, 0, 0, time.UTC)
	// afternoon has a write each minute until four.
	afternoon = cloudtest.Log("write", "patch", noon, time.Minute, 240)
	untilFour = Options{Since: noon, Until: noon.Add(4 * time.Hour)}
)

// shelf keeps what a database would.
type shelf struct {
	writes     map[string]model.Source
	events     int
	rejects    []model.Reject
	cursors    map[string]string
	shortfalls []model.Shortfall
	notes      []string
	// full, if set, fails each batch for which it holds.
	full func(ingest.Batch) bool
}

func newShelf() *shelf {
	return &shelf{writes: map[string]model.Source{}, cursors: map[string]string{}}
}

func (s *shelf) fetch(t *testing.T, address string, opts Options) error {
	t.Helper()
	source, err := Parse(address)
	if err != nil {
		t.Fatal(err)
	}
	opts.Cursor = func(_ context.Context, name string) (string, error) { return s.cursors[name], nil }
	opts.Note = func(note string) { s.notes = append(s.notes, note) }
	return source.Fetch(t.Context(), opts, s.store)
}

func (s *shelf) mustFetch(t *testing.T, address string, opts Options) {
	t.Helper()
	if err := s.fetch(t, address, opts); err != nil {
		t.Fatal(err)
	}
}

func (s *shelf) store(batch ingest.Batch) error {
	if s.full != nil && s.full(batch) {
		return errors.New("disk full")
	}
	for _, o := range batch.Observations {
		s.writes[o.AuditID] = o.Source
	}
	for _, c := range batch.Cursors {
		s.cursors[c.Source] = c.Position
	}
	for _, mended := range batch.Mended {
		s.shortfalls = slices.DeleteFunc(s.shortfalls, mended.Mends)
	}
	s.events, s.rejects = s.events+batch.Events, append(s.rejects, batch.Rejects...)
	s.shortfalls, s.notes = append(s.shortfalls, batch.Shortfalls...), append(s.notes, batch.Notes...)
	return nil
}

func (s *shelf) wantWhole(t *testing.T, writes int) {
	t.Helper()
	if len(s.writes) != writes || len(s.shortfalls)+len(s.rejects) > 0 {
		t.Errorf("got %d writes, shortfalls %v and rejects %v; want %d writes and neither", len(s.writes), s.shortfalls, s.rejects, writes)
	}
}

func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("got %v; want an error with %q", err, part)
		}
	}
}

// onEach runs a test on each provider, with the afternoon's log in several pages.
func onEach(t *testing.T, test func(*testing.T, *cloudtest.Service, *shelf), providers ...cloudtest.Provider) {
	if providers == nil {
		providers = cloudtest.Providers
	}
	for _, provider := range providers {
		t.Run(provider.Name, func(t *testing.T) {
			service := cloudtest.Start(t, provider, afternoon)
			service.PageSize = 100
			test(t, service, newShelf())
		})
	}
}

// afterFirstPage does something once, when the first writes reach the shelf.
func afterFirstPage(t *testing.T, got *shelf, do func()) {
	done := false
	got.full = func(batch ingest.Batch) bool {
		if !done && len(batch.Observations) > 0 {
			done = true
			do()
		}
		return false
	}
	t.Cleanup(func() {
		if !done {
			t.Error("no page came")
		}
	})
}

func TestEveryWriteIsFetchedAndNoRead(t *testing.T) {
	onEach(t, func(t *testing.T, service *cloudtest.Service, got *shelf) {
		service.PageSize = 0 // the documented limits
		service.Add(cloudtest.Log("busy", "update", noon.Add(time.Hour), 1500*time.Microsecond, 2600)...)
		for _, verb := range []string{"create", "delete", "deletecollection", "get", "list", "watch"} {
			service.Add(cloudtest.Log(verb, verb, noon, time.Hour, 1)...)
		}
		service.Add(cloudtest.Log("edge", "patch", untilFour.Until, tick, 2)...)
		service.Add(cloudtest.Log("early", "patch", noon.Add(-tick), 0, 1)...)

		opts, done := untilFour, []float64{}
		opts.Progress = func(read, total time.Duration) { done = append(done, float64(read)/float64(total)) }
		got.mustFetch(t, service.Source, opts)
		const writes = 240 + 2600 + 3 + 1
		if got.wantWhole(t, writes); got.events != writes {
			t.Errorf("read %d events, want each of the %d writes once", got.events, writes)
		}
		if want := (model.Source{File: service.Source, Line: afternoon[7].At.UnixMilli()}); got.writes["write-7"] != want {
			t.Errorf("a write's source is %v, want %v", got.writes["write-7"], want)
		}
		if len(done) < 2 || !slices.IsSorted(done) || done[len(done)-1] != 1 {
			t.Errorf("progress went %v", done)
		}
	})
}

func TestTheNextFetchGoesOnWithAnOverlap(t *testing.T) {
	onEach(t, func(t *testing.T, service *cloudtest.Service, got *shelf) {
		service.PageSize = 0
		// The shipper has stalled: the log ends an hour before the period does.
		got.mustFetch(t, service.Source, Options{Since: noon, Until: noon.Add(5 * time.Hour)})
		newest := afternoon[239].At
		service.Add(cloudtest.Log("late", "patch", newest.Add(-4*time.Minute), 30*time.Minute, 4)...)
		service.Asked()

		got.mustFetch(t, service.Source, Options{Until: noon.Add(6 * time.Hour)})
		got.wantWhole(t, 244)
		if starts, _ := service.Asked(); newest.Sub(starts[0]) > time.Hour {
			t.Errorf("it started again at %s", starts[0])
		}
	})
}

func TestOnlyWhatIsMissingIsFetched(t *testing.T) {
	service, got := cloudtest.Start(t, cloudtest.Loki, afternoon), newShelf()
	got.mustFetch(t, service.Source, Options{Since: noon.Add(2 * time.Hour), Until: untilFour.Until})
	service.Asked()
	got.mustFetch(t, service.Source, untilFour)
	got.wantWhole(t, 240)
	if _, served := service.Asked(); served != 120+61 {
		t.Errorf("it fetched %d entries, want the first two hours and the overlap", served)
	}

	service.Add(cloudtest.Log("very-late", "patch", noon, 0, 1)...)
	firstHour := Options{Since: noon, Until: noon.Add(time.Hour)}
	got.mustFetch(t, service.Source, firstHour)
	if starts, _ := service.Asked(); len(starts) > 0 || !strings.Contains(got.notes[len(got.notes)-1], "--refetch") {
		t.Errorf("a period that was read: asked from %v, and said %q", starts, got.notes)
	}
	firstHour.Refetch = true
	got.mustFetch(t, service.Source, firstHour)
	got.wantWhole(t, 241)
}

func TestTheFirstFetchGoesBackADay(t *testing.T) {
	service, got := cloudtest.Start(t, cloudtest.Loki, cloudtest.Log("write", "patch", time.Now().Add(-47*time.Hour-30*time.Minute), time.Hour, 48)), newShelf()
	got.mustFetch(t, service.Source, Options{})
	got.wantWhole(t, 24)
}

func TestPassingTroubleIsOutlasted(t *testing.T) {
	troubles := map[string]func(*cloudtest.Service){
		"throttling":          func(s *cloudtest.Service) { s.Throttle(4) },
		"expired credentials": (*cloudtest.Service).ExpireCredentials,
		"expired page token":  (*cloudtest.Service).ExpirePageTokens,
		"server error":        once(func(w http.ResponseWriter) { w.WriteHeader(http.StatusServiceUnavailable) }),
		"timeout":             once(func(w http.ResponseWriter) { w.WriteHeader(http.StatusGatewayTimeout) }),
		"broken answer": once(func(w http.ResponseWriter) {
			w.Header().Set("Content-Length", "1000")
			_, _ = w.Write([]byte("{"))
		}),
	}
	for name, trouble := range troubles {
		t.Run(name, func(t *testing.T) {
			onEach(t, func(t *testing.T, service *cloudtest.Service, got *shelf) {
				service.PageSize = 200
				afterFirstPage(t, got, func() { trouble(service) })
				got.mustFetch(t, service.Source, untilFour)
				got.wantWhole(t, 240)
				if name == "throttling" && !slices.Contains(got.notes, throttledNote) {
					t.Errorf("the wait is not explained: %q", got.notes)
				}
			})
		})
	}
}

func once(answer func(http.ResponseWriter)) func(*cloudtest.Service) {
	return func(s *cloudtest.Service) {
		s.Before(func(_ int, w http.ResponseWriter) bool {
			s.Before(nil)
			answer(w)
			return true
		})
	}
}

func TestARefusalNamesThePermissionAndLeavesTheRestUncovered(t *testing.T) {
	permissions := map[string]string{"eks": "logs:FilterLogEvents", "gke": "logging.logEntries.list", "aks": "workspaces/query/read", "loki": "logs:read"}
	onEach(t, func(t *testing.T, service *cloudtest.Service, got *shelf) {
		afterFirstPage(t, got, func() { service.Deny(true) })
		_, name, _ := strings.Cut(t.Name(), "/")
		wantError(t, got.fetch(t, service.Source, untilFour), permissions[name], "not covered from 2026-03-04T13:")
		firstMissing := afternoon[len(got.writes)].At
		if len(got.shortfalls) != 1 || !got.shortfalls[0].From.Equal(firstMissing) || got.shortfalls[0].To.Before(untilFour.Until) {
			t.Errorf("the shortfalls are %+v; want one from %s to the end", got.shortfalls, firstMissing)
		}

		service.Deny(false)
		got.mustFetch(t, service.Source, Options{Until: untilFour.Until})
		got.wantWhole(t, 240)
	})
}

func TestAnUnfinishedBackfillIsMadeUp(t *testing.T) {
	service, got := cloudtest.Start(t, cloudtest.Loki, afternoon), newShelf()
	got.mustFetch(t, service.Source, Options{Since: noon.Add(3 * time.Hour), Until: untilFour.Until})
	afterFirstPage(t, got, func() { service.Deny(true) })
	wantError(t, got.fetch(t, service.Source, untilFour), "403")
	service.Deny(false)
	got.mustFetch(t, service.Source, Options{Until: untilFour.Until})
	got.wantWhole(t, 240)
}

func TestNoCursorFollowsABatchThatWasNotStored(t *testing.T) {
	service, got := cloudtest.Start(t, cloudtest.Loki, afternoon), newShelf()
	got.full = func(batch ingest.Batch) bool { return len(got.writes) > 0 && len(batch.Observations) > 0 }
	wantError(t, got.fetch(t, service.Source, untilFour), "disk full")
	if len(got.shortfalls) != 1 {
		t.Errorf("the first page left the shortfalls %v; want the rest of the period", got.shortfalls)
	}
	got.full = nil
	got.mustFetch(t, service.Source, untilFour)
	got.wantWhole(t, 240)
}

func TestARoutinePollIsNoShortfallUnlessItFails(t *testing.T) {
	now := time.Now()
	service, got := cloudtest.Start(t, cloudtest.GKE, cloudtest.Log("write", "patch", now.Add(-9*time.Minute), time.Minute, 9)), newShelf()
	service.PageSize = 3
	got.full = func(batch ingest.Batch) bool {
		if service.Deny(true); len(batch.Observations) > 0 && len(batch.Shortfalls) > 0 {
			t.Errorf("a poll under way has the shortfalls %v", batch.Shortfalls)
		}
		return false
	}
	wantError(t, got.fetch(t, service.Source, Options{Since: now.Add(-10 * time.Minute)}), "403")
	if len(got.shortfalls) != 1 {
		t.Errorf("a poll that failed has the shortfalls %v", got.shortfalls)
	}
}

func TestAMisspeltSourceFailsAndLeavesNoTrace(t *testing.T) {
	onEach(t, func(t *testing.T, service *cloudtest.Service, got *shelf) {
		misspelt := strings.NewReplacer("prod", "prdo", "audit", "aduit").Replace(service.Source)
		wantError(t, got.fetch(t, misspelt, untilFour), "check the")
		if len(got.cursors)+len(got.shortfalls) > 0 {
			t.Errorf("it left %v and %v", got.cursors, got.shortfalls)
		}
	})
}

func TestTwoClustersAreNotMixed(t *testing.T) {
	service, got := cloudtest.Start(t, cloudtest.EKS, afternoon), newShelf()
	got.mustFetch(t, service.Source, untilFour)
	wantError(t, got.fetch(t, "eks://staging?region=eu-west-1", untilFour), "eks://prod", "--cluster")
}

func TestEntriesOfOneMoment(t *testing.T) {
	moment := noon.Add(90*time.Minute + 30*time.Second)
	t.Run("more than a page", func(t *testing.T) {
		onEach(t, func(t *testing.T, service *cloudtest.Service, got *shelf) {
			service.PageSize = 0
			service.Add(cloudtest.Log("burst", "patch", moment, 0, 2100)...)
			got.mustFetch(t, service.Source, untilFour)
			got.wantWhole(t, 240+2100)
		})
	})
	t.Run("more than the service gives", func(t *testing.T) {
		onEach(t, func(t *testing.T, service *cloudtest.Service, got *shelf) {
			service.Add(cloudtest.Log("burst", "patch", moment, 0, 130)...)
			got.mustFetch(t, service.Source, untilFour)
			got.mustFetch(t, service.Source, untilFour)
			if len(got.writes) != 240+100 || len(got.shortfalls) != 1 || !got.shortfalls[0].From.Equal(moment) || !got.shortfalls[0].To.Equal(moment.Add(tick)) {
				t.Errorf("got %d writes and the shortfalls %+v; want all but 30, and that moment", len(got.writes), got.shortfalls)
			}

			service.PageSize = 0
			got.mustFetch(t, service.Source, Options{Since: noon, Until: untilFour.Until, Refetch: true})
			got.wantWhole(t, 240+130)
		}, cloudtest.AKS, cloudtest.Loki)
	})
}

func TestAServiceThatNeverAnswersProperlyFails(t *testing.T) {
	for _, c := range []struct {
		provider   cloudtest.Provider
		status     int
		body, want string
	}{
		{cloudtest.AKS, 200, `{"tables":[],"error":{"code":"PartialError","message":"a shard is down"}}`, "a shard is down"},
		{cloudtest.AKS, 200, `{}`, "no table"},
		{cloudtest.AKS, 504, ``, "504"},
		{cloudtest.Loki, 200, `{"data":{"resultType":"streams"},"warnings":["returning partial results"]}`, "partial"},
		{cloudtest.Loki, 200, `<html>Sign in</html>`, "proxy"},
		{cloudtest.Loki, 200, `{"data":{"resultType":"matrix"}}`, "no log streams"},
		{cloudtest.GKE, 200, `{"nextPageToken":"same"}`, "same page"},
		{cloudtest.GKE, 500, `{"error":{"message":"internal"}}`, "500"},
		{cloudtest.GKE, 401, ``, "gcloud auth"},
		{cloudtest.EKS, 400, `{"__type":"ExpiredTokenException"}`, "aws sso login"},
	} {
		t.Run(c.provider.Name+" "+c.want, func(t *testing.T) {
			service := cloudtest.Start(t, c.provider, afternoon)
			service.Before(func(_ int, w http.ResponseWriter) bool {
				w.WriteHeader(c.status)
				_, _ = w.Write([]byte(c.body))
				return true
			})
			wantError(t, newShelf().fetch(t, service.Source, untilFour), c.want)
		})
	}
}

func TestAWriteThatWasCutOffIsARejectAtItsTime(t *testing.T) {
	onEach(t, func(t *testing.T, service *cloudtest.Service, got *shelf) {
		cut := cloudtest.Log("cut", "patch", noon.Add(90*time.Second), 0, 1)[0]
		cut.Event = cut.Event[:300] + "[Truncated...]"
		service.Add(cut)
		got.mustFetch(t, service.Source, untilFour)
		if len(got.writes) != 240 || len(got.rejects) != 1 || got.rejects[0].Source.Line != cut.At.UnixMilli() {
			t.Errorf("got %d writes and the rejects %v", len(got.writes), got.rejects)
		}
	}, cloudtest.EKS, cloudtest.Loki)
}

func TestAzuresOtherTables(t *testing.T) {
	service := cloudtest.Start(t, cloudtest.AKS, slices.Concat(afternoon, cloudtest.Log("read", "get", noon, time.Minute, 5)))
	service.Add(cloudtest.OnServer(1, cloudtest.Log("overflow", "patch", noon, time.Minute, 3))...)
	for _, parameters := range []string{"&table=AzureDiagnostics", "&table=AKSAudit&plan=basic"} {
		got := newShelf()
		got.mustFetch(t, service.Source+parameters, untilFour)
		got.wantWhole(t, 243)
		if got.events != 243 {
			t.Errorf("%s: read %d events, want only the writes", parameters, got.events)
		}
	}
	wantError(t, newShelf().fetch(t, service.Source+"&table=AKSAudit", untilFour), "through this route", "plan=basic")
}
