package store

import (
	"context"
	"crypto/rand"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/duckdb/duckdb-go/v2"
)

const (
	// catalog is the database's name in SQL, whatever its file is called.
	catalog   = "fieldtrail"
	walSuffix = ".wal"
	// DuckDB rewrites a table's last row group at each checkpoint; small ones keep that cheap.
	rowGroupSize = 16384
	// blockLayout is for a new file. Each row group leaves its last block part empty, which at the default size is a sixth of the file.
	blockLayout = "BLOCK_SIZE 65536"
)

// fileLayout pins the storage version, so that a newer DuckDB does not change the format unasked.
var fileLayout = fmt.Sprintf("STORAGE_VERSION 'v1.4.0', ROW_GROUP_SIZE %d", rowGroupSize)

// engine is one embedded DuckDB. Files are attached to it rather than named in
// the connection string, which cannot spell every path.
type engine struct {
	db *sql.DB
	// spillFolder is the one place where SQL can always write files.
	spillFolder string
	// machineMemory is DuckDB's own default limit, which RESET would not put back into force.
	machineMemory string
}

func attach(ctx context.Context, path string, options Options) (*engine, error) {
	// An absolute path cannot be mistaken for a URL or for an extension's prefix.
	path, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	if strings.Contains(path, "?") {
		return nil, errors.New(`DuckDB misplaces its write-ahead log when the path holds a "?"; choose another --db`)
	}
	how := fileLayout
	if options.ReadOnly {
		how = "READ_ONLY"
	} else if _, err := os.Stat(path); err != nil {
		how += ", " + blockLayout
	}
	return start(ctx, options, path+".tmp", fmt.Sprintf("ATTACH %s AS %s (TYPE duckdb, %s)", literal(path), catalog, how))
}

// start runs the setup, which must attach the catalog, and then locks DuckDB down.
func start(ctx context.Context, options Options, spillFolder string, setup ...string) (*engine, error) {
	if options.ReadOnly {
		// Readers share the file, and may not be able to write beside it.
		spillFolder = filepath.Join(os.TempDir(), "fieldtrail-"+rand.Text())
	}
	statements := []string{
		"SET GLOBAL TimeZone = 'UTC'",
		"SET temp_directory = " + literal(spillFolder),
		"SET write_buffer_row_group_count = 1", // a full row group goes to disk at once
		"SET allowed_configs = ['memory_limit', 'checkpoint_threshold', 'debug_force_external', 'max_vacuum_tasks']",
		"SET GLOBAL partitioned_write_flush_threshold = 20000", // an export's rows are wide
	}
	if options.MemoryLimit > 0 {
		statements = append(statements, fmt.Sprintf("SET memory_limit = '%dB'", options.MemoryLimit))
	}
	keepHeapTight()
	if options.ReadOnly || options.WriterShare > 0 {
		shareOneHeap()
		// What one question frees goes back to the system, since the next may run on another thread.
		statements = append(statements, "SET allocator_flush_threshold = '16MiB'",
			"SET allocator_bulk_deallocation_flush_threshold = '16MiB'")
	}
	var disk syscall.Statfs_t
	if options.WriterShare > 0 && syscall.Statfs(filepath.Dir(spillFolder), &disk) == nil {
		// Questions must leave the writer some disk too.
		statements = append(statements, fmt.Sprintf("SET max_temp_directory_size = '%dB'", disk.Bavail*uint64(disk.Bsize)/2))
	}
	if options.Threads > 0 {
		statements = append(statements, fmt.Sprintf("SET threads = %d", options.Threads))
	}
	statements = append(statements, setup...)
	if !options.AllowExternalAccess {
		statements = append(statements, "SET enable_external_access = false")
	}
	statements = append(statements, "SET lock_configuration = true")

	ready := false
	connector, err := duckdb.NewConnector("?autoinstall_known_extensions=false&autoload_known_extensions=false",
		func(conn driver.ExecerContext) error {
			if !ready {
				return nil
			}
			_, err := conn.ExecContext(context.Background(), "USE "+catalog, nil)
			return err
		})
	if err != nil {
		return nil, err
	}
	e := &engine{db: sql.OpenDB(connector), spillFolder: spillFolder}
	if err = e.db.QueryRowContext(ctx, "SELECT current_setting('memory_limit')").Scan(&e.machineMemory); err == nil {
		_, err = e.db.ExecContext(ctx, strings.Join(append(statements, "USE "+catalog), ";\n"))
	}
	if err != nil {
		return nil, errors.Join(err, e.db.Close())
	}
	ready = true
	return e, nil
}

func (e *engine) close() error {
	defer os.Remove(e.spillFolder) // DuckDB removes it only if it made it
	return e.db.Close()
}

func isMissingTable(err error) bool {
	failure, ok := errors.AsType[*duckdb.Error](err)
	return ok && (failure.Type == duckdb.ErrorTypeCatalog || failure.Type == duckdb.ErrorTypeBinder)
}
