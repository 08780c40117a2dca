package intent

import (
	"regexp"
	"slices"

	"github.com/tidwall/gjson"

	"github.com/fieldtrail/fieldtrail/analyze/internal/object"
	"github.com/fieldtrail/fieldtrail/internal/model"
)

var sealedScalar = regexp.MustCompile(`"` + model.SealedPrefix + `[0-9a-f]+"`)

// unseal opens each sealed scalar of a manifest that one of the values holds in the clear.
func (d *Deployers) unseal(manifest model.Value, plain ...model.Value) model.Value {
	if !manifest.IsSealed() || len(d.context.SecretKey) == 0 {
		return manifest
	}
	seal, opened := model.Sealer(d.context.SecretKey), map[string]string{}
	var learn func(gjson.Result)
	learn = func(value gjson.Result) {
		switch value.Type {
		case gjson.JSON:
			for _, child := range value.ForEach {
				learn(child)
			}
		case gjson.String:
			opened[string(seal(value.Str, true))] = value.Raw
		case gjson.Number, gjson.True:
			opened[string(seal(value.Raw, false))] = value.Raw
		}
	}
	for _, value := range plain {
		learn(gjson.Parse(string(value)))
	}
	return model.Value(sealedScalar.ReplaceAllStringFunc(string(manifest), func(sealed string) string {
		if value, known := opened[sealed]; known {
			return value
		}
		return sealed
	}))
}

// Unseal opens, in the releases' manifests, the values that the object takes on.
func (d *Deployers) Unseal(deltas []object.Delta) {
	if !slices.ContainsFunc(d.memory.All, func(i *Intent) bool { return i.Revision != 0 && i.Manifest.IsSealed() }) {
		return
	}
	var plain []model.Value
	for _, delta := range deltas {
		if !delta.Path.Within(object.StatusPath) {
			plain = append(plain, delta.New)
		}
	}
	for n, known := range d.memory.All {
		opened := d.unseal(known.Manifest, plain...)
		if opened != known.Manifest {
			next := *known
			next.Manifest, next.cursor = opened, nil
			d.memory.All[n] = &next
		}
	}
}
