package store

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/duckdb/duckdb-go/v2"
)

var (
	// ErrMissing is wrapped by the error for a database that does not exist.
	ErrMissing = errors.New("there is no database")
	// ErrMemory is wrapped by the error for work that does not fit into Options.MemoryLimit.
	ErrMemory = errors.New("not enough memory")
)

// LockedError says that another process has the database open.
type LockedError struct {
	Path string
	// Program and PID name the holder. They are zero if it runs in another container or on another machine.
	Program string
	PID     int
}

func (e *LockedError) Error() string {
	holder := "another process"
	if e.Program != "" {
		holder = e.Program
	}
	if e.PID != 0 {
		holder += fmt.Sprintf(" (PID %d)", e.PID)
	}
	return fmt.Sprintf("%s is locked by %s; wait for it to finish, stop it, or choose another --db", e.Path, holder)
}

// NewerFormatError says that a later version of fieldtrail wrote the database.
type NewerFormatError struct {
	Path   string
	Format int
}

func (e *NewerFormatError) Error() string {
	return fmt.Sprintf("%s has database format %d, and this fieldtrail reads up to format %d; "+
		"upgrade fieldtrail (the file was not changed)",
		e.Path, e.Format, Format)
}

var lockHolder = regexp.MustCompile(`Conflicting lock is held in (?:(.+?) \()?PID (\d+)`)

// explainOpen turns DuckDB's refusal to open a file into an error that says what to do.
func explainOpen(path string, err error) error {
	switch message := err.Error(); {
	case strings.Contains(message, "Could not set lock on file"):
		locked := &LockedError{Path: path}
		if holder := lockHolder.FindStringSubmatch(message); holder != nil {
			locked.Program = holder[1]
			locked.PID, _ = strconv.Atoi(holder[2])
		}
		return locked
	case strings.Contains(message, "not a valid DuckDB database file"):
		return notOurs(path)
	case strings.Contains(message, "Trying to read a database file with version number"):
		return fmt.Errorf("%s was written by a newer DuckDB; upgrade fieldtrail (the file was not changed)", path)
	case strings.Contains(message, "Permission denied"):
		return fmt.Errorf("cannot open %s: permission denied; a database is private to the user who made it, so run as that user, "+
			"or ask for a copy", path)
	default:
		return cmp.Or(knownCause(path, err), fmt.Errorf("cannot open %s: %w", path, err))
	}
}

// A failed commit or checkpoint quotes its cause in an error of another type, so only the words tell.
var (
	outOfMemory = regexp.MustCompile(`Out of Memory Error|(could not|failed to) (allocate|pin) (block|data) of size`)
	outOfDisk   = regexp.MustCompile(`No space left on device|Disk quota exceeded|File too large|max_temp_directory_size`)
	corrupt     = regexp.MustCompile(`Corrupt (database|WAL) file|Could not read (enough|all) bytes from file|` +
		`^Serialization Error|Failure while replaying WAL`)
)

// knownCause words a failure of DuckDB's that is no fault of the SQL. For any other it returns nil.
func knownCause(path string, err error) error {
	failure, ok := errors.AsType[*duckdb.Error](err)
	if !ok {
		return nil
	}
	cause, _, _ := strings.Cut(failure.Msg, "\n")
	switch {
	case outOfDisk.MatchString(failure.Msg):
		return fmt.Errorf("cannot go on with %s: the disk is full; nothing stored earlier is lost, "+
			"so free some space and run the command again (%s)", path, cause)
	case outOfMemory.MatchString(failure.Msg):
		return fmt.Errorf("%w for this work on %s; raise --memory-limit and run the command again (%s)", ErrMemory, path, cause)
	case corrupt.MatchString(failure.Msg):
		return fmt.Errorf("%s is corrupt; restore a backup, or ingest the logs into a new --db (%s)", path, cause)
	}
	return nil
}

// Explain gives the cause and the next step where memory, the disk or a corrupt file made SQL fail.
func (s *Store) Explain(err error) error { return cmp.Or(knownCause(s.path, err), err) }

func (s *Store) explainWrite(err error) error {
	if _, ok := errors.AsType[*duckdb.Error](err); !ok {
		return err
	}
	return cmp.Or(knownCause(s.path, err), fmt.Errorf("cannot write %s: %w", s.path, err))
}

func notOurs(path string) error {
	return fmt.Errorf("%s is not a fieldtrail database (it was not changed); --db names the database, "+
		"and logs are arguments of fieldtrail ingest", path)
}
