package detect

import (
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/fieldtrail/fieldtrail/analyze/internal/reference"
	"github.com/fieldtrail/fieldtrail/analyze/internal/timeline"
	"github.com/fieldtrail/fieldtrail/internal/model"
	"github.com/fieldtrail/fieldtrail/internal/tool"
)

const (
	// longestRetry is how long a controller may back off before it sends a refused request again.
	longestRetry = 20 * time.Minute
	// mostRuns bounds the runs of refusals that are followed on one object or collection.
	mostRuns = 64
)

// refusals follows the runs of requests that the server turns away from programs. A person reads the error; a controller only retries.
type refusals struct {
	Open []model.Symptom `json:"Open,omitempty"`
	// Accepted is the last request that succeeded from a program other than Kubernetes's own.
	Accepted acceptance `json:"Accepted,omitzero"`
}

type acceptance struct {
	Username string    `json:"Username"`
	At       time.Time `json:"At"`
}

// ordinaryCodes are the answers that a healthy controller expects: a missing object, a stale version, a busy server.
var ordinaryCodes = []int{http.StatusNotFound, http.StatusConflict, http.StatusGone, http.StatusTooManyRequests}

func (all *refusals) note(s inspection, r *timeline.Request) {
	if r.Completed.IsZero() || r.DryRun || s.Object().Resource == "events" {
		return
	}
	all.closeWhere(s, func(run *model.Symptom) bool {
		isAccepted := r.Succeeded() && isSameRequest(run, r) && (r.Verb != model.VerbCreate || s.Object().Name != "")
		if isAccepted {
			run.EndedAt, run.Passed = r.Completed, true
		} else if r.Completed.Sub(run.Refusals.LastAt) > longestRetry {
			run.EndedAt = run.Refusals.LastAt
		}
		return !run.EndedAt.IsZero()
	})
	switch {
	case isBlockedEviction(r):
		all.add(s, r, model.EffectEvictionBlocked) // kubectl drain retries as a controller does
	case !r.By.IsMachine() || slices.Contains(ordinaryCodes, r.Code):
	case r.Succeeded():
		if !r.By.IsBuiltIn() {
			all.Accepted = acceptance{r.Username, r.Completed}
		}
	case len(r.Objections) > 0 && tool.ClassOf(r.By.Actor) != model.ClassController:
		// A deploy that is refused as invalid fails where its author sees it.
	case r.Code >= http.StatusBadRequest:
		all.add(s, r, model.EffectRefused)
	}
}

func isBlockedEviction(r *timeline.Request) bool {
	return r.Subresource == "eviction" && r.Code == http.StatusTooManyRequests && strings.Contains(r.Message, "disruption budget")
}

func isSameRequest(run *model.Symptom, r *timeline.Request) bool {
	return run.Refusals.Username == r.Username && run.Refusals.Verb == r.Verb && run.Refusals.Subresource == r.Subresource
}

func (all *refusals) add(s inspection, r *timeline.Request, effect model.Effect) {
	id := s.Object()
	owners := reference.Owners(id, r.Request)
	i := slices.IndexFunc(all.Open, func(run model.Symptom) bool {
		sameOwner := len(owners) == 0 || len(run.References) > 0 && run.References[0] == owners[0]
		return isSameRequest(&run, r) && run.Refusals.Code == r.Code && sameOwner
	})
	if i >= 0 {
		all.Open[i].Refusals.Count++
		all.Open[i].Refusals.LastAt = r.Completed
		return
	}
	if len(all.Open) == mostRuns {
		oldest := all.Open[0].Refusals
		all.closeWhere(s, func(run *model.Symptom) bool { return run.Refusals == oldest })
	}
	run := model.Symptom{
		Effect: effect, StartedAt: r.Completed, Evidence: model.Observed,
		Reason: http.StatusText(r.Code), Message: r.Message,
		Subject: strings.TrimSuffix(strings.TrimSuffix(id.Resource+"."+id.Group, ".")+"/"+r.Subresource, "/"),
		Refusals: &model.Refusals{
			Actor: r.By.Actor, Groups: r.Groups, Verb: r.Verb, Subresource: r.Subresource, Code: r.Code, Count: 1, LastAt: r.Completed,
		},
	}
	if r.Verb == model.VerbCreate && r.Subresource == "" {
		run.References = reference.All(id, r.Request)
	}
	if all.Accepted.Username == r.Username {
		run.Refusals.AcceptedAt = all.Accepted.At
	}
	all.Open = append(all.Open, run)
}

func (all *refusals) closeWhere(s inspection, isOver func(*model.Symptom) bool) {
	all.Open = slices.DeleteFunc(all.Open, func(run model.Symptom) bool {
		if !isOver(&run) {
			return false
		}
		s.emitFact(model.Fact{Symptom: new(run)})
		return true
	})
}

func (all *refusals) finish(s inspection) {
	all.closeWhere(s, func(*model.Symptom) bool { return true })
}
