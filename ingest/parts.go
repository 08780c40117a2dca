package ingest

import (
	"slices"

	"github.com/fieldtrail/fieldtrail/ingest/internal/envelope"
	"github.com/fieldtrail/fieldtrail/ingest/internal/helm"
)

// maxParts bounds the bytes of split entries that wait for their other parts. They are not redacted, so never go to disk.
const maxParts = 64 << 20

// splitEntry is an entry whose parts may lie in any chunk or file.
type splitEntry struct {
	file  *fileState
	parts []envelope.Part
	size  int
}

// splitEntries gathers parts until their entry is whole.
type splitEntries struct {
	byID map[string]*splitEntry
	// order has the ids as they first came, some of them since joined.
	order []string
	size  int
}

func (c *collector) collectParts(parts []envelope.Part) error {
	s := &c.split
	for _, part := range parts {
		entry := s.byID[part.Entry]
		if entry == nil {
			entry = &splitEntry{file: c.file}
			s.byID[part.Entry], s.order = entry, append(s.order, part.Entry)
		}
		if !slices.ContainsFunc(entry.parts, func(other envelope.Part) bool { return other.Index == part.Index }) {
			entry.parts, entry.size, s.size = append(entry.parts, part), entry.size+part.Size(), s.size+part.Size()
		}
		if len(entry.parts) == part.Total {
			if err := c.joinEntry(part.Entry); err != nil {
				return err
			}
		}
	}
	return c.giveUpOnParts(maxParts)
}

// giveUpOnParts joins the oldest entries as they are, until the rest fit in room.
func (c *collector) giveUpOnParts(room int) error {
	for s := &c.split; s.size > room; s.order = s.order[1:] {
		if s.byID[s.order[0]] != nil {
			if err := c.joinEntry(s.order[0]); err != nil {
				return err
			}
		}
	}
	return nil
}

func (c *collector) joinEntry(id string) error {
	entry := c.split.byID[id]
	delete(c.split.byID, id)
	c.split.size -= entry.size
	var y yield
	p := newParser(c.opts, new(helm.Memo))
	p.begin(entry.file.input, &y)
	p.walker.WalkParts(entry.parts)
	for _, warning := range y.warnings {
		c.remarks.add(warning, entry.file.name+" "+warning+".")
	}
	c.reject(y.rejects)
	return c.collectEvents(&y)
}
