package intent

import (
	"cmp"
	"iter"
	"slices"
	"strings"
	"time"

	"github.com/fieldtrail/fieldtrail/analyze/internal/object"
	"github.com/fieldtrail/fieldtrail/analyze/internal/record"
	"github.com/fieldtrail/fieldtrail/internal/model"
)

// Subject is the object that deployers want something of, as the timeline knows it at present.
// The methods of timeline.View say what each answer means.
type Subject interface {
	Object() model.Object
	Kind() *object.Kind
	Document() object.Document
	Field(model.Path) record.Field
	Paths() iter.Seq[model.Path]
	Shown(model.Path, model.Value) model.Value
	Written(model.ManagerKey) time.Time

	Seq() int
	ResourceVersion() uint64
	Now() time.Time
	Alive() bool
	Deletion() *record.Write

	Whole() bool
	OwnersUnknown() bool
	Grades() (schema, values model.Evidence)
	Unseen() []*record.Unseen
	MayHaveChanged(model.Path) bool
}

// Memory is what is kept of the deployers from one event to the next. Its JSON names are part of the database format.
type Memory struct {
	// All has the intents in the order in which they were stated.
	All      []*Intent `json:"Intents,omitempty"`
	Released *released `json:"Released,omitempty"`
	Rendered rendering `json:"Rendered,omitzero"`
	// Listed has each release whose record lists the object, or once did.
	Listed []model.Membership `json:"Listed,omitempty"`
}

// Context is what other objects and the user contribute.
type Context struct {
	// SecretKey opens the manifests of release records.
	SecretKey []byte
	Settings  model.AllSettings
}

// Deployers follows the deployers of one object.
type Deployers struct {
	subject Subject
	memory  *Memory
	context Context
	// outlooks holds those that were played since the object last changed.
	outlooks map[*Intent]Outlook
}

// Follow starts on an object. It keeps what it learns in memory.
func Follow(subject Subject, memory *Memory, context Context) *Deployers {
	return &Deployers{subject: subject, memory: memory, context: context, outlooks: map[*Intent]Outlook{}}
}

func (d *Deployers) kind() *object.Kind  { return d.subject.Kind() }
func (d *Deployers) stored() model.Value { return d.subject.Document().Body }

// Intents returns what each deployer wants, but for those that have since applied something that the log does not show.
func (d *Deployers) Intents() []*Intent {
	if !slices.ContainsFunc(d.memory.All, d.lapsed) {
		return d.memory.All
	}
	return slices.DeleteFunc(slices.Clone(d.memory.All), d.lapsed)
}

func (d *Deployers) lapsed(i *Intent) bool {
	appliedUnseen := slices.ContainsFunc(d.subject.Unseen(), func(u *record.Unseen) bool {
		return u.Outstanding() && u.By.Manager == i.By.Manager
	})
	return appliedUnseen || d.handedOver(i)
}

// handedOver reports whether an applier only stood in for a field's next writer, which has come.
func (d *Deployers) handedOver(i *Intent) bool {
	return strings.HasPrefix(i.By.Manager, model.HandOverManager) &&
		!slices.ContainsFunc(d.subject.Document().Entries, func(e object.Entry) bool { return i.By.Is(e.ManagerKey) })
}

// find returns the latest intent that fits, or nil.
func (d *Deployers) find(fits func(*Intent) bool) *Intent {
	for _, i := range slices.Backward(d.memory.All) {
		if fits(i) {
			return i
		}
	}
	return nil
}

func (d *Deployers) ofApplier(by *record.Write) *Intent {
	return d.find(func(i *Intent) bool { return i.replacedBy(by) })
}

func (d *Deployers) ofManager(manager string) *Intent {
	return d.find(func(i *Intent) bool { return i.By.Manager == manager && i.ofWholeObject() })
}

// Record puts an intent in the place of those that it ends.
func (d *Deployers) Record(next *Intent) {
	next.ToolName = cmp.Or(next.ToolName, next.By.Tool().Name)
	next.Application = cmp.Or(next.Application, next.Tool().ApplicationOf(next.Manifest, d.stored()))
	next.TookFrom = d.rivalOf(next.By)
	d.memory.All = slices.DeleteFunc(d.memory.All, func(old *Intent) bool {
		if old.contendsWith(next.By) {
			return false
		}
		changesStyle := (old.Patches || next.Patches) && old.By.Manager == next.By.Manager
		return changesStyle || old.replacedBy(next.By) || old.isFrom(next.By) || d.supersedes(next, old)
	})
	d.memory.All = append(d.memory.All, next)
}

// Replaces reports whether one intent ends another, its own applier's or one whose place it takes.
func (d *Deployers) Replaces(next, old *Intent) bool {
	sameManager := old.By.Manager == next.By.Manager && old.By.Subresource == next.By.Subresource
	return sameManager || old.replacedBy(next.By) || old.isFrom(next.By) || d.supersedes(next, old)
}

// supersedes reports whether a user has gone on applying the same fields under another manager.
func (d *Deployers) supersedes(next, old *Intent) bool {
	switch {
	case next.By.UserDiffers(old.By.Actor):
		return false
	case old.clientSide() && next.By.Manager == model.ServerSideManager:
		return true // kubectl has moved to server-side apply
	case next.By.Username == "" || next.By.Subresource != old.By.Subresource:
		return false
	}
	leaves, shared := d.kind().Diff(model.Absent, old.Manifest), 0
	for _, leaf := range leaves {
		if leaf.EmptyMap || next.Asks(d.kind(), leaf.Path) {
			shared++
		}
	}
	if old.By.Username == "" {
		return shared == len(leaves) && !next.Derived && !next.clientSide()
	}
	return 2*shared >= len(leaves)
}

// NoteRefusal ends an applier's habit of forcing, once an apply of its own is refused over a conflict.
func (d *Deployers) NoteRefusal(by *record.Write) {
	known := d.ofApplier(by)
	if known != nil && known.By.KnownForced() {
		unforced := *known.By
		unforced.Forced = new(false)
		known.By = &unforced
	}
}

// Outliving lists the intents that a deletion does not end: all, unless it is the deployer's own, or
// Kubernetes's, which deletes an object only with its owner or its namespace.
func (d *Deployers) Outliving(deletion *record.Write) []*Intent {
	if deletion.Username == "" || deletion.IsControlPlane() {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(d.Intents()), func(i *Intent) bool {
		pruned := i.Tool().Deploys.Prunes && i.ToolName == deletion.Tool().Name
		return pruned || !i.By.UserDiffers(deletion.Actor) || !i.ofWholeObject()
	})
}
