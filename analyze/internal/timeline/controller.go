package timeline

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/fieldtrail/fieldtrail/analyze/internal/object"
	"github.com/fieldtrail/fieldtrail/internal/model"
)

var ownersPath = object.MetadataPath.Field("ownerReferences")

// emitController names what the object belongs to, or last did.
func (f *fold) emitController() {
	if !slices.Contains([]string{"pods", "replicasets", "jobs"}, f.job.Object.Resource) {
		return
	}
	reference := controllerIn(f.Doc.Body, f.Fields)
	if reference == model.Absent && f.Past != nil {
		reference = controllerIn(f.Past.Body, f.Past.Fields)
	}
	if reference == model.Absent {
		return
	}
	owner, apiVersion := f.job.Object, object.Text(reference, "apiVersion")
	owner.Group = apiVersion[:max(strings.LastIndex(apiVersion, "/"), 0)]
	owner.Resource, owner.Name = strings.ToLower(object.Text(reference, "kind"))+"s", object.Text(reference, "name")
	f.out.Controllers = append(f.out.Controllers, owner)
}

// controllerIn returns the reference to an object's controller, or else the last that it lost.
func controllerIn(body model.Value, all fields) (reference model.Value) {
	if current := gjson.Get(string(object.Field(body, "metadata", "ownerReferences")), "#(controller==true)"); current.Exists() {
		return model.Value(current.Raw)
	}
	lostAt := 0
	for path, field := range all {
		if lost := field.Previous.Value; path.Within(ownersPath) && field.By != nil && object.Field(lost, "controller") == "true" &&
			cmp.Or(cmp.Compare(field.By.Seq, lostAt), cmp.Compare(lost, reference)) > 0 {
			reference, lostAt = lost, field.By.Seq
		}
	}
	return reference
}
