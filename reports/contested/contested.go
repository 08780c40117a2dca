// Package contested sums up one period's fights and findings on a page, against the period before.
package contested

import (
	"context"
	"slices"
	"time"

	"github.com/fieldtrail/fieldtrail/internal/credential"
	"github.com/fieldtrail/fieldtrail/internal/model"
	"github.com/fieldtrail/fieldtrail/query"
	"github.com/fieldtrail/fieldtrail/reports"
	"github.com/fieldtrail/fieldtrail/reports/internal/document"
	"github.com/fieldtrail/fieldtrail/reports/internal/say"
)

// Report is the contested-fields report.
type Report struct {
	query.PeriodCoverage
	data *contents
	top  int
}

// behind is a copy of the report with a veil over its values. Its messages and its document differ in what they may show.
func (d Report) behind(veil *credential.Veil) Report {
	d.data = &query.Hide(veil, []contents{*d.data})[0]
	return d
}

// Write renders the report, with what looks like a credential masked.
func (d Report) Write(out reports.Terminal, format reports.Format) error {
	d = d.behind(credential.Mask().Unless(d.Asked.ShowValues))
	return document.Document{Outline: d.outline(), HTML: d.writeHTML, Data: struct {
		Headline string `json:"headline"`
		*contents
	}{d.headline().String(), d.data}}.Write(out, format)
}

type contents struct {
	say.Setting
	// Previous is the period of the same length just before. It is nil if the period has no start.
	Previous *priorPeriod `json:"previous"`

	// Fights come by state, by harm and then by rate.
	Fights []fight `json:"fights"`
	// Ended are the fights of the period before that had no round in this one.
	Ended []fight `json:"ended"`

	RevertedEdits []findingGroup `json:"reverted_edits"`
	// LiveEdits, OpenConflicts and Orphans still stand, and may be older than the period.
	LiveEdits     []findingGroup `json:"live_edits"`
	OpenConflicts []findingGroup `json:"open_conflicts"`
	Orphans       []findingGroup `json:"orphans"`
	// Other holds every finding above info that no list above accounts for.
	Other []findingGroup `json:"other"`
	// Forcing are the managers that force most of their applies, and overrode somebody.
	Forcing []query.Manager `json:"forcing"`
}

// priorPeriod is what a report is compared with.
type priorPeriod struct {
	Since time.Time `json:"since"`
	Until time.Time `json:"until"`
	// Share is the part of it that the logs cover.
	Share float64 `json:"share"`
}

// status is how an entry compares with the period before.
type status string

// The statuses.
const (
	statusNew      status = "new"
	statusWorse    status = "worse"
	statusOngoing  status = "ongoing"
	statusResolved status = "resolved"
	// statusQuiet is a fight that was not seen again, though nothing has removed its cause.
	statusQuiet status = "quiet"
	// statusUnknown is a fight that was not seen again, where the evidence does not show that it is resolved.
	statusUnknown status = "unknown"
)

// standing is what fights and groups of findings have in common.
type standing struct {
	// ID is the same in every report, database and cluster.
	ID     string `json:"id"`
	Status status `json:"status"`
	// Objects counts the objects that the entry is about.
	Objects int `json:"objects"`
}

// groups lists the entries of every list but the fights.
func (d *contents) groups() []findingGroup {
	return slices.Concat(d.RevertedEdits, d.LiveEdits, d.OpenConflicts, d.Orphans, d.Other)
}

// Worst is the highest severity among the entries that no rule acknowledges, or empty if there are none.
func (d Report) Worst(onlyNew bool) model.Severity {
	var worst model.Severity
	weigh := func(s standing, severity model.Severity, acknowledged query.Text) {
		if acknowledged == "" && (!onlyNew || s.Status == statusNew) && severity.Rank() > worst.Rank() {
			worst = severity
		}
	}
	for _, f := range d.data.Fights {
		weigh(f.standing, f.Severity, f.Acknowledged)
	}
	for _, group := range d.data.groups() {
		weigh(group.standing, group.Finding.Severity, group.Finding.Acknowledged)
	}
	return worst
}

// Build gathers the report of the filter's scope and period.
// It shows the top fights, and half as many entries of each other list. JSON has them all.
func Build(ctx context.Context, source query.Source, filter query.Filter, top int) (*Report, error) {
	// Each finding belongs to the one period in which it arose, or the periods could not be compared.
	filter.MinSeverity, filter.Causes = model.Low, nil
	coverage, err := say.SettingOf(ctx, source, filter)
	if err != nil {
		return nil, err
	}
	d := &contents{Setting: coverage, Ended: []fight{}}
	if !filter.Since.IsZero() && !coverage.Until.IsZero() {
		filter.Until = coverage.Until
		previous, err := query.CoverageOf(ctx, source, before(filter))
		if err != nil {
			return nil, err
		}
		d.Previous = &priorPeriod{previous.Since, previous.Until, previous.Share()}
	}
	if d.Fights, err = fightsOf(ctx, source, filter, coverage.Since, coverage.Until); err != nil {
		return nil, err
	}
	if d.Previous != nil {
		earlier, err := fightsOf(ctx, source, before(filter), d.Previous.Since, d.Previous.Until)
		if err != nil {
			return nil, err
		}
		d.compareFights(earlier)
	}
	if err := d.addGroups(ctx, source, filter); err != nil {
		return nil, err
	}
	managers, err := query.Managers(ctx, source, filter)
	const habit = 3
	d.Forcing = slices.DeleteFunc(managers, func(m query.Manager) bool {
		isHabitual := m.Forced >= habit && 2*m.Forced > m.Applies
		return !isHabitual || m.Overrides == 0
	})
	return &Report{coverage.PeriodCoverage, d, top}, err
}

// before is the filter for the period of the same length that ends where f's starts.
func before(f query.Filter) query.Filter {
	f.Since, f.Until = f.Since.Add(-f.Until.Sub(f.Since)), f.Since.Add(-time.Microsecond)
	return f
}

func (d *contents) compareFights(earlier []fight) {
	byID := map[string]int{}
	for i, f := range earlier {
		for _, id := range f.fieldIDs {
			byID[id] = i
		}
	}
	continues := make([]bool, len(earlier))
	for i := range d.Fights {
		f := &d.Fights[i]
		for _, id := range f.fieldIDs {
			if at, ok := byID[id]; ok {
				continues[at] = true
				f.RoundsBefore, f.Status = earlier[at].Rounds, d.development(*f, earlier[at])
			}
		}
	}
	for i, f := range earlier {
		if continues[i] {
			continue
		}
		f.Status, f.RoundsBefore, f.Rounds, f.Trend = statusUnknown, f.Rounds, 0, make([]int, trendBuckets)
		if d.wouldHaveSeen(f) && f.State != model.StateUnknown {
			f.Status = map[model.FindingState]status{model.StateOpen: statusQuiet, model.StateFixed: statusResolved}[f.State]
		}
		d.Ended = append(d.Ended, f)
	}
}

// development compares rounds per logged hour, so that a hole in either log makes no fight worse.
func (d *contents) development(now, earlier fight) status {
	const worseBy, moreRounds = 1.5, 2
	if now.Rounds >= earlier.Rounds+moreRounds && float64(now.Rounds)*d.Previous.Share >= worseBy*float64(earlier.Rounds)*d.Share() {
		return statusWorse
	}
	return statusOngoing
}

// wouldHaveSeen reports whether the evidence is good enough for a fight's absence to mean something.
func (d *contents) wouldHaveSeen(f fight) bool {
	const mostOfIt = 0.8
	patchy := slices.ContainsFunc(d.Logs, func(log query.LogCover) bool { return f.clusters[log.Cluster] && log.Share < mostOfIt })
	blind := slices.ContainsFunc(d.Incomplete, func(r query.ResourceCoverage) bool {
		return f.clusters[r.Cluster] && r.Group == f.Example.Group && r.Resource == f.Example.Resource && r.EffectUnknown > 0
	})
	return !patchy && !blind && len(d.Shortfalls) == 0
}
