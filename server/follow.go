package server

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/fieldtrail/fieldtrail/internal/clock"
	"github.com/fieldtrail/fieldtrail/internal/model"
)

const followPoll = 250 * time.Millisecond

// Follow is the task of tailing a log through rotation. It goes on from where it
// last was, and first reads the files that were rotated away since then.
func (s *Server) Follow(path string) Task {
	return func(ctx context.Context) error {
		absolute, err := filepath.Abs(path)
		if err == nil {
			f := follower{Server: s, cursor: "follow " + absolute, log: tail{path: path, now: time.Now}}
			defer f.log.close()
			err = f.run(ctx)
		}
		if err != nil {
			return fmt.Errorf("cannot follow %s: %w", path, err)
		}
		return nil
	}
}

// follower is one run of Follow.
type follower struct {
	*Server
	// cursor is the name under which the database keeps the position.
	cursor string
	log    tail
	// stored is the last position that is durable.
	stored position
}

func (f *follower) run(ctx context.Context) error {
	if _, err := os.Stat(f.log.path); errors.Is(err, fs.ErrNotExist) {
		f.config.Log.Warn("the log to follow does not exist yet; waiting for it", "path", f.log.path)
	}
	if err := f.resume(ctx); err != nil {
		return err
	}
	for ctx.Err() == nil {
		chunk, err := f.log.next()
		switch {
		case err != nil:
			return err
		case f.log.rotated:
			f.log.rotated = false
			if f.stored.HeadSize > 0 {
				f.catchUp(ctx)
			}
		case len(chunk.lines) == 0:
			clock.Pause(ctx, followPoll)
		default:
			f.storeChunk(ctx, chunk)
		}
	}
	return nil
}

func (f *follower) resume(ctx context.Context) error {
	saved, err := f.config.Pipeline.Cursor(ctx, f.cursor)
	if err != nil || saved == "" {
		return err
	}
	if err := json.Unmarshal([]byte(saved), &f.stored); err != nil {
		return err
	}
	resumed, err := f.log.resume(f.stored)
	if err != nil || resumed {
		return err
	}
	found, nextWritten := f.catchUp(ctx)
	if !found && ctx.Err() == nil {
		return f.recordLoss(ctx, cmp.Or(nextWritten, time.Now()))
	}
	return nil
}

// catchUp stores what the rotated files hold past the stored position, unless they are being tailed.
// It reports whether the position's own file was among them, and when the oldest of them was last written to.
func (f *follower) catchUp(ctx context.Context) (found bool, oldest time.Time) {
	files, err := rotatedSince(f.log.path, f.stored.Modified)
	if err != nil {
		f.config.Log.Warn("cannot look for the log's rotated files", "path", f.log.path, "error", err)
	}
	whole := true
	for _, file := range files {
		if f.log.holds(file.info) {
			continue
		}
		oldest = cmp.Or(oldest, file.info.ModTime())
		isPositions, err := f.storeRotated(ctx, file.path)
		if err != nil {
			f.config.Log.Warn("cannot read a rotated file of the log", "path", file.path, "error", err)
			whole = false
		}
		found = found || isPositions
	}
	if !whole {
		return false, time.Time{}
	}
	return found, oldest
}

func (f *follower) storeRotated(ctx context.Context, path string) (isPositions bool, _ error) {
	file, err := os.Open(path)
	if err != nil {
		return false, err
	}
	defer file.Close()
	rest, isPositions, err := unstored(file, f.stored)
	if err != nil {
		return false, err
	}
	if isPositions && f.log.position().Head == f.stored.Head {
		return true, nil // it is a compressed copy of the file that is still open
	}
	firstLine := int64(1)
	if isPositions {
		firstLine += f.stored.Lines
	}
	for ctx.Err() == nil {
		lines, err := io.ReadAll(io.LimitReader(rest, followChunk))
		if err != nil || len(lines) == 0 {
			return isPositions, err
		}
		endOfLine, _ := rest.ReadBytes('\n') // the next read meets the same error
		lines = append(lines, endOfLine...)
		f.store(ctx, path, chunk{lines, firstLine}, model.Batch{})
		firstLine += int64(bytes.Count(lines, []byte("\n")))
	}
	return isPositions, nil
}

// recordLoss marks the period of the lines that may have been written after the stored position, and are gone.
func (f *follower) recordLoss(ctx context.Context, until time.Time) error {
	loss := model.Shortfall{
		Kind: model.ShortfallUnreadable, Cluster: f.config.ReadOptions.Cluster, Source: f.log.path,
		From: f.stored.Modified.UTC(), To: until.UTC(), Detail: "it was rotated away while serve was not running",
	}
	f.config.Log.Warn(loss.String())
	return f.Keep(ctx, model.Batch{Shortfalls: []model.Shortfall{loss}})
}

func (f *follower) storeChunk(ctx context.Context, c chunk) {
	var after model.Batch
	// A file that has yet to be read has no position. The last one still leads to it.
	if reached := f.log.position(); reached.HeadSize > 0 {
		f.stored = reached
		text, _ := json.Marshal(reached) // a file's time always encodes
		after.Cursors = []model.Cursor{{Source: f.cursor, Position: string(text)}}
	}
	f.store(ctx, f.log.path, c, after)
}

// store keeps trying to store a chunk, and a batch after it, since nobody will send them again.
func (f *follower) store(ctx context.Context, path string, c chunk, after model.Batch) {
	options := f.config.ReadOptions
	options.FirstLine = c.firstLine
	for {
		rejects, err := f.load(ctx, path, bytes.NewReader(c.lines), options, after)
		_, notStored := errors.AsType[storeError](err)
		switch {
		case notStored && clock.Pause(ctx, retryPause):
			continue
		case len(rejects) > 0:
			first := rejects[0]
			f.config.Log.Warn("skipped records", "path", path, "count", len(rejects), "line", first.Source.Line, "reason", first.Reason)
		case err != nil && ctx.Err() == nil:
			f.config.Log.Warn("skipped lines", "path", path, "line", c.firstLine, "reason", err)
		}
		return
	}
}
