package detect

import (
	"slices"

	"github.com/fieldtrail/fieldtrail/analyze/internal/object"
	"github.com/fieldtrail/fieldtrail/analyze/internal/timeline"
	"github.com/fieldtrail/fieldtrail/internal/model"
)

// listEntries remembers who added each entry of the atomic lists that several actors write.
// Such a list is one leaf, whose author is only the last of them.
type listEntries map[model.Path][]contribution

// contribution is the entries that one actor has in a list.
type contribution struct {
	// By is that actor's last write to add any. It is nil for the entries that are older than the evidence.
	By      *timeline.Write `json:"By"`
	Entries model.Value     `json:"Entries"`
}

// of returns who has which entries of a list that holds the value given.
func (l listEntries) of(path model.Path, field timeline.Field, list model.Value) []contribution {
	if known, shared := l[path]; shared {
		return known
	}
	return []contribution{{By: field.Author(), Entries: list}}
}

// note comes after the detectors of overrides, which ask how the list stood before the write.
func (l *listEntries) note(s inspection, e timeline.Result) {
	for _, c := range e.Leaves {
		if !c.Atomic() || c.Path.Within(object.StatusPath) {
			continue
		}
		field := s.Field(c.Path)
		_, shared := (*l)[c.Path]
		sameAuthor := field.Author() != nil && !field.Author().Differs(e.By.Actor)
		if !shared && (c.Old == model.Absent || sameAuthor || c.QuietedBy != "") {
			continue
		}
		next := contributionsAfter(l.of(c.Path, field, c.Old), e.By, c)
		if len(next) == 0 {
			delete(*l, c.Path)
			continue
		}
		if *l == nil {
			*l = listEntries{}
		}
		(*l)[c.Path] = next
	}
}

func contributionsAfter(before []contribution, by *timeline.Write, c timeline.Change) (after []contribution) {
	added := object.LostEntries(c.New, c.Old)
	for _, theirs := range before {
		theirs.Entries = object.SharedEntries(theirs.Entries, c.New)
		own := theirs.By != nil && !theirs.By.Differs(by.Actor)
		if own && added != model.Absent && theirs.Entries != model.Absent {
			added = theirs.Entries[:len(theirs.Entries)-1] + "," + added[1:]
		} else if theirs.Entries != model.Absent {
			after = append(after, theirs)
		}
	}
	if added != model.Absent {
		after = append(after, contribution{By: by, Entries: added})
	}
	return after
}

func (l *listEntries) end(_ inspection, deletion *timeline.Write) {
	if deletion != nil {
		*l = nil
	}
}

// loser returns a list's field with, as its author, the last other actor whose entry the change drops.
// If there is none, or the change brings back an entry that the author removed, it is the field as it is.
func (l listEntries) loser(field timeline.Field, by *timeline.Write, c timeline.Change) timeline.Field {
	if len(l[c.Path]) == 0 || undoesRemoval(field, by, c) {
		return field
	}
	for _, theirs := range slices.Backward(l[c.Path]) {
		if theirs.By == nil || !theirs.By.Differs(by.Actor) || object.LostEntries(theirs.Entries, c.New) == model.Absent {
			continue
		}
		if author := field.Author(); author == nil || author.Differs(theirs.By.Actor) {
			return timeline.Field{By: theirs.By, Spans: field.Spans}
		}
		break
	}
	return field
}

func undoesRemoval(field timeline.Field, by *timeline.Write, c timeline.Change) bool {
	if author := field.Author(); author == nil || !author.Differs(by.Actor) || !field.Previous.Known {
		return false
	}
	removed := object.LostEntries(field.Previous.Value, c.Old)
	return removed != model.Absent && object.SharedEntries(removed, c.New) != model.Absent
}

// lostBy returns the entries that a change takes from one actor.
func (l listEntries) lostBy(loser model.Actor, c timeline.Change) model.Value {
	known, shared := l[c.Path]
	if !shared {
		return object.LostEntries(c.Old, c.New)
	}
	for _, theirs := range slices.Backward(known) {
		if theirs.By != nil && !theirs.By.Differs(loser) {
			return object.LostEntries(theirs.Entries, c.New)
		}
	}
	return model.Absent
}
