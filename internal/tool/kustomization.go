package tool

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/fieldtrail/fieldtrail/internal/model"
)

const fluxName model.Tool = "flux"

const (
	kustomizeGroup  = "kustomize.toolkit.fluxcd.io"
	fluxRequestedAt = "reconcile.fluxcd.io/requestedAt"
	fluxForceAt     = "reconcile.fluxcd.io/forceAt"
)

// kustomization is Flux's kustomize-controller. It names a revision in its status only after it has applied it.
var kustomization = Tool{
	Name: fluxName, Title: "Flux", Unit: "Kustomization",
	Clients: []string{"kustomize-controller"},
	Marks: Marks{
		Read:     kustomizationOf,
		Names:    []model.Path{labelPath(kustomizeGroup + "/name")},
		Triggers: []model.Path{annotationPath("reconcile.fluxcd.io/")},
		Options:  []string{applySwitch, reconcileSwitch, kustomizeGroup + "/prune", forceSwitch},
		Carried:  []model.Path{labelPath(kustomizeGroup + "/name"), labelPath(kustomizeGroup + "/namespace")},
	},
	Runs: Runs{
		KeptIn: isKustomization, Follow: followKustomization, Spans: true, Action: model.ActionReconcile, Revision: "revision",
		Housekeeps: fluxHousekeeps, PartOf: partOfReconcile,
	},
	Deploys: Deploys{
		Manager: "kustomize-controller", Playable: true, Unattended: true, Prunes: true, OnlyServerSide: true, Normalises: true,
		SkipsNoOps: true, Render: substitute, Recreates: kustomizationRecreates,
		Skips: kustomizationSkips, TakesOver: kustomizationTakesOver, DropsLastApplied: cleansUp,
		Keeps: kustomizationKeeps,
	},
	Settings: Settings{
		Group: kustomizeGroup, Resource: "kustomizations", Read: kustomizationSettings, Assumed: model.DeploySettings{Automatic: true},
		Inventory: kustomizationInventory, Build: "flux build",
	},
	Fixes: Fixes{
		Source:     "the manifest that the Kustomization %s applies",
		HowToYield: "drop it from the manifest once another owns it, or list it under the Kustomization's `ignore`",
		Pause:      Stamp{annotationPath(reconcileSwitch), "disabled"}, NoPruning: kustomizeGroup + "/prune: disabled",
		IgnoreRule: kustomizationIgnoreRule,
		Tested:     true,
	},
}

func isKustomization(o model.Object) bool {
	return o.Group == kustomizeGroup && o.Resource == "kustomizations"
}

func kustomizationOf(body model.Value) model.Application {
	return model.Application{Namespace: label(body, kustomizeGroup+"/namespace"), Name: label(body, kustomizeGroup+"/name")}
}

// partOfReconcile allows for the take-over of kubectl's fields, and for the delete of an object that is made anew.
func partOfReconcile(step *model.Step) model.WritePart {
	if step.Method == model.MethodApply {
		return ""
	}
	return model.PartPreparation
}

func fluxHousekeeps(e Event) bool {
	return strings.HasSuffix(e.Object.Group, ".toolkit.fluxcd.io") && !e.appliesCreatesOrDeletes()
}

const (
	// longestReconcile is how far back a logged status speaks for.
	longestReconcile = 15 * time.Minute
	// usualReconcile is the same for a snapshot, which may have missed the reconcile before.
	usualReconcile = 30 * time.Second
)

// followKustomization follows a Kustomization's status. Most reconciles write nothing, so its Run
// is a span: all the reconciles in a row that had one revision and one result.
func followKustomization(l *Ledger, e Event) {
	if !e.showsChange() {
		return
	}
	asked := annotation(e.After, fluxRequestedAt)
	if e.witnessed() && asked != "" && asked != annotation(e.Before, fluxRequestedAt) {
		l.Requester = e.Write.Who()
	}
	span := reconcileIn(e)
	last := l.Run
	switch {
	case span == nil || last != nil && !span.EndedAt.After(last.EndedAt):
		return
	case last != nil && last.Revision == span.Revision && last.Status == span.Status && last.RequestedBy == "" && l.Requester == "":
		last.EndedAt = span.EndedAt
		return
	case last != nil && last.EndedAt.After(span.StartedAt):
		span.StartedAt = last.EndedAt
	}
	span.InitiatedBy, span.RequestedBy = l.Requester, l.Requester
	l.begin(e, span)
	l.Requester = ""
}

// reconcileIn returns the reconcile whose end a new status tells of, or nil.
func reconcileIn(e Event) *model.Run {
	status := field(e.After, "status")
	ready := status.Get(`conditions.#(type=="Ready")`)
	revision := cmp.Or(status.Get("lastAttemptedRevision").Str, status.Get("lastAppliedRevision").Str)
	if revision == "" || ready.Get("status").Str == "Unknown" || status.Raw == field(e.Before, "status").Raw {
		return nil
	}
	run := &model.Run{
		Tool: fluxName, Application: applicationNamedBy(e.Object), Revision: revision, Action: model.ActionReconcile,
		Status: model.DeployDeployed, StartedAt: e.Time().Add(-longestReconcile), EndedAt: e.Time(), Evidence: model.Inferred,
	}
	if ready.Get("status").Str == "False" {
		run.Status = model.DeployFailed
	}
	writesStatus := e.witnessed() || e.Write != nil && e.Subresource != ""
	if writesStatus {
		return run
	}
	changed := timeOf(ready.Get("lastTransitionTime"))
	if changed.IsZero() {
		return nil
	}
	run.EndedAt = changed.Add(time.Second)
	run.StartedAt = run.EndedAt.Add(-usualReconcile)
	return run
}

// fluxSays reports whether one of the bodies has one of Flux's switches, as an annotation or a label.
func fluxSays(key, value string, bodies ...model.Value) bool {
	return slices.ContainsFunc(bodies, func(body model.Value) bool {
		return strings.EqualFold(annotation(body, key), value) || strings.EqualFold(label(body, key), value)
	})
}

const (
	reconcileSwitch = kustomizeGroup + "/reconcile"
	applySwitch     = kustomizeGroup + "/ssa"
	forceSwitch     = kustomizeGroup + "/force"
)

func kustomizationSkips(g Target) string {
	switch {
	case fluxSays(reconcileSwitch, "disabled", g.Manifest, g.Live):
		return reconcileSwitch + " is disabled"
	case fluxSays(applySwitch, "Ignore", g.Manifest, g.Live):
		return applySwitch + " is Ignore"
	case fluxSays(applySwitch, "IfNotPresent", g.Manifest) && g.Live != model.Absent:
		return applySwitch + " is IfNotPresent"
	}
	return ""
}

// cleansUp is false where Flux is told to keep what others have added.
func cleansUp(g Target) bool { return !fluxSays(applySwitch, "Merge", g.Manifest, g.Live) }

func kustomizationTakesOver(g Target, owner model.ManagerKey) bool {
	taken := g.isOwnUpdate(owner) || strings.HasPrefix(owner.Manager, "kubectl") || owner.Manager == model.BeforeFirstApply
	return taken && cleansUp(g)
}

func kustomizationRecreates(g Target) bool {
	return g.Settings.Recreates || fluxSays(forceSwitch, "enabled", g.Manifest, g.Live)
}

func kustomizationSettings(id model.Object, body model.Value) model.DeploySettings {
	settings, postBuild := fluxSettings(body), field(body, "spec", "postBuild")
	settings.Application, settings.Automatic, settings.Recreates = applicationNamedBy(id), true, field(body, "spec", "force").Bool()
	settings.Rules, settings.RespectsRules = fluxRules(field(body, "spec", "ignore")), true
	settings.Pruning, settings.Variables = kustomizationPruning(body), textMap(postBuild.Get("substitute"))
	for _, source := range postBuild.Get("substituteFrom").Array() {
		resource := strings.ToLower(source.Get("kind").Str) + "s"
		settings.VariablesFrom = append(settings.VariablesFrom, model.Object{
			Cluster: id.Cluster, Resource: resource, Namespace: id.Namespace, Name: source.Get("name").Str,
		})
	}
	settings.Rewrites = kustomizeRewrites("spec", field(body, "spec"))
	settings.Substitutes = len(settings.Variables) > 0 || len(settings.VariablesFrom) > 0
	return settings
}

// fluxSettings reads what a Kustomization and a HelmRelease spell alike.
func fluxSettings(body model.Value) model.DeploySettings {
	spec := field(body, "spec")
	return model.DeploySettings{
		Remote: spec.Get("kubeConfig").Exists(), Suspended: spec.Get("suspend").Bool(),
		Labels: textMap(spec.Get("commonMetadata.labels")), Annotations: textMap(spec.Get("commonMetadata.annotations")),
	}
}

// variable matches ${NAME} and ${NAME:=DEFAULT} in JSON, with an escaping dollar and the quotes around it, if it has them.
var variable = regexp.MustCompile(`((?:^|[:,\[])")?(\$?)\$\{([A-Za-z_]\w*)(:[=-][^}"\\]*)?\}(")?`)

// HasVariable reports whether a value has what a tool may take for a variable.
func HasVariable(value model.Value) bool { return strings.Contains(string(value), "${") }

// substitute does a Kustomization's postBuild, for the variables whose values its settings tell.
func substitute(g Target) model.Value {
	if !g.Settings.Substitutes || fluxSays(kustomizeGroup+"/substitute", "disabled", g.Manifest) {
		return g.Manifest
	}
	return model.Value(variable.ReplaceAllStringFunc(string(g.Manifest), func(text string) string {
		parts := variable.FindStringSubmatch(text)
		opening, escape, name, fallback, closing := parts[1], parts[2], parts[3], parts[4], parts[5]
		value, given := g.Settings.Variables[name]
		switch {
		case escape != "":
			return strings.Replace(text, "$$", "$", 1)
		case !given && (fallback == "" || len(g.Settings.VariablesFrom) > 0):
			return text
		case value == "" && fallback != "":
			value = fallback[len(":="):]
		}
		// Flux substitutes in YAML, where a value that is nothing but a number or a boolean is no longer text.
		typed := gjson.Valid(value) && (gjson.Parse(value).Type == gjson.Number || gjson.Parse(value).IsBool())
		if typed && opening != "" && closing != "" {
			return strings.TrimSuffix(opening, `"`) + value
		}
		inQuotes := quoted(value)
		return opening + inQuotes[1:len(inQuotes)-1] + closing
	}))
}

func fluxRules(list gjson.Result) (rules []model.IgnoreRule) {
	for _, entry := range list.Array() {
		rule := targetOf(entry)
		rule.Pointers = texts(entry.Get("paths"))
		rules = append(rules, rule)
	}
	return rules
}

// targetOf reads which objects an ignore rule or a patch is for.
func targetOf(entry gjson.Result) model.IgnoreRule {
	target := entry.Get("target")
	return model.IgnoreRule{
		Group: target.Get("group").Str, Kind: target.Get("kind").Str, Namespace: target.Get("namespace").Str, Name: target.Get("name").Str,
		LabelSelector: target.Get("labelSelector").Str, AnnotationSelector: target.Get("annotationSelector").Str,
	}
}

func kustomizationIgnoreRule(f Field) Setting {
	return Setting{
		Where:  f.ownObject("Kustomization") + ", beside the rules that it has",
		Text:   "spec:\n  ignore:\n    - " + fluxRule(f) + "\n",
		Notes:  fluxRuleNotes(f, "This needs kustomize-controller 1.9 or later."),
		Tested: true,
	}
}

// fluxRule spells a rule for one field of one object. Flux reads a target's names as regular expressions.
func fluxRule(f Field) string {
	return fmt.Sprintf("{paths: [%s], target: {kind: %s, name: %s}}", quoted(f.Pointer), f.Kind, quoted(regexp.QuoteMeta(f.Object.Name)))
}

func fluxRuleNotes(f Field, notes ...string) []string {
	if f.inList() {
		notes = append(notes, "The rule names a list's item by its place, so it has to follow if the list is reordered.")
	}
	return notes
}
