package object

import (
	"github.com/tidwall/gjson"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/fieldtrail/fieldtrail/analyze/internal/apiserver"
	"github.com/fieldtrail/fieldtrail/internal/model"
)

func servedIn(crdSpec gjson.Result) map[string]bool {
	served := map[string]bool{}
	for _, version := range crdSpec.Get("versions").Array() {
		served[version.Get("name").Str] = version.Get("served").Type != gjson.False
	}
	return served
}

// Withholds reports whether the kind's CRD is known not to serve an API version.
func (k *Kind) Withholds(version string) bool { return k.served != nil && !k.served[version] }

// RemovedIn names the Kubernetes that dropped a manifest's built-in API version, if all that are emulated lack it.
func RemovedIn(manifest model.Value) string {
	return apiserver.RemovedIn(schema.FromAPIVersionAndKind(Text(manifest, "apiVersion"), Text(manifest, "kind")))
}
