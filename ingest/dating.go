package ingest

import (
	"bufio"
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"github.com/fieldtrail/fieldtrail/ingest/internal/source"
)

// undatedSnapshot waits for the end of the input, where a must-gather's timestamp file may come last.
// Its fields are exported for the spool.
type undatedSnapshot struct {
	Snapshot snapshot
	File     int // in collector.undatedFiles
}

// readGatherTime returns when a must-gather began, if the stream is its timestamp file. It consumes nothing.
func readGatherTime(stream *source.Stream) (began time.Time) {
	if stream.Text == nil || filepath.Base(asPath(stream.Name)) != "timestamp" {
		return began
	}
	text := bufio.NewReader(stream.Text)
	stream.Text = text
	head, _ := text.Peek(64) // a shorter file is no error
	if words := strings.Fields(string(head)); len(words) >= 3 {
		began, _ = time.Parse("2006-01-02 15:04:05 -0700", strings.Join(words[:3], " ")) // another file of that name gives zero
	}
	return began
}

// asPath treats an archive as a folder.
func asPath(name string) string { return strings.ReplaceAll(name, "!", "/") }

// takenAt dates a snapshot by its content, because copying a file changes its
// modification time. Objects keep whole seconds, so the newest write in it may
// have come at any moment before the next second.
func (c *collector) takenAt(f *fileState) (at time.Time, evidence string) {
	at, evidence = f.newest.Truncate(time.Second).Add(time.Second), "just after the newest time in its objects"
	if f.newest.IsZero() {
		at, evidence = f.modified.Truncate(time.Second), "when the file was last modified"
	}
	for folder := asPath(f.name); folder != filepath.Dir(folder); {
		folder = filepath.Dir(folder)
		if began, ok := c.gathers[folder]; ok {
			if f.newest.IsZero() || began.After(at) {
				return began.Truncate(time.Microsecond), "when its must-gather began"
			}
			break
		}
	}
	return at, evidence
}

// placeUndated emits the snapshots that waited for their date.
func (c *collector) placeUndated() error {
	dates := make([]time.Time, len(c.undatedFiles))
	for i, f := range c.undatedFiles {
		var evidence string
		dates[i], evidence = c.takenAt(f)
		if dates[i].IsZero() {
			return fmt.Errorf("%s: nothing in the snapshot tells when it was taken; say so with --at", f.name)
		}
		c.remarks.add("dated", fmt.Sprintf("%s: assumed that the snapshot was taken at %s, %s; use --at if you know better.",
			f.name, dates[i].UTC().Format(time.RFC3339), evidence))
	}
	return c.undated.drain(func(u undatedSnapshot) error { return c.place(u.Snapshot, dates[u.File]) })
}
