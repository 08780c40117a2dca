package cmd

import (
	"context"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/fieldtrail/fieldtrail/database"
	"github.com/fieldtrail/fieldtrail/internal/store"
	"github.com/fieldtrail/fieldtrail/query"
	"github.com/fieldtrail/fieldtrail/server"
)

func (a *app) exportCommand() *cobra.Command {
	var format outputFormat
	command := &cobra.Command{
		Use:   "export DIR",
		Short: "Write the relations as Parquet, for a fleet or for Spark",
		Long: `Write the relations as Parquet files under DIR, partitioned by cluster and by day.

Shards and clusters can export into one DIR at once, and a repeated export replaces its own
files. query, findings, overrides, contested and report take that DIR as their --db.
So does export, which then joins the shards for other readers, such as Spark.
From a running serve, it first takes a copy of the database into TMPDIR.`,
		Example: `  fieldtrail export --db prod.duckdb fleet/
  fieldtrail export --db staging.duckdb fleet/
  fieldtrail contested --db fleet/`,
		Args: cobra.ExactArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			if info, err := os.Stat(args[0]); err == nil && !info.IsDir() {
				return usagef("%s is a file; give a folder to export into", args[0])
			}
			written, err := a.export(command.Context(), args[0])
			if err != nil {
				return err
			}
			result, err := query.ResultOf(written)
			if err != nil {
				return err
			}
			return a.printResult(format, result)
		},
	}
	outputFlag(command, &format)
	return command
}

func (a *app) export(ctx context.Context, folder string) (written []store.Exported, _ error) {
	_, held := server.Holder(ctx, a.db)
	if !held && a.server == "" {
		return a.exportFrom(ctx, a.db, folder)
	}
	err := store.WithScratch(func(copied string) (err error) {
		if err := a.copyDatabase(ctx, copied); err != nil {
			return fmt.Errorf("cannot take a copy of the server's database into TMPDIR: %w", err)
		}
		written, err = a.exportFrom(ctx, copied, folder)
		return err
	})
	return written, err
}

func (a *app) exportFrom(ctx context.Context, path, folder string) ([]store.Exported, error) {
	// DuckDB does all the work, so it gets the Go heap's share too.
	budget := database.NewBudget(int64(a.memory))
	s, err := database.Open(ctx, path, store.Options{
		ReadOnly: true, AllowExternalAccess: true,
		MemoryLimit: budget.Database + budget.Heap, SoftLimit: a.memory == 0, Threads: budget.Threads,
	})
	if err != nil {
		return nil, err
	}
	defer s.Close()
	shard, err := s.Shard(ctx)
	if err != nil {
		return nil, err
	}
	written, err := s.Export(ctx, folder, a.cluster)
	if err == nil && shard != store.Whole {
		a.sayf("Shard %s alone cannot tell deploys and effects, so their files are empty. fieldtrail joins them as it reads %s. "+
			"For other readers, once every shard is in: fieldtrail export --db %[2]s NEWDIR", shard, folder)
	}
	return written, err
}
