package cause

import (
	"slices"
	"time"

	"github.com/fieldtrail/fieldtrail/internal/model"
	"github.com/fieldtrail/fieldtrail/internal/tool"
)

// addKeepers adds the workloads whose accounts kept an object up, even if they are gone by now.
func (w *walk) addKeepers(of link, usernames []string) {
	for _, username := range usernames {
		for _, e := range w.runningAs(username) {
			if !e.from.IsFromTemplate() && e.from.lastBy(w.at) == e.profile {
				w.addNext(of, e.from, model.Reference{Role: model.RoleKeeper}, false)
			}
		}
	}
}

// stopsWorkload recognises the changes after which a workload runs nothing. No other change of a keeper is known to matter.
func stopsWorkload(field model.EditedField) bool {
	return field.Path == replicasPath && field.New == "0" || field.Path == model.FieldPath("spec", "suspend") && field.New == "true"
}

// renewersOf lists the service accounts that had rewritten a Secret more than once by a moment, but for those of deploy tools.
func (q *inquiry) renewersOf(secret *thing, at time.Time) (usernames []string) {
	rewrites := map[string]int{}
	for _, edit := range q.editsBetween(secret, time.Time{}, at) {
		_, isAccount := accountOf(edit.Username)
		isDeployer := tool.OfActor(edit.Actor).Known() && !edit.UsesKubectl()
		if !isAccount || isDeployer || edit.Creates || edit.Deletes || edit.IsBuiltIn() {
			continue
		}
		if rewrites[edit.Username]++; rewrites[edit.Username] == 2 {
			usernames = append(usernames, edit.Username)
		}
	}
	return usernames
}

// isRenewal recognises one of a keeper's regular writes to a pull secret. The log cannot tell a bad token from one that has expired.
func (q *inquiry) isRenewal(d *damage, s *suspect) bool {
	return s.link.via.Role == model.RolePullSecret && !s.Deletes && slices.Contains(q.renewersOf(s.link.thing, d.StartedAt), s.Username)
}
