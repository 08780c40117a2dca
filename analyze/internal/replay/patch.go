package replay

import (
	"encoding/json"
	"errors"
	"slices"
	"strings"

	jsonpatch "github.com/evanphx/json-patch/v5"
	kjson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/strategicpatch"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/fieldtrail/fieldtrail/analyze/internal/apiserver"
	"github.com/fieldtrail/fieldtrail/analyze/internal/object"
	"github.com/fieldtrail/fieldtrail/internal/model"
)

// Patch applies a JSON, merge or strategic merge patch. The result has managedFields
// only if the patch mentions them.
func (w Writer) Patch(live object.Document, patch model.Value, method model.Method) (_ model.Value, err error) {
	defer survive(&err)
	target := live.Body
	if strings.Contains(string(patch), "managedFields") {
		target = live.Joined()
	}
	if method == model.MethodJSONPatch {
		return jsonPatch(target, patch)
	}
	if method != model.MethodStrategicPatch {
		patched, err := jsonpatch.MergePatch([]byte(target), []byte(patch))
		return model.Value(patched), err
	}
	goType, err := scheme.Scheme.New(w.Kind.GVK)
	if err != nil {
		return model.Absent, err
	}
	patched, err := strategicpatch.StrategicMergePatch([]byte(target), []byte(patch), goType)
	return model.Value(patched), err
}

// jsonPatch applies a patch that the server accepted. Its preconditions held there,
// and may concern bookkeeping that a replayed object lacks.
func jsonPatch(target, patch model.Value) (_ model.Value, err error) {
	defer survive(&err)
	operations, err := jsonpatch.DecodePatch([]byte(patch))
	if err != nil {
		return model.Absent, err
	}
	operations = slices.DeleteFunc(operations, func(operation jsonpatch.Operation) bool {
		path, _ := operation.Path()
		return operation.Kind() == "test" || path == "/metadata/resourceVersion"
	})
	options := jsonpatch.NewApplyOptions()
	options.EnsurePathExistsOnAdd, options.AllowMissingPathOnRemove = true, true
	options.AccumulatedCopySizeLimit = maxCopied
	patched, err := operations.ApplyWithOptions([]byte(target), options)
	if err == nil && !strings.HasPrefix(string(patched), "{") {
		err = errors.New("the patch leaves no object")
	}
	return model.Value(patched), err
}

// maxCopied is the server's own limit on what a JSON patch may copy.
const maxCopied = 3 << 20

// Admit applies the logged patches of mutating webhooks. It reports whether all were there and applied.
func (w Writer) Admit(body model.Value, webhooks []model.Webhook) (model.Value, bool) {
	complete := true
	for _, webhook := range webhooks {
		if patched, err := jsonPatch(body, webhook.Patch); err == nil {
			body = w.Decoded(patched)
		} else {
			complete = false
		}
	}
	return body, complete
}

// Decoded returns the object as the server reads it: respelt, without unknown fields, and with defaults.
func (w Writer) Decoded(body model.Value) model.Value {
	switch {
	case w.Kind.BuiltIn && w.Kind.GVK.Kind == "Secret":
		// Redacted values are not base64, which the Go type demands.
		return w.Kind.WithDefaults(w.Kind.Pruned(object.FoldStringData(body)))
	case w.Kind.BuiltIn:
		if defaulted, err := apiserver.Defaulted(w.Kind.GVK, body); err == nil {
			return defaulted
		}
		return w.throughGoType(w.Kind.WithDefaults(body))
	case w.Kind.Prunes:
		body = w.Kind.Pruned(body)
	}
	return w.Kind.WithDefaults(body)
}

func (w Writer) throughGoType(body model.Value) model.Value {
	decoded, err := scheme.Scheme.New(w.Kind.GVK)
	if err != nil || kjson.Unmarshal([]byte(body), decoded) != nil {
		return body
	}
	text, err := json.Marshal(decoded)
	if err != nil {
		return body
	}
	return model.Value(text)
}
