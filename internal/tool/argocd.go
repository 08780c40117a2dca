package tool

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"
	"k8s.io/client-go/kubernetes/scheme"
	"sigs.k8s.io/yaml"

	"github.com/fieldtrail/fieldtrail/internal/model"
)

const argoName model.Tool = "argocd"

const (
	argoManager        = "argocd-controller"
	argoControllerName = "argocd-application-controller"
	argoGroup          = "argoproj.io"

	argoTrackingID    = "argocd.argoproj.io/tracking-id"
	argoSyncOptions   = "argocd.argoproj.io/sync-options"
	argoInstanceLabel = "argocd.argoproj.io/instance"
	// commonInstanceLabel is what Argo CD tracked by before 3.0. Charts set it too.
	commonInstanceLabel = "app.kubernetes.io/instance"
)

// argoCD tells of each sync in its Application's status.
var argoCD = Tool{
	Name: argoName, Title: "Argo CD", Unit: "Application",
	Clients: []string{argoManager, argoControllerName},
	Marks: Marks{
		Read:     argoApplicationOf,
		Names:    []model.Path{annotationPath(argoTrackingID), labelPath(argoInstanceLabel)},
		Triggers: []model.Path{annotationPath("argocd.argoproj.io/refresh"), annotationPath("argocd.argoproj.io/hydrate")},
		Options:  []string{argoSyncOptions, "argocd.argoproj.io/sync-wave", "argocd.argoproj.io/compare-options"},
		Carried: []model.Path{
			labelPath(commonInstanceLabel), labelPath(argoInstanceLabel),
			annotationPath(argoTrackingID), annotationPath("argocd.argoproj.io/installation-id"),
		},
	},
	Runs: Runs{
		KeptIn: isApplication, Follow: followApplication, AnyClient: true, Action: model.ActionSync, Revision: "commit",
		Books:      []model.Path{model.FieldPath("operation"), model.FieldPath("status", "operationState")},
		Housekeeps: argoHousekeeps, PartOf: partOfSync,
	},
	Deploys: Deploys{
		Manager: argoManager, Memory: InAnnotation, Playable: true, Unattended: true, Prunes: true, AllPatchesApply: true,
		MigratesClientSide: true, Lenient: true, KeepsWholeLists: true, ReplacesAs: argoControllerName,
		ServerSide: argoServerSide, IsHook: isArgoHook, Replaces: argoReplaces, Recreates: argoRecreates, TakesOver: argoTakesOver,
		RunsHook: runsArgoHook, LeavesHook: leavesArgoHook, Keeps: argoKeeps, AsksToPrune: argoAsksToPrune,
	},
	Settings: Settings{
		Group: argoGroup, Resource: "applications", Read: argoSettings, Shared: "argocd-cm", ReadShared: argoSharedRules,
		Assumed:   model.DeploySettings{Automatic: true},
		Inventory: argoInventory, Build: "argocd app manifests",
	},
	Fixes: Fixes{
		Source:     "the manifest that the Application %s syncs",
		HowToYield: "list it under the Application's `ignoreDifferences`, with `RespectIgnoreDifferences=true`",
		NoPruning:  argoSyncOptions + ": Prune=false",
		IgnoreRule: argoIgnoreRule, PrefersRule: true, TestedOnFights: true,
		ServerSide: Switch{
			Advice: "the sync option `ServerSideApply=true`",
			Option: Stamp{annotationPath(argoSyncOptions), "ServerSideApply=true"},
			Note:   "Argo CD always forces a server-side apply.",
		},
	},
}

func isApplication(o model.Object) bool { return o.Group == argoGroup && o.Resource == "applications" }

func argoApplicationOf(body model.Value) model.Application {
	// The id is APP:GROUP/KIND:NAMESPACE/NAME. One that names another object was copied from there.
	id := annotation(body, argoTrackingID)
	name, _, _ := strings.Cut(id, ":")
	own := field(body, "metadata", "name").Str // a patch has none
	if id == "" || own != "" && !strings.HasSuffix(id, "/"+own) {
		name = cmp.Or(label(body, argoInstanceLabel), label(body, commonInstanceLabel))
	}
	if namespace, name, qualified := strings.Cut(name, "_"); qualified {
		return model.Application{Namespace: namespace, Name: name}
	}
	return model.Application{Name: name}
}

func argoHousekeeps(e Event) bool {
	return isApplication(e.Object) && e.Write.Manager != argoManager && !e.appliesCreatesOrDeletes()
}

// partOfSync allows for an Application that is deleted, and takes its objects with it.
func partOfSync(step *model.Step) model.WritePart {
	if step.Verb == model.VerbDelete {
		return model.PartIncidental
	}
	return ""
}

// followApplication follows an Application's operations.
func followApplication(l *Ledger, e Event) {
	if !e.showsChange() {
		return
	}
	l.noteSyncRequest(e)
	state := field(e.After, "status", "operationState")
	started, phase := timeOf(state.Get("startedAt")), state.Get("phase").Str
	l.takeSyncHistory(e, started)
	if phase == "" || state.Get("operation.sync.dryRun").Bool() {
		return
	}
	running := phase == "Running" || phase == "Terminating"
	isNew := l.Run == nil || !started.Equal(l.SyncStarted) || running && !l.Run.EndedAt.IsZero()
	if isNew {
		l.beginSync(e, started, running)
	}
	describeSync(l.Run, state)
	if rollsBack(state, field(e.After, "status", "history"), l.Run.Revision) {
		l.Run.Action = model.ActionRollback
	}
	if running || !l.Run.EndedAt.IsZero() {
		return
	}
	l.Run.Status = model.DeployFailed
	if phase == "Succeeded" {
		l.Run.Status = model.DeployDeployed
	}
	// Argo CD's times have whole seconds. That of the write which ends a sync is finer.
	l.Run.EndedAt = e.Time()
	finished := timeOf(state.Get("finishedAt"))
	if !finished.IsZero() && (isNew || !e.witnessed()) {
		l.Run.EndedAt = finished.Add(time.Second)
	}
}

// noteSyncRequest remembers whose write asked for an operation.
func (l *Ledger) noteSyncRequest(e Event) {
	asked := field(e.After, "operation")
	if !e.witnessed() || !asked.Exists() || field(e.Before, "operation").Exists() {
		return
	}
	l.Requester = e.Write.Who()
	if asked.Get("initiatedBy.automated").Bool() {
		l.Requester = ""
	}
}

func (l *Ledger) beginSync(e Event, started time.Time, running bool) {
	run := syncOf(e, cmp.Or(started, e.Received))
	run.AuditID, run.RequestedBy = e.AuditID, l.Requester
	if e.witnessed() && running {
		run.StartedAt = e.Received
	}
	l.begin(e, run)
	l.SyncStarted, l.Requester = started, ""
}

// describeSync fills in what the state of an operation says of it.
func describeSync(run *model.Run, state gjson.Result) {
	operation := state.Get("operation")
	run.Revision = cmp.Or(revisionOf(state.Get("syncResult")), revisionOf(operation.Get("sync")), run.Revision)
	run.InitiatedBy = operation.Get("initiatedBy.username").Str
	if operation.Get("initiatedBy.automated").Bool() && operation.Get("sync.autoHealAttemptsCount").Int() > 0 {
		run.Action = model.ActionSelfHeal
	}
}

// rollsBack recognises a rollback, which has no mark: it is a sync without hooks, to a revision that has since been replaced.
func rollsBack(state, history gjson.Result, revision string) bool {
	if !state.Get("operation.sync.syncStrategy.apply").Exists() {
		return false
	}
	var earlier []string
	for _, entry := range history.Array() {
		if timeOf(entry.Get("deployStartedAt")).Before(timeOf(state.Get("startedAt"))) {
			earlier = append(earlier, revisionOf(entry))
		}
	}
	return slices.Contains(earlier, revision) && earlier[len(earlier)-1] != revision
}

// takeSyncHistory adds the syncs that began and ended between two sights of the Application.
// next is when the sync began that the second sight shows.
func (l *Ledger) takeSyncHistory(e Event, next time.Time) {
	if l.Run != nil && next.Equal(l.SyncStarted) {
		return
	}
	for _, entry := range field(e.After, "status", "history").Array() {
		started := timeOf(entry.Get("deployStartedAt"))
		if !started.After(l.SyncStarted) || !next.IsZero() && !started.Before(next) {
			continue
		}
		run := syncOf(e, started)
		run.Revision, run.InitiatedBy = revisionOf(entry), entry.Get("initiatedBy.username").Str
		run.Status = model.DeployDeployed
		run.EndedAt = cmp.Or(timeOf(entry.Get("deployedAt")), started).Add(time.Second)
		l.begin(e, run)
		l.SyncStarted = started
	}
}

func syncOf(e Event, started time.Time) *model.Run {
	return &model.Run{
		Tool: argoName, Application: applicationNamedBy(e.Object),
		Action: model.ActionSync, Status: model.DeployPending, StartedAt: started, Evidence: model.Observed,
		Remote: syncsElsewhere(e.After),
	}
}

func syncsElsewhere(application model.Value) bool {
	destination := field(application, "spec", "destination")
	target := cmp.Or(destination.Get("name").Str, strings.TrimSuffix(destination.Get("server").Str, "/"))
	return target != "" && target != "in-cluster" && target != "https://kubernetes.default.svc"
}

// revisionOf joins the revisions of an application that has several sources.
func revisionOf(sync gjson.Result) string {
	return cmp.Or(sync.Get("revision").Str, strings.Join(texts(sync.Get("revisions")), ","))
}

// hasSyncOption reports whether one of the bodies is annotated with an option.
func hasSyncOption(option string, bodies ...model.Value) bool {
	for _, body := range bodies {
		for given := range strings.SplitSeq(annotation(body, argoSyncOptions), ",") {
			if strings.TrimSpace(given) == option {
				return true
			}
		}
	}
	return false
}

func argoServerSide(g Target, last *model.DeployStyle) bool {
	switch {
	case hasSyncOption("ServerSideApply=false", g.Manifest):
		return false
	case hasSyncOption("ServerSideApply=true", g.Manifest):
		return true
	case g.Settings.ServerSide != nil:
		return *g.Settings.ServerSide
	}
	return last != nil && last.ServerSide
}

func argoReplaces(g Target) bool {
	return g.Settings.Replaces || hasSyncOption("Replace=true", g.Manifest, g.Live)
}

func argoRecreates(g Target) bool {
	return g.Settings.Recreates || hasSyncOption("Force=true", g.Manifest, g.Live)
}

func isArgoHook(g Target) bool {
	return isHelmHook(g) || annotation(g.Manifest, "argocd.argoproj.io/hook") != ""
}

const noMigration = "ClientSideApplyMigration=false"

func argoTakesOver(g Target, owner model.ManagerKey) bool {
	return owner.Manager == model.ClientSideManager && !g.Settings.KeepsClientSideOwner && !hasSyncOption(noMigration, g.Manifest)
}

func argoSettings(id model.Object, body model.Value) model.DeploySettings {
	policy := field(body, "spec", "syncPolicy")
	options, automated := texts(policy.Get("syncOptions")), policy.Get("automated")
	settings := model.DeploySettings{
		Application: applicationNamedBy(id), Remote: syncsElsewhere(body),
		Automatic:            automated.IsObject() && automated.Get("enabled").Type != gjson.False,
		RespectsRules:        slices.Contains(options, "RespectIgnoreDifferences=true"),
		ServerSide:           new(slices.Contains(options, "ServerSideApply=true")),
		Replaces:             slices.Contains(options, "Replace=true"),
		Recreates:            slices.Contains(options, "Force=true"),
		OnlyIfDiffers:        slices.Contains(options, "ApplyOutOfSyncOnly=true"),
		KeepsClientSideOwner: slices.Contains(options, noMigration),
	}
	settings.Pruning, settings.PruneOption = argoPruning(body, settings.Automatic), pruneOptionIn(options)
	settings.Rewrites = kustomizeRewrites("spec.source.kustomize", field(body, "spec", "source", "kustomize"))
	for _, source := range field(body, "spec", "sources").Array() {
		settings.Rewrites = append(settings.Rewrites, kustomizeRewrites("spec.sources[].kustomize", source.Get("kustomize"))...)
	}
	for _, entry := range field(body, "spec", "ignoreDifferences").Array() {
		rule := argoRule(entry.Get("group").Str, entry.Get("kind").Str, entry)
		rule.Namespace, rule.Name = regexp.QuoteMeta(entry.Get("namespace").Str), regexp.QuoteMeta(entry.Get("name").Str)
		settings.Rules = append(settings.Rules, rule)
	}
	return settings
}

func argoRule(group, kind string, fields gjson.Result) model.IgnoreRule {
	return model.IgnoreRule{
		Group: glob(group), Kind: glob(kind),
		Pointers: texts(fields.Get("jsonPointers")),
		JQ:       texts(fields.Get("jqPathExpressions")),
		Managers: texts(fields.Get("managedFieldsManagers")),
	}
}

// argoSharedRules reads argocd-cm, which has a key for each kind, or in an older form one key for all.
func argoSharedRules(body model.Value) (rules []model.IgnoreRule) {
	add := func(target, separator string, fields gjson.Result) {
		group, kind, qualified := strings.Cut(target, separator)
		switch {
		case target == "all":
			group, kind = "*", "*"
		case !qualified:
			group, kind = "", target
		}
		rules = append(rules, argoRule(group, kind, fromYAML(fields.Str)))
	}
	field(body, "data").ForEach(func(key, value gjson.Result) bool {
		if target, isRule := strings.CutPrefix(key.Str, "resource.customizations.ignoreDifferences."); isRule {
			add(target, "_", value)
		}
		return true
	})
	fromYAML(field(body, "data", "resource.customizations").Str).ForEach(func(target, value gjson.Result) bool {
		add(target.Str, "/", value.Get("ignoreDifferences"))
		return true
	})
	return rules
}

func fromYAML(text string) gjson.Result {
	asJSON, err := yaml.YAMLToJSON([]byte(text))
	if err != nil || string(asJSON) == "null" {
		return gjson.Result{} // Argo CD makes nothing of it either
	}
	return gjson.ParseBytes(asJSON)
}

// glob spells Argo CD's pattern as a regular expression. An empty group is the core one, and not any.
func glob(pattern string) string {
	return "(" + strings.ReplaceAll(regexp.QuoteMeta(pattern), `\*`, ".*") + ")"
}

const argoRuleTemplate = `spec:
  ignoreDifferences:
    - %s
      name: %s
      %s
  syncPolicy:
    syncOptions: [RespectIgnoreDifferences=true]
`

func argoIgnoreRule(f Field) Setting {
	selection := "jsonPointers: [" + quoted(f.Pointer) + "]"
	if f.inList() {
		selection = "jqPathExpressions: [" + quoted(inJQ(f.Path)) + "]"
	}
	kind := "kind: " + f.Kind
	if f.Object.Group != "" { // Argo CD would strip an empty one from the Application
		kind = "group: " + quoted(f.Object.Group) + "\n      " + kind
	}
	notes := []string{"Without RespectIgnoreDifferences, the rule only hides the difference, and the next sync still overwrites the field."}
	if list, inList := f.Path.OutermostList(); inList && !scheme.Scheme.IsGroupRegistered(f.Object.Group) {
		notes = append(notes, "Argo CD then keeps all of "+list.String()+" as it is stored, and no change to that list in Git is deployed.")
	}
	return Setting{
		Where:  f.ownObject("Application") + ", beside the rules and options that it has",
		Text:   fmt.Sprintf(argoRuleTemplate, kind, quoted(f.Object.Name), selection),
		Notes:  notes,
		Tested: true,
	}
}
