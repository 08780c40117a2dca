package timeline

import (
	"cmp"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"time"

	"github.com/fieldtrail/fieldtrail/analyze/internal/object"
	"github.com/fieldtrail/fieldtrail/analyze/internal/replay"
	"github.com/fieldtrail/fieldtrail/internal/clock"
	"github.com/fieldtrail/fieldtrail/internal/model"
)

// Try plays a deploy on the object's last state, and shows it to the observer as it would a logged write.
func Try(job Job, observer Observer, trial model.Trial) (model.Prediction, error) {
	f, err := newFold(job, observer)
	if err != nil {
		return model.Prediction{}, err
	}
	for f.next < len(f.events) {
		f.advanceQuietly()
	}
	t := attempt{fold: f, Prediction: model.Prediction{Verdict: model.VerdictUnknown, Evidence: model.Inferred, AsOf: f.At}}
	t.chooseStyle(trial)
	if t.Reason = t.obstacle(trial); t.Reason == "" {
		t.play(trial)
	}
	return t.Prediction, nil
}

// attempt is a trial under way, on a fold that is thrown away afterwards.
type attempt struct {
	*fold
	model.Prediction
	// last is the same deployer's last intent, or nil.
	last *Intent
}

func (t *attempt) lastIntent(fits func(*Intent) bool) *Intent {
	var last *Intent
	for _, i := range t.Intents {
		if i.By.Subresource == "" && fits(i) && (last == nil || !t.deployedAt(i).Before(t.deployedAt(last))) {
			last = i
		}
	}
	return last
}

// deployedAt orders the intents that one snapshot showed all at once.
func (t *attempt) deployedAt(i *Intent) time.Time {
	if written := (View{t.fold}).Written(i.By.key()); i.By.AuditID == "" && !written.IsZero() {
		return written
	}
	return i.By.At
}

func (t *attempt) chooseStyle(trial model.Trial) {
	if trial.Flags == (model.DeployFlags{}) {
		if t.last = t.likeliestIntent(trial.Manifest); t.last != nil {
			t.Style = t.last.Style()
			return
		}
	}
	var before *model.DeployStyle
	if last := t.lastIntent(func(i *Intent) bool { return i.Style().Tool == replay.ToolOf(trial.Flags) }); last != nil {
		before = new(last.Style())
	}
	t.Style = replay.StyleFor(trial.Flags, before, trial.Manifest, t.Doc.Body)
	t.last = t.lastIntent(func(i *Intent) bool {
		s := i.Style()
		return s.Tool == model.ToolHelm && t.Style.Tool == model.ToolHelm || s.Manager == t.Style.Manager && s.ServerSide == t.Style.ServerSide
	})
}

// likeliestIntent is the last deploy. A controller that applies a few fields of its own
// makes none, and nor does a person who applies a hotfix to what a pipeline deploys.
func (t *attempt) likeliestIntent(manifest model.Value) *Intent {
	shared, most := map[*Intent]int{}, 0
	if len(t.Intents) > 1 {
		for _, leaf := range t.kind().Diff(model.Absent, manifest) {
			for _, i := range t.Intents {
				if i.Asks(t.kind(), leaf.Path) {
					shared[i]++
					most = max(most, shared[i])
				}
			}
		}
	}
	whole := func(i *Intent) bool { return 2*shared[i] >= most }
	return cmp.Or(t.lastIntent(func(i *Intent) bool { return whole(i) && !i.By.ByHand() }), t.lastIntent(whole))
}

// obstacle says why nothing can be told, or is empty.
func (t *attempt) obstacle(trial model.Trial) string {
	switch {
	case t.Existence == alive && !t.known():
		return "the evidence never shows it whole"
	case t.Existence == "" && trial.Missing == "":
		t.AsOf = time.Time{}
		return "it is not in the evidence: it is new, or was last written before the log begins"
	}
	return ""
}

func (t *attempt) caveat(format string, args ...any) {
	t.Evidence, t.Caveats = model.Inferred, append(t.Caveats, fmt.Sprintf(format, args...))
}

func (t *attempt) play(trial model.Trial) {
	manifest := trial.Manifest
	if t.Existence != alive {
		t.adoptSchema(object.Document{Body: manifest})
	}
	kind, grade := t.schema()
	if t.Evidence = grade.Weakest(cmp.Or(t.Values, trial.Missing, model.Replayed)).Weakest(model.Replayed); grade == model.Inferred && t.known() {
		t.caveat("Its CRD is not in the evidence, so defaults and the keys of lists may be missed.")
	}
	unknownField := t.unknownField(manifest)
	if version := t.Doc.APIVersion(); t.known() && version != object.Text(manifest, "apiVersion") {
		if unknownField != "" {
			t.Reason = "it was last seen as " + version + ", which has other fields"
			return
		}
		manifest = t.named(manifest)
		t.caveat("It was last seen as %s, and the manifest is read as that.", version)
	}
	deploy := t.deploy(t.Style, t.last, manifest)
	switch {
	case deploy.IsHook():
		t.Verdict, t.Reason = model.VerdictCreated, "it is a hook, which is made anew each time that it runs"
		return
	case unknownField == "" || t.Style.Tool == model.ToolHelm && !t.Style.ServerSide:
	case deploy.Normalises():
		t.Caveats = append(t.Caveats, kind.GVK.Kind+" has no field "+unknownField.String()+", and Flux drops it.")
	default:
		t.Verdict, t.Reason = model.VerdictRefused, kind.GVK.Kind+" has no field "+unknownField.String()
		return
	}
	if err := replay.Mistyped(kind, manifest); err != nil {
		t.Verdict, t.Reason = model.VerdictRefused, "the server cannot read it: "+err.Error()
		return
	}
	played, err := deploy.Play(t.Doc)
	if err != nil {
		t.Reason = "the manifest does not fit the schema: " + err.Error()
		return
	}
	live := t.Doc
	switch {
	case played.Refusal != nil:
		t.Verdict, t.Reason = model.VerdictRefused, played.Refusal.Reason
	case played.Refused():
		t.Verdict = model.VerdictRefused
	case played.Skipped != "":
		t.Verdict, t.Reason = model.VerdictUnchanged, "Flux skips it, since "+played.Skipped
	default:
		played.Result.Body = t.admitted(played)
		t.listChanges(played)
	}
	t.doubt()
	if played.Skipped == "" && (played.Refusal == nil || played.Refusal.Objection.Field != "") {
		t.show(played, live)
	}
}

// unknownField returns a field that neither the schema nor the stored object has, and that was not accepted before.
func (t *attempt) unknownField(manifest model.Value) model.Path {
	kind := t.kind()
	if !kind.BuiltIn && !kind.Prunes {
		return ""
	}
	pruned := kind.Pruned(manifest)
	for _, delta := range kind.Diff(pruned, manifest) {
		if !kind.Has(pruned, delta.Root) && !kind.Has(t.Doc.Body, delta.Root) && (t.last == nil || !t.last.Asks(kind, delta.Root)) {
			return delta.Root
		}
	}
	return ""
}

// admitted has admission do again what it did to the same values last time.
func (t *attempt) admitted(played replay.Played) model.Value {
	if t.last == nil || len(t.last.NotStoredBy) == 0 {
		return played.Result.Body
	}
	kind, again := t.kind(), map[model.Path]bool{}
	for _, path := range slices.Sorted(maps.Keys(t.last.NotStoredBy)) {
		before, typ := kind.Lookup(t.last.Manifest, path)
		asked, _ := kind.Lookup(played.Asked, path)
		if again[path] = typ.Same(before, asked); !again[path] && asked != model.Absent && t.last.NotStoredBy[path] == model.ForecastMutated {
			t.caveat("Admission changed %s last time, and may change this value too.", path)
		}
	}
	return kind.Blend(played.Result.Body, t.Doc.Body, func(path model.Path) bool { return again[path] })
}

func (t *attempt) listChanges(played replay.Played) {
	for _, delta := range t.kind().Diff(t.Doc.Body, played.Result.Body) {
		if !delta.EmptyMap {
			t.Changes = append(t.Changes, model.PredictedChange{
				Path: delta.Path, Old: t.shown(delta.Path, delta.Old), New: t.shown(delta.Path, delta.New), Routine: delta.ListKey || delta.Path == model.LastAppliedPath,
			})
		}
	}
	switch {
	case t.Existence != alive:
		t.Verdict = model.VerdictCreated
	case len(t.Changes) > 0:
		t.Verdict = model.VerdictChanged
	default:
		t.Verdict = model.VerdictUnchanged
	}
}

// doubt withdraws a verdict that rests on what the evidence does not show.
func (t *attempt) doubt() {
	view, helmPatches := View{t.fold}, t.Style.Tool == model.ToolHelm && !t.Style.ServerSide
	switch {
	case t.Existence != alive:
	case view.MayHaveChanged(""):
		t.Verdict, t.Evidence, t.Reason = model.VerdictUnknown, model.Inferred, "the log does not show what its last writes changed"
	case t.Style.ServerSide && t.untracked():
		t.Verdict, t.Evidence, t.Reason = model.VerdictUnknown, model.Inferred, "the evidence does not show who owns its fields"
	case helmPatches && t.Verdict != model.VerdictRefused && (t.last == nil || t.last.Partial):
		t.caveat("Helm's record of the release is not in the evidence, so what the upgrade removes may be wrong.")
	}
}

// show makes the deploy a write of the fold, and collects what the observer finds in it.
func (t *attempt) show(played replay.Played, live object.Document) {
	r := t.request(played)
	authors := map[model.Path]Field{}
	for path, field := range t.Fields {
		authors[path] = *field
	}
	written := map[string]time.Time{}
	for _, entry := range live.Entries {
		written[entry.Manager] = clock.Later(written[entry.Manager], View{t.fold}.Written(entry.ManagerKey))
	}
	t.emittedAt = t.Seq + 1
	if played.Refused() {
		t.takeRefusal(r, model.OutcomeRejected)
	} else {
		t.enterIncarnation(r.Observation, r.By.Creates)
		t.interpret(r)
		if t.Style.Tool == model.ToolHelm { // as its record would announce it
			t.Released = &released{Release: model.Release{Status: "pending-upgrade"}, Manifest: object.FoldStringData(played.Asked), By: r.By}
		}
		t.commitPrediction(r, live, played.Result, t.Evidence)
	}
	t.observer.Ended(View{t.fold}, nil)
	for _, row := range t.out.Findings {
		if row.Seq != r.By.Seq {
			continue
		}
		predicted := model.PredictedFinding{Finding: row, OtherAt: written[row.Other.Manager]}
		if author := authors[row.Path].Author(); author != nil && author.AuditID == row.OtherAuditID {
			predicted.OtherAt = author.At
		}
		t.Findings = append(t.Findings, predicted)
	}
}

func (t *attempt) request(played replay.Played) *Request {
	at := t.At.Add(time.Second)
	o := &model.Observation{
		Object: t.job.Object, Kind: model.Request, Received: at, Completed: at, Verb: played.Verb, Version: t.APIVersion, Code: http.StatusOK,
		FieldManager: t.Style.Manager, Bodies: model.Bodies{Request: played.Request},
	}
	if o.Conflicts = played.Conflicts; played.Refusal != nil {
		o.Code, o.Objections = http.StatusUnprocessableEntity, []model.Objection{played.Refusal.Objection}
	} else if played.Refused() {
		o.Code = http.StatusConflict
	}
	r := t.read(o)
	by := r.By
	by.Actor, by.Creates, by.Evidence = t.deployer(), t.Existence != alive, t.Evidence
	switch {
	case played.Verb == model.VerbUpdate:
	case t.Style.ServerSide:
		by.Method, by.Operation, by.Forced = model.MethodApply, model.OperationApply, &t.Style.Force
	case t.Style.Tool != model.ToolHelm:
		by.Method, by.Operation, by.Forced = model.MethodClientSideApply, model.OperationUpdate, nil
	default:
		by.Method, by.Operation, by.Forced = model.MethodPatch, model.OperationUpdate, nil
	}
	return r
}

// deployer guesses who will deploy: a pipeline that has written under this manager, or else whoever last deployed.
func (t *attempt) deployer() model.Actor {
	actor := model.Actor{Manager: t.Style.Manager}
	if t.last != nil && t.last.By.Manager == actor.Manager {
		actor = t.last.By.Actor
	}
	if actor.IsMachine() {
		return actor
	}
	var pipeline *Write
	for _, field := range t.Fields {
		if by := field.By; by != nil && by.Manager == actor.Manager && by.Applies() && by.IsMachine() && (pipeline == nil || by.Seq > pipeline.Seq) {
			pipeline = by
		}
	}
	if pipeline != nil {
		return pipeline.Actor
	}
	return actor
}
