package alert

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/fieldtrail/fieldtrail/database/databasetest"
	"github.com/fieldtrail/fieldtrail/fixtures"
	"github.com/fieldtrail/fieldtrail/internal/model"
	"github.com/fieldtrail/fieldtrail/query"
)

var noon = time.Date(2026, 3, 4, 12, 0, 0, 0, time.UTC)

// channel is a webhook that keeps what it is sent. It answers as before says, if that is set and returns false.
type channel struct {
	webhook *Webhook
	bodies  chan string
}

func newChannel(t *testing.T, before func(http.ResponseWriter, *http.Request) bool) channel {
	t.Helper()
	bodies := make(chan string, 100)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body) // a short body fails the test that reads it
		if before == nil || before(w, r) {
			bodies <- string(body)
		}
	}))
	t.Cleanup(server.Close)
	webhook, err := NewWebhook(server.URL)
	if err != nil {
		t.Fatal(err)
	}
	return channel{webhook, bodies}
}

func hang(_ http.ResponseWriter, r *http.Request) bool {
	<-r.Context().Done()
	return false
}

func (c channel) ofTeam(team query.Team) Audience {
	return Audience{Team: &team, Destination: Destination{Webhooks: []*Webhook{c.webhook}}}
}

// next gives up before a hanging webhook's first attempt would time out.
func (c channel) next(t *testing.T) string {
	t.Helper()
	select {
	case body := <-c.bodies:
		return body
	case <-time.After(attemptTimeout - time.Second):
		t.Fatal("no message came")
		return ""
	}
}

func revertOf(key string) query.FoldedFinding {
	f := query.FoldedFinding{LastSeen: noon, Finding: query.Finding{
		Kind: "override", Path: query.Text(".data." + key), Parsed: "\x1f.data\x1f.password", Old: `"hunter2"`, New: `"other"`,
		Manager: "a", OtherManager: "b", Summary: "a changed password from hunter2",
	}}
	f.Resource = "configmaps"
	return f
}

func newAlerter(t *testing.T, database string, since time.Time, failed func(error)) *Alerter {
	t.Helper()
	alerter, err := NewAlerter(database, since, failed)
	if err != nil {
		t.Fatal(err)
	}
	alerter.retryPause = time.Millisecond
	t.Cleanup(alerter.Wait)
	return alerter
}

func mustDispatch(t *testing.T, alerter *Alerter, parcels ...parcel) {
	t.Helper()
	if err := alerter.dispatch(t.Context(), parcels); err != nil {
		t.Fatal(err)
	}
}

func TestAFightIsAlertedOnceAcrossRestarts(t *testing.T) {
	chat, database := newChannel(t, nil), filepath.Join(t.TempDir(), "db")
	to := chat.ofTeam(query.Team{Name: "shop"})
	unanswered := func(context.Context, func(context.Context, query.Source) error) error {
		return errors.New("cannot ask")
	}
	if newAlerter(t, database, noon, nil).Round(t.Context(), unanswered, query.Filter{}, []Audience{to}, noon) == nil {
		t.Fatal("a failure passed")
	}
	round := revertOf("password")
	for range 2 {
		alerter := newAlerter(t, database, noon, func(err error) { t.Error(err) })
		mustDispatch(t, alerter, parcel{to: to, findings: []query.FoldedFinding{round}})
		alerter.Wait()
		round.Manager, round.OtherManager = round.OtherManager, round.Manager
	}
	message := chat.next(t)
	if len(chat.bodies) > 0 || strings.Contains(message, "hunter2") || !strings.Contains(message, "password") {
		t.Errorf("%d more messages came after %s", len(chat.bodies), message)
	}
}

func TestAHangingWebhookHoldsUpNoOtherInThisRoundOrTheNext(t *testing.T) {
	stuck, chat := newChannel(t, hang), newChannel(t, nil)
	alerter := newAlerter(t, filepath.Join(t.TempDir(), "db"), noon, func(error) {})
	var findings []query.FoldedFinding
	for _, key := range []string{"first", "second"} {
		findings = append(findings, revertOf(key))
		mustDispatch(t, alerter,
			parcel{to: stuck.ofTeam(query.Team{Name: "stuck"}), findings: findings},
			parcel{to: chat.ofTeam(query.Team{Name: "shop"}), findings: findings})
		if message := chat.next(t); gjson.Get(message, "count").Int() != 1 {
			t.Errorf("the alert of the %s round: %s", key, message)
		}
	}
}

func TestOnlyTheWebhookThatFailedIsTriedAgain(t *testing.T) {
	var attempts, failures atomic.Int32
	chat := newChannel(t, nil)
	flaky := newChannel(t, func(w http.ResponseWriter, _ *http.Request) bool {
		if attempts.Add(1) > 2 {
			return true
		}
		w.WriteHeader(http.StatusNotFound)
		return false
	})
	everybody := Audience{Destination: Destination{Webhooks: []*Webhook{chat.webhook, flaky.webhook}}}
	alerter := newAlerter(t, filepath.Join(t.TempDir(), "db"), noon, func(error) { failures.Add(1) })
	findings := []query.FoldedFinding{revertOf("password")}
	mustDispatch(t, alerter, parcel{to: everybody, findings: findings}, parcel{to: everybody, webhook: 1, findings: findings})
	alerter.Wait()
	if len(chat.bodies) != 1 || len(flaky.bodies) != 1 || failures.Load() != 2 {
		t.Errorf("%d and %d messages came, after %d failures; want 1 and 1, after 2", len(chat.bodies), len(flaky.bodies), failures.Load())
	}
}

func TestDamageIsAlertedOnceToTheTeamThatItHit(t *testing.T) {
	log, err := os.Open("../fixtures/recordings/outages/audit.jsonl.gz")
	if err != nil {
		t.Fatal(err)
	}
	defer log.Close()
	source := databasetest.Source(t, log)
	ask := func(ctx context.Context, questions func(context.Context, query.Source) error) error {
		return questions(ctx, source)
	}
	hit, spared := newChannel(t, nil), newChannel(t, nil)
	audiences := []Audience{
		hit.ofTeam(query.Team{Name: "hit", Namespaces: []string{"media"}}),
		spared.ofTeam(query.Team{Name: "spared", Namespaces: []string{"kube-system"}}),
	}
	began := time.Date(2026, 12, 31, 4, 0, 0, 0, time.UTC)
	alerter := newAlerter(t, filepath.Join(t.TempDir(), "db"), began, func(err error) { t.Error(err) })
	for range 2 {
		if err := alerter.Round(t.Context(), ask, query.Filter{}, audiences, began.Add(time.Hour)); err != nil {
			t.Fatal(err)
		}
		alerter.Wait()
	}
	summary := gjson.Get(hit.next(t), "damage.0.summary").Str
	if !strings.Contains(summary, "had no endpoints after ana@example.com changed taints") || len(hit.bodies)+len(spared.bodies) > 0 {
		t.Errorf("%d more messages came after %q", len(hit.bodies)+len(spared.bodies), summary)
	}
}

// countingSource counts the statements that it is given.
type countingSource struct {
	query.Source
	statements int
}

func (s *countingSource) Select(ctx context.Context, statement query.Statement) (*query.Result, error) {
	s.statements++
	return s.Source.Select(ctx, statement)
}

func TestEachOfManyTeamsGetsItsOwnFromTheSameFewQuestions(t *testing.T) {
	source := &countingSource{Source: databasetest.Source(t, fixtures.Incidents())}
	urgent, err := query.UrgentFindings(t.Context(), source, query.Filter{})
	if err != nil || len(urgent) == 0 {
		t.Fatalf("%d urgent findings, %v", len(urgent), err)
	}
	namespace, at := urgent[0].Namespace, urgent[0].LastSeen
	byName, byLabel, others := newChannel(t, nil), newChannel(t, nil), newChannel(t, nil)
	audiences := []Audience{
		byName.ofTeam(query.Team{Name: "named", Namespaces: []string{namespace + "*"}}),
		byLabel.ofTeam(query.Team{Name: "labelled", Labels: map[string]string{"kubernetes.io/metadata.name": namespace}}),
	}
	for i := range 30 {
		name := fmt.Sprint("team", i)
		audiences = append(audiences, others.ofTeam(query.Team{Name: name, Labels: map[string]string{"team": name}}))
	}
	ask := func(ctx context.Context, questions func(context.Context, query.Source) error) error {
		return questions(ctx, source)
	}

	source.statements = 0
	alerter := newAlerter(t, filepath.Join(t.TempDir(), "db"), at.Add(-time.Hour), func(err error) { t.Error(err) })
	if err := alerter.Round(t.Context(), ask, query.Filter{}, audiences, at); err != nil {
		t.Fatal(err)
	}
	alerter.Wait()
	for _, message := range []string{byName.next(t), byLabel.next(t)} {
		if got := gjson.Get(message, "findings.0.namespace").Str; got != namespace {
			t.Errorf("the team of %s was told %s", namespace, message)
		}
	}
	if len(others.bodies) > 0 || source.statements > 4 {
		t.Errorf("teams that own nothing got %d messages, and the round took %d statements", len(others.bodies), source.statements)
	}

	stuck := newChannel(t, hang)
	sending, stop := context.WithCancel(t.Context())
	go func() {
		<-byName.bodies
		stop()
	}()
	teams := []Audience{stuck.ofTeam(query.Team{Name: "stuck", Namespaces: []string{"*"}}), audiences[0]}
	err = SendReports(sending, ask, query.Filter{}, 5, nil, Destination{}, teams)
	if !errors.Is(err, context.Canceled) || !strings.Contains(err.Error(), "team stuck") {
		t.Errorf("got %v; want one team's report to arrive while the other's hangs", err)
	}
}

func TestTheSameOnAWorkloadsNextPodIsNoNews(t *testing.T) {
	onPod := func(workload, pod string) query.FoldedFinding {
		f := revertOf("a")
		f.Object = model.Object{Resource: "pods", Namespace: "shop", Name: pod}
		f.Workload = &model.Object{Group: "apps", Resource: "deployments", Namespace: "shop", Name: workload}
		return f
	}
	told := ledger{Told: map[string]time.Time{}}
	news := told.sift("team", parcel{findings: []query.FoldedFinding{onPod("web", "web-1"), onPod("web", "web-2")}})
	if len(news.Findings) != 1 {
		t.Fatalf("two pods of one workload make %d alerts", len(news.Findings))
	}
	told.recordAll("team", news)
	news = told.sift("team", parcel{findings: []query.FoldedFinding{onPod("web", "web-3"), onPod("api", "api-1")}})
	if len(news.Findings) != 1 || news.Findings[0].Name != "api-1" {
		t.Errorf("the news is %v, want only api-1", news)
	}
}
