package analyze

import (
	"strings"
	"testing"
	"time"

	"github.com/fieldtrail/fieldtrail/internal/model"
)

const (
	apply  = model.OperationApply
	update = model.OperationUpdate
	image  = `.spec.template.spec.containers[name="app"].image`
)

func TestAppliersShareTakeAndRelease(t *testing.T) {
	s := newStory(t, "", "configmaps")
	s.apply("ci/pipeline", configMap("'a':'1','b':'1'"), false)
	s.owners(".data.a", "ci/pipeline")
	s.apply("flux/gitops", configMap("'a':'1'"), false)
	s.owners(".data.a", "ci/pipeline", "flux/gitops")
	s.findings()
	s.apply("flux/gitops", configMap("'a':'2'"), true)
	s.owners(".data.a", "flux/gitops")
	s.apply("ci/pipeline", configMap("'c':'1'"), false)
	s.owners(".data.b")
	s.changes(".data.b", "write add 1 by ci/pipeline, replayed", "write remove (absent) by ci/pipeline, replayed")
	s.findings("medium override .data.a flux/gitops ci/pipeline forced-apply")
}

func TestAHotfixDriftsAndIsThenReverted(t *testing.T) {
	s := newStory(t, "apps", "deployments")
	s.apply("ci/pipeline", deployment("3", "'image':'app:1'"), false)
	s.patch("oncall/kubectl-set", "{'spec':{'template':{'spec':{'$setElementOrder/containers':[{'name':'app'}],'containers':[{'name':'app','image':'app:fix'}]}}}}")
	s.owners(image, "oncall/kubectl-set")
	hotfix := "medium override " + image + " oncall/kubectl-set ci/pipeline patch"
	s.findings(hotfix, "medium drift "+image+" oncall/kubectl-set ci/pipeline refused")
	s.apply("ci/pipeline", deployment("3", "'image':'app:1'"), true)
	s.owners(image, "ci/pipeline")
	revert := s.findings(hotfix, "high override "+image+" ci/pipeline oncall/kubectl-set forced-apply")[1]
	want := "ci (pipeline) changed " + image + " of deployments/web in shop from app:fix to app:1 with a forced apply, " +
		"undoing the change that oncall (kubectl-set) made 10s earlier."
	if revert.Summary != want || revert.Lived != 10*time.Second || revert.OtherAuditID != "w2" || revert.Cause != model.CauseHotfix {
		t.Errorf("got %+v", revert)
	}
}

func TestHowConflictsEnd(t *testing.T) {
	for ending, retry := range map[string]func(*story){
		"medium conflict .data.a ci/pipeline oncall/kubectl-patch open": func(*story) {},
		"low conflict .data.a ci/pipeline oncall/kubectl-patch forced":  func(s *story) { s.apply("ci/pipeline", configMap("'a':'3'"), true) },
		"low conflict .data.a ci/pipeline oncall/kubectl-patch yielded": func(s *story) { s.apply("ci/pipeline", configMap("'b':'1'"), false) },
		"low conflict .data.a ci/pipeline oncall/kubectl-patch matched": func(s *story) { s.apply("ci/pipeline", configMap("'a':'2'"), false) },
		"low conflict .data.a ci/pipeline oncall/kubectl-patch unknown": func(s *story) { s.apply("ci/pipeline", "", false) },
		"low conflict .data.a ci/pipeline oncall/kubectl-patch removed": func(s *story) { s.write(model.VerbDelete, "admin/kubectl", "") },
	} {
		s := newStory(t, "", "configmaps")
		s.apply("ci/pipeline", configMap("'b':'1'"), false)
		s.patch("oncall/kubectl-patch", "{'data':{'a':'2'}}")
		refused := s.apply("ci/pipeline", configMap("'a':'3'"), false)
		refused.Code, refused.Conflicts = 409, []model.Conflict{{Path: ".data.a", Manager: "kubectl-patch"}}
		if retry(s); strings.HasSuffix(ending, "forced") {
			s.findings("medium override .data.a ci/pipeline oncall/kubectl-patch forced-apply", ending)
		} else if strings.HasSuffix(ending, "matched") {
			s.findings(ending, "low latent-conflict .data.a oncall/kubectl-patch ci/pipeline")
		} else {
			s.findings(ending)
		}
	}
}

func TestOutcomesAreToldApart(t *testing.T) {
	s := newStory(t, "", "configmaps")
	s.apply("ci/pipeline", configMap("'a':'1'"), false)
	s.apply("ci/pipeline", configMap("'a':'1'"), false)
	s.apply("ci/pipeline", configMap("'a':'2'"), false).DryRun = true
	s.write(model.VerbUpdate, "ci/script", configMap("'a':'3'")).Code = 409 // a stale resourceVersion
	s.patch("ci/script", "{'data':{'a':'4'}}").Code = 504
	s.patch("ci/script", "{'data':{'a':'5'}}").Completed = time.Time{}
	s.patch("ci/script", "")
	s.steps("write w1 changed", "write w2 no-op", "write w3 dry-run", "write w4 rejected", "write w5 unknown", "write w6 unknown", "write w7 accepted")
	s.changes(".data.a", "write add 1 by ci/pipeline, replayed")
}

func TestDroppedReplicasFallToTheDefault(t *testing.T) {
	s := newStory(t, "apps", "deployments")
	s.apply("ci/pipeline", deployment("4", "'image':'app:1','resources':{'limits':{'memory':'1024Mi'}}"), false)
	s.apply("ci/pipeline", deployment("", "'image':'app:1','resources':{'limits':{'memory':'1Gi'}}"), false)
	s.owners(".spec.replicas")
	s.changes(".spec.replicas", "write add 4 by ci/pipeline, replayed", "write change 1 by ci/pipeline, replayed")
	s.findings("medium reset .spec.replicas ci/pipeline ?/?")
}

func TestAnAutoscalerIsRoutineUntilItIsFought(t *testing.T) {
	s := newStory(t, "apps", "deployments")
	scale := func(replicas string) {
		s.write(model.VerbUpdate, "hpa/kube-controller-manager", "{'spec':{'replicas':"+replicas+"}}").Subresource = "scale"
	}
	s.apply("ci/pipeline", deployment("3", "'image':'app:1'"), true)
	scale("5")
	scale("7")
	s.owners(".spec.replicas", "hpa/kube-controller-manager")
	s.findings("medium drift .spec.replicas hpa/kube-controller-manager ci/pipeline revert")
	s.apply("ci/pipeline", deployment("3", "'image':'app:2'"), true)
	if cause := s.findings("high override .spec.replicas ci/pipeline hpa/kube-controller-manager forced-apply")[0].Cause; cause != model.CauseAutoscaler {
		t.Errorf("advice: %s", cause)
	}
}

func TestAGapIsNotChargedToTheNextWriter(t *testing.T) {
	for _, logged := range []string{"managedFields", "values only"} {
		s := newStory(t, "", "configmaps")
		before, after, who := configMap("'a':'1'"), configMap("'a':'2','b':'1'"), "?/?"
		if logged == "managedFields" {
			before, who = configMap("'a':'1'", entry("pipeline", apply, 1, "a")), "?/script"
			after = configMap("'a':'2','b':'1'", entry("script", update, 2, "a"), entry("kubectl-patch", update, 2, "b"))
		}
		s.answer(s.apply("ci/pipeline", configMap("'a':'1'"), false), before)
		s.answer(s.patch("oncall/kubectl-patch", "{'data':{'b':'1'}}"), after)
		s.steps("write w1 changed", "gap", "write w2 changed")
		s.changes(".data.a", "write add 1 by ci/pipeline, observed", "gap change 2 by "+who+", inferred")
		s.changes(".data.b", "write add 1 by oncall/kubectl-patch, observed")
	}
}

func TestAnUpdateBuiltOnAnUnseenRevisionIsNotBlamed(t *testing.T) {
	s := newStory(t, "", "configmaps")
	s.answer(s.apply("ci/pipeline", configMap("'a':'1','b':'1'"), false), configMap("'a':'1','b':'1'"))
	put := s.write(model.VerbUpdate, "oncall/k9s", configMap("'a':'1'"))
	s.answer(put, configMap("'a':'1'"))
	put.BasedOn, put.ResourceVersion = 150, 151
	s.changes(".data.b", "write add 1 by ci/pipeline, observed", "gap remove (absent) by ?/?, inferred")
}

func TestMetadataAloneNamesAUserOnlyWhenOneFits(t *testing.T) {
	for second, author := range map[string]string{
		"dev/other":           "write change 2 by oncall/kubectl-edit, inferred",
		"oncall/kubectl-edit": "unresolved change 2 by oncall/kubectl-edit, inferred",
		"dev/kubectl-edit":    "unresolved change 2 by ?/kubectl-edit, inferred",
	} {
		s := newStory(t, "", "configmaps")
		s.snapshot(configMap("'a':'1'", entry("pipeline", apply, 0, "a")))
		s.patch(second, "")
		s.patch("oncall/kubectl-edit", "")
		s.patch("late/kubectl-edit", "") // the entry's time shows that this one changed nothing
		s.snapshot(configMap("'a':'2'", entry("kubectl-edit", update, 3, "a")))
		s.changes(".data.a", "snapshot baseline 1 by ?/?, observed", author)
	}
}

func TestAnEntryStampedAfterEveryLoggedWriteNamesNobody(t *testing.T) {
	s := newStory(t, "", "configmaps")
	s.snapshot(configMap("'a':'1'", entry("pipeline", apply, 0, "a")))
	s.patch("oncall/kubectl-edit", "")
	s.patch("dev/other", "")
	s.snapshot(configMap("'a':'2'", entry("kubectl-edit", update, 3, "a")))
	s.owners(".data.a", "?/kubectl-edit")
}

func TestTwoSnapshotsGiveAHistory(t *testing.T) {
	s := newStory(t, "", "configmaps")
	s.snapshot(configMap("'a':'1'", entry("pipeline", apply, 0, "a")))
	s.owners(".data.a", "?/pipeline")
	s.snapshot(configMap("'a':'2'", entry("kubectl-edit", update, 2, "a")))
	s.owners(".data.a", "?/kubectl-edit")
	s.findings("medium override .data.a ?/kubectl-edit ?/pipeline update", "medium drift .data.a ?/kubectl-edit ?/pipeline refused")
}

func TestALaterSnapshotIsWorkedBackwards(t *testing.T) {
	s := newStory(t, "", "configmaps")
	s.patch("oncall/kubectl-patch", "{'data':{'a':'2'}}")
	s.patch("dev/kubectl-edit", "")
	s.snapshot(configMap("'a':'2','b':'1','c':'1','d':'1'",
		entry("pipeline", apply, 0, "c", "d"), entry("kubectl-patch", update, 1, "a"), entry("kubectl-edit", update, 2, "b")))
	s.changes(".data.a", "write set 2 by oncall/kubectl-patch, inferred")
	s.changes(".data.b", "write set 1 by dev/kubectl-edit, inferred")
	s.changes(".data.c", "snapshot baseline 1 by ?/?, observed")
	s.owners(".data.a", "oncall/kubectl-patch")
	s.owners(".data.b", "dev/kubectl-edit")
	s.owners(".data.c", "?/pipeline")
}

func TestALogThatStartsLateKnowsNoEarlierValues(t *testing.T) {
	s := newStory(t, "", "configmaps")
	s.answer(s.patch("oncall/kubectl-patch", "{'data':{'a':'2'}}"), configMap("'a':'2','b':'1'"))
	s.answer(s.apply("ci/pipeline", configMap("'a':'1'"), true), configMap("'a':'1'"))
	s.steps("write w1 accepted", "write w2 changed")
	s.changes(".data.a", "write set 2 by oncall/kubectl-patch, inferred", "write change 1 by ci/pipeline, observed")
	s.owners(".data.a", "ci/pipeline")
	s.findings("medium override .data.a ci/pipeline oncall/kubectl-patch forced-apply")
}

func TestATrueObjectCorrectsAWrongReplay(t *testing.T) {
	s := newStory(t, "", "configmaps")
	s.apply("ci/pipeline", configMap("'a':'1'"), false)
	s.snapshot(configMap("'a':'1'", entry("pipeline", apply, 1, "a")))
	s.apply("ci/pipeline", configMap("'a':'2'"), false)
	s.snapshot(configMap("'a':'capped'", entry("pipeline", apply, 3, "a"))) // by a policy that leaves no trace
	s.steps("write w1 changed", "snapshot", "write w3 changed", "correction", "snapshot")
	if steps := run(t, s.job).Steps; !*steps[1].ReplayAgreed || *steps[4].ReplayAgreed {
		t.Errorf("the replay agreed: %v, then %v", *steps[1].ReplayAgreed, *steps[4].ReplayAgreed)
	}
	s.findings()
}

func TestALaterConflictSettlesTheKindOfPatch(t *testing.T) {
	const envA = `.spec.template.spec.containers[name="app"].env[name="A"].value`
	for held, want := range map[bool][]string{
		true:  {"write add 1 by ci/pipeline, replayed"},
		false: {"write add 1 by ci/pipeline, replayed", "write remove (absent) by dev/script, replayed", "write add 2 by flux/gitops, replayed"},
	} {
		s := newStory(t, "apps", "deployments")
		s.apply("ci/pipeline", deployment("1", "'image':'app:1','env':[{'name':'A','value':'1'}]"), false)
		s.patch("dev/script", "{'spec':{'template':{'spec':{'containers':[{'name':'app','image':'app:1'}]}}}}")
		if probe := s.apply("flux/gitops", deployment("", "'env':[{'name':'A','value':'2'}]"), false); held {
			probe.Code, probe.Conflicts = 409, []model.Conflict{{Path: envA, Manager: "pipeline"}}
		}
		s.changes(envA, want...)
	}
}

func TestADeleteWaitsForFinalizers(t *testing.T) {
	s := newStory(t, "", "configmaps")
	with := func(metadata string) string { return withMetadata(configMap("'a':'1'"), metadata) }
	const deleting = "'deletionTimestamp':'2026-03-04T12:00:10Z','deletionGracePeriodSeconds':0"
	s.answer(s.apply("ci/pipeline", with("'finalizers':['x']"), false), with("'finalizers':['x']"))
	s.answer(s.write(model.VerbDelete, "admin/kubectl", ""), with("'finalizers':['x'],"+deleting))
	s.owners(".data.a", "ci/pipeline")
	s.answer(s.patch("system:operator/operator", "{'metadata':{'finalizers':null}}"), with(deleting))
	s.owners(".data.a")
	s.changes(".data.a", "write add 1 by ci/pipeline, observed", "removal remove (absent) by admin/kubectl, observed")
	s.findings()
}

func TestAnObjectMissingFromAListingIsGone(t *testing.T) {
	s := newStory(t, "", "configmaps")
	s.snapshot(configMap("'a':'1'", entry("pipeline", apply, 0, "a")))
	listing := Observation{Object: s.job.Object.Collection(), Kind: model.Listing, Received: storyStart}
	s.job.Observations = append(s.job.Observations, listing)
	s.owners(".data.a", "?/pipeline")
	listing.Received = s.now()
	s.job.Observations = append(s.job.Observations, listing)
	s.changes(".data.a", "snapshot baseline 1 by ?/?, observed", "gap remove (absent) by ?/?, inferred")
}

func TestManagedFieldsRevealListKeysWithoutACRD(t *testing.T) {
	s := newStory(t, "shop.test", "routes")
	route := func(port, manager string) string {
		return `{'apiVersion':'shop.test/v1','kind':'Route','metadata':{'name':'web','managedFields':[{'manager':'` + manager + `','operation':'Apply',` +
			`'apiVersion':'shop.test/v1','fieldsV1':{'f:spec':{'f:to':{'k:{\"host\":\"a\"}':{'.':{},'f:host':{},'f:port':{}}}}}}]},'spec':{'to':[{'host':'a','port':` + port + `}]}}`
	}
	s.snapshot(route("80", "pipeline"))
	s.snapshot(route("443", "gitops"))
	s.changes(`.spec.to[host="a"].port`, "snapshot baseline 80 by ?/?, observed", "gap change 443 by ?/gitops, inferred")
}

func TestASecretShowsOnlyOrdinals(t *testing.T) {
	s := newStory(t, "", "secrets")
	const secret = "{'apiVersion':'v1','kind':'Secret','metadata':{'name':'web'},'stringData':{'key':'hmac:aa'}}"
	s.apply("ci/pipeline", secret, true)
	s.owners(".data.key", "ci/pipeline")
	s.patch("oncall/kubectl-patch", "{'data':{'key':'hmac:bb'}}")
	s.apply("ci/pipeline", secret, true)
	s.changes(".data.key", "write add secret#1 by ci/pipeline, replayed", "write change secret#2 by oncall/kubectl-patch, replayed", "write change secret#1 by ci/pipeline, replayed")
	state, err := StateAt(s.job, time.Time{})
	must(t, err)
	if shown := string(marshal(t, state)) + string(marshal(t, run(t, s.job))); strings.Contains(shown, model.RedactedPrefix) {
		t.Errorf("an HMAC shows: %s", shown)
	}
}

func TestResourceVersionsOutrankClocks(t *testing.T) {
	s := newStory(t, "", "configmaps")
	s.answer(s.apply("ci/pipeline", configMap("'a':'1'"), false), configMap("'a':'1'"))
	s.answer(s.patch("second/script", "{'data':{'a':'3'}}"), configMap("'a':'3'"))
	s.answer(s.patch("first/script", "{'data':{'a':'2'}}"), configMap("'a':'2'"))
	s.job.Observations[1].ResourceVersion = 110
	s.steps("write w1 changed", "write w3 changed", "write w2 changed")
	// A cluster that is restored from a backup counts up again from lower down.
	restored := s.patch("third/script", "{'data':{'a':'4'}}")
	s.answer(restored, configMap("'a':'4'"))
	restored.ResourceVersion, restored.Received, restored.Completed = 7, storyStart.Add(time.Hour), storyStart.Add(time.Hour)
	s.steps("write w1 changed", "write w3 changed", "write w2 changed", "write w4 changed")
}

func TestRolloutsFollowTheStatus(t *testing.T) {
	s := newStory(t, "apps", "deployments")
	status := func(text string) {
		s.patch("system:controller/controller", "{'status':{"+text+"}}").Subresource = "status"
	}
	s.apply("ci/pipeline", deployment("1", "'image':'app:1'"), false)
	s.apply("ci/pipeline", deployment("1", "'image':'app:2'"), false)
	status("'observedGeneration':2,'replicas':1,'updatedReplicas':1,'availableReplicas':1")
	s.apply("ci/pipeline", deployment("2", "'image':'app:2'"), false)
	s.apply("ci/pipeline", deployment("2", "'image':'app:3'"), false)
	s.apply("ci/pipeline", deployment("2", "'image':'app:4'"), false)
	status("'observedGeneration':5,'conditions':[{'type':'Progressing','reason':'ProgressDeadlineExceeded'}]")
	s.apply("ci/pipeline", deployment("2", "'image':'app:2'"), false)
	status("'observedGeneration':6") // the condition is still the last rollout's
	status("'replicas':2,'updatedReplicas':2,'availableReplicas':2")
	s.apply("ci/pipeline", deployment("2", "'image':'app:5'"), false)
	var got []string
	for _, rollout := range run(t, s.job).Rollouts {
		got = append(got, string(rollout.Outcome))
	}
	s.equal("the rollouts", got, "converged", "superseded", "stalled", "converged", "unknown")
}

func TestADefinitionDivergesFromItsChange(t *testing.T) {
	s := newStory(t, "apiextensions.k8s.io", "customresourcedefinitions")
	crd := func(version string) string {
		return "{'spec':{'group':'shop.test','names':{'kind':'Route','plural':'routes'},'versions':[{'name':'" + version + "'}]}}"
	}
	s.snapshot(crd("v1"))
	first := Define(s.job.Observations).Digest()
	s.snapshot(crd("v1"))
	if _, diverges := Define(s.job.Observations).DivergesAt(first); diverges {
		t.Error("the same schema diverges")
	}
	changed := s.now()
	s.snapshot(crd("v2"))
	for digest, want := range map[string]time.Time{first: changed, "": {}} {
		if from, diverges := Define(s.job.Observations).DivergesAt(digest); !diverges || !from.Equal(want) {
			t.Errorf("against %q: diverges %v from %v, want %v", digest, diverges, from, want)
		}
	}
}

func TestABlankThatTheServerFillsIsNoMutation(t *testing.T) {
	s := newStory(t, "apps", "deployments")
	s.answer(s.apply("ci/helm", deployment("3", "'image':'app:1','imagePullPolicy':''"), false), deployment("2", "'image':'app:1','imagePullPolicy':'IfNotPresent'"))
	s.findings("medium mutation .spec.replicas ci/helm ?/?")
}

func TestTheFirstLoggedPatchOwnsWhatItSent(t *testing.T) {
	s := newStory(t, "", "configmaps")
	s.answer(s.patch("oncall/kubectl-edit", "{'data':{'a':'2'}}"), configMap("'a':'2','b':'1'", entry("kubectl-edit", update, 1, "a", "b")))
	s.owners(".data.a", "oncall/kubectl-edit")
	s.owners(".data.b", "?/kubectl-edit")
}

func TestARepeatedApplyIsNotBlamedForOneThatIsMissing(t *testing.T) {
	s := newStory(t, "", "configmaps")
	s.answer(s.apply("ci/pipeline", configMap("'a':'1'"), false), configMap("'a':'1'", entry("pipeline", apply, 1, "a")))
	s.patch("dev/other", "{}").Code = 403
	s.answer(s.apply("ci/pipeline", configMap("'a':'2'"), false), configMap("'a':'2'", entry("pipeline", apply, 2, "a")))
	s.changes(".data.a", "write add 1 by ci/pipeline, observed", "gap change 2 by ?/pipeline, inferred")
}

func TestATruncatedApplyLeavesTwoCandidates(t *testing.T) {
	s := newStory(t, "", "configmaps")
	s.answer(s.apply("ci/pipeline", configMap("'a':'1'"), false), configMap("'a':'1'", entry("pipeline", apply, 1, "a")))
	s.apply("dev/pipeline", "", false).Truncated = true
	s.answer(s.apply("ci/pipeline", configMap("'a':'2'"), false), configMap("'a':'2'", entry("pipeline", apply, 3, "a")))
	s.changes(".data.a", "write add 1 by ci/pipeline, observed", "unresolved change 2 by ?/pipeline, inferred")
}

func TestAFightWithinOneActorHasAFinding(t *testing.T) {
	s := newStory(t, "", "configmaps")
	round := func() {
		s.apply("ci/pipeline", configMap("'keep':'1'"), false)
		s.apply("ci/pipeline", configMap("'keep':'1','a':'1'"), false)
	}
	s.apply("ci/pipeline", configMap("'keep':'1','a':'1'"), false)
	round()
	s.findings()
	round()
	found := s.findings("medium comeback .data.a ci/pipeline ci/pipeline apply")
	if len(found) == 1 && !strings.Contains(found[0].Summary, "two manifests share one manager's name") {
		t.Error(found[0].Summary)
	}
}
