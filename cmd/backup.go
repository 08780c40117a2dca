package cmd

import (
	"context"
	"fmt"
	"io"
	"os"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/fieldtrail/fieldtrail/database"
	"github.com/fieldtrail/fieldtrail/internal/store"
)

func (a *app) backupCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "backup FILE",
		Short: "Copy the database to a new file, even while serve runs",
		Long: `Copy the database, as of one moment, to a new file that works as --db. A running serve goes on
taking events. The key for Secrets' values is not copied: keep it apart.`,
		Example: `  fieldtrail backup monday.duckdb
  fieldtrail backup --server https://fieldtrail.example.com:9880 prod.duckdb`,
		Args: cobra.ExactArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			if _, err := os.Lstat(args[0]); err == nil {
				return usagef("%s exists; name a new file, or delete that one first", args[0])
			}
			if err := a.copyDatabase(command.Context(), args[0]); err != nil {
				return fmt.Errorf("cannot copy the database to %s: %w", args[0], err)
			}
			a.notef("Copied the database to %s.", args[0])
			return nil
		},
	}
}

// copyDatabase copies what the global flags name, from the server if one holds it.
func (a *app) copyDatabase(ctx context.Context, to string) error {
	defer syscall.Umask(syscall.Umask(0o077))
	options := database.NewBudget(int64(a.memory)).ForAsking().StoreOptions()
	remote, err := a.remoteSource(ctx, sourceOptions{})
	if err != nil {
		return err
	}
	if remote != nil {
		defer remote.Close()
		archive, err := remote.Backup(ctx)
		if err != nil {
			return err
		}
		defer archive.Close()
		return store.Restore(ctx, archive, to, options)
	}

	s, err := store.Open(ctx, a.db, store.Options{ReadOnly: true})
	if err != nil {
		return err
	}
	defer s.Close()
	frozen, err := s.Freeze(ctx)
	if err != nil {
		return err
	}
	defer frozen.Close()
	archive, w := io.Pipe()
	defer archive.Close()
	go func() { w.CloseWithError(frozen.Archive(w)) }()
	return store.Restore(ctx, archive, to, options)
}
