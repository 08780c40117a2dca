package query

import (
	"context"
	"errors"
	"math"
	"time"

	"github.com/tidwall/gjson"

	"github.com/fieldtrail/fieldtrail/internal/finding"
	"github.com/fieldtrail/fieldtrail/internal/fix"
	"github.com/fieldtrail/fieldtrail/internal/model"
	"github.com/fieldtrail/fieldtrail/query/internal/clause"
)

// Fixes lists the ways to end a finding, the recommended one first. Where they can be, their steps are played offline.
func Fixes(ctx context.Context, source Source, f Finding) ([]fix.Fix, error) {
	situation, err := situationOf(ctx, source, f)
	if err != nil {
		return nil, err
	}
	return situation.Fixes(func(steps model.Rehearsal) (model.Prediction, error) {
		played, err := Try(ctx, source, []model.Trial{{Object: f.Object, Rehearsal: &steps}})
		if err == nil && len(played) != 1 {
			err = errors.New("the steps were not played")
		}
		if err != nil {
			return model.Prediction{}, err
		}
		return played[0], nil
	})
}

func situationOf(ctx context.Context, source Source, f Finding) (s fix.Situation, err error) {
	s.Row = f.Row()
	if s.State == model.StateFixed {
		return s, nil
	}
	if s.Live, err = source.StateAt(ctx, f.Object, time.Time{}); err != nil {
		return s, err
	}
	params := Params{"audit_id": string(f.AuditID)}
	open, err := Select[Finding](ctx, source, Statement{`
		FROM findings WHERE ` + Filter{Object: f.Object, Cluster: f.Cluster}.Where(params, "ts") + ` AND state <> 'fixed'
		QUALIFY audit_id = $audit_id OR row_number() OVER (PARTITION BY kind, path, other_manager ORDER BY seq DESC) = 1
		ORDER BY seq DESC, path`, params})
	if err != nil {
		return s, err
	}
	for _, other := range open {
		s.Open = append(s.Open, other.Row())
	}
	if s.Harmful, err = harmfulValues(ctx, source, f.Object); err != nil {
		return s, err
	}
	if err := addFellows(ctx, source, &s); err != nil {
		return s, err
	}
	if f.Cause == model.CauseAutoscaler || f.Kind == model.KindReset {
		s.Autoscaler, err = autoscalerOf(ctx, source, s.Live)
	}
	return s, err
}

// harmfulValues lists the values of an object's fields that were the cause of some damage.
func harmfulValues(ctx context.Context, source Source, object model.Object) ([]fix.Edit, error) {
	params := Params{}
	return Select[fix.Edit](ctx, source, Statement{`
		SELECT DISTINCT path, harmful_value::JSON AS value FROM internal.judgements
		WHERE NOT repair AND ` + Filter{Object: object}.Where(params, "") + ` ORDER BY ALL`, params})
}

// autoscalerOf returns the one HorizontalPodAutoscaler that scales an object, or the zero state.
func autoscalerOf(ctx context.Context, source Source, target model.ObjectState) (model.ObjectState, error) {
	found, err := Select[model.Object](ctx, source, Statement{`
		FROM ` + clause.ScaleTargets(`cluster = $cluster AND resource = 'horizontalpodautoscalers' AND namespace = $namespace AND to_seq IS NULL`) + `
		WHERE list_contains(target_names, $name::VARCHAR) AND list_contains(target_kinds, lower($kind::VARCHAR))`,
		Params{"cluster": target.Object.Cluster, "namespace": target.Object.Namespace, "name": target.Object.Name,
			"kind": gjson.Get(string(target.Document), "kind").Str}})
	if err != nil || len(found) != 1 {
		return model.ObjectState{}, err
	}
	return source.StateAt(ctx, found[0], time.Time{})
}

// Row is the finding as the catalogue takes it.
func (f Finding) Row() finding.Row {
	row := finding.Row{Object: f.Object, Finding: model.Finding{
		ID: f.FindingID, At: f.At, AuditID: string(f.AuditID), State: f.State,
		Kind: f.Kind, Severity: f.Severity, Path: f.Parsed, Actor: f.Actor(), Other: f.Other(), Old: f.Old, New: f.New,
		Mechanism: model.Mechanism(f.Mechanism), Webhook: string(f.Webhook), Reverts: f.Reverts, Atomic: f.Atomic,
		LostEntries: f.LostEntries, AddedEntries: f.AddedEntries, FieldCount: f.FieldCount, Cause: f.Cause,
		WriteCount: f.WriteCount, Detail: string(f.Detail),
		Resolution: model.Resolution(f.Resolution), Forecast: model.Forecast(f.Forecast), Summary: f.Summary, Advice: string(f.Advice),
	}}
	row.Deployer, row.Other.Deployer = model.DeployerName(f.Deployer), model.DeployerName(f.OtherDeployer)
	if f.LivedSeconds != nil {
		row.Lived = time.Duration(math.Round(*f.LivedSeconds*1e6)) * time.Microsecond
	}
	return row
}
