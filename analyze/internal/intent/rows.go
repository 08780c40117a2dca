package intent

import (
	"maps"
	"slices"

	"github.com/fieldtrail/fieldtrail/analyze/internal/object"
	"github.com/fieldtrail/fieldtrail/analyze/internal/record"
	"github.com/fieldtrail/fieldtrail/internal/model"
	"github.com/fieldtrail/fieldtrail/internal/tool"
)

// Rows lists each leaf that some intents ask for.
func (d *Deployers) Rows(intents []*Intent) (rows []model.Intent) {
	for _, asked := range intents {
		if !asked.ofWholeObject() {
			continue
		}
		for _, leaf := range d.kind().Diff(model.Absent, asked.Manifest) {
			if !leaf.EmptyMap && !leaf.Path.Within(object.StatusPath) {
				rows = append(rows, d.row(asked, leaf))
			}
		}
	}
	return rows
}

func (d *Deployers) row(asked *Intent, leaf object.Delta) model.Intent {
	row := model.Intent{
		AuditID: asked.By.AuditID, Path: leaf.Path, Actor: asked.By.Actor,
		Tool: asked.ToolName, Application: asked.Application, Evidence: model.Observed,
	}
	if !leaf.New.IsSealed() {
		row.Value = d.subject.Shown(leaf.Path, leaf.New)
	}
	if asked.Partial {
		row.Evidence = model.Inferred
	}
	return row
}

// List names the object's deployers, in the order of their last deploys.
func (d *Deployers) List() (list []model.Deployer) {
	for _, i := range d.memory.All {
		if i.ofWholeObject() {
			settings := d.settingsOf(i.Tool(), i)
			target := tool.Target{DeployStyle: i.Style(), Manifest: i.Manifest, Live: d.stored(), Settings: settings}
			list = append(list, model.Deployer{
				Actor: i.By.Actor, Style: i.Style(), Application: i.Application,
				Automatic: settings.Automatic, CorrectsDrift: settings.CorrectsDrift, Replaces: target.IsReplaced(),
				IgnoredByOwner: d.ignoredByOwner(i), Rewritten: d.rewritten(settings, i.Manifest, i.Manifest),
			})
		}
	}
	return list
}

// Asks says of each leaf what the deployers ask it to be, and what their next deploys will do to it.
func (d *Deployers) Asks() map[model.Path][]model.AppliedValue {
	d.ForgetOutlooks()
	asks, stored := map[model.Path][]model.AppliedValue{}, d.kind().Cursor(d.stored())
	for _, asked := range d.memory.All {
		if d.Yielded(asked) {
			continue
		}
		by := asked.By
		add := func(path model.Path, value model.Value, forecast model.Forecast) {
			asks[path] = append(asks[path], model.AppliedValue{
				Actor: by.Actor, Method: by.Method, Style: asked.Style(), Value: d.subject.Shown(path, value),
				At: by.At, AuditID: by.AuditID, Forecast: forecast, Evidence: by.Evidence,
				Invalid: forecast == model.ForecastRefused && d.Outlook(asked).Invalid,
			})
		}
		for _, leaf := range d.kind().Diff(model.Absent, asked.Manifest) {
			switch {
			case leaf.EmptyMap || leaf.Path.Within(object.StatusPath) && by.Subresource != "status":
			case asked.Revision != 0 && slices.Contains(d.memory.Rendered.Redrawn, leaf.Path):
				add(leaf.Path, leaf.New, model.ForecastRegenerate)
			case leaf.Type.Satisfies(leaf.New, stored.At(leaf.Path)):
				add(leaf.Path, leaf.New, model.ForecastKeep)
			default:
				add(leaf.Path, leaf.New, d.Forecast(asked, leaf.Path))
			}
		}
		for _, delta := range d.Outlook(asked).Deltas {
			if delta.Old != model.Absent && !asked.Asks(d.kind(), delta.Path) {
				add(delta.Path, model.Absent, d.Forecast(asked, delta.Path))
			}
		}
	}
	return asks
}

// Unknown lists the deployers of which the evidence cannot tell what their next deploy will undo.
func (d *Deployers) Unknown() (rows []model.UnknownIntent) {
	if !d.subject.Alive() || d.subject.Object().IsReleaseRecord() {
		return nil
	}
	deployers := d.byManager()
	for _, manager := range slices.Sorted(maps.Keys(deployers)) {
		if reason := d.whyUnknown(manager); reason != "" {
			by := deployers[manager]
			rows = append(rows, model.UnknownIntent{Actor: by, Tool: tool.OfActor(by).Name, At: d.subject.Now(), Reason: reason})
		}
	}
	return rows
}

// byManager finds whoever deploys the object, whether or not their intent is known.
func (d *Deployers) byManager() map[string]model.Actor {
	found := map[string]model.Actor{}
	// A manager that lingers in managedFields beside a known intent has been retired.
	if len(d.memory.All) == 0 {
		for _, entry := range d.subject.Document().Entries {
			if isDeployer(entry.ManagerKey) {
				found[entry.Manager] = model.Actor{Manager: entry.Manager}
			}
		}
	}
	for _, asked := range d.memory.All {
		if asked.ofWholeObject() && asked.ToolName != "" {
			found[asked.By.Manager] = asked.By.Actor
		}
	}
	for _, u := range d.subject.Unseen() {
		if u.Outstanding() && u.By.Method != model.MethodDelete && isDeployer(u.By.Key()) {
			found[u.By.Manager] = u.By.Actor
		}
	}
	return found
}

func isDeployer(key model.ManagerKey) bool {
	applies := key.Manager == model.ClientSideManager || key.Manager == model.ServerSideManager && key.Operation != model.OperationUpdate
	return key.Subresource == "" && (applies || tool.Of(key.Manager, "").OnlyDeploys())
}

// whyUnknown says what the evidence lacks to tell what a deployer will undo. It is empty where nobody else has written.
func (d *Deployers) whyUnknown(manager string) string {
	for _, u := range d.subject.Unseen() {
		if u.Outstanding() && getsInTheWay(u.By.Actor, u.By.Subresource, manager) {
			return "the log does not show what another writer changed"
		}
	}
	var asked *Intent
	for _, i := range slices.Backward(d.Intents()) {
		if i.By.Manager == manager {
			asked = i
		}
	}
	if asked != nil && !asked.Partial {
		return ""
	}
	for path := range d.subject.Paths() {
		field := d.subject.Field(path)
		if heldOnlyByOthers(field, manager) && !path.Within(object.StatusPath) && d.mayBeMissingFrom(asked, path, field) {
			return "neither the log nor a snapshot holds its manifest"
		}
	}
	return ""
}

// getsInTheWay reports whether a writer can have changed what a deployer wants. Kubernetes's own controllers
// fill in what manifests leave open, and of them only an autoscaler can.
func getsInTheWay(other model.Actor, subresource, deployer string) bool {
	builtIn := other.IsControlPlane() || other.Manager == "kube-controller-manager"
	return other.Manager != deployer && subresource != "status" && (!builtIn || subresource == "scale")
}

func heldOnlyByOthers(field record.Field, deployer string) bool {
	for _, span := range field.Spans {
		if !getsInTheWay(span.Actor(), span.Subresource, deployer) {
			return false
		}
	}
	return len(field.Spans) > 0
}

// mayBeMissingFrom reports whether the real manifest may have a field that a partial intent, or none, does not show.
func (d *Deployers) mayBeMissingFrom(asked *Intent, path model.Path, field record.Field) bool {
	if asked == nil {
		return true
	}
	// What was added since the deployer wrote cannot be in its manifest.
	added := field.By != nil && field.Previous.Known && field.Previous.Value == model.Absent
	return !added && !asked.Asks(d.kind(), path) && d.kind().IsLeaf(d.stored(), path)
}
