package apiserver

import (
	"context"
	"encoding/json"

	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	structuralschema "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/cel"
	celmodel "k8s.io/apiextensions-apiserver/pkg/apiserver/schema/cel/model"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/listtype"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/objectmeta"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/validation"
	kjson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/validation/field"
	celconfig "k8s.io/apiserver/pkg/apis/cel"
	"k8s.io/apiserver/pkg/cel/common"

	"github.com/fieldtrail/fieldtrail/internal/model"
)

// Custom validates one version of a custom resource, by its schema and its CEL rules.
type Custom struct {
	schema     validation.SchemaValidator
	structural *structuralschema.Structural
	// rules is nil if the schema has none.
	rules *cel.Validator
}

// NewCustom compiles the openAPIV3Schema of a CRD's version. It returns nil for one that no server would take.
func NewCustom(openAPI model.Value) *Custom {
	defer asOldest()()
	var versioned apiextensionsv1.JSONSchemaProps
	if json.Unmarshal([]byte(openAPI), &versioned) != nil {
		return nil
	}
	var internal apiextensions.JSONSchemaProps
	if apiextensionsv1.Convert_v1_JSONSchemaProps_To_apiextensions_JSONSchemaProps(&versioned, &internal, nil) != nil {
		return nil
	}
	structural, err := structuralschema.NewStructural(&internal)
	if err != nil {
		return nil
	}
	schema, _, err := validation.NewSchemaValidator(&internal)
	if err != nil {
		return nil
	}
	return &Custom{schema: schema, structural: structural, rules: cel.NewValidator(structural, true, celconfig.PerCallLimit)}
}

// validate takes the steps of the server's strategy for custom resources. On an update, a value that stays need not be valid.
func (c *Custom) validate(ctx context.Context, live, next model.Value) field.ErrorList {
	var sent, stored any // as the validators take them
	if kjson.Unmarshal([]byte(next), &sent) != nil {
		return nil
	}
	var (
		faults  field.ErrorList
		options []cel.Option
	)
	if kjson.Unmarshal([]byte(live), &stored) == nil {
		both := common.NewCorrelatedObject(sent, stored, &celmodel.Structural{Structural: c.structural})
		faults = validation.ValidateCustomResourceUpdate(nil, sent, stored, c.schema, validation.WithRatcheting(both))
		options = append(options, cel.WithRatcheting(both))
	} else {
		faults = validation.ValidateCustomResource(nil, sent, c.schema)
	}
	faults = append(faults, objectmeta.Validate(ctx, nil, sent, c.structural, false)...)
	if members, isObject := sent.(map[string]any); isObject {
		faults = append(faults, listtype.ValidateListSetsAndMaps(nil, c.structural, members)...)
	}
	if len(faults) > 0 || c.rules == nil {
		return faults // CEL rules take the schema for granted
	}
	faults, _ = c.rules.Validate(ctx, nil, c.structural, sent, stored, celconfig.RuntimeCELCostBudget, options...)
	return faults
}
