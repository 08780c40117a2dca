package redact

import (
	"encoding/base64"
	"slices"
	"strings"

	"github.com/fieldtrail/fieldtrail/ingest/internal/rawjson"
	"github.com/fieldtrail/fieldtrail/internal/model"
	"github.com/fieldtrail/fieldtrail/internal/tool"
)

// secret redacts the value that lies at path in a Secret. Only what is known to be
// harmless is kept: a patch is logged as it was sent, misspelt fields included.
func (r Redactor) secret(path []string, value rawjson.Value) rawjson.Value {
	switch {
	case len(path) == 0:
	case isDirective(path[len(path)-1], value):
		return value
	case len(path) == 1:
		if slices.Contains(plainFields, path[0]) && !value.IsObject() && !value.IsArray() {
			return value
		}
	case path[0] == "data":
		plain, err := base64.StdEncoding.AppendDecode(nil, value.Text())
		if err == nil && value.IsString() {
			return r.Hash(plain)
		}
		return r.whole(value)
	case path[0] == "metadata" && isMetadata(path[1]):
		return value
	case path[0] != "metadata" || path[1] != "annotations":
		return r.whole(value)
	case len(path) == 3:
		return r.annotation(path[2], value)
	}
	if !value.IsObject() {
		return r.whole(value)
	}
	return value.Map(func(key []byte, child rawjson.Value) rawjson.Value {
		return r.secret(append(slices.Clip(path), string(key)), child)
	})
}

var plainFields = []string{"apiVersion", "kind", "type", "immutable"}

func isDirective(key string, value rawjson.Value) bool {
	return key == "$patch" && (value.Is("replace") || value.Is("merge") || value.Is("delete")) ||
		key == "$retainKeys" && value.IsArray()
}

// isMetadata reports whether key is a field of ObjectMeta, or a directive about one.
func isMetadata(key string) bool {
	switch key[strings.LastIndexByte(key, '/')+1:] {
	case "name", "generateName", "namespace", "selfLink", "uid", "resourceVersion", "generation", "creationTimestamp",
		"deletionTimestamp", "deletionGracePeriodSeconds", "labels", "ownerReferences", "finalizers", "managedFields":
		return true
	}
	return false
}

// namingAnnotations hold names and options by definition. Any other may have copied a value, now or before it was rotated.
var namingAnnotations = append(tool.PlainAnnotations(),
	"kubernetes.io/service-account.name", "kubernetes.io/service-account.uid",
	"cert-manager.io/certificate-name", "cert-manager.io/common-name", "cert-manager.io/alt-names",
	"cert-manager.io/issuer-name", "cert-manager.io/issuer-kind", "cert-manager.io/issuer-group",
)

func (r Redactor) annotation(key string, value rawjson.Value) rawjson.Value {
	switch {
	case value.Is(""), value.Is("true"), value.Is("false"), value.IsString() && slices.Contains(namingAnnotations, key):
		return value
	case key == model.LastAppliedAnnotation:
		return r.lastApplied(value, func(manifest rawjson.Value) rawjson.Value { return r.secret(nil, manifest) })
	default:
		return r.whole(value)
	}
}
