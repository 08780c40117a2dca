package timeline

import (
	"slices"
	"time"

	"github.com/fieldtrail/fieldtrail/analyze/internal/intent"
	"github.com/fieldtrail/fieldtrail/analyze/internal/object"
	"github.com/fieldtrail/fieldtrail/analyze/internal/record"
	"github.com/fieldtrail/fieldtrail/analyze/internal/replay"
	"github.com/fieldtrail/fieldtrail/internal/clock"
	"github.com/fieldtrail/fieldtrail/internal/model"
	"github.com/fieldtrail/fieldtrail/internal/tool"
)

// The records that observers are shown. Package intent reads them too.
type (
	// Write is a step seen as the cause of something.
	Write = record.Write
	// Request is a logged write, with what can be worked out from it.
	Request = record.Request
	// Field is what is known of one leaf.
	Field = record.Field
	// Span is a holding that lasts.
	Span = record.Span
	// Difference is what changed of the values and of their owners.
	Difference = record.Difference
)

// state is all that the fold carries from one event to the next. Its JSON names are part of
// the database format: after pruning, a checkpoint is the only evidence of what came before.
type state struct {
	Seq int       `json:"Seq"`
	At  time.Time `json:"At"`
	bounds

	incarnation
	// Past is the incarnation before, for comparing a recreated object and describing a deleted one.
	Past *PastIncarnation `json:"Past,omitempty"`

	APIVersion string `json:"APIVersion,omitempty"` // without the group
	// SeenIn is the API version in which the evidence last showed a custom resource that is followed in its stored version.
	SeenIn   string        `json:"SeenIn,omitempty"`
	KindName string        `json:"KindName,omitempty"`
	Hints    *object.Hints `json:"Hints,omitempty"`
	// Ordinals numbers the values that each field of a Secret has had.
	Ordinals map[model.Path]map[string]int `json:"Ordinals,omitempty"`
	// Managers remembers, by client, the manager names that were recovered from responses.
	Managers map[string]string `json:"Managers,omitempty"`

	intent.Memory
	Ledger tool.Ledger `json:"Ledger,omitzero"`
}

// bounds say on which evidence the state depends.
type bounds struct {
	Cut         time.Time `json:"Cut"`
	Horizon     time.Time `json:"Horizon"`
	LastVersion uint64    `json:"LastVersion"`
	// Unsettled is set when the state rests on a guess that further evidence could overturn.
	Unsettled bool `json:"Unsettled,omitempty"`
}

// dependOn notes that the state now depends on what happened at a time.
func (b *bounds) dependOn(at time.Time) { b.Horizon = clock.Later(b.Horizon, at) }

type existence string

const (
	alive existence = "alive"
	gone  existence = "gone"
)

// incarnation is what is known of the object between a create and a delete.
type incarnation struct {
	Existence  existence `json:"Presence,omitempty"` // empty until there is a sign either way
	UID        string    `json:"UID,omitempty"`
	Version    uint64    `json:"Version,omitempty"`
	Generation int64     `json:"Generation,omitempty"`
	// FirstSign and LastSight are when it was first known of, and last seen whole.
	FirstSign time.Time `json:"FirstSign,omitzero"`
	LastSight time.Time `json:"LastSight,omitzero"`
	// FromBirth is set when the create is in the log.
	FromBirth bool `json:"FromBirth,omitempty"`

	// Deleter is the first delete of an object that lingers.
	Deleter *Write `json:"Deleter,omitempty"`

	Doc object.Document `json:"Doc,omitzero"`
	// Values and Owners grade the two halves of Doc.
	Values model.Evidence `json:"Values,omitempty"`
	Owners model.Evidence `json:"Owners,omitempty"`
	// Partial is set while Doc holds only what logged requests sent.
	Partial bool `json:"Partial,omitempty"`
	// SettledSeq is the last step whose effect is in Doc.
	SettledSeq int `json:"SettledSeq,omitempty"`

	Fields record.Fields `json:"Fields,omitempty"`
	// Unseen are the writes whose effect is not in Doc; Replayed are those whose effect was computed.
	Unseen   []*record.Unseen `json:"Unseen,omitempty"`
	Replayed []*Write         `json:"Replayed,omitempty"`
}

// PastIncarnation is an object as it was when it was deleted.
type PastIncarnation struct {
	UID       string         `json:"UID"`
	Body      model.Value    `json:"Body"`
	Values    model.Evidence `json:"Values"`
	Partial   bool           `json:"Partial"`
	Fields    record.Fields  `json:"Fields"`
	DeletedBy *Write         `json:"DeletedBy"`
	// Deployers are all who deployed it.
	Deployers []model.Deployer `json:"Deployers,omitempty"`
	// Intents are those whose deployers still want the object.
	Intents []*intent.Intent `json:"Intents,omitempty"`
}

// Field returns what was known of a leaf.
func (p *PastIncarnation) Field(path model.Path) Field { return p.Fields.At(path) }

// known reports whether the whole object is at hand to compare the next sight with.
func (l *incarnation) known() bool { return l.Doc.Body != model.Absent && !l.Partial }

// stale reports whether some write has succeeded whose effect is not in Doc.
func (l *incarnation) stale() bool {
	return slices.ContainsFunc(l.Unseen, (*record.Unseen).Outstanding)
}

// certainty grades Doc's values as the starting point of a write.
func (l *incarnation) certainty() model.Evidence {
	if l.stale() || l.Partial {
		return model.Inferred
	}
	return l.Values
}

// ownersCertainty grades Doc's entries as the starting point of a write.
func (l *incarnation) ownersCertainty() model.Evidence {
	if l.stale() {
		return model.Inferred
	}
	// No log shows more of a write to /scale than its response does.
	couldShowMore := func(w *Write) bool { return w.Subresource != "scale" || w.Evidence != model.Observed }
	if len(l.Replayed) > 0 && !l.untracked() && !slices.ContainsFunc(l.Replayed, couldShowMore) {
		return model.Observed
	}
	return l.Owners
}

// untracked reports whether there may be owners that the evidence has never shown.
func (l *incarnation) untracked() bool {
	return slices.ContainsFunc(l.Doc.Entries, func(e object.Entry) bool { return e.Manager == replay.Unknown })
}

// field returns a leaf's record, which it makes if there is none.
func (l *incarnation) field(path model.Path) *Field {
	if l.Fields == nil {
		l.Fields = record.Fields{}
	}
	if l.Fields[path] == nil {
		l.Fields[path] = &Field{}
	}
	return l.Fields[path]
}

// ownersAfter returns who holds a leaf once a difference is made.
func (l *incarnation) ownersAfter(d Difference, path model.Path) []model.ManagerKey {
	var holders []model.ManagerKey
	moves := d.MovesAt(path)
	for _, open := range l.Fields.At(path).Spans {
		if !slices.ContainsFunc(moves, func(m object.OwnershipChange) bool { return m.ManagerKey == open.ManagerKey }) {
			holders = append(holders, open.ManagerKey)
		}
	}
	for _, move := range moves {
		if move.Gained {
			holders = append(holders, move.ManagerKey)
		}
	}
	return holders
}

// noteReplayed remembers a write whose effect on the owners was computed.
func (l *incarnation) noteReplayed(by *Write) {
	l.Owners = l.Owners.Weakest(model.Replayed)
	if l.untracked() {
		l.Owners = model.Inferred
	}
	l.Replayed = slices.DeleteFunc(l.Replayed, func(w *Write) bool { return w.Actor == by.Actor && w.Key() == by.Key() })
	l.Replayed = append(l.Replayed, by)
}

func (l *incarnation) wasReplayed(holder model.ManagerKey) bool {
	return slices.ContainsFunc(l.Replayed, func(w *Write) bool { return w.Is(holder) })
}

// onlyReplayedUser names the user behind a holder's replayed writes, if there is just one.
func (l *incarnation) onlyReplayedUser(holder model.ManagerKey) string {
	name := ""
	for _, w := range l.Replayed {
		if !w.Is(holder) {
			continue
		}
		if name != "" && name != w.Username || l.untracked() {
			return ""
		}
		name = w.Username
	}
	return name
}

// stampedSinceSight reports whether a document shows that a holder has written since the object was last seen.
func (l *incarnation) stampedSinceSight(doc object.Document, holder model.ManagerKey) bool {
	stamp := entryTime(doc.Entries, holder)
	return !stamp.IsZero() && !stamp.Equal(entryTime(l.Doc.Entries, holder)) && !stamp.Before(l.LastSight.Truncate(time.Second))
}

// entryTime is when a holder last changed any of its fields; zero if managedFields does not say.
func entryTime(entries []object.Entry, holder model.ManagerKey) (newest time.Time) {
	for _, entry := range entries {
		if entry.ManagerKey == holder && !entry.Guessed {
			stamp, _ := time.Parse(time.RFC3339, entry.Time) // zero where there is none
			newest = clock.Later(newest, stamp)
		}
	}
	return newest
}
