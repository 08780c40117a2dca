package apiserver

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"slices"

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/api/validate/content"
	"k8s.io/apimachinery/pkg/api/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	kjson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/apiserver/pkg/endpoints/request"

	"github.com/fieldtrail/fieldtrail/internal/model"
)

// Validate returns what servers of every version have against live becoming next. Without live, next is created.
// custom is the schema of a custom resource, or nil. Of a kind whose rules are not at hand, only the metadata is validated.
func Validate(kind schema.GroupVersionKind, custom *Custom, live, next model.Value) field.ErrorList {
	faults := func(as func() func(), next model.Value) field.ErrorList {
		defer as()()
		return validate(kind, custom, live, next)
	}
	found := faults(asOldest, next)
	if len(found) > 0 && live != model.Absent {
		// A rule that the stored object breaks is one that its server does not have.
		tolerated := faults(asOldest, live)
		found = slices.DeleteFunc(found, func(fault *field.Error) bool { return has(tolerated, fault) })
	}
	if len(found) == 0 {
		return nil
	}
	return slices.DeleteFunc(faults(asNewest, next), func(fault *field.Error) bool { return !has(found, fault) })
}

// has ignores the wording, which differs between versions.
func has(faults field.ErrorList, wanted *field.Error) bool {
	return slices.ContainsFunc(faults, func(fault *field.Error) bool { return fault.Field == wanted.Field && fault.Type == wanted.Type })
}

func validate(kind schema.GroupVersionKind, custom *Custom, live, next model.Value) field.ErrorList {
	ctx := logr.NewContext(context.Background(), logr.Discard())
	ctx = request.WithRequestInfo(ctx, &request.RequestInfo{APIGroup: kind.Group, APIVersion: kind.Version})
	rules, hasRules := rulesByKind()[kind.GroupKind()]
	var faults field.ErrorList
	switch {
	case custom != nil:
		faults = append(validateMetadata(next, validation.NameIsDNSSubdomain), custom.validate(ctx, live, next)...)
	case hasRules && Knows(kind):
		faults = rules.validate(ctx, kind, live, next)
	default:
		faults = validateMetadata(next, fitsInPath)
	}
	return slices.DeleteFunc(faults, func(fault *field.Error) bool { return fault.Type == field.ErrorTypeInternal })
}

func validateMetadata(body model.Value, validateName validation.ValidateNameFunc) field.ErrorList {
	var object metav1.PartialObjectMetadata
	if err := kjson.Unmarshal([]byte(body), &object); err != nil {
		return field.ErrorList{field.TypeInvalid(field.NewPath("metadata"), field.OmitValueType{}, err.Error())}
	}
	return validation.ValidateObjectMeta(&object.ObjectMeta, object.Namespace != "", validateName, field.NewPath("metadata"))
}

// validate finds no fault with what it cannot decode, such as a value that is known only by its hash.
func (r rules) validate(ctx context.Context, kind schema.GroupVersionKind, live, next model.Value) field.ErrorList {
	sent, sentMeta := r.received(kind, next)
	if sent == nil {
		return nil
	}
	if live == model.Absent {
		return r.create(ctx, sent)
	}
	stored, storedMeta := r.received(kind, live)
	if stored == nil {
		return nil
	}
	sentMeta.SetCreationTimestamp(storedMeta.GetCreationTimestamp())
	sentMeta.SetDeletionTimestamp(storedMeta.GetDeletionTimestamp())
	sentMeta.SetDeletionGracePeriodSeconds(storedMeta.GetDeletionGracePeriodSeconds())
	return r.update(ctx, sent, stored)
}

// received decodes an object, and fills in what the server does before it validates one. It returns nil if it cannot.
func (r rules) received(kind schema.GroupVersionKind, body model.Value) (runtime.Object, metav1.Object) {
	if kind.GroupKind() == secretKind {
		body = withStandIns(body)
	}
	object, err := decode(kind, body)
	if err != nil {
		return nil, nil
	}
	metadata, err := meta.Accessor(object)
	if err != nil {
		return nil, nil
	}
	metadata.SetUID("uid")
	metadata.SetResourceVersion("1")
	metadata.SetGeneration(1)
	metadata.SetNamespace("")
	if r.namespaced {
		metadata.SetNamespace(metav1.NamespaceDefault)
	}
	return object, metadata
}

// withStandIns gives a Secret, for each hash of a value, a value that every type of Secret takes: a JSON object in base64.
func withStandIns(secret model.Value) model.Value {
	var members, data map[string]json.RawMessage
	if json.Unmarshal([]byte(secret), &members) != nil || json.Unmarshal(members["data"], &data) != nil {
		return secret
	}
	for key, hash := range data {
		data[key] = []byte(`"` + base64.StdEncoding.EncodeToString([]byte(`{"hash":`+string(hash)+`}`)) + `"`)
	}
	members["data"], _ = json.Marshal(data) // what was decoded encodes
	text, _ := json.Marshal(members)
	return model.Value(text)
}

// fitsInPath is the least that the server asks of any name, or of the prefix of one.
func fitsInPath(name string, isPrefix bool) []string {
	if isPrefix {
		return content.IsPathSegmentPrefix(name)
	}
	return content.IsPathSegmentName(name)
}
