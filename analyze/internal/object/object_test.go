package object

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/runtime/schema"
	kjson "k8s.io/apimachinery/pkg/util/json"

	"github.com/fieldtrail/fieldtrail/internal/model"
)

func value(text string) model.Value { return model.Value(strings.ReplaceAll(text, "'", `"`)) }

func builtIn(resource string) *Kind {
	return BuiltIn(schema.GroupVersionResource{Version: "v1", Resource: resource})
}

func TestDiffSpellsPathsAsTheServerDoes(t *testing.T) {
	for _, c := range []struct {
		resource, old, next string
		want                []string
	}{
		{"services", "{'spec':{'ports':[{'port':80,'name':'a'}]}}", "{'spec':{'ports':[{'name':'b','protocol':'TCP','port':80}]}}",
			[]string{`.spec.ports[port=80,protocol="TCP"].name`, `.spec.ports[port=80,protocol="TCP"].protocol`}},
		{"services", "{'spec':{'selector':{'a':'1','b':'2'}}}", "{'spec':{'selector':{'a':'1','b':'3'}}}", []string{".spec.selector"}},
		{"services", "{'spec':{'selector':{'a':'<','b':'2'}}}", `{'spec':{'selector':{'b':'2','a':'\u003c'}}}`, nil},
		{"pods", "{'metadata':{'uid':'1','finalizers':['a','b']}}", "{'metadata':{'uid':'2','finalizers':['b']}}", []string{`.metadata.finalizers[="a"]`}},
		{"pods", "{'metadata':{'labels':null}}", "{'metadata':{'labels':{'a.b/c':'1'}}}", []string{".metadata.labels.a.b/c"}},
		{"pods", "{'spec':{'future':{'x':[1]}}}", "{'spec':{'future':{'x':[2]}}}", []string{".spec.future.x"}},
		{"pods", "{'spec':{'priority':9007199254740992}}", "{'spec':{'priority':9007199254740993}}", []string{".spec.priority"}},
		{"pods", "{'spec':{'priority':1}}", "{'spec':{'priority':1.0}}", nil},
		{"configmaps", `{'data':{'a':'x\',\'b\':\'1','b':'1'}}`, "{'data':{'a':'x','b':'1'}}", []string{".data.a"}},
		{"configmaps", "{'data':{'a':1,'b':2}}", "{'data':{'a':12,'b':2}}", []string{".data.a"}},
	} {
		var got []string
		for _, delta := range builtIn(c.resource).Diff(value(c.old), value(c.next)) {
			got = append(got, delta.Path.String())
		}
		if !slices.Equal(got, c.want) {
			t.Errorf("%s to %s: got %q, want %q", c.old, c.next, got, c.want)
		}
	}
}

func TestValuesAreComparedByMeaning(t *testing.T) {
	limit := func(v string) string {
		return "{'spec':{'containers':[{'name':'a','resources':{'limits':{'cpu':" + v + "}}}]}}"
	}
	for _, c := range []struct {
		sent, stored string
		met          bool
	}{
		{limit("'1024Mi'"), limit("'1Gi'"), true},
		{limit("'1000m'"), limit("'1'"), true},
		{limit("0.5"), limit("'500m'"), true},
		{limit("'1G'"), limit("'1Gi'"), false},
		{limit("'1e999999999'"), limit("'1e999999998'"), false},
		{"{'metadata':{'labels':{'v':'1000m'}}}", "{'metadata':{'labels':{'v':'1'}}}", false},
		{"{'spec':{'hostNetwork':false,'tolerations':[],'nodeName':null}}", "{'spec':{}}", true},
		{"{'spec':{'tolerations':[{'key':'a'}]}}", "{'spec':{'tolerations':[{'key':'a','operator':'Equal'}]}}", true},
		{"{'spec':{'nodeSelector':{'a':'1'}}}", "{'spec':{'nodeSelector':{'a':'1','b':'1'}}}", false},
	} {
		if unmet := builtIn("pods").Unmet(value(c.sent), value(c.stored)); (len(unmet) == 0) != c.met {
			t.Errorf("%s against %s: unmet %v", c.sent, c.stored, unmet)
		}
	}
}

func TestSplitTakesOutOnlyTheObjectsOwnEntries(t *testing.T) {
	const entries = "'managedFields':[{'manager':'a','operation':'Apply','fieldsV1':{'f:x':{}}},{'manager':'b','operation':'Update'}]"
	for _, c := range []struct {
		object, body string
		entries      int
	}{
		{"{'metadata':{" + entries + "}}", "{'metadata':{}}", 2},
		{"{'metadata':{" + entries + ",'name':'x'},'z':1}", "{'metadata':{'name':'x'},'z':1}", 2},
		{"{'a':{},'metadata':{'labels':{}," + entries + "}}", "{'a':{},'metadata':{'labels':{}}}", 2},
		{"{'metadata':{'managedFields':[{}],'name':'x'}}", "{'metadata':{'name':'x'}}", 0},
		{"{'metadata':{'managedFields':null}}", "{'metadata':{}}", 0},
		{"{'metadata':{}," + entries + "}", "{'metadata':{}," + entries + "}", 0},
		{"{'metadata':{'name':'x'}," + entries + "}", "{'metadata':{'name':'x'}," + entries + "}", 0},
	} {
		if doc := Split(value(c.object)); doc.Body != value(c.body) || len(doc.Entries) != c.entries {
			t.Errorf("%s: got %+v", c.object, doc)
		}
	}
}

func TestACursorFindsWhatLookupDoes(t *testing.T) {
	var variables []string
	for i := range 200 {
		variables = append(variables, fmt.Sprintf("{'name':'V%d','value':'%d'}", i, i))
	}
	kind, pod := builtIn("pods"), value("{'spec':{'containers':[{'name':'a','env':["+strings.Join(variables, ",")+"]}]}}")
	cursor := kind.Cursor(pod)
	for _, leaf := range kind.Diff(model.Absent, pod) {
		missing := leaf.Path.Parent().Parent().Item(`[name="none"]`).Field("value")
		if got, none := cursor.At(leaf.Path), cursor.At(missing); got != leaf.New || none != model.Absent {
			t.Fatalf("at %s: got %s and %s, want %s and nothing", leaf.Path, got, none, leaf.New)
		}
	}
}

func TestACRDPrunesAndDefaults(t *testing.T) {
	kind := FromCRD(value("{'group':'shop.test','names':{'kind':'Route'},'versions':[{'name':'v1','schema':{'openAPIV3Schema':{'type':'object','properties':{"+
		"'spec':{'type':'object','properties':{'mode':{'type':'string','default':'safe'},'free':{'type':'object','x-kubernetes-preserve-unknown-fields':true}}}}}}}]}"), "v1")
	got := kind.WithDefaults(kind.Pruned(value("{'kind':'Route','metadata':{'name':'x'},'spec':{'typo':1,'free':{'any':1}}}")))
	if want := value("{'kind':'Route','metadata':{'name':'x'},'spec':{'free':{'any':1},'mode':'safe'}}"); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestUnstructuredDecodesAsKubernetesDoes(t *testing.T) {
	for _, text := range []string{
		`{"a":[1,-2,2.5,1e3,9007199254740993,99999999999999999999,true,false,null,{},[]],"":{"b":""}}`,
		`[[],[[1]],{"a":{}},{"b":[{}],"c":{"d":["]"]},"e":1},[]]`,
		`{"a long key with \"quotes\" and \\":"1234567\\","b":"12345678\"\u00e9\n\\\"é"}`,
	} {
		var want any
		if err := kjson.Unmarshal([]byte(text), &want); err != nil {
			t.Fatal(err)
		}
		if got := Unstructured(model.Value(text)); !reflect.DeepEqual(got, want) {
			t.Errorf("got %#v, want %#v", got, want)
		}
	}
}
