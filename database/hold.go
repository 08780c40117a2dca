package database

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/fieldtrail/fieldtrail/analyze"
	"github.com/fieldtrail/fieldtrail/internal/clock"
	"github.com/fieldtrail/fieldtrail/internal/model"
	"github.com/fieldtrail/fieldtrail/internal/store"
	"github.com/fieldtrail/fieldtrail/query"
)

// hold notes the rows that a prune must spare, so that what is open, and why, stays as it is.
// Evidence is never held: rows from before an object's settled checkpoint are not derived again.
func (r *pruning) hold(ctx context.Context, tx *store.Tx) (err error) {
	tx.ReleaseHolds(ctx)
	tx.HoldFindings(ctx)
	if r.options.Shard != store.Whole {
		tx.HoldAllJoinable(ctx)
	} else {
		if r.deploysFrom, err = tx.SettleDeploys(ctx, r.options.Cluster, r.before); err != nil {
			return err
		}
		if err := r.holdDamage(ctx, tx); err != nil {
			return err
		}
	}
	ids, err := tx.HeldObjects(ctx)
	for _, id := range ids {
		r.held[id] = true
	}
	return err
}

// holdDamage holds what the stage that joins objects needs to tell the effects that are still of the present.
func (r *pruning) holdDamage(ctx context.Context, tx *store.Tx) error {
	places, err := tx.HoldEffects(ctx, r.before)
	if err != nil {
		return err
	}
	since := r.damageFrom
	for _, place := range places {
		for _, namespace := range place.Read {
			read := store.Place{Cluster: place.Cluster, Namespace: namespace}
			since[read] = clock.Earlier(cmp.Or(since[read], place.Since), place.Since)
		}
	}
	tx.HoldFacts(ctx, since, r.before)
	tx.SpareEffects(ctx, r.options.Cluster, r.before)

	// Only the join knows on which objects a symptom depends, so it runs once more, to see whose edits it asks for.
	_, present, err := tx.StalePlaces(ctx)
	if err != nil {
		return err
	}
	var held []store.Place
	for _, place := range places {
		held = append(held, place.Place)
	}
	for _, batch := range intoBatches(held, present, 1) {
		source := watchedEdits{query.FactsOf(ctx, NewSource(r.store), batch.cluster), func(edits []model.Edit) {
			for _, edit := range stillBearing(edits, since) {
				tx.HoldEdit(edit)
			}
		}}
		if _, err := analyze.Join(source, batch.cluster, batch.namespaces); err != nil {
			return fmt.Errorf("cannot tell which writes explain the symptoms: %w", err)
		}
	}
	return nil
}

// watchedEdits shows the edits that it gives to a function too.
type watchedEdits struct {
	analyze.FactSource
	see func([]model.Edit)
}

func (w watchedEdits) Edits(objects []model.Object) ([]model.Edit, error) {
	edits, err := w.FactSource.Edits(objects)
	w.see(edits)
	return edits, err
}

// stillBearing picks the edits since the time of their place, and of the earlier ones what still stood at that time.
func stillBearing(edits []model.Edit, since map[store.Place]time.Time) (bearing []model.Edit) {
	type field struct {
		object model.Object
		path   model.Path
	}
	overwritten := map[field]bool{}
	newestFirst := slices.SortedFunc(slices.Values(edits), func(a, b model.Edit) int { return cmp.Compare(b.Seq, a.Seq) })
	for _, edit := range newestFirst {
		start, isHeld := since[store.Place{Cluster: edit.Object.Cluster, Namespace: edit.Object.Namespace}]
		if !isHeld {
			continue
		}
		if !edit.At.Before(start) {
			bearing = append(bearing, edit)
			continue
		}
		wasOverwritten := func(f model.EditedField) bool {
			defer func() { overwritten[field{edit.Object, f.Path}] = true }()
			return overwritten[field{edit.Object, f.Path}]
		}
		// Of the edits that show no field, the last is kept.
		isLastUnseen := len(edit.Fields) == 0 && !wasOverwritten(model.EditedField{})
		edit.Fields = slices.DeleteFunc(slices.Clone(edit.Fields), wasOverwritten)
		if isLastUnseen || len(edit.Fields) > 0 {
			bearing = append(bearing, edit)
		}
	}
	return bearing
}
