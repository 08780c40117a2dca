package replay

import (
	"bytes"
	"cmp"
	"encoding/json"

	jsonpatch "github.com/evanphx/json-patch/v5"
	"k8s.io/apimachinery/pkg/util/jsonmergepatch"
	"k8s.io/apimachinery/pkg/util/strategicpatch"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/fieldtrail/fieldtrail/analyze/internal/object"
	"github.com/fieldtrail/fieldtrail/internal/model"
)

var lastAppliedKey = model.LastAppliedPath.Keys()

// applyClientSide sends the patch that leads from the tool's last manifest to this one. Helm keeps
// that in its release; kubectl, and Argo CD which embeds it, in an annotation.
func (d Deploy) applyClientSide(live object.Document, asked model.Value) (Played, error) {
	original := cmp.Or(d.Released, d.Manifest) // Helm adopts an object as if it had released it
	if !d.tool().Releases() {
		original = object.LastApplied(live.Body)
		var err error
		asked, err = withLastApplied(asked, live.Body)
		if err != nil {
			return Played{}, err
		}
	}
	if live.Body == model.Absent {
		return d.write(live, model.VerbCreate, asked, asked)
	}
	patch, method, err := d.createPatch([]byte(original), []byte(asked), []byte(live.Body))
	if err != nil {
		return Played{}, err
	}
	patched, err := d.writer().Patch(live, model.Value(patch), method)
	if err != nil {
		return Played{}, err
	}
	return d.write(live, model.VerbPatch, model.Value(patch), patched)
}

func (d Deploy) createPatch(original, modified, current []byte) (patch []byte, method model.Method, err error) {
	switch goType, unknown := scheme.Scheme.New(d.Kind.GVK); {
	case unknown == nil:
		directions, err := strategicpatch.NewPatchMetaFromStruct(goType)
		if err != nil {
			return nil, "", err
		}
		patch, err = strategicpatch.CreateThreeWayMergePatch(original, modified, current, directions, true)
		return patch, model.MethodStrategicPatch, err
	case d.patchesTwoWay():
		patch, err = jsonpatch.CreateMergePatch(original, modified)
	default:
		patch, err = jsonmergepatch.CreateThreeWayJSONMergePatch(original, modified, current)
	}
	return patch, model.MethodMergePatch, err
}

// patchesTwoWay reports whether a tool sends only what differs between its two manifests, and never
// looks at the live object. Client-side Helm does that to custom resources.
func (d Deploy) patchesTwoWay() bool {
	return d.tool().Releases() && !d.Kind.BuiltIn && d.Kind.GVK.Group != "apiextensions.k8s.io"
}

// withLastApplied makes a manifest hold itself, spelt as kubectl spells it.
func withLastApplied(manifest, live model.Value) (model.Value, error) {
	manifest = object.WithField(manifest, lastAppliedKey, model.Absent)
	if object.Equal(manifest, object.WithField(object.LastApplied(live), lastAppliedKey, model.Absent)) {
		return object.WithField(manifest, lastAppliedKey, object.Field(live, lastAppliedKey...)), nil
	}
	decoded, err := decode(manifest)
	if err != nil {
		return model.Absent, err
	}
	var sorted bytes.Buffer
	if err := json.NewEncoder(&sorted).Encode(decoded.Object); err != nil {
		return model.Absent, err
	}
	return object.WithField(manifest, lastAppliedKey, quote(sorted.String())), nil
}

func quote(text string) model.Value {
	quoted, _ := json.Marshal(text) // a string always encodes
	return model.Value(quoted)
}
