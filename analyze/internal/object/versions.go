package object

import (
	"strconv"
	"strings"
	"sync"

	"github.com/tidwall/gjson"

	"github.com/fieldtrail/fieldtrail/internal/model"
)

// versions are those of a custom resource that no webhook converts. To convert such an object,
// the server changes its apiVersion and drops the fields that the other schema lacks.
type versions struct {
	stored string
	kinds  map[string]func() *Kind
}

// versionsOf returns nil for a CRD that has a webhook to convert them, or that has only ever had one schema.
func versionsOf(crdSpec model.Value, changed bool) *versions {
	listed := gjson.Get(string(crdSpec), "versions").Array()
	if len(listed) < 2 && !changed || Text(crdSpec, "conversion", "strategy") == "Webhook" {
		return nil
	}
	all := &versions{kinds: map[string]func() *Kind{}}
	for _, version := range listed {
		name := version.Get("name").Str
		all.kinds[name] = sync.OnceValue(func() *Kind { return fromCRD(crdSpec, name, changed) })
		if version.Get("storage").Bool() {
			all.stored = name
		}
	}
	if all.stored == "" {
		return nil
	}
	return all
}

// StoredVersion names the version that holds all of an object, if the others are only views of
// some of its fields. It is empty for every other kind, whose conversions cannot be computed.
func (k *Kind) StoredVersion() string {
	if k.versions == nil {
		return ""
	}
	return k.versions.stored
}

// Through returns what is left of an object once it has passed through another version, and is back in the kind's.
// It is the object itself unless the kind has a StoredVersion.
func (k *Kind) Through(version string, body model.Value) model.Value {
	if k.versions == nil || body == model.Absent {
		return body
	}
	for _, name := range []string{version, k.versions.stored} {
		schemaOf, listed := k.versions.kinds[name]
		if listed && schemaOf() != nil && schemaOf().Prunes {
			body = schemaOf().Pruned(body)
		}
	}
	return k.Relabelled(body)
}

// Declares reports whether the schema has a place for every field of an object or a patch.
func (k *Kind) Declares(body model.Value) bool { return len(k.Diff(k.Pruned(body), body)) == 0 }

// Relabelled gives an object the kind's apiVersion.
func (k *Kind) Relabelled(body model.Value) model.Value {
	return WithMember(body, "apiVersion", model.Value(strconv.Quote(k.GVK.GroupVersion().String())))
}

// VersionOf returns the API version of an object or a manifest, without its group.
func VersionOf(body model.Value) string {
	apiVersion := Text(body, "apiVersion")
	return apiVersion[strings.LastIndex(apiVersion, "/")+1:]
}

// Undeclared returns a field of an object that one of the kind's versions has no place for, or "".
func (k *Kind) Undeclared(version string, body model.Value) model.Path {
	if k.versions == nil || version == k.versions.stored {
		return ""
	}
	dropped := k.Diff(k.Through(k.versions.stored, body), k.Through(version, body))
	if len(dropped) == 0 {
		return ""
	}
	return dropped[0].Root
}
