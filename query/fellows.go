package query

import (
	"context"
	"slices"
	"time"

	"github.com/fieldtrail/fieldtrail/internal/finding"
	"github.com/fieldtrail/fieldtrail/internal/fix"
	"github.com/fieldtrail/fieldtrail/internal/model"
)

// mostFellows bounds the objects that one fix has steps for.
const mostFellows = 50

// addFellows gives the fix of a deletion the other objects that share its cause, and the deleted ones that must be back first.
func addFellows(ctx context.Context, source Source, s *fix.Situation) error {
	if s.Kind != model.KindDeleted && s.Kind != model.KindStuck {
		return nil
	}
	fellows, err := fellowsOf(ctx, source, *s)
	if err != nil {
		return err
	}
	s.FellowsOmitted = max(len(fellows)-mostFellows, 0)
	for _, f := range fellows[:len(fellows)-s.FellowsOmitted] {
		live, err := source.StateAt(ctx, f.Object, time.Time{})
		if err != nil {
			return err
		}
		s.Fellows = append(s.Fellows, fix.Situation{Row: f.Row(), Live: live})
	}
	if s.Kind == model.KindStuck {
		return addController(ctx, source, s)
	}
	var homes []model.Object
	for _, lost := range append([]fix.Situation{*s}, s.Fellows...) {
		for _, home := range lost.Object.Homes() {
			if !slices.Contains(homes, home) {
				homes = append(homes, home)
			}
		}
	}
	s.Homes, err = statesAmong(ctx, source, homes, func(home model.ObjectState) bool { return home.Deleted != nil || home.Terminating() })
	return err
}

func fellowsOf(ctx context.Context, source Source, s fix.Situation) ([]Finding, error) {
	params := Params{"cluster": s.Object.Cluster}
	const sameOrigin = `finding_id <> $finding_id AND origin_id IN (SELECT origin_id FROM findings WHERE finding_id = $finding_id)`
	var sharing string
	switch {
	case s.Kind == model.KindDeleted:
		params["finding_id"] = s.ID
		sharing = `kind = 'deleted' AND ` + sameOrigin
	case s.Cause == model.CauseDependents:
		params["finding_id"], params["foreground"] = s.ID, string(finding.ForegroundFinalizer)
		sharing = `kind = 'stuck' AND old_value::VARCHAR <> $foreground AND ` + sameOrigin
	case s.Cause == model.CauseContent:
		params["namespace"] = s.Object.Name
		sharing = `kind = 'stuck' AND namespace = $namespace`
	default:
		return nil, nil
	}
	return Select[Finding](ctx, source, Statement{`
		FROM findings WHERE cluster = $cluster AND state <> 'fixed' AND ` + sharing + ` ORDER BY namespace, resource, name, path`, params})
}

// addController adds the deleted workload of a finalizer's controller, unless its namespace can take nothing new.
func addController(ctx context.Context, source Source, s *fix.Situation) error {
	controller, named := s.Controller()
	if !named {
		return nil
	}
	namespace, err := source.StateAt(ctx, controller.Homes()[0], time.Time{})
	if err != nil || namespace.Deleted != nil || namespace.Terminating() {
		return err
	}
	s.Homes, err = deletedAmong(ctx, source, []model.Object{controller})
	return err
}

// deletedAmong returns the last state of those objects that are gone at the end of the evidence.
func deletedAmong(ctx context.Context, source Source, objects []model.Object) ([]model.ObjectState, error) {
	return statesAmong(ctx, source, objects, func(state model.ObjectState) bool { return state.Deleted != nil })
}

func statesAmong(
	ctx context.Context, source Source, objects []model.Object, fits func(model.ObjectState) bool,
) (states []model.ObjectState, _ error) {
	for _, object := range objects {
		state, err := source.StateAt(ctx, object, time.Time{})
		if err != nil {
			return nil, err
		}
		if fits(state) {
			states = append(states, state)
		}
	}
	return states, nil
}
