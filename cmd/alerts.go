package cmd

import (
	"context"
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
)

const (
	// alertMemory is how long a fight must rest before its next round is news again.
	alertMemory = 7 * 24 * time.Hour
	// postPause keeps to Slack's one message a second, even where teams share a channel.
	postPause = time.Second
)

// alerts remembers, in a file beside the database, what each audience has been told.
type alerts struct {
	// Since is when alerts were first turned on. What is older is left to the report.
	Since time.Time `json:"since"`
	// Told gives the last round of each fight that an audience knows of.
	Told map[string]time.Time `json:"told"`

	file string
}

func openAlerts(database string, now time.Time) (*alerts, error) {
	l := &alerts{Since: now, Told: map[string]time.Time{}, file: database + ".alerts"}
	text, err := os.ReadFile(l.file)
	if errors.Is(err, fs.ErrNotExist) {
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

func (l *alerts) save() error {
	return atomicfile.Write(l.file, 0o600, func(w io.Writer) error { return json.NewEncoder(w).Encode(l) })
}

// fightKey is the same for both sides' rounds.
func fightKey(to audience, f query.FoldedFinding) string {
	sides, team := []string{f.Actor().String(), f.Other().String()}, ""
	if slices.Sort(sides); to.team != nil {
		team = to.team.Name
	}
	return fmt.Sprintf("%q %d %s %q %q", team, f.ID(), f.Kind, f.Path, sides)
}

// send tells each audience of its new fights, in one message. One that is not delivered stays new.
func (l *alerts) send(ctx context.Context, audiences []audience, now time.Time, urgent func(audience, time.Time) ([]query.FoldedFinding, error)) (failures error) {
	since := clock.Later(l.Since, now.Add(-alertMemory))
	maps.DeleteFunc(l.Told, func(_ string, lastRound time.Time) bool { return lastRound.Before(since) })
	for _, to := range audiences {
		findings, err := urgent(to, since)
		var news contested.Alert
		for _, f := range findings {
			if _, told := l.Told[fightKey(to, f)]; !told {
				news = append(news, f)
			}
		}
		if err == nil && len(news) > 0 {
			err = to.post(ctx, news)
			clock.Pause(ctx, postPause)
		}
		if err == nil && len(findings) > 0 {
			for _, f := range findings {
				l.Told[fightKey(to, f)] = f.LastSeen
			}
			err = l.save()
		}
		failures = errors.Join(failures, to.blame(err))
	}
	return failures
}
