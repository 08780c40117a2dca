package database

import (
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/fieldtrail/fieldtrail/internal/model"
)

// retryWithVariables replaces each prediction that lacked the variables which other objects give, if the evidence shows those objects.
func (s Source) retryWithVariables(ctx context.Context, trials []model.Trial, all []model.Prediction) error {
	// A source that this deploy changes gives its old values to one reconcile, and its new ones to the next.
	changing := map[model.Object]bool{}
	for i, p := range all {
		changing[trials[i].Object] = p.Verdict != model.VerdictUnchanged
	}
	given := map[model.Object]map[string]string{}
	var again []model.Trial
	var places []int
	for i, trial := range trials {
		sources := all[i].VariablesFrom
		for _, source := range sources {
			if _, read := given[source]; read || changing[source] {
				continue
			}
			state, err := s.StateAt(ctx, source, time.Time{})
			if err != nil {
				return err
			}
			given[source] = variablesIn(state)
		}
		if len(sources) == 0 || slices.ContainsFunc(sources, func(source model.Object) bool { return given[source] == nil }) {
			continue
		}
		trial.Variables = map[string]string{}
		for _, source := range sources {
			maps.Copy(trial.Variables, given[source])
		}
		again, places = append(again, trial), append(places, i)
	}
	filled, err := s.tryEach(ctx, again)
	for i, p := range filled {
		all[places[i]] = p
	}
	return err
}

// variablesIn reads a ConfigMap or a Secret as Flux does. It is nil unless the evidence shows the object as it stands.
func variablesIn(state model.ObjectState) map[string]string {
	if state.Document == model.Absent || state.Deleted != nil || state.Partial || state.UnseenWrites > 0 {
		return nil
	}
	variables := map[string]string{}
	for name, value := range gjson.Get(string(state.Document), "data").Map() {
		variables[name] = strings.ReplaceAll(value.Str, "\n", "")
		if state.Object.IsSecret() || strings.Contains(value.Str, model.RedactedPrefix) {
			variables[name] = "${" + name + "}" // its value is not kept, so it stays a variable
		}
	}
	return variables
}
