package cmd

import (
	"context"
	"runtime/debug"

	"github.com/fieldtrail/fieldtrail/database"
	"github.com/fieldtrail/fieldtrail/query"
)

// sourceOptions are the ways in which a command may depart from plain reading.
type sourceOptions struct {
	// allowFiles lets SQL read files and URLs.
	allowFiles bool
}

// openSource opens what the global flags name, for reading. Every asking command gets its answers through it.
func (a *app) openSource(ctx context.Context, options sourceOptions) (source query.Source, closeSource func() error, err error) {
	if a.opened != nil {
		return a.opened, func() error { return nil }, nil
	}
	budget := database.NewBudget(int64(a.memory)).ForAsking()
	if a.memory != 0 {
		debug.SetMemoryLimit(budget.Heap)
	}
	if remote, err := a.remoteSource(ctx, options); err != nil {
		return nil, nil, err
	} else if remote != nil {
		return remote, remote.Close, database.AwaitAnalysis(ctx, remote)
	}
	how := budget.StoreOptions()
	how.ReadOnly, how.SoftLimit, how.AllowExternalAccess = true, a.memory == 0, options.allowFiles
	s, err := database.Open(ctx, a.db, how)
	if err != nil {
		return nil, nil, err
	}
	return database.NewSource(s), s.Close, nil
}

// ask runs a question against the source.
func (a *app) ask(ctx context.Context, question func(query.Source) error) error {
	source, closeSource, err := a.openSource(ctx, sourceOptions{})
	if err != nil {
		return err
	}
	defer closeSource() //nolint:errcheck // nothing was written
	return question(source)
}
