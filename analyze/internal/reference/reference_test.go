package reference

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/fieldtrail/fieldtrail/internal/model"
)

func TestWhatObjectsPointAt(t *testing.T) {
	const gateways, rbac, admission = "gateway.networking.k8s.io", "rbac.authorization.k8s.io", "admissionregistration.k8s.io"
	for _, c := range []struct {
		group, resource, body string
		want                  []string
	}{
		{"batch", "cronjobs", `spec: {jobTemplate: {spec: {template: {spec: {
			serviceAccountName: runner, priorityClassName: low, nodeSelector: {pool: batch}, imagePullSecrets: [{name: registry}],
			initContainers: [{env: [{valueFrom: {secretKeyRef: {name: db, key: url, optional: true}}}]}],
			containers: [{envFrom: [{configMapRef: {name: settings}}]}],
			volumes: [{persistentVolumeClaim: {claimName: data}}, {projected: {sources: [{secret: {name: tls}}]}}]}}}}}`,
			[]string{
				"account serviceaccounts shop/runner", "class priorityclasses /low", "environment configmaps shop/settings",
				"environment secrets shop/db optional", "node nodes /pool=batch", "pull-secret secrets shop/registry",
				"volume persistentvolumeclaims shop/data", "volume secrets shop/tls",
			}},
		{"", "pods", `{metadata: {labels: {pod-template-hash: abc}, ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: web-abc, controller: true}]},
			spec: {nodeName: n1, serviceAccountName: web, containers: []}}`,
			[]string{"node nodes /n1", "owner deployments shop/web", "owner replicasets shop/web-abc"}},
		{"apps", "deployments", `spec: {template: {spec: {containers: [{args: ["--cache=redis:6379", "--listen=localhost:80", "--at=12:30"], env: [
			{value: "db.data.svc.cluster.local"}, {value: "amqp://user:word@queue:5672/jobs"}, {value: "https://example.com/api"}]}]}}}`,
			[]string{"called services data/db optional", "called services shop/queue optional", "called services shop/redis optional"}},
		{"apps", "deployments", `spec: {template: {spec: {containers: [], affinity: {
			podAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{labelSelector: {matchLabels: {app: cache}}}]},
			podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{labelSelector: {matchLabels: {app: db}}}]}}}}}`,
			[]string{"neighbour pods shop/app=cache", "neighbour pods shop/app=db"}},
		{"", "services", `spec: {selector: {}}`, nil},
		{"networking.k8s.io", "networkpolicies", `spec: {podSelector: {}}`, []string{"governed pods shop/"}},
		{"networking.k8s.io", "ingresses", `spec: {tls: [{secretName: tls}], rules: [{http: {paths: [{backend: {service: {name: web}}}]}}]}`,
			[]string{"backend services shop/web", "certificate secrets shop/tls"}},
		{gateways, "httproutes", `spec: {parentRefs: [{kind: Gateway, name: edge, namespace: infra}], rules: [{backendRefs: [{name: web}]}]}`,
			[]string{"backend services shop/web", "parent gateways infra/edge"}},
		{"autoscaling", "horizontalpodautoscalers", `spec: {scaleTargetRef: {apiVersion: apps/v1, kind: StatefulSet, name: db}}`,
			[]string{"scaled statefulsets shop/db"}},
		{rbac, "rolebindings", `{roleRef: {kind: ClusterRole, name: edit}, subjects: [{kind: Group, name: ops}, {kind: ServiceAccount, name: ci, namespace: tools}]}`,
			[]string{"granted groups /ops", "granted serviceaccounts tools/ci", "rules clusterroles /edit"}},
		{admission, "validatingwebhookconfigurations", `webhooks: [{namespaceSelector: {matchLabels: {tier: gold}},
			clientConfig: {service: {name: hook, namespace: policy}}}]`,
			[]string{"backend services policy/hook", "governed namespaces /tier=gold"}},
		{admission, "validatingadmissionpolicybindings", `spec: {policyName: labels}`,
			[]string{"governed namespaces /", "rules validatingadmissionpolicies /labels"}},
		{admission, "validatingadmissionpolicybindings", `spec: {policyName: images, paramRef: {name: registries, namespace: policy}}`,
			[]string{"governed namespaces /", "rules configmaps policy/registries", "rules validatingadmissionpolicies /images"}},
		{rbac, "clusterroles", `aggregationRule: {clusterRoleSelectors: [{matchLabels: {part: monitoring}}]}`,
			[]string{"rules clusterroles /part=monitoring"}},
		{"example.com", "databases", `spec: {auth: {passwordSecretRef: {name: db}}, issuerRef: {kind: Policy, name: strict}, otherRef: {name: what}}`,
			[]string{"referenced policies shop/strict", "referenced secrets shop/db"}},
	} {
		body, err := yaml.YAMLToJSON([]byte(strings.ReplaceAll(c.body, "\t", " ")))
		if err != nil {
			t.Fatalf("%s: %v", c.resource, err)
		}
		var got []string
		for _, r := range LinksOf(model.Object{Group: c.group, Resource: c.resource, Namespace: "shop", Name: "it"}, model.Value(body)).References {
			text := fmt.Sprintf("%s %s %s/%s%s", r.Role, r.Resource, r.Namespace, r.Name, r.Selector)
			if r.Optional {
				text += " optional"
			}
			got = append(got, text)
		}
		if slices.Sort(got); !slices.Equal(got, c.want) {
			t.Errorf("%s:\n got %q\nwant %q", c.resource, got, c.want)
		}
	}
}
