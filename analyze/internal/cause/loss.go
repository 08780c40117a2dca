package cause

import (
	"cmp"
	"slices"
	"time"

	"github.com/fieldtrail/fieldtrail/internal/finding"
	"github.com/fieldtrail/fieldtrail/internal/model"
	"github.com/fieldtrail/fieldtrail/internal/tool"
)

const (
	// replacedWithin is how soon a deleter must make an object again for the two to be one replacement.
	replacedWithin = time.Minute
	// inOneGo is the longest pause between two deletions of one command.
	inOneGo = 10 * time.Second
	// longestOperation is how long hooks may keep an upgrade from deleting what it has dropped.
	longestOperation = 10 * time.Minute
)

// findingsIn completes the findings that the folds of a namespace could only draft.
func (q *inquiry) findingsIn(namespace string) (found []model.ObjectFinding) {
	add := func(t *thing, row model.Finding) {
		words := finding.Row{Object: t.Object, Finding: row}
		row.Summary, row.Advice = words.Sentence().String(), words.Advice().String()
		found = append(found, model.ObjectFinding{Object: t.Object, Finding: row})
	}
	for _, t := range q.place(namespace).things {
		for _, loss := range t.losses {
			if row, lost := q.deleted(t, loss); lost {
				add(t, row)
			}
		}
		for _, draft := range t.stuck {
			add(t, q.stuck(t, *draft))
		}
	}
	markOrigins(found)
	return found
}

// markOrigins gives one origin to what one write took, and to what one user deleted in one go, as `kubectl delete -f` does.
func markOrigins(found []model.ObjectFinding) {
	slices.SortStableFunc(found, func(a, b model.ObjectFinding) int { return a.At.Compare(b.At) })
	byWrite, latest := map[string]string{}, map[model.Actor]*model.ObjectFinding{}
	for i := range found {
		f := &found[i]
		if f.Kind == model.KindStuck {
			f.OriginID = f.OtherAuditID
			continue
		}
		// What goes with a Namespace or a CRD is judged in other namespaces too, where only the write is the same.
		reachesFurther := f.Mechanism == model.MechanismNamespace || f.Mechanism == model.MechanismDefinition || f.Object.Namespace == ""
		if f.AuditID == "" || reachesFurther {
			f.OriginID = f.AuditID
			continue
		}
		f.OriginID = cmp.Or(byWrite[f.AuditID], f.AuditID)
		last := latest[f.Actor]
		if last != nil && f.At.Sub(last.At) < inOneGo && byWrite[f.AuditID] == "" {
			f.OriginID = last.OriginID
		}
		byWrite[f.AuditID], latest[f.Actor] = f.OriginID, f
	}
}

// deleted names who set a deletion off, and reports whether the object's maker lost by it.
func (q *inquiry) deleted(t *thing, loss *model.Loss) (row model.Finding, lost bool) {
	row = loss.Draft
	ended := t.endedBetween(row.At, row.At)
	if ended == nil {
		return row, false
	}
	if found, cascaded := q.cascadeOf(t, ended, loss.Adoption); cascaded {
		row.Actor, row.AuditID, row.Evidence = found.origin.Actor, found.origin.AuditID, row.Evidence.Weakest(found.origin.Evidence)
		row.Mechanism, row.Detail = found.mechanism, found.through.String()
		if found.missingOwner {
			row.Cause = model.CauseMissingOwner
		}
		lost = isLostInCascade(loss, found)
	} else if len(loss.Releases) > 0 {
		row.Cause, row.Detail = model.CauseMoved, q.formerReleaseBehind(loss).Name
		lost = row.Detail != ""
	} else {
		lost = q.isLostByDelete(loss, ended)
		if q.isTidying(t, loss) {
			row.Severity, row.QuietedBy, row.State = model.Info, "colleague", model.StateFixed
		}
	}
	// The deleter may be the very user who applied it.
	if row.State == model.StateOpen && row.Other.Username == "" && !tool.OfActor(row.Other).Deploys.Prunes {
		row.State = model.StateUnknown
	}
	return row, lost
}

// formerReleaseBehind finds the release that deleted an object which it no longer had: the one that the deleter last worked on.
// It is zero if that is the release which has the object now.
func (q *inquiry) formerReleaseBehind(loss *model.Loss) (former model.Application) {
	present := len(loss.Releases) - 1
	latest := q.lastRecordWrite(loss.Releases[present], loss.Draft)
	for _, release := range loss.Releases[:present] {
		at := q.lastRecordWrite(release, loss.Draft)
		if at.After(latest) && loss.Draft.At.Sub(at) < longestOperation {
			former, latest = release, at
		}
	}
	return former
}

// lastRecordWrite is when the sender of a delete had last written a record of a release, or zero.
func (q *inquiry) lastRecordWrite(release model.Application, deletion model.Finding) (last time.Time) {
	for _, t := range q.place(release.Namespace).things {
		if recorded, _, isRecord := t.ReleaseRecord(); !isRecord || recorded != release {
			continue
		}
		for _, write := range t.recordWrites {
			if write.SameUser(deletion.Actor) && write.At.After(last) && write.At.Before(deletion.At) {
				last = write.At
			}
		}
	}
	return last
}

// isLostByDelete judges a delete that was sent to the object itself, by somebody other than its maker.
func (q *inquiry) isLostByDelete(loss *model.Loss, ended *model.Profile) bool {
	deleter, maker := loss.Draft.Actor, loss.Draft.Other
	replaced := loss.Remaker.SameUser(deleter) && loss.RemadeAt.Sub(loss.Draft.At) < replacedWithin
	switch {
	case !deleter.Known() || deleter.IsControlPlane() || replaced:
		return false
	case loss.ByController:
		return loss.Remaker.SameUser(maker) || q.hasLivingOwner(ended)
	case tool.ClassOf(deleter) == model.ClassController:
		// Many a controller deletes a request that it has served.
		return loss.Draft.Forecast == model.ForecastRevert
	case maker.Username == "" && !tool.OfActor(maker).Deploys.Prunes:
		return tool.ClassOf(deleter) == model.ClassPerson
	}
	return true
}

// settings are the resources that neither run nor serve nor keep data, and so are missed only by what uses them.
var settings = []string{
	"configmaps", "secrets", "serviceaccounts", "roles", "rolebindings", "networkpolicies", "resourcequotas", "limitranges",
	"poddisruptionbudgets", "horizontalpodautoscalers", "pods", "jobs",
}

// isTidying recognises a person who deletes what a colleague made by hand, where nothing shows that anybody misses it.
func (q *inquiry) isTidying(t *thing, loss *model.Loss) bool {
	byColleagues := loss.Draft.ByHand() && loss.Draft.Other.ByHand()
	if !byColleagues || !slices.Contains(settings, t.Resource) || loss.Remaker.SameUser(loss.Draft.Other) {
		return false
	}
	user, _ := q.userOf(t, loss.Draft.At.Add(dismantling))
	return user == nil
}

// hasLivingOwner reports whether an owner outlasted the deletion of an object, and was not just removed along with it.
func (q *inquiry) hasLivingOwner(ended *model.Profile) bool {
	return slices.ContainsFunc(ended.References, func(r model.Reference) bool {
		return r.Role == model.RoleOwner && q.named(r).at(ended.Ending.At.Add(dismantling)) != nil
	})
}

// isLostInCascade judges a deletion that Kubernetes carried out.
func isLostInCascade(loss *model.Loss, found cascade) bool {
	maker, deleter := loss.Draft.Other, found.origin.Actor
	switch {
	case loss.ByController:
		// What a controller made goes with its reason to be, unless the controller shows that it still wants it.
		return found.missingOwner && loss.Remaker.SameUser(maker)
	case found.missingOwner:
		return true
	case found.mechanism == model.MechanismOwnerReference:
		adoptedByAnother := loss.Adoption != nil && loss.Adoption.UserDiffers(maker)
		return adoptedByAnother || deleter.UserDiffers(maker) && !isSamePruner(deleter, maker)
	case isSamePruner(deleter, maker):
		// Such a tool deletes each object that it no longer wants by itself.
		return true
	case maker.Username == "" && tool.ClassOf(deleter) == model.ClassPipeline:
		return false // it may be the very pipeline that deployed the object before the log began
	}
	return !deleter.SameUser(maker)
}

func isSamePruner(a, b model.Actor) bool {
	return tool.OfActor(a).Deploys.Prunes && tool.OfActor(a) == tool.OfActor(b)
}
