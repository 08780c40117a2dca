package object

import (
	"encoding/json"
	"strings"
	"sync"

	"github.com/tidwall/gjson"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/kube-openapi/pkg/schemaconv"
	"k8s.io/kube-openapi/pkg/validation/spec"

	"github.com/fieldtrail/fieldtrail/analyze/internal/apiserver"
	"github.com/fieldtrail/fieldtrail/internal/model"
)

// FromCRD returns the schema that a CRD's spec gives one version, or nil if it gives none.
func FromCRD(crdSpec model.Value, version string) *Kind { return fromCRD(crdSpec, version, false) }

// FromChangedCRD is for a spec that has replaced another. Its objects may hold fields that it has no place for, as if
// they were of another version: reading one hides those, and writing it loses them.
func FromChangedCRD(crdSpec model.Value, version string) *Kind {
	return fromCRD(crdSpec, version, true)
}

func fromCRD(crdSpec model.Value, version string, changed bool) *Kind {
	definition := gjson.Parse(string(crdSpec))
	for _, served := range definition.Get("versions").Array() {
		if served.Get("name").Str != version {
			continue
		}
		declared := model.Value(served.Get("schema.openAPIV3Schema").Raw)
		var openAPI spec.Schema
		if json.Unmarshal([]byte(declared), &openAPI) != nil {
			return nil
		}
		converted, err := schemaconv.ToSchemaFromOpenAPI(map[string]*spec.Schema{"root": &openAPI}, false)
		if err != nil {
			return nil
		}
		root, ok := converted.FindNamedType("root")
		if !ok || root.Map == nil {
			return nil
		}
		gvk := schema.GroupVersionKind{Group: definition.Get("group").Str, Version: version, Kind: definition.Get("names.kind").Str}
		kind := customKind(gvk, root.Map)
		kind.Prunes = !definition.Get("preserveUnknownFields").Bool()
		kind.custom = sync.OnceValue(func() *apiserver.Custom { return apiserver.NewCustom(declared) })
		kind.versions = versionsOf(crdSpec, changed)
		kind.served = servedIn(definition)
		kind.HasStatus = served.Get("subresources.status").IsObject()
		if replicas := served.Get("subresources.scale.specReplicasPath").Str; replicas != "" {
			kind.Replicas = strings.Split(strings.TrimPrefix(replicas, "."), ".")
		}
		return kind
	}
	return nil
}
