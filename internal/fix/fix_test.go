package fix

import (
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/fieldtrail/fieldtrail/internal/finding"
	"github.com/fieldtrail/fieldtrail/internal/model"
)

// stateOf reads a document as a tree in which every list is keyed by name.
func stateOf(object model.Object, document string) model.ObjectState {
	var tree func(model.Path, gjson.Result) model.Field
	tree = func(path model.Path, value gjson.Result) model.Field {
		field := model.Field{Path: path, Key: path.Key(), IsList: value.IsArray()}
		if value.Type != gjson.JSON {
			field.Value = model.Value(value.Raw)
			return field
		}
		value.ForEach(func(key, child gjson.Result) bool {
			at := path.Field(key.Str)
			if value.IsArray() {
				at = path.Item("[name=" + child.Get("name").Raw + "]")
			}
			field.Children = append(field.Children, tree(at, child))
			return true
		})
		return field
	}
	return model.ObjectState{Object: object, Document: model.Value(document), Root: tree("", gjson.Parse(document)), Evidence: model.Observed}
}

func recommended(t *testing.T, s Situation) (text string, untested bool) {
	t.Helper()
	fixes, err := s.Fixes(func(model.Rehearsal) (model.Prediction, error) {
		return model.Prediction{Verdict: model.VerdictUnchanged}, nil
	})
	if err != nil {
		t.Fatal(err)
	}
	for _, step := range fixes[0].Steps {
		text, untested = text+step.Why+"\n"+step.Text()+"\n", untested || step.Untested
	}
	return text, untested
}

var (
	web        = model.Object{Group: "apps", Resource: "deployments", Namespace: "shop", Name: "web"}
	replicas   = model.FieldPath("spec", "replicas")
	autoscaler = model.Actor{Manager: "kube-controller-manager", Username: "system:serviceaccount:kube-system:horizontal-pod-autoscaler"}
	person     = model.Actor{Manager: "kubectl-edit", Username: "oncall@example.com"}
)

const scaled = `{"apiVersion":"apps/v1","kind":"Deployment","metadata":{"name":"web"},"spec":{"replicas":9}}`

func TestAToolGetsItsOwnSettingMarkedUnlessThatWasTried(t *testing.T) {
	for want, style := range map[string]model.DeployStyle{
		"name: \"web\"\n      jsonPointers: [\"/spec/replicas\"]\n  syncPolicy:\n    syncOptions: [RespectIgnoreDifferences=true]": {Tool: "argocd", Manager: "argocd-controller"},
		`ignoreChanges: ["spec.replicas"]`: {Tool: "pulumi", Manager: "pulumi-kubernetes-1", ServerSide: true},
	} {
		deployer := model.Actor{Manager: style.Manager}
		s := Situation{Row: finding.Row{Object: web, Finding: model.Finding{Kind: model.KindDrift, Cause: model.CauseAutoscaler, Path: replicas, Actor: autoscaler, Other: deployer}}, Live: stateOf(web, scaled)}
		s.Live.Deployers = []model.Deployer{{Actor: deployer, Style: style}}
		if got, untested := recommended(t, s); !strings.Contains(got, want) || untested != (style.Tool == "pulumi") {
			t.Errorf("want %s; got the mark %t and\n%s", want, untested, got)
		}
	}
}

func TestACountSetByHandGoesWhereTheAutoscalerReadsIt(t *testing.T) {
	hpa := model.Object{Group: "autoscaling", Resource: "horizontalpodautoscalers", Namespace: "shop", Name: "keda-hpa-web"}
	for owners, wants := range map[string][]string{
		`[]`: {"horizontalpodautoscalers.autoscaling/keda-hpa-web -n shop", `{"op":"test","path":"/spec/minReplicas","value":2},{"op":"add","path":"/spec/minReplicas","value":15}`},
		`[{"kind":"ScaledObject","name":"queue"}]`: {"scaledobjects.keda.sh/queue -n shop", `{"op":"add","path":"/spec/minReplicaCount","value":15}`},
	} {
		got, _ := recommended(t, Situation{
			Row:        finding.Row{Object: web, Finding: model.Finding{Kind: model.KindOverride, Cause: model.CauseAutoscaler, Path: replicas, Old: "15", New: "9", Actor: autoscaler, Other: person}},
			Live:       stateOf(web, scaled),
			Autoscaler: stateOf(hpa, `{"metadata":{"ownerReferences":`+owners+`},"spec":{"minReplicas":2,"maxReplicas":30,"scaleTargetRef":{"name":"web"}}}`),
		})
		if !strings.Contains(got, wants[0]) || !strings.Contains(got, wants[1]) {
			t.Errorf("want %q in\n%s", wants, got)
		}
	}
}

func TestAPatchKeepsAnyKeyAndValueAsText(t *testing.T) {
	settings := model.Object{Resource: "configmaps", Namespace: "shop", Name: "settings"}
	got, _ := recommended(t, Situation{
		Row:  finding.Row{Object: settings, Finding: model.Finding{Kind: model.KindOrphan, Path: model.FieldPath("env").Item(`[name="a,b=\"]"]`).Field("x/y.z~")}},
		Live: stateOf(settings, `{"env":[{"name":"a"},{"name":"a,b=\"]","x/y.z~":"it's $(so) `+"\u202e"+`"}]}`),
	})
	want := `-p '[{"op":"test","path":"/env/1/name","value":"a,b=\"]"},{"op":"test","path":"/env/1/x~1y.z~0","value":"it'\''s $(so) \u202e"},{"op":"remove","path":"/env/1/x~1y.z~0"}]'`
	if !strings.Contains(got, want) {
		t.Errorf("want %s in\n%s", want, got)
	}
}

func TestASecretsValueIsNeverSpelt(t *testing.T) {
	keys, pipeline := model.Object{Resource: "secrets", Namespace: "shop", Name: "keys"}, model.Actor{Manager: "pipeline"}
	for kind, want := range map[model.FindingKind]string{model.KindDrift: string(unknownValue), model.KindOrphan: `{"op":"test","path":"/metadata/resourceVersion","value":"7"}`} {
		s := Situation{
			Row:  finding.Row{Object: keys, Finding: model.Finding{Kind: kind, Path: model.FieldPath("data", "token"), Actor: person, Other: pipeline}},
			Live: stateOf(keys, `{"metadata":{"resourceVersion":"7"},"data":{"token":"secret#2"}}`),
		}
		s.Live.Deployers = []model.Deployer{{Actor: pipeline, Style: model.DeployStyle{Tool: "kubectl", Manager: "pipeline", ServerSide: true}}}
		if got, _ := recommended(t, s); !strings.Contains(got, want) || strings.Contains(got, "secret#") {
			t.Errorf("want %s in\n%s", want, got)
		}
	}
}

func TestAReleaseLeavesNoEmptyMapToHold(t *testing.T) {
	entries := []model.ManagedEntry{{Key: model.ManagerKey{Manager: "edit"}, Fields: `{"f:spec":{"f:limits":{".":{},"f:memory":{}},"f:replicas":{}}}`}}
	memory := model.FieldPath("spec", "limits", "memory")
	for want, paths := range map[string][]model.Path{"/metadata/managedFields/0/fieldsV1/f:spec/f:limits": {memory}, "/metadata/managedFields/0": {memory, replicas}} {
		operations, _ := release(entries, paths, func(model.ManagerKey) bool { return true })
		if got := operations[2:]; !slices.Equal(got, Patch{remove(want)}) {
			t.Errorf("got %v, want to remove %s", got, want)
		}
	}
}

func TestNoKeyStartsALineOfAStep(t *testing.T) {
	const key = "a\nkubectl delete ns shop #"
	for _, step := range []Step{
		{Edit: &Edit{Path: ".spec." + key}},
		{Edit: &Edit{Path: ".spec." + key, Value: "1"}},
		{Edit: &Edit{Path: ".spec.a", Value: quoted("{{ " + key)}},
		{Run: []string{"kubectl", "apply", "--field-manager=" + key}},
		{Deploy: []string{"--field-manager=" + key}},
	} {
		if text := step.Text(); strings.Contains(text, "\n") || !strings.Contains(text, "kubectl delete ns shop") {
			t.Errorf("the step reads %q", text)
		}
	}
}
