package timeline

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/fieldtrail/fieldtrail/analyze/internal/object"
	"github.com/fieldtrail/fieldtrail/analyze/internal/record"
	"github.com/fieldtrail/fieldtrail/internal/model"
)

var ownersPath = object.MetadataPath.Field("ownerReferences")

// emitController names what the object belongs to, or last did.
func (w *recorder) emitController() {
	if !slices.Contains([]string{"pods", "replicasets", "jobs"}, w.job.Object.Resource) {
		return
	}
	reference := controllerIn(w.Doc.Body, w.Fields)
	if reference == model.Absent && w.Past != nil {
		reference = controllerIn(w.Past.Body, w.Past.Fields)
	}
	if reference == model.Absent {
		return
	}
	owner, apiVersion := w.job.Object, object.Text(reference, "apiVersion")
	owner.Group = apiVersion[:max(strings.LastIndex(apiVersion, "/"), 0)]
	owner.Resource, owner.Name = strings.ToLower(object.Text(reference, "kind"))+"s", object.Text(reference, "name")
	w.out.Controllers = append(w.out.Controllers, owner)
}

// controllerIn returns the reference to an object's controller, or else the last that it lost.
func controllerIn(body model.Value, all record.Fields) (reference model.Value) {
	if current := gjson.Get(string(object.Field(body, "metadata", "ownerReferences")), "#(controller==true)"); current.Exists() {
		return model.Value(current.Raw)
	}
	lostAt := 0
	for path, field := range all {
		lost := field.Previous.Value
		wasController := path.Within(ownersPath) && field.By != nil && object.Field(lost, "controller") == "true"
		if wasController && cmp.Or(cmp.Compare(field.By.Seq, lostAt), cmp.Compare(lost, reference)) > 0 {
			reference, lostAt = lost, field.By.Seq
		}
	}
	return reference
}
