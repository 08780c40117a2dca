package tool

import (
	"cmp"
	"strconv"
	"strings"
	"time"

	"github.com/fieldtrail/fieldtrail/internal/model"
)

const helmName model.Tool = "helm"

const (
	releaseNameAnnotation      = "meta.helm.sh/release-name"
	releaseNamespaceAnnotation = "meta.helm.sh/release-namespace"
	managedByLabel             = "app.kubernetes.io/managed-by"
	helmHookAnnotation         = "helm.sh/hook"
	helmHookPolicy             = "helm.sh/hook-delete-policy"
)

// helm keeps a record of each revision, in a Secret or a ConfigMap. A run is one revision.
var helm = Tool{
	Name: helmName, Title: "Helm", Unit: "release",
	Clients: []string{"helm", "terraform-provider-helm"},
	Marks: Marks{
		Read:    ReleaseOf,
		Names:   []model.Path{annotationPath(releaseNameAnnotation)},
		Notes:   []model.Path{annotationPath(releaseNamespaceAnnotation), labelPath("helm.sh/chart")},
		Options: []string{helmHookAnnotation, "helm.sh/hook-weight", helmHookPolicy, resourcePolicy},
	},
	Runs: Runs{
		KeptIn: model.Object.IsReleaseRecord, Follow: followRecord, Numbered: true,
		Books: []model.Path{labelPath("status"), labelPath("modifiedAt"), labelPath("createdAt"), model.FieldPath("data", "release")},
	},
	Deploys: Deploys{
		Manager: "helm", Memory: InRecord, Playable: true, Prunes: true,
		ServerSide: repeatsLastMethod, Stamps: releaseStamps, IsHook: isHelmHook, Refuses: refuseForeignObject,
		TakesOver: Target.isOwnUpdate,
		RunsHook:  runsHelmHook, LeavesHook: leavesHelmHook, Keeps: keepsByPolicy,
	},
	Fixes: Fixes{
		Source:     "the chart or values of the release %s",
		HowToYield: "have the chart read it with `lookup`, or if the release is server-side, drop it once another owns it",
		NoPruning:  "helm.sh/resource-policy: keep",
		TakesFlags: true,
		ServerSide: Switch{Advice: "Helm 4's `--server-side=true`", Note: "This needs Helm 4, and holds for every object of the release."},
		Tested:     true,
	},
}

// ReleasedBy finds the tool that wrote a release record. A program that embeds Helm under a name of its own counts as Helm.
func ReleasedBy(userAgent string) *Tool {
	if client := Of("", userAgent); client.Releases() {
		return client
	}
	return &helm
}

// MayRelease recognises the manager of Helm, and of a program that embeds it and says so in its name.
func MayRelease(manager string) bool {
	return strings.Contains(strings.ToLower(manager), string(helmName))
}

// ReleaseNamed names a release as a deployer.
func ReleaseNamed(release model.Application) model.DeployerName { return helm.Deployer(release) }

// ReleaseOf names the release that an object is marked with.
func ReleaseOf(body model.Value) model.Application {
	return model.Application{Namespace: annotation(body, releaseNamespaceAnnotation), Name: annotation(body, releaseNameAnnotation)}
}

// repeatsLastMethod says that an upgrade keeps the method of the revision before it, and that Helm 4 installs server-side.
func repeatsLastMethod(_ Target, last *model.DeployStyle) bool { return last == nil || last.ServerSide }

func releaseStamps(g Target) []Stamp {
	if isHelmHook(g) {
		return nil
	}
	live := ReleaseOf(g.Live)
	return []Stamp{
		{labelPath(managedByLabel), "Helm"},
		{annotationPath(releaseNameAnnotation), cmp.Or(g.Release, live.Name)},
		{annotationPath(releaseNamespaceAnnotation), cmp.Or(g.ReleaseNamespace, live.Namespace, g.Namespace)},
	}
}

func isHelmHook(g Target) bool { return annotation(g.Manifest, helmHookAnnotation) != "" }

func refuseForeignObject(g Target) string {
	const adoption = "; Helm adopts it only with --take-ownership"
	owner := ReleaseOf(g.Live)
	switch {
	case g.Live != model.Absent && isHelmHook(g) && leavesHelmHook(g) && !g.ServerSide:
		return "it is a hook that its last run left, and its " + helmHookPolicy + " lacks before-hook-creation; delete it first"
	case g.Live == model.Absent || !g.Adopts || isHelmHook(g):
		return ""
	case owner.Name == "":
		return "it exists and belongs to no release" + adoption
	case g.Release != "" && owner.Name != g.Release:
		return "it belongs to the release " + owner.Name + adoption
	case owner.Namespace == "" || label(g.Live, managedByLabel) != "Helm":
		return "it exists, and lacks " + releaseNamespaceAnnotation + " or the label " + managedByLabel + "=Helm" + adoption
	case g.ReleaseNamespace != "" && owner.Namespace != g.ReleaseNamespace:
		return "it belongs to the release " + owner.Name + " of the namespace " + owner.Namespace + adoption
	}
	return ""
}

// longestHelmRun bounds the time from the first write of a record to its last.
const longestHelmRun = time.Hour

// followRecord follows one revision. Helm creates its record before it writes anything else, and updates it last.
func followRecord(l *Ledger, e Event) {
	release := releaseIn(e)
	bodyless := release.Status == ""
	switch {
	case e.Verb == model.VerbDelete:
		l.takeRecordDeletion(e)
	case e.Verb == model.VerbCreate && (release.Pending() || bodyless && e.Client.Known()):
		if l.Run != nil && l.Run.AuditID == "" {
			l.Run = nil // a snapshot that was dated too early showed this very run
		}
		l.begin(e, helmRun(e, release))
		l.Uninstall = nil
	case bodyless && e.Write != nil:
		l.Uninstall = uninstallOf(e, release)
	case strings.HasPrefix(release.Status, "uninstall"):
		l.takeUninstallMark(e, release)
	case l.Run != nil:
		l.addToRevision(e, release)
	case !release.DeployedAt.IsZero():
		l.Run = earlierRevision(e, release)
	}
}

// releaseIn returns what the event shows of the revision. Its name is there at every audit level, and its labels even if it does not open.
func releaseIn(e Event) model.Release {
	if e.Release != nil {
		return *e.Release
	}
	var release model.Release
	release.Application, release.Revision, _ = e.Object.ReleaseRecord()
	release.Status = cmp.Or(label(e.Response, "status"), label(e.Request, "status"))
	if action, pending := strings.CutPrefix(release.Status, "pending-"); pending {
		release.Action = model.DeployAction(action)
	} else if release.Revision == 1 {
		release.Action = model.ActionInstall
	}
	return release
}

func helmRun(e Event, release model.Release) *model.Run {
	run := &model.Run{
		Tool: helmName, Application: release.Application, Revision: strconv.Itoa(release.Revision), Chart: release.Chart,
		Action: release.Action, RollbackTo: release.RollbackTo, Status: helmStatus(release), StartedAt: e.Received,
		Evidence: model.Observed,
	}
	if release.Status == "" {
		run.Evidence = model.Inferred
	}
	if e.Write == nil {
		return run
	}
	run.Tool = cmp.Or(e.Client.Name, run.Tool)
	run.AuditID, run.Actor, run.UserAgent = e.AuditID, e.Write.Actor, e.Client.Agent(e.UserAgent)
	if !e.Client.Deploys.Unattended {
		run.InitiatedBy = run.Actor.Who()
	}
	return run
}

// earlierRevision is a run that began before the evidence. Only the update that ends it is its own user's.
func earlierRevision(e Event, release model.Release) *model.Run {
	endsRun := e.Verb == model.VerbUpdate && release.Status != "superseded" && e.Received.Sub(release.DeployedAt) <= longestHelmRun
	if !endsRun {
		e.Write = nil
	}
	run := helmRun(e, release)
	run.StartedAt = release.DeployedAt
	if e.Write != nil && !release.Pending() {
		run.EndedAt = e.Time()
	}
	return run
}

func uninstallOf(e Event, release model.Release) *model.Run {
	run := helmRun(e, release)
	run.Action, run.RollbackTo, run.Status = model.ActionUninstall, 0, model.DeployPending
	return run
}

// helmStatus is how the revision's own run ended. Being superseded later does not change that.
func helmStatus(release model.Release) model.DeployStatus {
	switch {
	case release.Pending():
		return model.DeployPending
	case release.Status == "deployed" || release.Status == "superseded":
		return model.DeployDeployed
	case release.Status == "failed":
		return model.DeployFailed
	}
	return ""
}

func (l *Ledger) addToRevision(e Event, release model.Release) {
	run := l.Run
	if run.Action == model.ActionUninstall {
		return
	}
	run.Chart = cmp.Or(run.Chart, release.Chart)
	run.Action = cmp.Or(run.Action, release.Action)
	run.RollbackTo = cmp.Or(run.RollbackTo, release.RollbackTo)
	if run.Status != "" && run.Status != model.DeployPending {
		return
	}
	run.Status = helmStatus(release)
	if e.Write != nil && e.Write.SameUser(run.Actor) && !release.Pending() && release.Status != "superseded" {
		run.EndedAt = e.Time()
	}
}

func (l *Ledger) uninstalling() bool { return l.Run != nil && l.Run.Action == model.ActionUninstall }

func (l *Ledger) endUninstall(e Event) {
	if l.uninstalling() && l.Run.EndedAt.IsZero() {
		l.Run.Status, l.Run.EndedAt = model.DeployUninstalled, e.Time()
	}
}

func (l *Ledger) takeUninstallMark(e Event, release model.Release) {
	if e.Write != nil && !l.uninstalling() {
		l.begin(e, uninstallOf(e, release))
	}
	if release.Status == "uninstalled" {
		l.endUninstall(e)
	}
}

// takeRecordDeletion knows an uninstall without bodies by the update that the same client made just before.
func (l *Ledger) takeRecordDeletion(e Event) {
	marked := l.Uninstall
	sameClient := marked != nil && marked.Actor.SameUser(e.Write.Actor) && marked.UserAgent == e.Client.Agent(e.UserAgent)
	if sameClient && e.Received.Sub(marked.StartedAt) < longestHelmRun {
		l.begin(e, marked)
	}
	l.endUninstall(e)
	l.begin(e, nil)
	l.Uninstall = nil
}
