package cause

import (
	"cmp"
	"slices"
	"time"

	"github.com/fieldtrail/fieldtrail/internal/clock"
	"github.com/fieldtrail/fieldtrail/internal/model"
	"github.com/fieldtrail/fieldtrail/internal/tool"
)

// origin is the request that set a deletion off.
type origin struct {
	// object is what the request named, and profile is that object's last.
	object  *thing
	profile *model.Profile
	ending  *model.Ending
}

func (o origin) edit() *model.Edit { return deletionOf(o.object.Object, o.ending) }

// endedBetween returns the last profile of the first life that was asked to go between two moments, or nil.
func (t *thing) endedBetween(from, to time.Time) *model.Profile {
	for _, profile := range t.profiles {
		if profile.Ending != nil && !profile.Ending.At.Before(from) && !profile.Ending.At.After(to) {
			return profile
		}
	}
	return nil
}

// originOf follows a deletion that Kubernetes carried out back to the request that set it off: through
// the object's owners, the Service of Endpoints, or its namespace. Any other deletion is its own origin.
func (q *inquiry) originOf(t *thing, ended *model.Profile) origin {
	const longestCascade = 8
	found := origin{t, ended, ended.Ending}
	for range longestCascade {
		if found.ending.Known() && !found.ending.IsBuiltIn() {
			break
		}
		above, ok := q.deletedAbove(found)
		if !ok {
			break
		}
		found = above
	}
	if found.ending.IsBuiltIn() {
		return origin{t, ended, ended.Ending}
	}
	return found
}

// deletedAbove returns the deletion that an object went with. If both its namespace and its owner were going, that is the earlier.
func (q *inquiry) deletedAbove(below origin) (above origin, ok bool) {
	consider := func(t *thing) {
		profile := t.lastBy(below.ending.At)
		if profile == nil || profile.Ending == nil || profile.Ending.At.After(below.ending.At.Add(skew)) {
			return
		}
		longGone := !profile.To.IsZero() && below.ending.At.Sub(profile.To) > aftermath
		if !longGone && (!ok || profile.Ending.At.Before(above.ending.At)) {
			above, ok = origin{t, profile, profile.Ending}, true
		}
	}
	for _, r := range below.profile.References {
		if r.Role == model.RoleOwner || r.Role == model.RoleAddressed {
			consider(q.named(r))
		}
	}
	// Only these carry a namespace's deletion out, so that an ordinary rollout need not look beyond its namespace.
	if below.object.Namespace != "" && (!below.ending.Known() || below.ending.MayEmptyNamespaces()) {
		consider(q.namespaceOf(below.object.Object))
	}
	return above, ok
}

// isPlanned reports whether whoever made an object meant it to go.
func (q *inquiry) isPlanned(t *thing, ended *model.Profile, by origin) bool {
	deleter := by.ending.Actor
	if !deleter.Known() || deleter.IsBuiltIn() || tool.ClassOf(deleter) == model.ClassController {
		return true
	}
	if q.wasOutOfService(t, ended) {
		return true
	}
	withNamespace := by.object != t && by.object.Resource == "namespaces"
	maker := by.profile.Maker
	if withNamespace {
		maker = ended.Maker
	}
	// A tool that keeps an inventory removes each object itself, so it drops a whole namespace only by oversight.
	keepsInventory := tool.OfActor(deleter).Known() && !deleter.UsesKubectl()
	switch {
	case withNamespace && keepsInventory:
		return false
	case !maker.Known() || maker.IsBuiltIn():
		return tool.ClassOf(deleter) != model.ClassPerson
	}
	return deleter.SameUser(maker) || keepsInventory && tool.OfActor(deleter) == tool.OfActor(maker)
}

// wasOutOfService recognises a workload from which every Service that selected it had been turned away, as blue is for green.
func (q *inquiry) wasOutOfService(t *thing, ended *model.Profile) bool {
	turnedAway := false
	for _, e := range q.place(t.Namespace).selecting {
		if e.Role != model.RoleSelected || len(ended.Labels) == 0 || !matches(e.Selector, ended.Labels) {
			continue
		}
		present := e.from.lastBy(ended.Ending.At)
		if present == nil {
			continue
		}
		if slices.Contains(present.References, e.Reference) {
			return false
		}
		turnedAway = true
	}
	return turnedAway
}

// entrances are the resources whose absence users feel, though nothing in the cluster points at them.
var entrances = []string{"services", "ingresses", "httproutes", "grpcroutes", "gateways", "cronjobs"}

// deletionsInUse lists the times when an object was gone while something still needed it.
func (q *inquiry) deletionsInUse(t *thing) (found []*damage) {
	if t.Namespace == "" || t.IsFromTemplate() {
		return nil
	}
	for i, ended := range t.profiles {
		if ended.Ending == nil || ended.To.IsZero() {
			continue
		}
		d := &damage{hit: t, explained: true, showsAt: ended.To.Add(dismantling)}
		d.Symptom = model.Symptom{Effect: model.EffectDeleted, StartedAt: ended.To, Evidence: ended.Ending.Evidence}
		if i+1 < len(t.profiles) {
			d.EndedAt = t.profiles[i+1].From
		}
		if !d.lasts() && d.EndedAt.Before(d.showsAt) {
			continue
		}
		user, until := q.userOf(t, d.showsAt)
		if user == nil && !slices.Contains(entrances, t.Resource) {
			continue
		}
		origin := q.originOf(t, ended)
		if user == nil && q.isPlanned(t, ended, origin) {
			continue
		}
		if d.lasts() || !until.IsZero() && until.Before(d.EndedAt) {
			d.EndedAt = until
		}
		d.blameRemoval(origin.edit(), origin.object)
		if adoption := q.fatalAdoption(t, ended); adoption != nil && adoption.AuditID != "" {
			d.blameRemoval(adoption, t)
			d.proof = model.ProofCollected
		}
		d.recovery = q.recreationOf(t, d, user)
		if user != nil {
			d.workload, d.Reason = user, "InUse"
		}
		found = append(found, d)
	}
	return found
}

// userOf returns an object that needed another at a moment, and when the last such ceased to. That is zero if one still does.
func (q *inquiry) userOf(t *thing, at time.Time) (user *thing, until time.Time) {
	needs := []model.Role{
		model.RoleEnvironment, model.RoleVolume, model.RoleAccount, model.RoleBackend, model.RoleCertificate, model.RoleParent,
	}
	for _, e := range q.place(t.Namespace).pointingAt[target{t.Resource, t.Name}] {
		isNeed := slices.Contains(needs, e.Role) && !e.Optional && e.Namespace == t.Namespace && (e.Group == t.Group || e.Group == model.AnyGroup)
		if !isNeed || e.from.IsFromTemplate() || e.from.at(at) != e.profile {
			continue
		}
		ceased := ceasesToHold(e)
		if user == nil || ceased.IsZero() || !until.IsZero() {
			until = laterEnd(until, ceased, user == nil)
		}
		user = cmp.Or(user, e.from)
	}
	return user, until
}

// laterEnd is the later of two ends, where zero is none.
func laterEnd(known, next time.Time, isFirst bool) time.Time {
	if isFirst || next.IsZero() {
		return next
	}
	return clock.Later(known, next)
}

// ceasesToHold returns when the holder of a reference dropped it or was asked to go, or zero.
func ceasesToHold(e edge) time.Time {
	for _, profile := range e.from.profiles[slices.Index(e.from.profiles, e.profile):] {
		if !slices.Contains(profile.References, e.Reference) {
			return profile.From
		}
		if profile.Ending != nil {
			return profile.Ending.At
		}
	}
	return time.Time{}
}

// recreationOf finds the write that brought a missing object back, or after which its user no longer needed it.
func (q *inquiry) recreationOf(t *thing, d *damage, user *thing) *model.Edit {
	if d.lasts() {
		return nil
	}
	for _, writtenTo := range []*thing{t, user} {
		if writtenTo == nil {
			continue
		}
		for _, edit := range q.editsAt(writtenTo, d.EndedAt) {
			if edit.AuditID != "" && !edit.Deletes {
				return edit
			}
		}
	}
	return nil
}
