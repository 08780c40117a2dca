package cause

import (
	"slices"
	"strings"

	"github.com/fieldtrail/fieldtrail/internal/clock"
	"github.com/fieldtrail/fieldtrail/internal/finding"
	"github.com/fieldtrail/fieldtrail/internal/model"
	"github.com/fieldtrail/fieldtrail/internal/spell"
)

// stuck names who set off the deletion of an object that a finalizer holds, and says what became of the finalizer's controller.
func (q *inquiry) stuck(t *thing, row model.Finding) model.Finding {
	if len(t.profiles) == 0 {
		return row
	}
	if ended := t.profiles[len(t.profiles)-1]; ended.Ending != nil {
		if found, cascaded := q.cascadeOf(t, ended, nil); cascaded {
			row.Other, row.OtherAuditID = found.origin.Actor, found.origin.AuditID
		}
	}
	if row.Cause == model.CauseContent {
		return row
	}
	if held := q.heldDependents(t, row); len(held) > 0 {
		row.Cause, row.Detail = model.CauseDependents, someOf(held, "more object")
		return row
	}
	if _, builtIn := (finding.Row{Finding: row}).BuiltInFinalizer(); builtIn {
		row.Detail = q.mountersOf(t)
		return row
	}
	if controller := q.workloadBehind(row.Actor, t.Namespace); controller != nil {
		row.Cause, row.Detail = fateOf(controller), finding.NameWorkload(controller.Object)
	}
	if row.Cause == "" && isRefused(t, row.Actor) {
		row.Cause = model.CauseControllerRefused
	}
	return row
}

// mountersOf names the pods that still have a claim as a volume. It is empty for any other object.
func (q *inquiry) mountersOf(claim *thing) string {
	var pods []string
	for _, e := range q.place(claim.Namespace).pointingAt[target{"persistentvolumeclaims", claim.Name}] {
		if claim.Resource == e.Resource && e.from.IsPod() && e.profile.To.IsZero() {
			pods = append(pods, e.from.String())
		}
	}
	return someOf(pods, "more pod")
}

func someOf(names []string, rest string) string {
	const mostNamed = 3
	if len(names) > mostNamed {
		return strings.Join(names[:mostNamed], ", ") + " and " + spell.Count(len(names)-mostNamed, rest)
	}
	return strings.Join(names, ", ")
}

// heldDependents names the objects for which a deletion in the foreground waits, each with the finalizer that really holds it.
func (q *inquiry) heldDependents(owner *thing, row model.Finding) (held []string) {
	if row.Old != finding.ForegroundFinalizer {
		return nil
	}
	for _, t := range q.place(owner.Namespace).things {
		for _, draft := range t.stuck {
			if draft.Old != finding.ForegroundFinalizer && q.descendsFrom(t, owner) {
				held = append(held, t.String()+" (held by "+textOf(draft.Old)+")")
			}
		}
	}
	return held
}

// descendsFrom follows an object's owners upwards.
func (q *inquiry) descendsFrom(t, ancestor *thing) bool {
	line := []*thing{t}
	for i := 0; i < len(line); i++ {
		last := line[i].lastBy(clock.EndOfTime)
		if last == nil {
			continue
		}
		for _, r := range where(last.References, func(r model.Reference) bool { return r.Role == model.RoleOwner }) {
			if owner := q.named(r); !slices.Contains(line, owner) {
				line = append(line, owner)
			}
		}
	}
	return slices.Contains(line[1:], ancestor)
}

// workloadBehind finds the workload that runs as a user's service account, or else the one that is named as its manager.
func (q *inquiry) workloadBehind(controller model.Actor, namespace string) *thing {
	var running []*thing
	for _, e := range q.runningAs(controller.Username) {
		if e.from.Group == "apps" && !e.from.IsFromTemplate() && !slices.Contains(running, e.from) {
			running = append(running, e.from)
		}
	}
	if len(running) == 1 {
		return running[0]
	}
	namespaces := []string{namespace}
	if account, ok := accountOf(controller.Username); ok {
		namespaces = []string{account.Namespace, namespace}
	}
	for _, namespace := range namespaces {
		for _, resource := range []string{"deployments", "statefulsets"} {
			named := q.thing(model.Object{Cluster: q.cluster, Group: "apps", Resource: resource, Namespace: namespace, Name: controller.Manager})
			if len(named.profiles) > 0 {
				return named
			}
		}
	}
	return nil
}

// fateOf says why a workload does not run at the end of the evidence. It is empty if nothing shows that it does not.
func fateOf(workload *thing) model.Cause {
	lasts := func(s *model.Symptom) bool { return s.EndedAt.IsZero() && s.Effect == model.EffectUnavailable }
	switch {
	case workload.profiles[len(workload.profiles)-1].Ending != nil:
		return model.CauseControllerDeleted
	case len(workload.resizes) > 0 && workload.resizes[len(workload.resizes)-1].To == 0:
		return model.CauseControllerStopped
	case slices.ContainsFunc(workload.symptoms, lasts):
		return model.CauseControllerUnavailable
	}
	return ""
}

// isRefused reports whether the server keeps refusing a controller's writes to an object.
func isRefused(t *thing, controller model.Actor) bool {
	return slices.ContainsFunc(t.symptoms, func(s *model.Symptom) bool {
		return s.Refusals != nil && s.EndedAt.IsZero() && s.Refusals.SameUser(controller)
	})
}
