package cause

import (
	"slices"
	"strings"

	"github.com/fieldtrail/fieldtrail/internal/model"
	"github.com/fieldtrail/fieldtrail/internal/symptom"
)

// addRivals adds the namespace's other workloads, if the symptom is for want of room that they share.
func (w *walk) addRivals(of link) {
	if message := w.about.Message; !symptom.LacksRoomOnNodes(message) && !strings.Contains(message, "exceeded quota") {
		return
	}
	here := w.place(of.Namespace)
	holdsRoom := func(p pod) bool { return !p.From.After(w.at) && (p.To.IsZero() || p.To.After(w.about.StartedAt)) }
	for _, t := range here.things {
		if slices.ContainsFunc(here.podsOf[t.Object], holdsRoom) {
			w.addNext(of, t, model.Reference{Role: model.RoleRival}, false)
		}
	}
}

// takesRoom recognises the changes with which a workload asks for more.
func takesRoom(field model.EditedField) bool {
	key := field.Path.Key()
	isAmount := key == "replicas" || key == "parallelism" || strings.Contains(dotted(field.Path), ".resources.")
	return isAmount && goesUp(field) || key == "hostPort" || key == "priorityClassName"
}

// movesPods recognises the changes after which a neighbour's pods are elsewhere, gone, or no longer those that were asked for.
func movesPods(neighbour link, field model.EditedField) bool {
	path := dotted(field.Path)
	isPlacement := strings.Contains(path, ".nodeSelector.") || strings.Contains(path, ".affinity.")
	isLabel := strings.Contains(path, ".template.metadata.labels.") && mentions(neighbour.via.Selector, field.Path.Key())
	return isPlacement || isLabel || stopsWorkload(field)
}
