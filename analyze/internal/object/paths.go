package object

import "github.com/fieldtrail/fieldtrail/internal/model"

// The places that mean the same in every kind of object.
var (
	MetadataPath    = model.FieldPath("metadata")
	AnnotationsPath = MetadataPath.Field("annotations")
	FinalizersPath  = MetadataPath.Field("finalizers")
	SpecPath        = model.FieldPath("spec")
	DataPath        = model.FieldPath("data")
	StringDataPath  = model.FieldPath("stringData")
	StatusPath      = model.FieldPath("status")
	ConditionsPath  = StatusPath.Field("conditions")
)

// Under returns the paths of some keys of one map.
func Under(parent model.Path, keys ...string) []model.Path {
	paths := make([]model.Path, len(keys))
	for i, key := range keys {
		paths[i] = parent.Field(key)
	}
	return paths
}
