package detect

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/fieldtrail/fieldtrail/analyze/internal/timeline"
	"github.com/fieldtrail/fieldtrail/internal/model"
)

// thread is the rounds of one loss: the findings of one kind, on one field, between the same two actors.
// It is followed until it is fixed, and a later round begins a new one.
type thread struct {
	ID   string            `json:"ID"`
	Kind model.FindingKind `json:"Kind"`
	// Actor, Seq, Lost and Put are those of the last round. The values are as rows show them.
	Actor model.Actor `json:"Actor"`
	Other model.Actor `json:"Other"`
	Seq   int         `json:"Seq"`
	Lost  model.Value `json:"Lost,omitempty"`
	Put   model.Value `json:"Put,omitempty"`

	Rounds     int    `json:"Rounds"`
	Webhook    string `json:"Webhook,omitempty"`
	Autoscaler bool   `json:"Autoscaler,omitempty"`
	// Order is set when only the order of a list is at stake.
	Order bool `json:"Order,omitempty"`
	// Deploys is set when the actor works from a manifest, and OtherCreated when the other only made the object.
	Deploys      bool `json:"Deploys,omitempty"`
	OtherCreated bool `json:"OtherCreated,omitempty"`
	// LastWrite is the audit id of the last write that bore on it.
	LastWrite string `json:"LastWrite,omitempty"`
}

// threads gives findings their state.
type threads struct {
	Open map[model.Path][]*thread `json:"Open,omitempty"`
	// Due lists the fields that were written since they were last judged.
	Due []model.Path `json:"Due,omitempty"`
}

// enter gives a finding its state if that is plain already, and else its thread.
func (all *threads) enter(s inspection, row *model.Finding) {
	switch {
	case row.State != "" || row.Thread != "":
	case row.Cause == model.CauseOrder:
		row.Thread = all.follow(s, *row).ID
	case row.Kind == model.KindOverride && releasesStuck(s, *row):
		row.State = model.StateFixed
	case row.Severity == model.Info || row.Kind == model.KindOverride && wasMeant(s, *row):
		row.State = model.StateFixed
	case row.Resolution != "" && row.Resolution != model.ResolutionOpen:
		row.State = model.StateFixed
	case row.Resolution == model.ResolutionOpen || judges[row.Kind] == nil:
		// It is found anew at each end of the evidence, for as long as it holds.
		row.State = model.StateOpen
		if row.Kind != model.KindConflict && s.MayHaveChanged(row.Path) {
			row.State = model.StateUnknown
		}
	default:
		row.Thread = all.follow(s, *row).ID
	}
}

func (all *threads) follow(s inspection, row model.Finding) *thread {
	i := slices.IndexFunc(all.Open[row.Path], func(t *thread) bool {
		return t.Kind == row.Kind && !t.Actor.Differs(row.Actor) && !t.Other.Differs(row.Other)
	})
	if i < 0 {
		if all.Open == nil {
			all.Open = map[model.Path][]*thread{}
		}
		i = len(all.Open[row.Path])
		all.Open[row.Path] = append(all.Open[row.Path], &thread{ID: row.ID, Kind: row.Kind})
	}
	t, author := all.Open[row.Path][i], s.Field(row.Path).Author()
	t.Actor, t.Other, t.Seq, t.Lost, t.Put = row.Actor, row.Other, row.Seq, cloned(row.Old), cloned(row.New)
	t.Webhook, t.Autoscaler = cmp.Or(row.Webhook, t.Webhook), row.Cause == model.CauseAutoscaler
	t.OtherCreated = author != nil && author.Creates && !deploys(author)
	t.Order = row.Cause == model.CauseOrder
	t.Rounds++
	return t
}

// note marks the threads that a write bears on. It comes after the detectors, so that it sees the write's own.
func (all *threads) note(_ inspection, e timeline.Result) {
	if len(all.Open) == 0 {
		return
	}
	mark := func(path model.Path) {
		for _, t := range all.Open[path] {
			t.LastWrite = e.By.AuditID
			t.Deploys = t.Deploys || t.Seq == e.By.Seq && deploys(e.By)
			all.Due = append(all.Due, path)
		}
	}
	if e.Asked != nil {
		for path := range all.Open {
			mark(path)
		}
	}
	for _, delta := range e.Deltas {
		mark(delta.Path)
	}
	if len(e.Moves) > 0 && e.By.Subresource == "" {
		mark("")
	}
	slices.Sort(all.Due)
	all.Due = slices.Compact(all.Due)
}

// review closes the threads that the last writes have fixed, so that no later trouble reopens them.
func (all *threads) review(s inspection, _ time.Time) {
	if len(all.Due) == 0 || s.Stale() {
		return
	}
	j := newJudge(s, false)
	for _, path := range all.Due {
		states := j.judge(path, all.Open[path])
		all.Open[path] = slices.DeleteFunc(all.Open[path], func(t *thread) bool {
			closes := states[t] == model.StateFixed && !slices.Contains(recurring, t.Kind)
			if closes {
				s.emitState(t, model.StateFixed, t.LastWrite)
			}
			return closes
		})
		if len(all.Open[path]) == 0 {
			delete(all.Open, path)
		}
	}
	all.Due = nil
}

// conclude gives the state of every thread that is left at the end of the evidence.
func (all *threads) conclude(s inspection, deletion *timeline.Write) {
	if deletion != nil {
		return // the object may be made again, and the fight go on
	}
	j := newJudge(s, true)
	for _, path := range slices.Sorted(maps.Keys(all.Open)) {
		states := j.judge(path, all.Open[path])
		for _, t := range all.Open[path] {
			switch deletion := s.Deletion(); {
			case deletion != nil:
				s.emitState(t, model.StateFixed, deletion.AuditID)
			case s.MayHaveChanged(path):
				s.emitState(t, model.StateUnknown, "")
			default:
				s.emitState(t, states[t], t.LastWrite)
			}
		}
	}
}

func (s inspection) emitState(t *thread, state model.FindingState, by string) {
	out, emittedAt := s.Out()
	row := model.ThreadState{Thread: t.ID, State: state, EmittedAt: emittedAt}
	if state == model.StateFixed {
		row.FixedBy = by
	}
	out.ThreadStates = append(out.ThreadStates, row)
}
