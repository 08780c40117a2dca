package cause

import (
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/fieldtrail/fieldtrail/internal/model"
)

// longestRetry is how long a controller may back off before it sends a refused request again.
const longestRetry = 20 * time.Minute

const accountPrefix = "system:serviceaccount:"

// placeRefusals says whom a run of refusals hit. A workload whose pods cannot be created is hit itself.
func (q *inquiry) placeRefusals(d *damage) *damage {
	if strings.Contains(d.Message, "because it is being terminated") {
		return nil // the namespace's deletion tells all
	}
	here := q.place(d.hit.Namespace)
	if workload := here.workloadOf(d.hit.Object, d.References); workload != d.hit.Object && d.Refusals.Verb == model.VerbCreate {
		d.hit = q.thing(workload)
		d.workload = d.hit
		q.endWithNextPod(d)
	} else {
		d.workload = q.workloadUnder(d.Refusals.Username, d.StartedAt)
	}
	if d.lasts() {
		d.lapsesAt = d.Refusals.LastAt.Add(longestRetry)
	}
	return d
}

// endWithNextPod ends refusals to create pods whose names the server makes up. A success is logged under the new pod.
func (q *inquiry) endWithNextPod(d *damage) {
	_, later := q.splitPods(d.workload, d.Refusals.LastAt)
	if !d.Passed && len(later) > 0 && later[0].From.Sub(d.Refusals.LastAt) < longestRetry {
		d.EndedAt, d.Passed = later[0].From, true
	}
}

// accountOf returns the reference to the service account behind a username, if it is one.
func accountOf(username string) (_ model.Reference, ok bool) {
	namespace, name, ok := strings.Cut(strings.TrimPrefix(username, accountPrefix), ":")
	return model.Reference{Role: model.RoleAccount, Resource: "serviceaccounts", Namespace: namespace, Name: name},
		ok && strings.HasPrefix(username, accountPrefix)
}

// runningAs lists the references to the service account behind a username, from any time.
func (q *inquiry) runningAs(username string) []edge {
	account, ok := accountOf(username)
	if !ok {
		return nil
	}
	references := q.place(account.Namespace).pointingAt[target{account.Resource, account.Name}]
	return where(references, func(e edge) bool { return e.Role == model.RoleAccount })
}

// workloadUnder returns the one workload whose pods ran under a username, or nil.
func (q *inquiry) workloadUnder(username string, at time.Time) *thing {
	users := where(q.runningAs(username), func(e edge) bool { return e.from.at(at) == e.profile })
	if len(users) != 1 {
		return nil
	}
	return users[0].from
}

// isOverRights reports whether the symptom is requests that the sender was not authorized to make.
func (d *damage) isOverRights() bool {
	return d.Effect == model.EffectRefused && d.Refusals.Code == http.StatusForbidden && strings.Contains(d.Message, " cannot ")
}

// isBesideThePoint recognises a write that can neither have begun nor ended refusals: one of the refused program's own to the
// same object, or any to that object if the refusals are over rights.
func (d *damage) isBesideThePoint(edit *model.Edit) bool {
	if d.Effect != model.EffectRefused || isSetbackOfWorkload(d) || edit.Object != d.hit.Object {
		return false
	}
	return d.isOverRights() || edit.Username == d.Refusals.Username
}

// addRequester adds whom the refused requests came from, if the refusal is over rights, and so the bindings that name it.
func (w *walk) addRequester(hit link, refusals *model.Refusals) {
	if !w.about.isOverRights() {
		return
	}
	if account, ok := accountOf(refusals.Username); ok {
		w.follow(hit, account)
	}
	w.follow(hit, model.Reference{Role: model.RoleAccount, Resource: "users", Name: refusals.Username})
	for _, group := range refusals.Groups {
		w.follow(hit, model.Reference{Role: model.RoleAccount, Resource: "groups", Name: group})
	}
}

// troubleOfWebhook lists the outages of the Service behind a webhook that the server could not call.
func (q *inquiry) troubleOfWebhook(d *damage) (trouble []*damage) {
	if !strings.Contains(d.Message, "failed calling webhook") {
		return nil
	}
	for _, l := range q.reach(d, d.StartedAt) {
		isBehindWebhook := slices.ContainsFunc(l.chain, func(step model.ChainLink) bool { return step.Role == model.RoleGoverned })
		if l.via.Role == model.RoleBackend && isBehindWebhook {
			trouble = append(trouble, during(d, q.survey(l.Namespace).ofObject[l.Object], isOutage)...)
		}
	}
	return trouble
}

func isOutage(d *damage) bool {
	return d.Effect == model.EffectNoEndpoints || d.Effect == model.EffectDeleted
}
