package detect

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/fieldtrail/fieldtrail/analyze/internal/object"
	"github.com/fieldtrail/fieldtrail/analyze/internal/reference"
	"github.com/fieldtrail/fieldtrail/analyze/internal/timeline"
	"github.com/fieldtrail/fieldtrail/internal/model"
)

// profiler follows how an object stands towards others, for the stage that joins objects.
type profiler struct {
	Open *model.Profile `json:"Open,omitempty"`
	// Unchanged is set while no field of the links was written since they were read from the whole object.
	Unchanged bool `json:"Unchanged,omitempty"`
	// Whole is set if they were read from the whole object.
	Whole bool `json:"Whole,omitempty"`
}

func (s inspection) emitFact(fact model.Fact) {
	out, emittedAt := s.Out()
	fact.Object, fact.EmittedAt = s.Object(), emittedAt
	out.Facts = append(out.Facts, fact)
}

// isProfiled leaves out what nothing can depend on.
func isProfiled(o model.Object) bool {
	return o.Name != "" && o.HasHistory() && !o.IsReleaseRecord() && o.Resource != "controllerrevisions"
}

// begin makes sure that the object's present life has a profile.
func (p *profiler) begin(s inspection, at time.Time, born bool) {
	if p.Open != nil {
		return
	}
	p.Open = &model.Profile{From: at, Born: born}
	if s.Object().IsPod() {
		p.Open.Pod = &model.PodLife{}
	}
}

func (p *profiler) note(s inspection, e timeline.Result) {
	if !isProfiled(s.Object()) {
		return
	}
	p.begin(s, e.By.At, e.By.Creates)
	mayRelink := func(d object.Delta) bool { return reference.DependOn(s.Object(), d.Path) }
	p.Unchanged = p.Whole && !isEndpoints(s.Object()) && !slices.ContainsFunc(e.Deltas, mayRelink)
	p.noteKeeper(s.Object(), e.By)
	if e.By.Subresource == "status" || e.By.IsBuiltIn() && e.By.Subresource != "scale" {
		return
	}
	p.Open.Edits = p.Open.Edits*31 + xxhash.Sum64String(e.By.AuditID) + uint64(len(e.Leaves))
	removesFinalizer := func(c timeline.Change) bool { return c.Path.Within(object.FinalizersPath) && c.New == model.Absent }
	if s.Object().IsPod() && s.Deleter() != nil && slices.ContainsFunc(e.Leaves, removesFinalizer) {
		p.Open.LetGo = &model.Ending{At: e.By.At, AuditID: e.By.AuditID, Actor: e.By.Actor, Evidence: e.By.Evidence}
	}
	if e.By.Creates || deploys(e.By) {
		p.Open.Maker = e.By.Actor
	}
}

// noteKeeper remembers a program in the cluster that adds to a pod's status.
func (p *profiler) noteKeeper(id model.Object, by *timeline.Write) {
	const mostKeepers = 3
	if !id.IsPod() || by.Subresource != "status" || !strings.HasPrefix(by.Username, "system:serviceaccount:") || by.IsBuiltIn() {
		return
	}
	if len(p.Open.Keepers) < mostKeepers && !slices.Contains(p.Open.Keepers, by.Username) {
		p.Open.Keepers = append(slices.Clip(p.Open.Keepers), by.Username)
	}
}

func (p *profiler) follow(s inspection, at time.Time) {
	if !isProfiled(s.Object()) {
		return
	}
	isFirst := p.Open == nil || !p.Whole && len(p.Open.References)+len(p.Open.Labels) == 0
	p.begin(s, at, false)
	if !p.Unchanged {
		p.readLinks(s, at, isFirst)
	}
	p.Unchanged, p.Whole = false, !s.Partial()
}

// readLinks begins a new stretch if the links have changed. A pod keeps one profile, with its last links.
func (p *profiler) readLinks(s inspection, at time.Time, isFirst bool) {
	id, body := s.Object(), s.Document().Body
	links, serving := reference.LinksOf(id, body), len(readyPods(id, body)) > 0
	if id.IsPod() {
		p.Open.Pod.Revision = revisionIn(body)
		p.dateBirth(body)
	} else if !isFirst && (!sameLinks(links, p.Open.Links) || serving != p.Open.Serving) {
		ended := *p.Open
		ended.To = at
		s.emitFact(model.Fact{Profile: &ended})
		p.Open.From, p.Open.Born = at, false
	}
	p.Open.Links, p.Open.Serving = links, serving
}

// dateBirth lets a pod that is older than the evidence begin when it says that it did.
func (p *profiler) dateBirth(body model.Value) {
	created, err := time.Parse(time.RFC3339, object.Text(body, "metadata", "creationTimestamp"))
	if err == nil && !p.Open.Born && created.Before(p.Open.From) {
		p.Open.From = created
	}
}

func sameLinks(a, b model.Links) bool {
	return slices.Equal(a.References, b.References) && maps.Equal(a.Labels, b.Labels) && slices.Equal(a.Aliases, b.Aliases)
}

func (p *profiler) end(s inspection, deletion *timeline.Write) {
	asked := cmp.Or(s.Deleter(), deletion)
	if !isProfiled(s.Object()) || p.Open == nil && asked == nil && s.Document().Body == model.Absent {
		return
	}
	if p.Open == nil {
		// No write has shown the object, or the fold resumed from a checkpoint that has no profile.
		p.begin(s, time.Time{}, false)
		p.readLinks(s, time.Time{}, true)
	}
	last := *p.Open
	if intents := s.Intents(); !last.Maker.Known() && len(intents) > 0 {
		last.Maker = intents[len(intents)-1].By.Actor
	}
	if asked != nil {
		last.Ending = &model.Ending{
			At: asked.At, AuditID: asked.AuditID, Actor: asked.Actor, Eviction: asked.Subresource == "eviction", Evidence: asked.Evidence,
			WithDefinition: asked.WithDefinition,
		}
	}
	if deletion != nil {
		last.To = deletion.At
	}
	if last.Pod != nil && last.Ending != nil && last.Pod.WellAt.After(last.Ending.At) {
		last.Pod.WellAt = last.Ending.At
	}
	s.emitFact(model.Fact{Profile: &last})
	*p = profiler{}
}
