package alert

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/fieldtrail/fieldtrail/internal/clock"
	"github.com/fieldtrail/fieldtrail/query"
	"github.com/fieldtrail/fieldtrail/reports/contested"
	"github.com/fieldtrail/fieldtrail/reports/damage"
)

// Alerter tells each audience of its urgent findings and its damage, once for each fight or incident. Every webhook is
// served by a goroutine of its own, so one that hangs or fails holds up neither the others nor the next round.
type Alerter struct {
	failed     func(error)
	retryPause time.Duration
	deliveries sync.WaitGroup

	// mutex guards the fields below it.
	mutex  sync.Mutex
	ledger *ledger
	// due holds what the last round found for each receiver.
	due map[string]parcel
	// served holds the receivers that a goroutine is delivering to.
	served map[string]bool
}

// parcel is what is urgent for one webhook of an audience, whether or not they are news to it.
type parcel struct {
	to        Audience
	webhook   int
	findings  []query.FoldedFinding
	incidents []damage.Incident
}

// receiver names the webhook in the ledger, which must not hold its URL.
func (p parcel) receiver() string {
	switch {
	case p.to.Team != nil:
		return p.to.Team.Name
	case p.webhook > 0:
		return fmt.Sprintf("--notify number %d", p.webhook+1)
	default:
		return ""
	}
}

// NewAlerter goes on from what was sent for a database before. It calls failed for each delivery that it will try again.
func NewAlerter(database string, now time.Time, failed func(error)) (*Alerter, error) {
	sent, err := openLedger(database, now)
	if err != nil {
		return nil, err
	}
	return &Alerter{failed: failed, retryPause: time.Minute, ledger: sent, served: map[string]bool{}}, nil
}

// Round asks once for the urgent findings, and starts the delivery of those that are news. Deliveries go on until ctx ends.
func (a *Alerter) Round(ctx context.Context, ask Ask, filter query.Filter, audiences []Audience, now time.Time) error {
	a.mutex.Lock()
	filter.Since = a.ledger.forget(now)
	a.mutex.Unlock()

	var parcels []parcel
	err := ask(ctx, func(ctx context.Context, source query.Source) (err error) {
		parcels, err = urgentParcels(ctx, source, filter, audiences)
		return err
	})
	if err != nil {
		return err
	}
	return a.dispatch(ctx, parcels)
}

// Wait returns once no delivery is under way.
func (a *Alerter) Wait() { a.deliveries.Wait() }

func urgentParcels(ctx context.Context, source query.Source, filter query.Filter, audiences []Audience) ([]parcel, error) {
	urgent, err := query.UrgentFindings(ctx, source, filter)
	if err != nil {
		return nil, err
	}
	incidents, err := damage.News(ctx, source, filter)
	if err != nil || len(urgent)+len(incidents) == 0 {
		return nil, err
	}
	teams := make([]query.Team, len(audiences))
	for i, to := range audiences {
		if to.Team != nil {
			teams[i] = *to.Team
		}
	}
	holdings, err := query.HoldingsOf(ctx, source, filter.Cluster, teams)
	if err != nil {
		return nil, err
	}
	var parcels []parcel
	for i, to := range audiences {
		own := slices.DeleteFunc(slices.Clone(urgent), func(f query.FoldedFinding) bool {
			return to.Team != nil && !holdings[i].Owns(f.Object)
		})
		// Damage goes to the team that it hit, wherever its cause lies.
		suffered := slices.DeleteFunc(slices.Clone(incidents), func(incident damage.Incident) bool {
			isOwn := func(e query.Effect) bool { return holdings[i].Owns(e.Object) || holdings[i].Owns(e.Subject()) }
			return to.Team != nil && !slices.ContainsFunc(incident.Effects(), isOwn)
		})
		for webhook := range to.Webhooks {
			parcels = append(parcels, parcel{to, webhook, own, suffered})
		}
	}
	return parcels, nil
}

// dispatch replaces what is due, so that a finding which was fixed while its webhook was down is no longer sent.
func (a *Alerter) dispatch(ctx context.Context, parcels []parcel) error {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	a.due = map[string]parcel{}
	for _, p := range parcels {
		receiver := p.receiver()
		a.due[receiver] = p
		news := a.ledger.sift(receiver, p)
		if !news.Empty() && !a.served[receiver] {
			a.served[receiver] = true
			a.deliveries.Go(func() { a.serve(ctx, receiver) })
		}
	}
	return a.ledger.save()
}

// serve posts a receiver its news until there is none left.
func (a *Alerter) serve(ctx context.Context, receiver string) {
	for {
		p, news := a.next(ctx, receiver)
		if news.Empty() {
			return
		}
		err := p.to.postTo(ctx, p.webhook, news)
		if err == nil {
			err = a.delivered(receiver, news)
		}
		if err != nil && ctx.Err() == nil {
			a.failed(p.to.blame(err))
			clock.Pause(ctx, a.retryPause)
		}
	}
}

// next gives a receiver's news. Where there is none, the receiver no longer counts as served.
func (a *Alerter) next(ctx context.Context, receiver string) (p parcel, news contested.Alert) {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	p = a.due[receiver]
	if ctx.Err() == nil {
		news = a.ledger.sift(receiver, p)
	}
	a.served[receiver] = !news.Empty()
	return p, news
}

func (a *Alerter) delivered(receiver string, news contested.Alert) error {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	a.ledger.recordAll(receiver, news)
	return a.ledger.save()
}
