package intent

import (
	"cmp"
	"slices"

	"github.com/fieldtrail/fieldtrail/analyze/internal/object"
	"github.com/fieldtrail/fieldtrail/internal/model"
	"github.com/fieldtrail/fieldtrail/internal/tool"
)

// noteListing remembers that a deployed release lists the object.
func (d *Deployers) noteListing(o *model.Observation) {
	release := o.Release
	if release == nil || release.Pending() {
		return
	}
	releaser := tool.ReleasedBy(o.UserAgent)
	isSame := func(m model.Membership) bool { return m.Application == release.Application }
	d.memory.Listed = append(slices.DeleteFunc(slices.Clone(d.memory.Listed), isSame), model.Membership{
		Deployer: releaser.Deployer(release.Application), Application: release.Application,
		Style: releaser.Style(releaser.Deploys.Manager, release.ServerSide, false, release.Application),
		Kind:  object.Text(o.Request, "kind"), Revision: release.Revision, Since: cmp.Or(release.DeployedAt, o.Received),
	})
}

// Memberships lists the applications that would delete the object if it left their manifests.
func (d *Deployers) Memberships() []model.Membership {
	all := slices.Clone(d.memory.Listed)
	for _, i := range d.memory.All {
		t := i.Tool()
		if !t.Deploys.Prunes || !t.Deploys.Playable || i.Application.Name == "" || !i.ofWholeObject() {
			continue
		}
		takenOver := t.ApplicationOf(d.stored()).Differs(i.Application)
		isHook := tool.Target{DeployStyle: i.Style(), Manifest: d.stored()}.IsHook()
		isListed := t.Releases() && d.isListedBy(i.Application)
		if !takenOver && !isHook && !isListed {
			all = append(all, model.Membership{
				Deployer: t.Deployer(i.Application), Application: i.Application, Style: i.Style(),
				Kind: object.Text(d.stored(), "kind"), Since: d.deployedAt(i),
			})
		}
	}
	for i := range all {
		all[i].Presence = d.presence()
	}
	return all
}

func (d *Deployers) presence() model.Presence {
	switch {
	case d.subject.Alive():
		return model.Present
	case d.subject.Deletion() != nil:
		return model.Departed
	}
	return model.OnlyListed
}

func (d *Deployers) isListedBy(release model.Application) bool {
	return slices.ContainsFunc(d.memory.Listed, func(m model.Membership) bool { return !m.Application.Differs(release) })
}

// isNewToRelease reports whether the deploy has to adopt the object, if that exists.
func (a *Attempt) isNewToRelease(trial model.Trial) bool {
	release := model.Application{Namespace: trial.ReleaseNamespace, Name: a.Style.Release}
	deployedBefore := a.last != nil && a.last.Tool().Releases() && !a.last.Application.Differs(release)
	return !a.isListedBy(release) && !deployedBefore
}
