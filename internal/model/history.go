package model

import (
	"math"
	"sync"
	"time"
)

// History is a run of the rows derived for one object.
//
// Each row says after which step it was emitted. Resuming from a checkpoint
// replaces exactly the rows whose EmittedAt is past the checkpoint's Seq.
type History struct {
	Steps        []Step
	Changes      []Change
	Spans        []Span
	Findings     []Finding
	Comebacks    []Reapply
	Rollouts     []Rollout
	ThreadStates []ThreadState
	Checkpoints  []Checkpoint

	Runs       []Run
	ToolWrites []ToolWrite
	Facts      []Fact
	// These hold only at the end of the evidence.
	Intents        []Intent
	UnknownIntents []UnknownIntent
	DeploySettings []DeploySettings
	// Controllers has the last controller of a pod, a ReplicaSet or a Job, if it has had one.
	Controllers []Object
}

var spareHistories = sync.Pool{New: func() any { return new(History) }}

// NewHistory returns an empty history, with the room of a recycled one if there is any.
func NewHistory() *History { return spareHistories.Get().(*History) }

// Recycle takes back a history that nobody will read again.
func Recycle(h *History) {
	*h = History{Steps: emptied(h.Steps), Changes: emptied(h.Changes), Spans: emptied(h.Spans), Findings: emptied(h.Findings)}
	spareHistories.Put(h)
}

// emptied lets go of what the rows point to, and of more room than most objects need.
func emptied[Row any](rows []Row) []Row {
	const mostKept = 128
	if cap(rows) > mostKept {
		return nil
	}
	clear(rows)
	return rows[:0]
}

// AtEnd is the EmittedAt of rows that hold only until more evidence arrives,
// such as a span that is still open.
const AtEnd = math.MaxInt32

// Step is a position in an object's history. It is emitted at its own Seq.
type Step struct {
	Seq  int // from 1
	Kind StepKind
	At   time.Time
	// NotBefore is set on a gap or an unresolved step: it happened between then and At.
	NotBefore time.Time
	AuditID   string
	Actor
	// Candidates are the writes that fit, where no single one does.
	Candidates []Candidate
	Evidence   Evidence
	Source     Source

	UID             string
	ResourceVersion uint64
	// Created and Deleted mark the ends of one life of the object.
	Created, Deleted bool

	Verb         Verb
	Subresource  string
	Method       Method
	Forced       *bool // nil unless it is an apply whose force flag is known
	Outcome      Outcome
	Code         int
	Message      string
	Impersonator string
	UserAgent    string
	SourceIP     string
	Groups       []string
	Extra        map[string][]string

	Level     string
	Truncated bool
	// GenerateName is set for a create whose object the log does not name.
	GenerateName            string
	HasRequest, HasResponse bool
	// ReplayAgreed is set where this step showed the truth after replayed ones.
	ReplayAgreed *bool
}

// Change is one leaf that a step added, changed or removed.
type Change struct {
	Seq      int
	Path     Path
	Op       Op
	Old, New Value
	Origin   Origin
	Webhook  string
	// QuietedBy names the built-in noise rule under which the change is routine.
	QuietedBy string
	// Companion marks a list item's key that merely came or went with the item.
	Companion bool
	Evidence  Evidence
	EmittedAt int
}

// Span is an unbroken stretch in which one holder owned a leaf.
type Span struct {
	Path Path
	ManagerKey
	Username string
	// ToSeq is 0 and ValidTo is zero while the span lasts.
	FromSeq, ToSeq     int
	ValidFrom, ValidTo time.Time
	Evidence           Evidence
	EmittedAt          int
}

// Reapply is an apply that brought back a leaf which the same manager's applies had dropped.
type Reapply struct {
	Seq  int
	Path Path
	Actor
	DroppedBy Actor
	Value     Value
	Evidence  Evidence
	EmittedAt int
}

// Rollout is a change of a workload's pod template, and how the status that followed ended.
type Rollout struct {
	Seq       int
	Outcome   RolloutOutcome
	SettledAt time.Time // zero if it never settled
	EmittedAt int
}

// Checkpoint is the analysis of one object, saved after the step Seq.
type Checkpoint struct {
	Seq int
	// Cut divides the evidence: the checkpoint covers exactly the observations received until then.
	Cut time.Time
	// Horizon and ResourceVersion bound the evidence on which the state depends.
	Horizon         time.Time
	ResourceVersion uint64
	// State is JSON that only the analyzer reads.
	State []byte
}

// Survives reports whether the checkpoint still holds once o is added to the evidence.
func (c Checkpoint) Survives(o *Observation) bool {
	return o.Received.After(c.Horizon) && (o.ResourceVersion == 0 || o.ResourceVersion >= c.ResourceVersion)
}

// ResourceNames are the names by which a CRD's objects can be asked for.
type ResourceNames struct {
	Group, Kind, Plural, Singular string
	ShortNames                    []string
}
