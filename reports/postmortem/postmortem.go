// Package postmortem tells what happened in one place and period, cut to what a person can read.
package postmortem

import (
	"context"
	"slices"

	"github.com/fieldtrail/fieldtrail/internal/credential"
	"github.com/fieldtrail/fieldtrail/internal/model"
	"github.com/fieldtrail/fieldtrail/internal/prose"
	"github.com/fieldtrail/fieldtrail/query"
	"github.com/fieldtrail/fieldtrail/reports"
	"github.com/fieldtrail/fieldtrail/reports/damage"
	"github.com/fieldtrail/fieldtrail/reports/internal/document"
	"github.com/fieldtrail/fieldtrail/reports/internal/say"
)

// Report is the document that gets attached to an incident review.
type Report struct {
	query.PeriodCoverage
	data    *contents
	words   say.Setting
	damage  *damage.Account
	routine bool
	// backdrop holds the audit IDs of the writes to the scope's nodes and cluster-wide policies that have no part in its damage.
	backdrop map[query.Text]bool
}

// WithRoutine returns the report with its timeline whole and unfolded.
func (p Report) WithRoutine() *Report {
	p.routine = true
	return &p
}

type contents struct {
	Contests []query.Contest `json:"contests"`
	// Findings are those above info, the worst first.
	Findings []query.FoldedFinding `json:"findings"`
	// Lanes are the fields that matter most, in that order.
	Lanes []query.Lane `json:"lanes"`
	// Timeline is oldest first.
	Timeline []query.Entry `json:"timeline"`
	Omitted  omitted       `json:"omitted"`
	// Effects are oldest first. One that no write explains has no audit ID.
	Effects []query.Effect `json:"effects"`
	// Suspects are the likeliest first.
	Suspects []damage.Suspect `json:"suspects"`
}

// Worst is the highest severity among the findings that no rule acknowledges, and whether the report lists any finding.
func (p Report) Worst() (worst model.Severity, found bool) {
	return p.words.Tally.Worst, len(p.data.Findings) > 0
}

// Write renders the report.
func (p Report) Write(out reports.Terminal, format reports.Format) error {
	whole := p.data
	if !p.routine {
		short := *whole
		short.Timeline = p.worthReading(whole.Timeline)
		p.data = &short
	}
	return document.Document{
		Outline: prose.Outline{Title: prose.Say("Postmortem: {}", p.headline()), Sections: p.sections()},
		HTML:    p.writeHTML,
		Data: struct {
			Headline string   `json:"headline"`
			Story    []string `json:"story"`
			say.Setting
			*contents
		}{p.Headline(), p.Story(), p.words, whole},
	}.Write(out, format)
}

// omitted counts what a report has no room for.
type omitted struct {
	Contests int `json:"contests"`
	Findings int `json:"findings"`
	// Lanes are fields that have findings and no lane.
	Lanes     int `json:"lanes"`
	Timeline  int `json:"timeline"`
	Incidents int `json:"incidents"`
}

const (
	mostListed = 200
	mostLanes  = 20
	// fewLanes is how many lanes a postmortem is filled up to with fields that merely changed.
	fewLanes = 5
)

// Build gathers the postmortem of the filter's scope and period.
func Build(ctx context.Context, source query.Source, filter query.Filter) (*Report, error) {
	filter.MinSeverity = model.Low
	source = query.Behind(credential.Mask().Unless(filter.ShowValues), source)
	setting, err := say.SettingOf(ctx, source, filter)
	if err != nil {
		return nil, err
	}
	p := &contents{}
	report := &Report{PeriodCoverage: setting.PeriodCoverage, data: p, words: setting}
	// One question follows another, since the veil numbers the values in the order in which it meets them.
	if err := report.gatherFindings(ctx, source, filter); err != nil {
		return nil, err
	}
	if err := report.gatherDamage(ctx, source, filter); err != nil {
		return nil, err
	}
	var harmful []query.Lane
	for _, i := range report.damage.Incidents {
		harmful = append(harmful, i.Lanes()...)
	}
	p.Lanes = distinct(append(harmful, p.Lanes...))
	changed, err := query.ChangedFields(ctx, source, filter, p.Lanes, fewLanes-len(p.Lanes))
	if err != nil {
		return nil, err
	}
	changed = slices.DeleteFunc(changed, func(l query.Lane) bool { return isChurned(l.Object) || isVersionLabel(l.Parsed) })
	if p.Lanes, err = query.Lanes(ctx, source, filter, append(p.Lanes, changed...)); err != nil {
		return nil, err
	}
	if p.Timeline, p.Omitted.Timeline, err = query.Entries(ctx, source, filter, p.Lanes); err != nil {
		return nil, err
	}
	return report, report.addSurroundings(ctx, source, filter)
}

// gatherFindings lists the fights and the findings, and gives the worst of their fields lanes.
func (p *Report) gatherFindings(ctx context.Context, source query.Source, filter query.Filter) (err error) {
	data, listed := p.data, filter
	listed.Top, data.Findings = mostListed, []query.FoldedFinding{}
	if data.Contests, err = query.WorstContests(ctx, source, listed); err != nil {
		return err
	}
	if p.words.Tally.AnyAboveInfo() {
		if data.Findings, err = query.Findings(ctx, source, listed); err != nil {
			return err
		}
	}
	troubled := troubledFields(data.Contests, data.Findings)
	totals := query.Totals{Contests: len(data.Contests), Findings: len(data.Findings), Fields: len(troubled)}
	if totals.Contests == mostListed || totals.Findings == mostListed {
		if totals, err = query.TotalsOf(ctx, source, filter); err != nil {
			return err
		}
	}
	data.Lanes = troubled[:min(len(troubled), mostLanes)]
	data.Omitted.Contests = totals.Contests - len(data.Contests)
	data.Omitted.Findings = totals.Findings - len(data.Findings)
	data.Omitted.Lanes = totals.Fields - len(data.Lanes)
	return nil
}

func (p *Report) gatherDamage(ctx context.Context, source query.Source, filter query.Filter) (err error) {
	if p.damage, err = damage.Gather(ctx, source, filter, p.words); err != nil {
		return err
	}
	if err := p.damage.AddLeads(ctx, source, filter); err != nil {
		return err
	}
	p.data.Effects, p.data.Suspects, p.data.Omitted.Incidents = p.damage.Effects, p.damage.Suspects(), p.damage.Omitted
	return nil
}

// addSurroundings puts into the timeline the writes to what the scope depends on beyond its
// namespaces: their Namespace objects, the nodes of its pods, and the cluster-wide policies that bind it.
func (p *Report) addSurroundings(ctx context.Context, source query.Source, filter query.Filter) error {
	outside := slices.DeleteFunc(slices.Clone(p.damage.Dependencies), func(o model.Object) bool {
		return o.Namespace != "" || o == filter.Object || slices.Contains(filter.Objects, o)
	})
	if len(outside) == 0 || filter.Actor != "" {
		return nil
	}
	around := query.Filter{Objects: outside, Since: filter.Since, Until: filter.Until, MinSeverity: filter.MinSeverity, Rules: filter.Rules}
	entries, omitted, err := query.Entries(ctx, source, around, nil)
	p.backdrop = map[query.Text]bool{}
	for _, entry := range entries {
		if entry.Actor().IsBuiltIn() {
			continue
		}
		p.backdrop[entry.AuditID] = entry.Resource != "namespaces" && !p.damage.Mentions(entry.AuditID)
		at := len(p.data.Timeline)
		for at > 0 && p.data.Timeline[at-1].At.After(entry.At) {
			at--
		}
		p.data.Timeline = slices.Insert(p.data.Timeline, at, entry)
	}
	p.data.Omitted.Timeline += omitted
	return err
}

func troubledFields(contests []query.Contest, findings []query.FoldedFinding) (lanes []query.Lane) {
	for _, contest := range contests {
		lanes = append(lanes, query.LaneOf(contest.Object, contest.Parsed))
	}
	for _, finding := range findings {
		lanes = append(lanes, query.LaneOf(finding.Object, finding.Parsed))
	}
	return distinct(lanes)
}

func distinct(lanes []query.Lane) []query.Lane {
	seen := map[query.FieldKey]int{}
	return slices.DeleteFunc(lanes, func(lane query.Lane) bool {
		seen[lane.FieldKey]++
		return seen[lane.FieldKey] > 1
	})
}
