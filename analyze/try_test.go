package analyze

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/fieldtrail/fieldtrail/analyze/internal/object"
	"github.com/fieldtrail/fieldtrail/internal/model"
)

// tried checks a deploy's verdict, then its changes, then its findings above info.
func (s *story) tried(flags model.DeployFlags, manifest string, want ...string) Prediction {
	s.Helper()
	p, err := Try(s.job, Trial{Object: s.job.Object, Manifest: s.compact(manifest), Flags: flags})
	if err != nil {
		s.Fatal(err)
	}
	got := []string{string(p.Verdict)}
	for _, c := range p.Changes {
		if !c.Routine {
			got = append(got, fmt.Sprint(c.Path, " ", c.Old.Brief(20), " to ", c.New.Brief(20)))
		}
	}
	for _, f := range p.Findings {
		if f.Severity != model.Info && !f.Companion {
			got = append(got, fmt.Sprint(f.Severity, " ", f.Kind, " ", f.Other.Manager))
		}
	}
	s.equal("the prediction ("+p.Reason+")", got, want...)
	return p
}

var asBefore model.DeployFlags

func TestTryFollowsTheLastDeployUnlessToldHow(t *testing.T) {
	s := newStory(t, "", "configmaps")
	s.tried(asBefore, configMap("'a':'1'"), "unknown")
	s.apply("ci/pipeline", configMap("'a':'1'"), false)
	s.tried(asBefore, configMap("'a':'1'"), "unchanged")
	s.patch(hotfixer, "{'data':{'a':'2'}}")
	s.tried(asBefore, configMap("'a':'1','b':'1'"), "refused", "medium conflict kubectl-patch")
	s.tried(model.DeployFlags{Tool: "kubectl"}, configMap("'a':'1'"), "changed", ".data.a 2 to 1", "high override kubectl-patch")
	forced := model.DeployFlags{Manager: "pipeline", ServerSide: new(true), Force: new(true)}
	if p := s.tried(forced, configMap("'a':'1'"), "changed", ".data.a 2 to 1", "high override kubectl-patch"); !p.Findings[0].OtherAt.Equal(s.job.Observations[1].Completed) {
		t.Errorf("the hotfix is dated %s", p.Findings[0].OtherAt)
	}
	s.patch(hotfixer, "")
	s.tried(forced, configMap("'a':'2'"), "unknown")
}

func TestTryWarnsOfResetsAndOrphans(t *testing.T) {
	s := newStory(t, "apps", "deployments")
	s.apply("ci/pipeline", deployment("9", "'image':'app:1'"), false)
	s.tried(asBefore, deployment("", "'image':'app:1'"), "changed", ".spec.replicas 9 to 1", "medium reset ")

	s = newStory(t, "", "configmaps")
	s.write(model.VerbCreate, "alice/kubectl-create", configMap("'a':'1','b':'1'"))
	s.apply("ci/pipeline", configMap("'a':'1','b':'1'"), false)
	s.tried(asBefore, configMap("'a':'1'"), "unchanged", "low orphan kubectl-create")
}

func TestTryNamesTheFieldThatBlocksADeploy(t *testing.T) {
	probed := func(handler string) string {
		return deployment("1", "'image':'app:1','readinessProbe':{'"+handler+"':{'port':80}}")
	}
	s := newStory(t, "apps", "deployments")
	s.write(model.VerbCreate, "alice/kubectl-create", probed("tcpSocket"))
	s.apply("ci/pipeline", probed("tcpSocket"), false)
	s.tried(asBefore, probed("grpc"), "refused", "medium blocked kubectl-create")
}

func TestTryExpectsAWebhookToStrikeAgain(t *testing.T) {
	s := newStory(t, "", "configmaps")
	for range 3 {
		o := s.apply("ci/pipeline", configMap("'a':'1'"), false)
		o.Webhooks = []model.Webhook{{Name: "pin.example.com", Patch: s.compact("[{'op':'add','path':'/data/a','value':'pinned'}]")}}
	}
	if f := s.tried(asBefore, configMap("'a':'1'"), "unchanged", "medium mutation ").Findings[0]; f.Repeats != 3 || f.Webhook != "pin.example.com" {
		t.Errorf("it is said to be %q, %d times", f.Webhook, f.Repeats)
	}
	if p := s.tried(asBefore, configMap("'a':'2'"), "changed", ".data.a pinned to 2"); len(p.Caveats) != 1 {
		t.Errorf("another value has the caveats %q", p.Caveats)
	}
}

func TestTryRemovesWhatKubectlAddedToAKustomization(t *testing.T) {
	s := newStory(t, "", "configmaps")
	s.apply("flux/kustomize-controller", configMap("'a':'1'"), true)
	s.patch(hotfixer, "{'data':{'extra':'1'}}")
	s.tried(asBefore, configMap("'a':'1'"), "changed", ".data.extra 1 to (absent)", "high override kubectl-patch")
	s.forecasts(".data.extra revert")
	s.patch(hotfixer, "{'metadata':{'annotations':{'kustomize.toolkit.fluxcd.io/reconcile':'disabled'}}}")
	s.tried(asBefore, configMap("'a':'2'"), "unchanged")
}

// recordedTrial is the trial that a logged apply carried out.
func recordedTrial(o *Observation, step model.Step) (trial Trial, ok bool) {
	trial = Trial{Object: o.Object, Missing: model.Observed, Flags: model.DeployFlags{Manager: step.Manager}}
	switch {
	case o.Subresource != "" || len(o.Webhooks) > 0 || step.Outcome == model.OutcomeDryRun || step.Outcome == model.OutcomeRejected:
	case step.Method == model.MethodApply:
		// Each request of a migration is logged by itself, so it is tried as by a tool that makes none.
		trial.Manifest, trial.Flags.Tool, trial.Flags.ServerSide, trial.Flags.Force = o.Request, "terraform", new(true), step.Forced
	case step.Manager == model.ClientSideManager && o.Strict:
		trial.Manifest = object.LastApplied(o.Response)
	}
	return trial, trial.Manifest != model.Absent
}

// Each recorded apply is tried on the evidence before it, and must do what the server did.
func TestTryAgreesWithRecordedApplies(t *testing.T) {
	tried := 0
	for _, name := range []string{"incidents", "more-incidents", "real-manifests"} {
		for _, job := range jobsOf(loadRecording(t, name).log) {
			history := run(t, job)
			for _, step := range history.Steps {
				i := slices.IndexFunc(job.Observations, func(o Observation) bool { return o.AuditID == step.AuditID && !o.Completed.IsZero() })
				if step.Kind != model.StepWrite || step.Created || step.Seq == 1 || i < 0 {
					continue
				}
				trial, ok := recordedTrial(&job.Observations[i], step)
				if !ok || history.Steps[max(step.Seq-2, 0)].Kind == model.StepGap {
					continue
				}
				before := job
				before.Observations = slices.DeleteFunc(slices.Clone(job.Observations), func(o Observation) bool {
					return !slices.ContainsFunc(history.Steps[:step.Seq-1], func(s model.Step) bool { return s.AuditID == o.AuditID })
				})
				p, err := Try(before, trial)
				must(t, err)
				got, want := map[model.Path]model.Value{}, map[model.Path]model.Value{}
				for _, c := range p.Changes {
					got[c.Path] = c.New
				}
				for _, c := range history.Changes {
					if c.Seq == step.Seq && c.Old+c.New != "{}" {
						want[c.Path] = c.New
					}
				}
				for _, bookkeeping := range object.Under(object.AnnotationsPath, model.LastAppliedAnnotation, "deprecated.daemonset.template.generation") {
					delete(got, bookkeeping)
					delete(want, bookkeeping)
				}
				same := func(a, b model.Value) bool { return object.Equal(a, b) || a+b == "[]" }
				if tried++; !maps.EqualFunc(got, want, same) || (p.Verdict == model.VerdictRefused) != (step.Outcome == model.OutcomeConflict) {
					t.Errorf("%s, %s in %s, step %d: %s %s, where the write was %s\n predicted %q\n    stored %q",
						name, job.Object, job.Object.Namespace, step.Seq, p.Verdict, p.Reason, step.Outcome, got, want)
				}
			}
		}
	}
	if t.Log(tried, "applies"); tried < 100 {
		t.Errorf("only %d applies were tried", tried)
	}
}

func TestASnapshotShowsWhatAdmissionChanged(t *testing.T) {
	const annotation = `'annotations':{'` + model.LastAppliedAnnotation + `':'{\'kind\':\'ConfigMap\',\'metadata\':{\'name\':\'web\'},\'data\':{\'a\':\'1\'}}'},`
	for holder, want := range map[string]model.Forecast{model.ClientSideManager: model.ForecastMutated, "kubectl-edit": model.ForecastRevert} {
		s := newStory(t, "", "configmaps")
		s.snapshot(strings.Replace(configMap("'a':'2'", entry(holder, model.OperationUpdate, 0, "a")), "'name'", annotation+"'name'", 1))
		state, err := StateAt(s.job, time.Time{})
		must(t, err)
		if data := state.Root.Children[len(state.Root.Children)-1]; data.Children[0].Asks[0].Forecast != want {
			t.Errorf("held by %s: got %+v, want %s", holder, data.Children[0].Asks, want)
		}
	}
}
