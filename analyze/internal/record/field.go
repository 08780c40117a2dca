package record

import (
	"slices"
	"time"

	"github.com/fieldtrail/fieldtrail/internal/model"
)

// Field is what is known of one leaf, present or removed.
type Field struct {
	Spans []Span `json:"Spans,omitempty"`
	// By is the write that last set, changed or removed the value.
	By      *Write       `json:"-"`
	Origin  model.Origin `json:"Origin,omitempty"`
	Webhook string       `json:"Webhook,omitempty"`
	// Doubtful is set while the value rests on a guess between two kinds of patch.
	Doubtful bool `json:"Doubtful,omitempty"`
	// Withdrawn is set once the value has been given up on purpose.
	Withdrawn bool `json:"Withdrawn,omitempty"`
	// Previous stood before By, and BeforeRun before the unbroken run of changes by its actor.
	Previous  EarlierValue `json:"Previous,omitzero"`
	BeforeRun EarlierValue `json:"BeforeRun,omitzero"`
}

// EarlierValue is not Known for what preceded the object or the evidence.
type EarlierValue struct {
	Value model.Value `json:"Value"`
	Known bool        `json:"Known"`
}

// Author is nil for a value that the server chose or lost, or whose writer is unknown.
func (f Field) Author() *Write {
	if f.By == nil || f.Origin == model.OriginServer || f.Origin == model.OriginConversion || !f.By.Known() {
		return nil
	}
	return f.By
}

// Grade lowers the grade of a change that starts from a guessed value.
func (f Field) Grade(by *Write) model.Evidence {
	if f.Doubtful {
		return model.Inferred
	}
	return by.Evidence
}

// HeldBy reports whether the writer owns the field.
func (f Field) HeldBy(w *Write) bool {
	return slices.ContainsFunc(f.Spans, func(s Span) bool { return w.Is(s.ManagerKey) })
}

// SpanOf returns a holder's span, or nil.
func (f Field) SpanOf(holder model.ManagerKey) *Span {
	for i, s := range f.Spans {
		if s.ManagerKey == holder {
			return &f.Spans[i]
		}
	}
	return nil
}

// Rival returns a holder other than the write's own, or nil.
func (f Field) Rival(w *Write) *Span {
	for i, s := range f.Spans {
		if !w.Is(s.ManagerKey) {
			return &f.Spans[i]
		}
	}
	return nil
}

// Span is a holding that lasts.
type Span struct {
	model.ManagerKey
	Username   string             `json:"Username,omitempty"`
	Principal  string             `json:"Principal,omitempty"`
	Deployer   model.DeployerName `json:"Deployer,omitempty"`
	Candidates []string           `json:"Candidates,omitempty"`
	Seq        int                `json:"Seq"`
	Since      time.Time          `json:"Since"`
	Evidence   model.Evidence     `json:"Evidence"`
}

// Actor is the owner.
func (s Span) Actor() model.Actor {
	return model.Actor{Manager: s.Manager, Username: s.Username, Principal: s.Principal, Deployer: s.Deployer}
}

// Fields holds the leaves of which something is known.
type Fields map[model.Path]*Field

// At returns what is known of a leaf, which may be nothing.
func (all Fields) At(path model.Path) Field {
	if known := all[path]; known != nil {
		return *known
	}
	return Field{}
}
