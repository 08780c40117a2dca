package cause

import (
	"slices"
	"time"

	"github.com/fieldtrail/fieldtrail/internal/model"
)

// collectedWithin is how soon the garbage collector acts on an owner that it cannot find.
// A later deletion more likely follows one of the owner that the log lacks.
const collectedWithin = time.Minute

// cascade is how a write led Kubernetes to delete an object.
type cascade struct {
	// origin is the write. Its actor is unknown where the log lacks it.
	origin    model.Ending
	mechanism model.Mechanism
	// through is the object that the write deleted, or with missingOwner the owner that it gave.
	through      model.Object
	missingOwner bool
}

// cascadeOf explains a deletion that no user asked of this very object. adoption is the last write that gave it an owner, or nil.
func (q *inquiry) cascadeOf(t *thing, ended *model.Profile, adoption *model.Ending) (_ cascade, explained bool) {
	ending := ended.Ending
	switch {
	case ending.WithDefinition:
		return q.withDefinition(t, ending), true
	case ending.Known() && !ending.IsBuiltIn():
		return cascade{}, false
	}
	if top := q.originOf(t, ended); top.object != t && top.ending.Known() {
		found := cascade{origin: *top.ending, mechanism: model.MechanismOwnerReference, through: top.object.Object}
		if above, _ := q.deletedAbove(origin{t, ended, ending}); above.object.IsNamespace() && above.object.Name == t.Namespace {
			found.mechanism = model.MechanismNamespace
		}
		// A restore can give an object an owner that had gone by then.
		adoptedLater := adoption != nil && adoption.At.After(top.ending.At) && found.mechanism != model.MechanismNamespace
		if !adoptedLater {
			return found, true
		}
	}
	return q.unloggedCascade(t, ended, adoption)
}

// withDefinition follows the deletion of a CRD further only if Kubernetes carried out that too.
func (q *inquiry) withDefinition(t *thing, ending *model.Ending) cascade {
	found := cascade{origin: *ending, mechanism: model.MechanismDefinition, through: t.Definition()}
	if !ending.IsBuiltIn() {
		return found
	}
	found.origin = model.Ending{Evidence: model.Inferred}
	definition := q.thing(found.through)
	if ended := definition.endedBetween(ending.At, ending.At); ended != nil {
		if top := q.originOf(definition, ended); top.object != definition {
			found.origin, found.through = *top.ending, top.object.Object
		}
	}
	return found
}

// unloggedCascade explains a deletion by who carried it out, where no logged deletion led to it.
func (q *inquiry) unloggedCascade(t *thing, ended *model.Profile, adoption *model.Ending) (_ cascade, explained bool) {
	found := cascade{origin: model.Ending{Evidence: model.Inferred}}
	owner := slices.IndexFunc(ended.References, func(r model.Reference) bool { return r.Role == model.RoleOwner })
	switch {
	case ended.Ending.IsNamespaceController():
		found.mechanism, found.through = model.MechanismNamespace, q.namespaceOf(t.Object).Object
	case owner >= 0 && ended.Ending.MayCollectGarbage():
		found.mechanism, found.through = model.MechanismOwnerReference, objectOf(q.cluster, ended.References[owner])
		if adoption != nil && !adoption.IsBuiltIn() && ended.Ending.At.Sub(adoption.At) < collectedWithin {
			found.origin, found.missingOwner = *adoption, true
		}
	default:
		return cascade{}, false
	}
	return found, true
}

// deletionsIn charges each deletion that Kubernetes carried out in a namespace to the write that set it off.
func (q *inquiry) deletionsIn(namespace string) (deletions []model.Deletion) {
	for _, t := range q.place(namespace).things {
		for _, ended := range t.profiles {
			if ended.Ending == nil || ended.Ending.AuditID == "" || !ended.Ending.WithDefinition && !ended.Ending.MayEmptyNamespaces() {
				continue
			}
			found, explained := q.cascadeOf(t, ended, t.adoptionBefore(ended))
			if !explained || !found.origin.Known() {
				continue
			}
			deletion := model.Deletion{Object: t.Object, CarriedOutBy: ended.Ending.AuditID, Origin: found.origin, Target: found.through}
			deletion.Routine = isMadeByKubernetes(t, ended)
			if found.missingOwner {
				deletion.Target = t.Object
			}
			deletions = append(deletions, deletion)
		}
	}
	return deletions
}

// isMadeByKubernetes goes by the kind of object where the evidence does not show a maker.
func isMadeByKubernetes(t *thing, ended *model.Profile) bool {
	if ended.Maker.Known() {
		return false
	}
	everywhere := t.Resource == "serviceaccounts" && t.Name == "default" || t.Resource == "configmaps" && t.Name == "kube-root-ca.crt"
	return everywhere || t.IsFromTemplate() || t.Resource == "endpoints" || t.Resource == "endpointslices"
}

// adoptionBefore returns the last write that gave the object an owner in a life that has ended, or nil.
func (t *thing) adoptionBefore(ended *model.Profile) *model.Ending {
	for _, loss := range t.losses {
		if loss.Draft.At.Equal(ended.Ending.At) {
			return loss.Adoption
		}
	}
	return nil
}

// fatalAdoption returns the write that had the object collected by naming an owner that is not there, or nil.
func (q *inquiry) fatalAdoption(t *thing, ended *model.Profile) *model.Edit {
	if found, _ := q.cascadeOf(t, ended, t.adoptionBefore(ended)); found.missingOwner {
		return deletionOf(t.Object, &found.origin)
	}
	return nil
}
