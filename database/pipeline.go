// Package database joins the stages: batches from ingest become stored
// evidence, and analyze turns each object's evidence into stored rows.
//
// Evidence is committed together with a mark on each object that it concerns,
// and an object's new rows together with the removal of that mark. So work may
// stop at any moment, and the next Analyze finishes it.
package database

import (
	"cmp"
	"context"
	"fmt"
	"runtime"
	"strconv"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/semaphore"

	"github.com/fieldtrail/fieldtrail/analyze"
	"github.com/fieldtrail/fieldtrail/ingest"
	"github.com/fieldtrail/fieldtrail/internal/model"
	"github.com/fieldtrail/fieldtrail/internal/store"
)

// Options configure a Pipeline. The zero value suits a whole cluster.
type Options struct {
	// Cluster names the cluster that ReadOptions reads. If it is set, Prune leaves the others alone.
	Cluster string
	// Shard is the share of the objects to keep. A database remembers its shard; zero means that one.
	Shard store.Shard
	// TrackEphemeral gives Events, Leases and review requests a field history. A database remembers it.
	TrackEphemeral bool
	// Budget sizes the buffers. Zero means that of the default memory limit.
	Budget Budget
	// Progress, if set, is told how many of the objects have been analyzed or pruned.
	Progress func(done, total int)
	// Note, if set, is given warnings and assumptions for the user, each a whole sentence.
	Note func(string)
}

// Pipeline writes to one store. It is safe for concurrent use, and Add and Flush
// do not wait for a running Analyze to end. Once a flush has failed, they fail until Recover.
type Pipeline struct {
	store   *store.Store
	options Options

	clusters atomic.Pointer[map[string]string]
	// keyLost is set while the key of the stored hashes is not at hand.
	keyLost atomic.Bool

	// mutex guards the fields below it.
	mutex   sync.Mutex
	buffer  *buffer
	summary Summary
	// keyToStamp is the key's fingerprint, until the first hash under it is stored.
	keyToStamp string
	failure    error

	// flushing is held while a buffer is being stored.
	flushing sync.Mutex
	// deriving is held by Analyze and Prune.
	deriving    sync.Mutex
	definitions *definitions
	// cores lets all lanes together analyze one object on each core, which is what the budget allows for.
	cores *semaphore.Weighted
}

// New starts a pipeline on a store that is open for writing. If another version
// of the analyzer derived the rows, the next Analyze derives them all again.
func New(ctx context.Context, s *store.Store, options Options) (*Pipeline, error) {
	options.Budget = cmp.Or(options.Budget, NewBudget(0))
	if options.Progress == nil {
		options.Progress = func(int, int) {}
	}
	if options.Note == nil {
		options.Note = func(string) {}
	}
	p := &Pipeline{
		store: s, options: options, buffer: newBuffer(),
		definitions: newDefinitions(), cores: semaphore.NewWeighted(int64(runtime.GOMAXPROCS(0))),
	}
	return p, s.Update(ctx, func(tx *store.Tx) error {
		if err := p.adoptShard(ctx, tx); err != nil {
			return err
		}
		if err := p.recordClusters(ctx, tx, nil); err != nil {
			return err
		}
		return p.adoptAnalysis(ctx, tx)
	})
}

func (p *Pipeline) adoptShard(ctx context.Context, tx *store.Tx) error {
	recorded, err := tx.Setting(ctx, store.SettingShard)
	if err != nil {
		return err
	}
	if recorded == "" {
		p.options.Shard = cmp.Or(p.options.Shard, store.Whole)
		tx.Set(ctx, store.SettingShard, p.options.Shard.String())
		return nil
	}
	held, err := store.ParseShard(recorded)
	if err != nil {
		return err
	}
	p.options.Shard = cmp.Or(p.options.Shard, held)
	if p.options.Shard != held {
		return fmt.Errorf("%s holds shard %s, not %s; give each shard a --db of its own", p.store.Path(), held, p.options.Shard)
	}
	return nil
}

// analysis is what, besides the evidence, the rows and checkpoints depend on.
type analysis struct {
	current        bool // derived by this version of the analyzer
	trackEphemeral bool
}

func recordedAnalysis(ctx context.Context, tx *store.Tx) (analysis, error) {
	version, err := tx.Setting(ctx, store.SettingAnalyzer)
	if err != nil {
		return analysis{}, err
	}
	ephemeral, err := tx.Setting(ctx, store.SettingEphemeral)
	return analysis{current: version == strconv.Itoa(analyze.Version), trackEphemeral: ephemeral == "true"}, err
}

func (p *Pipeline) adoptAnalysis(ctx context.Context, tx *store.Tx) error {
	recorded, err := recordedAnalysis(ctx, tx)
	if err != nil {
		return err
	}
	p.options.TrackEphemeral = p.options.TrackEphemeral || recorded.trackEphemeral
	outdated, err := tx.Setting(ctx, store.SettingOutdated)
	if err != nil || outdated == "" && recorded.current && recorded.trackEphemeral == p.options.TrackEphemeral {
		return err
	}
	tx.Set(ctx, store.SettingOutdated, "")
	tx.Set(ctx, store.SettingAnalyzer, strconv.Itoa(analyze.Version))
	tx.Set(ctx, store.SettingEphemeral, strconv.FormatBool(p.options.TrackEphemeral))
	tx.MarkAll(ctx)
	return nil
}

// ReadOptions returns the options for reading input into this pipeline's
// database: its cluster, shard, key for Secrets and known custom resources.
func (p *Pipeline) ReadOptions(ctx context.Context) (ingest.Options, error) {
	key, err := p.secretKey(ctx)
	if err != nil {
		return ingest.Options{}, err
	}
	var custom []model.ResourceNames
	err = p.store.View(ctx, func(tx *store.Tx) (err error) {
		custom, err = tx.ResourceNames(ctx, p.options.Cluster)
		return err
	})
	if err != nil {
		return ingest.Options{}, err
	}

	options := ingest.Options{Cluster: p.options.Cluster, KnownClusters: p.knownClusters, SecretKey: key, Exclude: p.store.Files()}
	options.Plural = func(group, kind string) (string, bool) {
		for _, names := range custom {
			if names.Group == group && names.Kind == kind {
				return names.Plural, true
			}
		}
		return "", false
	}
	if !p.options.TrackEphemeral {
		options.KeepBodies = model.Object.HasHistory
	}
	if p.options.Shard != store.Whole {
		options.Keep = p.options.Shard.Needs
	}
	return options, nil
}
