package database

import (
	"context"
	"fmt"
	"sync"

	"github.com/fieldtrail/fieldtrail/analyze"
	"github.com/fieldtrail/fieldtrail/internal/store"
	"github.com/fieldtrail/fieldtrail/query"
)

const (
	// mostFacts is about the most facts that all lanes together join at once. One namespace is never split.
	mostFacts = 40_000
	// fewestFacts is about the fewest that are worth the queries of a batch.
	fewestFacts = 2_500
)

// join is the stage that joins objects. It brings the deploys and the effects up to date with the rows that the folds have emitted.
func (p *Pipeline) join(ctx context.Context) error {
	return p.store.Update(ctx, func(tx *store.Tx) error {
		unjoined, err := tx.Unjoined(ctx)
		if err != nil || !unjoined {
			return err
		}
		tx.MarkJoined(ctx)
		if p.options.Shard != store.Whole {
			return nil // a shard holds only a share of the objects, and would join them wrongly
		}
		if err := tx.JoinDeploys(ctx); err != nil {
			return err
		}
		return joinEffects(ctx, p.store, tx, p.options.Budget.lanesIn(p.store))
	})
}

// Open opens a database or an export for questions. No shard can tell effects by itself, so an export of shards is joined in memory.
func Open(ctx context.Context, path string, options store.Options) (*store.Store, error) {
	s, err := store.Open(ctx, path, options)
	if err != nil {
		return nil, err
	}
	if err := s.JoinShards(ctx, func(tx *store.Tx) error { return joinEffects(ctx, s, tx, 1) }); err != nil {
		_ = s.Close() // err says what went wrong
		return nil, fmt.Errorf("cannot join the shards in %s: %w", path, err)
	}
	return s, nil
}

// joinEffects replaces the effects of the namespaces whose facts, or whose dependencies' facts, have changed.
func joinEffects(ctx context.Context, s *store.Store, tx *store.Tx, lanes int) error {
	stale, present, err := tx.StalePlaces(ctx)
	if err != nil || len(stale) == 0 {
		return err
	}
	tx.DropEffects(ctx, stale)
	var eventful []store.Place
	for _, place := range stale {
		if present.IsEventful(place) {
			eventful = append(eventful, place)
		} else {
			tx.AddEffects(place, nil, nil, []string{place.Namespace}, present)
		}
	}
	var storing sync.Mutex
	return inLanes(lanes, intoBatches(eventful, present, lanes), func(batch *placeBatch) error {
		joined, err := analyze.Join(query.FactsOf(ctx, NewSource(s), batch.cluster), batch.cluster, batch.namespaces)
		if err != nil {
			return fmt.Errorf("cannot join symptoms to writes: %w", err)
		}
		storing.Lock()
		defer storing.Unlock()
		pruned, err := tx.PrunedEffects(ctx, batch.cluster)
		if err != nil {
			return err
		}
		for _, one := range joined {
			one.Damage, one.Judgements = pruned.Sift(one.Damage, one.Judgements)
			tx.AddEffects(store.Place{Cluster: batch.cluster, Namespace: one.Namespace}, one.Damage, one.Judgements, one.Read, present)
			tx.AddJoinedFindings(one.Findings, one.Deletions)
		}
		return nil
	})
}

// placeBatch is some namespaces of one cluster.
type placeBatch struct {
	cluster    string
	namespaces []string
	facts      int
}

// intoBatches divides sorted places so that every lane gets some.
func intoBatches(places []store.Place, present store.FactDigests, lanes int) (batches []placeBatch) {
	facts := 0
	for _, place := range places {
		facts += present.Count(place)
	}
	size := max(min(facts, mostFacts)/lanes, fewestFacts)
	for _, place := range places {
		last := len(batches) - 1
		if last < 0 || batches[last].cluster != place.Cluster || batches[last].facts >= size {
			batches = append(batches, placeBatch{cluster: place.Cluster})
			last++
		}
		batches[last].namespaces = append(batches[last].namespaces, place.Namespace)
		batches[last].facts += present.Count(place)
	}
	return batches
}
