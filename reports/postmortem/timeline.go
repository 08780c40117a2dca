package postmortem

import (
	"slices"
	"time"

	"github.com/fieldtrail/fieldtrail/internal/model"
	"github.com/fieldtrail/fieldtrail/internal/prose"
	"github.com/fieldtrail/fieldtrail/internal/spell"
	"github.com/fieldtrail/fieldtrail/query"
	"github.com/fieldtrail/fieldtrail/reports/damage"
	"github.com/fieldtrail/fieldtrail/reports/internal/say"
)

// mostEvents is how long a timeline in words may be, unless all of it is asked for.
const mostEvents = 40

// versionLabels change with every release, and tell nothing that its name does not.
var versionLabels = []string{"app.kubernetes.io/version", "helm.sh/chart", "chart"}

func isVersionLabel(path model.Path) bool {
	return path.Parent().Key() == "labels" && slices.Contains(versionLabels, path.Key())
}

// isChurned recognises the objects that controllers make and replace all day.
func isChurned(o model.Object) bool {
	return slices.Contains([]string{"pods", "replicasets", "controllerrevisions", "endpoints", "endpointslices"}, o.Resource)
}

// worthReading drops the control plane's churn and the version labels, unless a finding or a lane is about them.
// It drops the backdrop too: nodes and policies are shared, and most that happens to them concerns others.
func (p Report) worthReading(entries []query.Entry) (kept []query.Entry) {
	for _, e := range entries {
		if p.backdrop[e.AuditID] {
			continue
		}
		changed := len(e.Changes) > 0
		e.Changes = slices.DeleteFunc(slices.Clone(e.Changes), func(c query.EntryChange) bool { return p.isClutter(e, c) })
		onLane := slices.ContainsFunc(e.Changes, func(c query.EntryChange) bool { return p.hasLane(e, c) })
		churn := isChurned(e.Object) && e.Actor().IsControlPlane() && !onLane
		emptied := changed && len(e.Changes)+e.OmittedChanges == 0 && !e.Created && e.Rollout == ""
		if len(e.Findings) > 0 || !churn && !emptied {
			kept = append(kept, e)
		}
	}
	return kept
}

func (p Report) hasLane(e query.Entry, c query.EntryChange) bool {
	return p.spansOf(query.FieldKey{Object: e.Object, Path: c.Path}) != nil
}

func (p Report) isClutter(e query.Entry, c query.EntryChange) bool {
	return (isVersionLabel(c.Parsed) || e.Resource == "pods" && e.Subresource == "eviction") && !p.hasLane(e, c)
}

// event is a line of the timeline: one write, the writes of one deploy, or a turn in an incident.
type event struct {
	at time.Time
	// writes index the timeline.
	writes []int
	deploy *query.Deploy
	turn   *damage.Turn
}

// apartFromDeploy is for a place that names the deploy itself.
func apartFromDeploy(f query.Finding) query.Finding {
	f.Deploy = nil
	return f
}

func (p Report) events() (events []event) {
	folds := map[string]int{}
	for n, entry := range p.data.Timeline {
		if entry.Deploy == nil || p.routine {
			events = append(events, event{at: entry.At, writes: []int{n}})
			continue
		}
		if _, begun := folds[entry.Deploy.ID]; !begun {
			folds[entry.Deploy.ID], events = len(events), append(events, event{at: entry.At, deploy: entry.Deploy})
		}
		fold := &events[folds[entry.Deploy.ID]]
		fold.writes = append(fold.writes, n)
	}
	// Writes keep the order of storage, whatever their clocks say.
	for _, turn := range p.turns() {
		at := len(events)
		for at > 0 && events[at-1].at.After(turn.at) {
			at--
		}
		events = slices.Insert(events, at, turn)
	}
	return events
}

// turns are the moments at which damage began, and at which an outage ended.
func (p Report) turns() (turns []event) {
	for _, i := range p.damage.Incidents {
		for _, turn := range i.Turns() {
			turns = append(turns, event{at: turn.At, turn: &turn})
		}
	}
	return turns
}

// matters reports whether an event is part of an incident, or has a finding.
func (p Report) matters(e event) bool {
	return e.turn != nil || slices.ContainsFunc(e.writes, func(n int) bool {
		write := p.data.Timeline[n]
		isPartOf := func(i damage.Incident) bool { return i.Involves(write.AuditID) }
		return len(write.Findings) > 0 || slices.ContainsFunc(p.damage.Incidents, isPartOf)
	})
}

// abridged keeps what matters, then the rest, and of either the latest.
func (p Report) abridged(events []event) []event {
	order := make([]int, 0, len(events))
	for _, wanted := range []bool{true, false} {
		for n, e := range slices.Backward(events) {
			if p.matters(e) == wanted {
				order = append(order, n)
			}
		}
	}
	var kept []event
	for _, n := range slices.Sorted(slices.Values(order[:mostEvents])) {
		kept = append(kept, events[n])
	}
	return kept
}

func (p Report) timeline() prose.Section {
	timeline, events := prose.Section{Layout: "timeline", Title: "Timeline (" + spell.Zone(p.Until) + ")"}, p.events()
	if len(events) > mostEvents && !p.routine {
		const abridgement = "These are {} of {} events, chosen by damage and findings, then the latest. {} lists all."
		timeline.Paragraphs = []prose.Phrase{prose.Say(abridgement, mostEvents, len(events), prose.Code("--routine"))}
		events = p.abridged(events)
	}
	for _, e := range events {
		var item prose.Item
		switch {
		case e.turn != nil:
			item.Text = e.turn.Text
		case e.deploy != nil:
			item.Text = p.ran(e)
			item.Details = say.NonEmpty(p.alsoMade(e))
			for _, n := range e.writes {
				if write := p.data.Timeline[n]; !p.isBare(e, n) {
					write.Deploy = nil
					item.Details = append(item.Details, p.words.Action(write))
					item.Details = append(item.Details, p.particulars(write)...)
				}
			}
		default:
			write := p.data.Timeline[e.writes[0]]
			item.Text, item.Details = p.words.Action(write), p.particulars(write)
		}
		item.Text = prose.Say("{} {}", p.words.Clock(e.at, say.Milliseconds), item.Text)
		timeline.Items = append(timeline.Items, item)
	}
	return timeline
}

func (p Report) ran(e event) prose.Phrase {
	return say.Ran(p.data.Timeline[e.writes[0]].Actor(), *e.deploy)
}

// isBare reports whether a write of a deploy merely created its object.
func (p Report) isBare(e event, n int) bool {
	write := p.data.Timeline[n]
	return e.deploy != nil && write.Created && len(write.Changes)+len(write.Findings) == 0 &&
		!slices.ContainsFunc(p.data.Lanes, func(l query.Lane) bool { return l.Object == write.Object })
}

func (p Report) alsoMade(e event) prose.Phrase {
	var made []prose.Phrase
	for _, n := range e.writes {
		if p.isBare(e, n) {
			made = append(made, p.words.Subject(p.data.Timeline[n].Object))
		}
	}
	if len(made) == 0 {
		return nil
	}
	return prose.Say("It created {}.", prose.List(say.Abridged(made, 5)...))
}

func (p Report) particulars(write query.Entry) []prose.Phrase {
	details := say.Changes(write)
	for _, finding := range write.Findings {
		tag := say.Tag(string(finding.Severity) + " " + string(finding.Kind))
		details = append(details, prose.Say("{} {}", tag, p.words.Summary(apartFromDeploy(finding))))
	}
	if write.AuditID != "" {
		auditID := prose.Say("audit id {}", prose.Code(say.Clip(write.AuditID, say.LongestName)))
		details = append(details, prose.Join(", ", auditID, prose.Code(string(write.Source))))
	}
	return details
}
