package contested

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"github.com/fieldtrail/fieldtrail/internal/model"
	"github.com/fieldtrail/fieldtrail/query"
)

// findingGroup is one finding, on however many objects it occurs.
type findingGroup struct {
	standing
	// Count is how often it occurred on them all.
	Count int `json:"count"`
	// Finding is the worst and latest example.
	Finding query.Finding `json:"finding"`

	objects map[int64]bool
	// state is the most pressing on any of them.
	state model.FindingState
}

// standingKinds can outlast the period in which they arose.
var standingKinds = []model.FindingKind{model.KindDrift, model.KindConflict, model.KindOrphan, model.KindStuck, model.KindLoop}

func stillStands(f query.Finding) bool {
	unresolved := f.Resolution == "" || model.Resolution(f.Resolution) == model.ResolutionOpen
	return f.State != model.StateFixed && slices.Contains(standingKinds, f.Kind) && unresolved
}

// eachFinding visits the findings of the filter's period, the worst first, and then older ones that still stand.
func (d *contents) eachFinding(ctx context.Context, source query.Source, filter query.Filter, visit func(query.FoldedFinding, bool)) error {
	for f, err := range query.StreamBriefFindings(ctx, source, filter) {
		if err != nil {
			return err
		}
		visit(f, false)
	}
	if d.Previous == nil {
		return nil
	}
	older := before(filter)
	older.Since = (time.Time{})
	if older.Kinds == nil {
		older.Kinds = standingKinds
	}
	for f, err := range query.StreamBriefFindings(ctx, source, older) {
		if err != nil {
			return err
		}
		if stillStands(f.Finding) {
			visit(f, true)
		}
	}
	return nil
}

// sorter puts each finding on one list. It keeps no finding but each group's example.
type sorter struct {
	*contents
	fought map[fieldID]model.Severity
	// drifted has the write that left each drift.
	drifted map[fieldID]query.Text
	// known has the severity that each group had before the period.
	known map[string]model.Severity
	place map[listedID]int
}

type listedID struct {
	list *[]findingGroup
	id   string
}

func (d *contents) addGroups(ctx context.Context, source query.Source, filter query.Filter) error {
	s := sorter{d, map[fieldID]model.Severity{}, map[fieldID]query.Text{}, map[string]model.Severity{}, map[listedID]int{}}
	for _, f := range d.Fights {
		for _, field := range f.fields {
			s.fought[field] = f.Severity
		}
	}
	drifts := filter
	drifts.Kinds = []model.FindingKind{model.KindDrift}
	if err := d.eachFinding(ctx, source, drifts, func(f query.FoldedFinding, _ bool) { s.drifted[idOf(f.Field())] = f.AuditID }); err != nil {
		return err
	}
	if d.Previous != nil {
		for f, err := range query.StreamBriefFindings(ctx, source, before(filter)) {
			if err != nil {
				return err
			}
			s.remember(f.Finding)
		}
	}
	if err := d.eachFinding(ctx, source, filter, s.add); err != nil {
		return err
	}
	examples := map[string]*query.Finding{}
	for _, list := range []*[]findingGroup{&d.RevertedEdits, &d.LiveEdits, &d.OpenConflicts, &d.Orphans, &d.Other} {
		*list = s.ranked(*list)
		for i := range *list {
			examples[(*list)[i].Finding.FindingID] = &(*list)[i].Finding
		}
	}
	filter.Since = time.Time{}
	whole, err := query.FindingsWithIDs(ctx, source, filter, slices.Collect(maps.Keys(examples)))
	for _, f := range whole {
		*examples[f.FindingID] = f
	}
	return err
}

func (s sorter) remember(f query.Finding) {
	if id := f.GroupID(); f.Severity.Rank() > s.known[id].Rank() {
		s.known[id] = f.Severity
	}
}

// listOf is nil if another entry tells of the finding.
func (s sorter) listOf(f query.Finding) *[]findingGroup {
	isOverride, field := f.Kind == model.KindOverride, idOf(f.Field())
	switch {
	case f.CanBeOfAFight() && s.fought[field].Rank() >= f.Severity.Rank(),
		isOverride && !f.Reverts && f.AuditID != "" && s.drifted[field] == f.AuditID:
		return nil
	case isOverride && f.Reverts && f.Other().ByHand():
		return &s.RevertedEdits
	case f.Kind == model.KindDrift && f.Actor().ByHand():
		return &s.LiveEdits
	case f.Kind == model.KindConflict && stillStands(f):
		return &s.OpenConflicts
	case f.Kind == model.KindOrphan && stillStands(f):
		return &s.Orphans
	}
	return &s.Other
}

func (s sorter) add(f query.FoldedFinding, isOlder bool) {
	if isOlder {
		s.remember(f.Finding)
	}
	key := listedID{s.listOf(f.Finding), f.GroupID()}
	if key.list == nil {
		return
	}
	if _, ok := s.place[key]; !ok {
		s.place[key] = len(*key.list)
		*key.list = append(*key.list, findingGroup{standing: standing{ID: key.id}, Finding: f.Finding, objects: map[int64]bool{}})
	}
	group := &(*key.list)[s.place[key]]
	group.objects[f.ID()] = true
	group.Count, group.Objects = group.Count+f.Count, len(group.objects)
	// The example weighs most at a gate: an acknowledgement for one object must not cover for another.
	if example := group.Finding; f.Acknowledged == "" && (example.Acknowledged != "" || f.Severity.Rank() > example.Severity.Rank()) {
		group.Finding = f.Finding
	}
	if group.state == "" || compareStates(f.State, group.state) < 0 {
		group.state = f.State
	}
}

// ranked puts the open first, and then the severe. What is new comes first among the equally severe.
func (s sorter) ranked(groups []findingGroup) []findingGroup {
	for i, group := range groups {
		groups[i].Status = statusOngoing
		if s.known[group.ID].Rank() < group.Finding.Severity.Rank() {
			groups[i].Status = statusNew
		}
	}
	slices.SortStableFunc(groups, func(a, b findingGroup) int {
		return cmp.Or(acknowledgedLast(a.Finding.Acknowledged, b.Finding.Acknowledged), compareStates(a.state, b.state),
			b.Finding.Severity.Rank()-a.Finding.Severity.Rank(), cmp.Compare(a.Status, b.Status))
	})
	return append([]findingGroup{}, groups...)
}
