package tool

import (
	"cmp"
	"time"

	"github.com/fieldtrail/fieldtrail/internal/model"
)

// Runs says how one run of a tool is told from the next.
type Runs struct {
	// KeptIn recognises the objects in which the tool keeps the books of its runs, and Follow reads one change of such an object.
	KeptIn func(model.Object) bool
	Follow func(*Ledger, Event)
	// Books are the fields of those objects that each run rewrites.
	Books []model.Path
	// Spans is set where the books tell only of a stretch of time with one revision, and not of each run in it.
	Spans bool
	// AnyClient is set where a run's writes may come under any user, and go to any namespace or cluster.
	// Other tools' runs have one client, which also writes the books.
	AnyClient bool
	// ManyAgents is set where the writes of one run come under several user agents.
	ManyAgents bool
	// Pause, if set, takes the place of usualPause.
	Pause time.Duration

	// Action is what a write is part of where no books say more. ActionOf takes its place where the write itself tells.
	Action   model.DeployAction
	ActionOf func(*model.Step) model.DeployAction
	// Numbered is set where runs are the numbered revisions of a release. Otherwise Revision is the tool's word for what a run deployed.
	Numbered bool
	Revision string
	// Housekeeps recognises a write by the tool that belongs to no run, such as one to the status of its own object.
	Housekeeps func(Event) bool
	// PartOf, if set, picks out the writes that are not a run's own visit to an object.
	PartOf func(*model.Step) model.WritePart
}

const usualPause = 30 * time.Second

// LongestPause is the silence after which a client's next write begins another run, where no books tell of its runs.
func (t *Tool) LongestPause() time.Duration { return cmp.Or(t.Runs.Pause, usualPause) }

// ActionOf is what a write tells by itself of the run that it is part of.
func (t *Tool) ActionOf(step *model.Step) model.DeployAction {
	if t.Runs.ActionOf != nil {
		return t.Runs.ActionOf(step)
	}
	return t.Runs.Action
}

// PartOf is the part that a write plays in a run.
func (t *Tool) PartOf(step *model.Step) model.WritePart {
	if t.Runs.PartOf == nil {
		return ""
	}
	return t.Runs.PartOf(step)
}

// Agent is what all the writes of one run have for a user agent.
func (t *Tool) Agent(userAgent string) string {
	if t.Runs.ManyAgents {
		return t.Deploys.Manager
	}
	return userAgent
}

// Housekeeps reports whether a write by the tool belongs to no run.
func (t *Tool) Housekeeps(e Event) bool { return t.Runs.Housekeeps != nil && t.Runs.Housekeeps(e) }

// KeepingBooksIn finds the tool whose runs an object tells of.
func KeepingBooksIn(o model.Object) *Tool {
	for _, t := range table {
		if t.Runs.KeptIn != nil && t.Runs.KeptIn(o) {
			return t
		}
	}
	return &none
}

// Event is an observation of one object, as the analysis has just taken it.
type Event struct {
	*model.Observation
	// Write is its step, or nil if it is no request. Client is the tool that sent it.
	Write  *model.Step
	Client *Tool
	// Before and After are the object as best known on either side of it.
	Before, After model.Value
	// Emit takes each run that is over.
	Emit func(model.Run)
}

// showsChange reports whether the event shows the object, and as other than it was.
func (e Event) showsChange() bool { return e.After != model.Absent && e.After != e.Before }

// witnessed reports whether the event is a write of which the log shows both sides.
func (e Event) witnessed() bool { return e.Write != nil && e.Before != model.Absent }

// appliesCreatesOrDeletes tells a deploy's write from the patch of a status or a finalizer.
func (e Event) appliesCreatesOrDeletes() bool {
	return e.Write.Method == model.MethodApply || e.Verb == model.VerbCreate || e.Verb == model.VerbDelete
}

// Ledger is what one object has told of runs so far. Its JSON names are part of the database format.
type Ledger struct {
	// Run is the latest, which further evidence may add to.
	Run *model.Run `json:"Run,omitempty"`
	// Uninstall is what the last update of a Helm record began, if the record is deleted next.
	Uninstall *model.Run `json:"Uninstall,omitempty"`
	// Requester has asked for a run that is yet to show.
	Requester string `json:"Requester,omitempty"`
	// SyncStarted is when Run began by Argo CD's clock, which tells one sync from the next.
	SyncStarted time.Time `json:"SyncStarted,omitzero"`
	// Moved is set once the object has passed from one release to another. Either may then be the one to delete it.
	Moved bool `json:"Moved,omitempty"`
	// These are as model.DeploySettings has them.
	Departures []model.Departure `json:"Departures,omitempty"`
	DeletedAt  time.Time         `json:"DeletedAt,omitzero"`
}

// Take reads an event, if its object keeps some tool's books.
func (l *Ledger) Take(e Event) {
	if keeper := KeepingBooksIn(e.Object); keeper.Known() {
		keeper.Runs.Follow(l, e)
		l.followInventory(keeper.Settings.Inventory, e)
	}
}

// begin closes the latest run, and puts the next in its place.
func (l *Ledger) begin(e Event, next *model.Run) {
	if l.Run != nil {
		e.Emit(*l.Run)
	}
	l.Run = next
}

// applicationNamedBy is the application that a tool's own object defines.
func applicationNamedBy(o model.Object) model.Application {
	return model.Application{Namespace: o.Namespace, Name: o.Name}
}
