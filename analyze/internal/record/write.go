// Package record holds what the timeline writes down about one object, and what intents and detectors read:
// writes, requests, fields and their owners. The JSON names in it are part of the database format.
package record

import (
	"time"

	"github.com/fieldtrail/fieldtrail/internal/model"
	"github.com/fieldtrail/fieldtrail/internal/tool"
)

const (
	// ClockSkew is how far the clocks of two API servers are taken to differ.
	ClockSkew = 2 * time.Second
	// RequestTimeout is how long the API server lets a write run.
	RequestTimeout = time.Minute
)

// Write is a step seen as the cause of something.
type Write struct {
	Seq     int       `json:"Seq"`
	At      time.Time `json:"At"`
	AuditID string    `json:"AuditID,omitempty"`
	model.Actor
	// Operation is empty for a patch that may have been an apply.
	Operation   model.Operation `json:"Operation,omitempty"`
	Subresource string          `json:"Subresource,omitempty"`
	Method      model.Method    `json:"Method,omitempty"`
	Forced      *bool           `json:"Forced,omitempty"`
	Creates     bool            `json:"Creates,omitempty"`
	// WithDefinition is set on the delete of the object's CRD.
	WithDefinition bool              `json:"WithDefinition,omitempty"`
	Candidates     []model.Candidate `json:"Candidates,omitempty"`
	Evidence       model.Evidence    `json:"Evidence"`
}

// ActorOf names who sent a request under a manager.
func ActorOf(o *model.Observation, manager string) model.Actor {
	return model.Actor{Manager: manager, Username: o.Username, Principal: model.PrincipalOf(o.Username, o.Extra)}
}

// Is reports whether the write may have been made under the holder's entry.
func (w *Write) Is(holder model.ManagerKey) bool {
	return w.Manager == holder.Manager && w.Subresource == holder.Subresource && (w.Operation == holder.Operation || w.Operation == "")
}

// Key is the write's entry in managedFields.
func (w *Write) Key() model.ManagerKey {
	return model.ManagerKey{Manager: w.Manager, Operation: w.Operation, Subresource: w.Subresource}
}

// Applies reports whether the write is an apply, client-side or server-side.
func (w *Write) Applies() bool {
	return w.Method == model.MethodApply || w.Method == model.MethodClientSideApply
}

// KnownForced reports whether the write is an apply that is known to have been forced.
func (w *Write) KnownForced() bool { return w.Forced != nil && *w.Forced }

// Deletes reports whether the write asks for the object to go.
func (w *Write) Deletes() bool { return w.Method == model.MethodDelete || w.Subresource == "eviction" }

// Tool is the deploy tool that the write's manager belongs to.
func (w *Write) Tool() *tool.Tool { return tool.OfActor(w.Actor) }

// Unseen is a write whose effect the log does not show. The next sight of the object may.
type Unseen struct {
	By *Write `json:"By"`
	// It was received at From and ended by By.At.
	From time.Time `json:"From"`
	// Uncompleted is set when it may not have succeeded.
	Uncompleted bool `json:"Uncompleted,omitempty"`
	// Overlaps is set when the object was seen while it was in flight, perhaps with its effect.
	Overlaps bool `json:"Overlaps,omitempty"`
	// Several is set when it stands for a run of writes by one actor.
	Several bool `json:"Several,omitempty"`
	// Spent is set once a revision has shown its effect.
	Spent bool `json:"Spent,omitempty"`
}

// Outstanding reports whether the write has succeeded, and the object has not been seen since.
func (u *Unseen) Outstanding() bool { return !u.Uncompleted && !u.Overlaps }

// MayBe reports whether the write can have been made under an entry. It allows for an envelope that has lost the manager's name.
func (u *Unseen) MayBe(holder model.ManagerKey) bool {
	by := *u.By
	if by.Manager == "" {
		by.Manager = holder.Manager
	}
	return by.Is(holder) && by.Method != model.MethodDelete
}

// Until is the last moment at which the write can have taken effect.
func (u *Unseen) Until() time.Time {
	if u.Uncompleted {
		return u.By.At.Add(RequestTimeout)
	}
	return u.By.At.Add(ClockSkew)
}

// MayHaveStamped reports whether a managedFields entry's time, which has whole seconds, can be this write's.
func (u *Unseen) MayHaveStamped(stamp time.Time) bool {
	return !u.StartedAfter(stamp) && !u.Until().Before(stamp)
}

// StartedAfter reports whether the write began too late to have set an entry's time.
func (u *Unseen) StartedAfter(stamp time.Time) bool {
	return u.From.After(stamp.Add(time.Second + ClockSkew))
}
