package ingest

import (
	"errors"
	"fmt"
	"strings"
	"testing"
)

func TestABundlesPathTellsTheKindThatItsObjectsLack(t *testing.T) {
	object := func(namespace, name, writtenAs string) string {
		return fmt.Sprintf(`{"metadata":{"name":%q,"namespace":%q,"uid":"u","resourceVersion":"1","creationTimestamp":"2026-03-04T10:00:00Z",`+
			`"managedFields":[{"manager":"m","apiVersion":%q}]}}`, name, namespace, writtenAs)
	}
	list := func(item string) string { return `{"metadata":{"resourceVersion":"9"},"items":[` + item + `]}` }
	for _, test := range []struct{ file, content, want string }{
		{"b/cluster-resources/custom-resource-definitions.json", list(object("", "widgets.example.com", "")),
			"customresourcedefinitions.apiextensions.k8s.io"},
		{"b.tar.gz!cluster-resources/deployments/pods.json", list(object("pods", "web", "apps/v1")), "deployments.apps"},
		{"b/cluster-resources/ingress/shop.json", "[" + object("shop", "web", "") + "]", "ingresses.networking.k8s.io"},
		{"b/config/ingress.json", object("", "cluster", ""), "ingresses.config.openshift.io"},
		{"b/config/pod/shop/service.json", object("shop", "service", "v1"), "pods."},
		{"b/config/clusterrolebinding/system_anyuid.json", object("", "system:anyuid", ""), "clusterrolebindings.rbac.authorization.k8s.io"},
		// A kind of the same name in another group, and a folder that is too far up, tell nothing.
		{"b/services/shop.json", object("shop", "web", "serving.knative.dev/v1"), ""},
		{"secrets/widgets/shop.json", object("shop", "web", ""), ""},
	} {
		got := ""
		err := ReadStream(t.Context(), test.file, strings.NewReader(test.content), Options{SecretKey: testKey}, func(batch Batch) error {
			for _, o := range batch.Observations {
				got += o.Object.Resource + "." + o.Object.Group
			}
			return nil
		})
		if got != test.want || err != nil && !errors.Is(err, ErrNothingFound) {
			t.Errorf("%s holds %q, want %q: %v", test.file, got, test.want, err)
		}
	}
}
