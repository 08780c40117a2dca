package intent

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/fieldtrail/fieldtrail/analyze/internal/object"
	"github.com/fieldtrail/fieldtrail/analyze/internal/record"
	"github.com/fieldtrail/fieldtrail/analyze/internal/replay"
	"github.com/fieldtrail/fieldtrail/internal/model"
	"github.com/fieldtrail/fieldtrail/internal/tool"
)

// Attempt is a deploy that is played on the object's last state, and never made.
type Attempt struct {
	model.Prediction
	// Played is the request that reaches the server, and its answer. It is nil if none does.
	Played *replay.Played

	*Deployers
	// last is the same deployer's last intent, or nil.
	last *Intent
}

func (d *Deployers) attempt() *Attempt {
	unknown := model.Prediction{Verdict: model.VerdictUnknown, Evidence: model.Inferred, AsOf: d.subject.Now()}
	return &Attempt{Deployers: d, Prediction: unknown}
}

// Try plays a manifest. The prediction has no findings yet: for those the timeline shows Played to the detectors.
func (d *Deployers) Try(trial model.Trial) *Attempt {
	a := d.attempt()
	if trial.Leaves != nil {
		a.remove(trial)
		return a
	}
	a.chooseStyle(trial)
	if a.tool().Deploys.Prunes {
		a.Deployer = a.tool().Deployer(a.applicationOf(a.tool(), a.last))
	}
	target := tool.Target{DeployStyle: a.Style, Upgrade: tool.Upgrade{Installs: trial.Installs}, Manifest: trial.Manifest}
	neverHeardOf := !d.subject.Alive() && d.subject.Deletion() == nil
	unmet := cmp.Or(a.unmetPrecondition(trial.Manifest), a.clientsObjection(trial))
	switch {
	case target.IsIdleHook():
		a.Verdict, a.Evidence, a.Idle = model.VerdictUnchanged, model.Replayed, true
		a.Reason = "it is a hook that this deploy does not run"
	case trial.OnlyInstalled && a.tool().Releases() && !a.tool().Deploys.Unattended && (a.subject.Alive() || !trial.Installs):
		a.Verdict, a.Evidence, a.Idle = model.VerdictUnchanged, model.Replayed, true
		a.Reason = "it is in the chart's folder crds, which " + a.tool().Title + " installs once and never upgrades"
	case unmet != "":
		a.Evidence = model.Replayed
		a.refuse(unmet)
	case trial.Unreadable != "" && !a.tool().Deploys.Unattended: // a controller may decrypt or fill in the values first
		a.Evidence = model.Replayed
		a.refuse("the server cannot read it: " + trial.Unreadable)
	case d.subject.Alive() && !d.subject.Whole():
		a.Reason = "the evidence never shows it whole"
	case neverHeardOf && trial.Missing == "" && !target.IsHook():
		a.AsOf, a.Reason = time.Time{}, "it is not in the evidence: it is new, or was last written before the log begins"
	default:
		a.play(trial)
	}
	return a
}

func (a *Attempt) tool() *tool.Tool { return tool.OfStyle(a.Style) }

// patchesRelease reports whether the deploy is a client-side upgrade by Helm.
func (a *Attempt) patchesRelease() bool { return a.tool().Releases() && !a.Style.ServerSide }

func (a *Attempt) refuse(reason string) { a.Verdict, a.Reason = model.VerdictRefused, reason }

func (a *Attempt) giveUp(reason string) {
	a.Verdict, a.Evidence, a.Reason = model.VerdictUnknown, model.Inferred, reason
}

func (a *Attempt) caveat(format string, args ...any) {
	a.Evidence = model.Inferred
	a.Caveats = append(a.Caveats, fmt.Sprintf(format, args...))
}

// latest returns, of the intents that fit, the one that was deployed last.
func (d *Deployers) latest(fits func(*Intent) bool) (last *Intent) {
	for _, i := range d.memory.All {
		if i.ofWholeObject() && fits(i) && (last == nil || !d.deployedAt(i).Before(d.deployedAt(last))) {
			last = i
		}
	}
	return last
}

// deployedAt orders the intents that one snapshot showed all at once.
func (d *Deployers) deployedAt(i *Intent) time.Time {
	written := d.subject.Written(i.By.Key())
	if i.By.AuditID == "" && !written.IsZero() {
		return written
	}
	return i.By.At
}

func (a *Attempt) chooseStyle(trial model.Trial) {
	if a.followController(trial) {
		return
	}
	if trial.Flags == (model.DeployFlags{}) {
		a.last = a.likeliest(trial.Manifest)
	}
	if a.last != nil {
		a.Style = a.last.Style()
		return
	}
	chosen := tool.OfFlags(trial.Flags)
	if trial.Flags == (model.DeployFlags{}) {
		chosen = cmp.Or(a.replacingController(), chosen)
	}
	before := trial.ReleaseStyle
	if last := a.latest(func(i *Intent) bool { return i.Tool().DeploysLike(chosen) }); last != nil {
		before = new(last.Style())
	}
	target := tool.Target{Manifest: trial.Manifest, Live: a.stored(), Settings: a.settingsOf(chosen, nil)}
	a.Style = chosen.StyleFor(trial.Flags, target, before)
	a.last = a.latest(func(i *Intent) bool {
		sameApplier := i.By.Manager == a.Style.Manager && i.serverSide() == a.Style.ServerSide
		return sameApplier || i.Tool().Releases() && chosen.Releases()
	})
}

// likeliest is the last deploy. A controller that applies a few fields of its own
// makes none, and nor does a person who applies a hotfix to what a pipeline deploys.
func (d *Deployers) likeliest(manifest model.Value) *Intent {
	shared, most := map[*Intent]int{}, 0
	if len(d.memory.All) > 1 {
		for _, leaf := range d.kind().Diff(model.Absent, manifest) {
			for _, i := range d.memory.All {
				if i.Asks(d.kind(), leaf.Path) {
					shared[i]++
					most = max(most, shared[i])
				}
			}
		}
	}
	whole := func(i *Intent) bool { return 2*shared[i] >= most }
	return cmp.Or(d.latest(func(i *Intent) bool { return whole(i) && !i.By.ByHand() }), d.latest(whole))
}

func (a *Attempt) play(trial model.Trial) {
	schema, values := a.subject.Grades()
	a.Evidence = schema.Weakest(cmp.Or(values, trial.Missing, model.Replayed)).Weakest(model.Replayed)
	if schema == model.Inferred && a.subject.Whole() && !trial.Object.IsCRD() {
		a.caveat("Its CRD is not in the evidence, so defaults and the keys of lists may be missed.")
	}
	unknownField := a.unknownField(trial.Manifest)
	manifest, readable := a.inLastVersion(trial.Manifest)
	if !readable {
		return
	}
	manifest, guess := a.asRewritten(manifest)
	defer a.doubtRewritten(guess, manifest)
	manifest, readable = a.rendered(manifest, trial.Variables)
	if !readable {
		return
	}
	deploy := a.deploy(a.Style, a.last, manifest)
	if trial.Installs {
		deploy.Released = model.Absent // whatever an earlier release of this name had, its record is gone
	}
	deploy.Upgrade = tool.Upgrade{ReleaseNamespace: trial.ReleaseNamespace, Installs: trial.Installs, Adopts: a.isNewToRelease(trial)}
	if a.tool().Deploys.AwaitsChange {
		a.Awaiting, a.SameManifest = a.tool().Deployer(a.applicationOf(a.tool(), a.last)), deploy.Repeats(a.stored())
	}
	if trial.NoUpgrade && !a.correcting(&deploy) {
		a.Verdict, a.Reason = model.VerdictUnchanged, "no manifest of the release has changed, so "+a.tool().Title+" makes no upgrade"
		return
	}
	if !a.passesValidation(deploy, unknownField) {
		return
	}
	target := deploy.Target(a.stored())
	play, isHook := deploy.Play, target.IsHook() && !target.MeetsLeftoverHook()
	if isHook {
		play = deploy.PlayHook
	}
	played, err := play(a.subject.Document())
	switch {
	case err != nil && a.Style.ServerSide && schema != model.Inferred && strings.Contains(err.Error(), "duplicate entries for key"):
		a.refuse(err.Error()) // the server runs the same code
		return
	case err != nil:
		a.Reason = "the manifest does not fit the schema: " + err.Error()
		return
	case played.Refusal != nil:
		a.refuse(played.Refusal.Reason)
	case played.Refused():
		a.refuse("") // the findings name the conflicts
	case played.Skipped != "":
		a.Verdict, a.Reason = model.VerdictUnchanged, a.tool().Title+" skips it, since "+played.Skipped
	default:
		played.Result.Body = a.admitted(played)
		a.listChanges(played)
	}
	if isHook {
		a.tellOfHook()
	} else {
		a.heedSettings(&played)
		a.warnOfWholeLists(deploy)
		a.warnOfRedrawn()
		a.warnIfFutile(played)
		a.doubtAdmission(trial.Webhooks)
		a.doubt()
	}
	if played.Skipped == "" && (played.Refusal == nil || len(played.Refusal.Objections) > 0) {
		a.Played = &played
	}
}

// tellOfHook calls a hook created unless it will differ from the one that it replaces.
func (a *Attempt) tellOfHook() {
	if a.Verdict == model.VerdictRefused {
		return
	}
	a.Reason = "it is a hook, which is made anew each time that it runs"
	if a.changesOnly(nil) {
		a.Verdict = model.VerdictCreated
	}
}

// inLastVersion reads a manifest as of the API version in which the object was last seen, if it has only that one's fields.
// Other fields are left out if they are as they were last deployed. A change to one cannot be played.
func (a *Attempt) inLastVersion(manifest model.Value) (_ model.Value, readable bool) {
	version := a.subject.Document().APIVersion()
	if !a.subject.Whole() || version == object.Text(manifest, "apiVersion") || a.kind().StoredVersion() != "" {
		return manifest, true
	}
	isChanged := func(path model.Path) bool {
		now, _ := a.kind().Lookup(manifest, path)
		before, _ := a.kind().Lookup(a.last.manifest(), path)
		return !object.Equal(now, before)
	}
	undeclared := a.undeclared(manifest)
	if slices.ContainsFunc(undeclared, isChanged) {
		a.Reason = "it was last seen as " + version + ", which has other fields"
		return manifest, false
	}
	a.caveat("It was last seen as %s, and the manifest is read as that.", version)
	if len(undeclared) > 0 {
		manifest = a.kind().Pruned(manifest)
	}
	return a.named(manifest), true
}

// undeclared lists the fields of a manifest that neither the schema nor the stored object has.
func (a *Attempt) undeclared(manifest model.Value) (paths []model.Path) {
	kind := a.kind()
	if !kind.BuiltIn && !kind.Prunes {
		return nil
	}
	pruned := kind.Pruned(manifest)
	for _, delta := range kind.Diff(pruned, manifest) {
		if !kind.Has(pruned, delta.Root) && !kind.Has(a.stored(), delta.Root) {
			paths = append(paths, delta.Root)
		}
	}
	return paths
}

// unknownField returns an undeclared field that was not accepted before.
func (a *Attempt) unknownField(manifest model.Value) model.Path {
	for _, path := range a.undeclared(manifest) {
		if a.last == nil || !a.last.Asks(a.kind(), path) {
			return path
		}
	}
	return ""
}

// passesValidation refuses a manifest that the server cannot read.
func (a *Attempt) passesValidation(deploy replay.Deploy, unknownField model.Path) bool {
	complaint := a.kind().GVK.Kind + " has no field " + unknownField.String()
	switch {
	case unknownField == "" || a.patchesRelease():
	case deploy.Normalises() || a.tool().Deploys.Lenient && !a.Style.ServerSide:
		a.Caveats = append(a.Caveats, complaint+", and "+a.tool().Title+" drops it.")
	default:
		a.refuse(complaint)
		return false
	}
	if err := replay.Mistyped(a.kind(), deploy.Manifest); err != nil {
		a.refuse("the server cannot read it: " + err.Error())
		return false
	}
	return true
}

func (a *Attempt) listChanges(played replay.Played) {
	for _, delta := range a.kind().DiffWithOrder(a.stored(), played.Result.Body) {
		neverStored := a.kind().BuiltIn && delta.Old == model.Absent && delta.New == "[]" // protobuf has no empty list
		if delta.EmptyMap || neverStored {
			continue
		}
		a.Changes = append(a.Changes, model.PredictedChange{
			Path: delta.Path, Old: a.subject.Shown(delta.Path, delta.Old), New: a.subject.Shown(delta.Path, delta.New),
			Routine: delta.ListKey || delta.Path == model.LastAppliedPath, Reorder: delta.Reorder,
		})
	}
	switch {
	case !a.subject.Alive():
		a.Verdict = model.VerdictCreated
	case len(a.Changes) > 0:
		a.Verdict = model.VerdictChanged
	default:
		a.Verdict = model.VerdictUnchanged
	}
}

// doubt withdraws a verdict that rests on what the evidence does not show.
func (a *Attempt) doubt() {
	switch {
	case !a.subject.Alive():
	case a.subject.MayHaveChanged(""):
		a.giveUp("the log does not show what its last writes changed")
	case a.Style.ServerSide && a.subject.OwnersUnknown() && len(a.kind().Diff(model.Absent, a.stored())) > 0:
		a.giveUp("the evidence does not show who owns its fields")
	case a.patchesRelease() && a.Verdict != model.VerdictRefused && (a.last == nil || a.last.Partial):
		a.caveat("Helm's record of the release is not in the evidence, so what the upgrade removes may be wrong.")
	}
}

// Describe fills in who makes the deploy, and by which method.
func (a *Attempt) Describe(by *record.Write) {
	by.Actor, by.Creates, by.Evidence = a.actor(), !a.subject.Alive(), a.Evidence
	switch {
	case a.Played.Verb == model.VerbUpdate:
	case a.Style.ServerSide:
		by.Method, by.Operation, by.Forced = model.MethodApply, model.OperationApply, &a.Style.Force
	case a.tool().Releases():
		by.Method, by.Operation, by.Forced = model.MethodPatch, model.OperationUpdate, nil
	default:
		by.Method, by.Operation, by.Forced = model.MethodClientSideApply, model.OperationUpdate, nil
	}
}

// Announce does what a release's record would do before the deploy's write.
func (a *Attempt) Announce(by *record.Write) {
	if a.tool().Releases() {
		pending := model.Release{Status: "pending-upgrade"}
		a.memory.Released = &released{Release: pending, Manifest: object.FoldStringData(a.Played.Asked), By: by}
	}
}

// actor guesses who will deploy: a pipeline that has written under this manager, or else whoever last deployed.
func (a *Attempt) actor() model.Actor {
	actor := model.Actor{Manager: a.Style.Manager}
	if a.last != nil && a.last.By.Manager == actor.Manager {
		actor = a.last.By.Actor
	}
	if actor.IsMachine() {
		return actor
	}
	lastSeq := 0
	for path := range a.subject.Paths() {
		by := a.subject.Field(path).By
		if by != nil && by.Manager == a.Style.Manager && by.Applies() && by.IsMachine() && by.Seq > lastSeq {
			actor, lastSeq = by.Actor, by.Seq
		}
	}
	return actor
}
