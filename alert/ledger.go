package alert

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"slices"
	"time"

	"github.com/fieldtrail/fieldtrail/internal/atomicfile"
	"github.com/fieldtrail/fieldtrail/internal/clock"
	"github.com/fieldtrail/fieldtrail/query"
	"github.com/fieldtrail/fieldtrail/reports/contested"
	"github.com/fieldtrail/fieldtrail/reports/damage"
)

// memory is how long a fight must rest before its next round is news again.
const memory = 7 * 24 * time.Hour

// ledger remembers, in a file beside the database, what each receiver has been told.
type ledger struct {
	// Since is when alerts were first turned on. What is older is left to the report.
	Since time.Time `json:"since"`
	// Told gives the last round of each fight that a receiver knows of.
	Told map[string]time.Time `json:"told"`

	file string
	// unsaved is set while the file lags behind.
	unsaved bool
}

func openLedger(database string, now time.Time) (*ledger, error) {
	l := &ledger{Since: now, Told: map[string]time.Time{}, file: database + ".alerts"}
	text, err := os.ReadFile(l.file)
	if errors.Is(err, fs.ErrNotExist) {
		l.unsaved = true
		return l, l.save()
	}
	if err == nil {
		err = json.Unmarshal(text, l)
	}
	if err == nil && l.Told == nil {
		err = errors.New("the list is null")
	}
	if err != nil {
		return nil, fmt.Errorf("cannot read %s, which lists the alerts that were sent: %w; remove it to alert from now on", l.file, err)
	}
	return l, nil
}

func (l *ledger) save() error {
	if !l.unsaved {
		return nil
	}
	err := atomicfile.Write(l.file, 0o600, func(w io.Writer) error { return json.NewEncoder(w).Encode(l) })
	l.unsaved = err != nil
	return err
}

// forget drops the fights that have rested for long enough, and returns the time from which findings can be news.
func (l *ledger) forget(now time.Time) time.Time {
	since := clock.Later(l.Since, now.Add(-memory))
	maps.DeleteFunc(l.Told, func(_ string, lastRound time.Time) bool { return lastRound.Before(since) })
	return since
}

// sift returns what a receiver has not been told of, and notes the latest rounds of the rest.
func (l *ledger) sift(receiver string, p parcel) (news contested.Alert) {
	inNews := map[string]bool{}
	for _, f := range p.findings {
		key := fightKey(receiver, f)
		if !l.renew(key, f.LastSeen) && !inNews[key] {
			inNews[key] = true
			news.Findings = append(news.Findings, f)
		}
	}
	for _, incident := range p.incidents {
		if !l.renew(incidentKey(receiver, incident), incident.LastBegan()) {
			news.Incidents = append(news.Incidents, incident)
		}
	}
	return news
}

// renew notes a later round of what a receiver knows of, and reports whether it does.
func (l *ledger) renew(key string, at time.Time) (told bool) {
	_, told = l.Told[key]
	if told {
		l.record(key, at)
	}
	return told
}

func (l *ledger) recordAll(receiver string, news contested.Alert) {
	for _, f := range news.Findings {
		l.record(fightKey(receiver, f), f.LastSeen)
	}
	for _, incident := range news.Incidents {
		l.record(incidentKey(receiver, incident), incident.LastBegan())
	}
}

func (l *ledger) record(key string, at time.Time) {
	lastRound, told := l.Told[key]
	if !told || at.After(lastRound) {
		l.Told[key], l.unsaved = at, true
	}
}

func incidentKey(receiver string, incident damage.Incident) string {
	return fmt.Sprintf("%q damage %q", receiver, incident.Key())
}

// fightKey is the same for both sides' rounds, and for all the pods of a workload.
func fightKey(receiver string, f query.FoldedFinding) string {
	sides := []string{f.Actor().String(), f.Other().String()}
	slices.Sort(sides)
	return fmt.Sprintf("%q %d %s %q %q", receiver, f.Subject().ID(), f.Kind, f.Path, sides)
}
