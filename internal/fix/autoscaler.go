package fix

import (
	"strings"

	"github.com/tidwall/gjson"

	"github.com/fieldtrail/fieldtrail/internal/model"
	"github.com/fieldtrail/fieldtrail/internal/tool"
)

const minReplicas, maxReplicas = "minReplicas", "maxReplicas"

// retune puts what a person wanted where an autoscaler reads it: in its limits, or in those of its ScaledObject.
func retune(s Situation) []Fix {
	wanted, rejected := s.New, s.Old
	if s.IsAutoscaler("scale") {
		wanted, rejected = rejected, wanted
	}
	scaler := s.Autoscaler
	if s.Object.Resource == "horizontalpodautoscalers" {
		scaler = s.Live
	}
	hpa, count := gjson.Parse(string(scaler.Document)), gjson.Parse(string(wanted))
	if s.Cause != model.CauseAutoscaler || !hpa.Exists() || scaler.Deleted != nil || count.Type != gjson.Number || count.Int() == 0 {
		return nil
	}
	if tool.OfActor(s.Actor).OnlyDeploys() || tool.OfActor(s.Other).OnlyDeploys() {
		return nil // a count in a manifest is no wish for other limits
	}
	if scaler.Object != s.Object {
		return setLimits(scaler, limitsInTheWay(hpa, count.Int(), gjson.Parse(string(rejected)).Int()), wanted)
	}
	limit := s.Path.Key()
	if limit != minReplicas && limit != maxReplicas {
		return nil
	}
	return setLimits(scaler, []string{limit}, wanted)
}

// limitsInTheWay names the limits that must move for an autoscaler to keep the count that is wanted, and not its own.
func limitsInTheWay(hpa gjson.Result, wanted, own int64) []string {
	switch {
	case wanted > hpa.Get("spec."+maxReplicas).Int():
		return []string{maxReplicas, minReplicas}
	case wanted > own:
		return []string{minReplicas}
	case wanted < hpa.Get("spec."+minReplicas).Int():
		return []string{minReplicas, maxReplicas}
	}
	return []string{maxReplicas}
}

func setLimits(scaler model.ObjectState, limits []string, count model.Value) []Fix {
	hpa := gjson.Parse(string(scaler.Document))
	scaledObject := hpa.Get(`metadata.ownerReferences.#(kind=="ScaledObject")`)
	operations := Patch{test("/spec/scaleTargetRef/name", model.Value(hpa.Get("spec.scaleTargetRef.name").Raw))}
	for _, limit := range limits {
		stored := hpa.Get("spec." + limit)
		switch {
		case scaledObject.Exists():
			limit = strings.TrimSuffix(limit, "s") + "Count"
		case stored.Exists():
			operations = append(operations, test("/spec/"+limit, model.Value(stored.Raw)))
		}
		operations = append(operations, add("/spec/"+limit, count))
	}
	target, why := scaler.Object, "The autoscaler keeps the count within these limits, whatever is set by hand."
	if scaledObject.Exists() {
		target.Group, target.Resource, target.Name = "keda.sh", "scaledobjects", scaledObject.Get("name").Str
		why = "KEDA writes the autoscaler from its ScaledObject, and undoes any other change."
	}
	step := operations.step(target, why)
	step.Untested = scaledObject.Exists()
	return []Fix{{
		Title: "Set the limit in " + target.String(), Steps: []Step{step},
		Notes: []string{"Put the same in the manifest of " + target.String() + ", or its next deploy undoes it."},
	}}
}
