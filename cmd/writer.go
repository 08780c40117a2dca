package cmd

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"strings"
	"syscall"

	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/fieldtrail/fieldtrail/database"
	"github.com/fieldtrail/fieldtrail/internal/store"
	"github.com/fieldtrail/fieldtrail/server"
)

// memoryLimit is the value of --memory-limit, in bytes. It is zero if the flag is not given.
type memoryLimit int64

func (m *memoryLimit) Type() string { return "size" }

func (m *memoryLimit) String() string {
	if *m == 0 {
		return ""
	}
	return resource.NewQuantity(int64(*m), resource.BinarySI).String()
}

func (m *memoryLimit) Set(text string) error {
	// Beside Kubernetes' own 512Mi, take 512MiB, 512 MB and 2g.
	spelt := strings.TrimSuffix(strings.ToUpper(strings.ReplaceAll(text, " ", "")), "B")
	size, err := resource.ParseQuantity(strings.Replace(spelt, "I", "i", 1))
	if err != nil {
		return errors.New("want a size such as 512Mi or 2G")
	}
	if least := memoryLimit(database.MinMemoryLimit); size.Value() < int64(least) {
		return fmt.Errorf("want at least %s; a number without a unit is bytes", &least)
	}
	*m = memoryLimit(size.Value())
	return nil
}

// writerOptions say how a command opens the database for writing.
type writerOptions struct {
	database.Options
	create bool
	// serves says that questions are answered meanwhile.
	serves bool
}

// write opens the database for writing, and runs work on a pipeline into it.
func (a *app) write(ctx context.Context, options writerOptions, work func(*store.Store, *database.Pipeline) error) (err error) {
	if a.server != "" {
		return usagef("a server only answers questions; name a database with --db, instead of --server or FIELDTRAIL_SERVER")
	}
	if _, held := server.Holder(ctx, a.db); held {
		return fmt.Errorf("%s is locked by a running fieldtrail serve or snapshot --watch; stop that first, or choose another --db", a.db)
	}
	// DuckDB makes its write-ahead log and spill files itself, and they are as private as the database.
	defer syscall.Umask(syscall.Umask(0o077))

	options.Cluster, options.Budget = a.cluster, database.NewBudget(int64(a.memory))
	if options.serves {
		options.Budget = options.Budget.ForServing()
	}
	debug.SetMemoryLimit(options.Budget.Heap)
	// With a limit in place, collecting early only costs time.
	debug.SetGCPercent(400)
	if options.Note == nil {
		options.Note = func(note string) { a.notef("%s", note) }
	}
	how := options.Budget.StoreOptions()
	how.Create = options.create
	s, err := store.Open(ctx, a.db, how)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, s.Close()) }()

	if options.create {
		if err := a.checkClusterName(ctx, database.NewSource(s)); err != nil {
			return err
		}
	}
	p, err := database.New(ctx, s, options.Options)
	if err != nil {
		return err
	}
	// Those that bring evidence have the key, and must not put it beside values that are redacted otherwise.
	if options.create {
		if err := p.Scrub(ctx); errors.Is(err, database.ErrResidue) {
			options.Note(fmt.Sprintf("Warning: %v.", err))
		} else if err != nil {
			return err
		}
	}
	return work(s, p)
}
