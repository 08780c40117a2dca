package object

import (
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/fieldtrail/fieldtrail/analyze/internal/apiserver"
	"github.com/fieldtrail/fieldtrail/internal/model"
)

func TestADiffKnowsEachDefaultThatTheServerFillsIn(t *testing.T) {
	const pod = "{'serviceAccountName':'web','containers':[{'name':'a','image':'app','ports':[{'containerPort':80}]," +
		"'readinessProbe':{'httpGet':{'port':80}}},{'name':'b','image':'app:1'}],'volumes':[{'name':'v','secret':{'secretName':'s'}}]}"
	for resource, manifest := range map[string]string{
		"deployments.v1.apps":  "{'spec':{'template':{'spec':" + pod + "}}}",
		"statefulsets.v1.apps": "{'spec':{'template':{'spec':" + pod + "}}}",
		"daemonsets.v1.apps":   "{'spec':{'updateStrategy':{'type':'OnDelete'},'template':{'spec':" + pod + "}}}",
		"jobs.v1.batch":        "{'spec':{'parallelism':2,'template':{'spec':" + pod + "}}}",
		"cronjobs.v1.batch":    "{'spec':{'jobTemplate':{'spec':{'template':{'spec':" + pod + "}}}}}",
		"services.v1.":         "{'spec':{'type':'LoadBalancer','sessionAffinity':'ClientIP','ports':[{'port':80}]}}",

		"storageclasses.v1.storage.k8s.io":        "{'provisioner':'disk'}",
		"networkpolicies.v1.networking.k8s.io":    "{'spec':{'egress':[{}]}}",
		"horizontalpodautoscalers.v2.autoscaling": "{'spec':{'maxReplicas':3}}",
	} {
		named, _ := schema.ParseResourceArg(resource)
		kind := BuiltIn(*named)
		sent, _ := apiserver.Respelt(kind.GVK, value(manifest))
		stored, err := apiserver.Defaulted(kind.GVK, sent)
		added := kind.Diff(sent, stored)
		if err != nil || len(added) == 0 {
			t.Fatalf("%s got no defaults: %v", resource, err)
		}
		for _, leaf := range added {
			if !leaf.Default && leaf.New != model.Absent {
				t.Errorf("%s: the server fills in %s = %s, which is not known for a default", resource, leaf.Path, leaf.New)
			}
		}
	}
}

func TestAChosenValueIsNoDefault(t *testing.T) {
	for _, c := range []struct{ resource, object, field string }{
		{"pods", "{'spec':{'containers':[{'name':'a','image':'app:1','imagePullPolicy':'Always'}]}}", "imagePullPolicy"},
		{"services", "{'spec':{'ports':[{'port':80,'targetPort':8080}]}}", "targetPort"},
		{"services", "{'spec':{'type':'ClusterIP','allocateLoadBalancerNodePorts':true}}", "allocateLoadBalancerNodePorts"},
	} {
		seen := false
		for _, leaf := range builtIn(c.resource).Diff(model.Absent, value(c.object)) {
			if strings.HasSuffix(leaf.Path.String(), c.field) {
				seen = !leaf.Default
			}
		}
		if !seen {
			t.Errorf("%s of %s is taken for a default", c.field, c.object)
		}
	}
}
