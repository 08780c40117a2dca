package apiserver

import (
	"slices"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/fieldtrail/fieldtrail/internal/model"
)

func object(members string) model.Value {
	if members == "" {
		return model.Absent
	}
	return model.Value(strings.ReplaceAll("{'metadata':{'name':'web'},"+members+"}", "'", `"`))
}

func faultyFields(kind schema.GroupVersionKind, custom *Custom, live, next string) string {
	var fields []string
	for _, fault := range Validate(kind, custom, object(live), object(next)) {
		fields = append(fields, fault.Field)
	}
	return strings.Join(slices.Compact(fields), " ")
}

func TestEveryKindWithRulesCanBeDecoded(t *testing.T) {
	for kind := range rulesByKind() {
		if !Knows(kind.WithVersion("v1")) {
			t.Errorf("%s is not in the scheme, so its rules never run", kind)
		}
	}
}

func TestOnlyWhatEveryServerRefusesIsRefused(t *testing.T) {
	job := func(container string) string {
		return "'spec':{'template':{'spec':{'restartPolicy':'Never','containers':[{'name':'a'," + container + "}]}}}"
	}
	allowing := func(cidr string) string { return "'spec':{'ingress':[{'from':[{'ipBlock':{'cidr':'" + cidr + "'}}]}]}" }
	const (
		clusterIP = "'clusterIP':'10.0.0.1','clusterIPs':['10.0.0.1'],'ipFamilies':['IPv4'],'ipFamilyPolicy':'SingleStack','ports':[{'port':80}]"
		balanced  = "'spec':{'type':'LoadBalancer','externalTrafficPolicy':'Local'," + clusterIP + "}"
		policy    = "NetworkPolicy.v1.networking.k8s.io"
	)
	for _, c := range []struct{ name, kind, live, next, want string }{
		{"a new Job needs no selector", "Job.v1.batch", "", job("'image':'a'"), ""},
		{"but an image", "Job.v1.batch", "", job("'image':''"), "spec.template.spec.containers[0].image"},
		{"only old servers refuse this name", "Job.v1.batch", "", job("'image':'a','env':[{'name':'1:a'}]"), ""},
		{"only new servers refuse this range", policy, "", allowing("010.0.0.0/8"), ""},
		{"all refuse this one", policy, "", allowing("10.0.0.0"), "spec.ingress[0].from[0].ipBlock.cidr"},
		{"the server took it before", "ConfigMap.v1.", "'data':{'a/b':'1'}", "'data':{'a/b':'2'}", ""},
		{"a hash stands for any value", "Secret.v1.", "", "'type':'kubernetes.io/dockercfg','data':{'.dockercfg':'redacted:1'}", ""},
		{"but not for another", "Secret.v1.", "'immutable':true,'data':{'a':'redacted:1'}", "'immutable':true,'data':{'a':'redacted:2'}", "data"},
		{"the server allocates a port", "Service.v1.", "'spec':{" + clusterIP + "}", balanced, ""},
		{"and releases an address", "Service.v1.", "'spec':{" + clusterIP + "}",
			"'spec':{'type':'ExternalName','externalName':'example.com'," + clusterIP + "}", ""},
	} {
		kind, _ := schema.ParseKindArg(c.kind)
		if got := faultyFields(*kind, nil, c.live, c.next); got != c.want {
			t.Errorf("%s: faults in %q, want %q", c.name, got, c.want)
		}
	}
}

func TestACustomResourceIsHeldToItsSchemaAndRules(t *testing.T) {
	custom := NewCustom(`{"type":"object","properties":{"spec":{"type":"object","properties":{"size":{"type":"integer","minimum":1},` +
		`"zone":{"type":"string","x-kubernetes-validations":[{"rule":"self == oldSelf"}]}}}}}`)
	kind := schema.GroupVersionKind{Group: "shop.test", Version: "v1", Kind: "Database"}
	for _, c := range []struct{ live, next, want string }{
		{"", "'spec':{'size':0}", "spec.size"},
		{"", "'spec':{'zone':'a'}", ""},
		{"'spec':{'zone':'a'}", "'spec':{'zone':'b'}", "spec.zone"},
		{"'spec':{'size':0}", "'spec':{'size':0,'zone':'a'}", ""},
	} {
		if got := faultyFields(kind, custom, c.live, c.next); got != c.want {
			t.Errorf("%s to %s: faults in %q, want %q", c.live, c.next, got, c.want)
		}
	}
}
