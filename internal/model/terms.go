package model

// Evidence grades how a derived row is known.
type Evidence string

// The grades, from the strongest.
const (
	Observed Evidence = "observed"
	Replayed Evidence = "replayed"
	Inferred Evidence = "inferred"
)

// Weakest returns the grade of a conclusion that rests on both e and other.
func (e Evidence) Weakest(other Evidence) Evidence {
	if e == Inferred || other == Observed {
		return e
	}
	return other
}

// Outcome is how a write request ended.
type Outcome string

// The outcomes of a write.
const (
	OutcomeChanged  Outcome = "changed"
	OutcomeNoOp     Outcome = "no-op"
	OutcomeAccepted Outcome = "accepted"
	OutcomeDryRun   Outcome = "dry-run"
	OutcomeConflict Outcome = "conflict"
	OutcomeRejected Outcome = "rejected"
	OutcomeUnknown  Outcome = "unknown"
)

// Method is how a request wrote, more finely than its verb.
type Method string

// The methods of a write. MethodPatch is a patch whose type the evidence does not settle.
const (
	MethodCreate          Method = "create"
	MethodUpdate          Method = "update"
	MethodApply           Method = "apply"
	MethodClientSideApply Method = "client-side-apply"
	MethodJSONPatch       Method = "json-patch"
	MethodMergePatch      Method = "merge-patch"
	MethodStrategicPatch  Method = "strategic-merge-patch"
	MethodPatch           Method = "patch"
	MethodDelete          Method = "delete"
)

// StepKind says what a position in an object's history stands for.
type StepKind string

const (
	// StepWrite is a write request.
	StepWrite StepKind = "write"
	// StepSnapshot is the object as a snapshot, or the first response, showed it.
	StepSnapshot StepKind = "snapshot"
	// StepGap holds changes that no completed write explains.
	StepGap StepKind = "gap"
	// StepUnresolved holds changes that several logged writes could have made.
	StepUnresolved StepKind = "unresolved"
	// StepCorrection holds what an observation showed a replay to have got wrong.
	StepCorrection StepKind = "correction"
	// StepRemoval is the end of an object that lingered after its delete. It names whoever asked for that.
	StepRemoval StepKind = "removal"
	// StepSweep is the object's share in a deletecollection, whose write is the collection's.
	StepSweep StepKind = "sweep"
)

// Op is what happened to a leaf.
type Op string

const (
	// OpAdd gives a value to a leaf that had none.
	OpAdd Op = "add"
	// OpChange replaces a value.
	OpChange Op = "change"
	// OpRemove takes a value away.
	OpRemove Op = "remove"
	// OpSet gives a value to a leaf whose previous value is unknown.
	OpSet Op = "set"
	// OpReorder moves the items of a keyed list. Its values are the items' keys, in order.
	OpReorder Op = "reorder"
	// OpBaseline is no change: the value that a leaf had when it was first seen.
	OpBaseline Op = "baseline"
)

// Origin is where a value came from.
type Origin string

// The origins of a value.
const (
	OriginRequest Origin = "request"
	OriginServer  Origin = "server" // a default or an allocation
	OriginWebhook Origin = "webhook"
	// OriginConversion is of a value that was dropped on the way through an API version without a place for it.
	OriginConversion Origin = "conversion"
)

// RolloutOutcome is how the status that followed a change of a pod template ended.
type RolloutOutcome string

// The ends of a rollout.
const (
	RolloutConverged  RolloutOutcome = "converged"
	RolloutSuperseded RolloutOutcome = "superseded" // the template changed again, or the object went, first
	RolloutStalled    RolloutOutcome = "stalled"    // its progress deadline passed
	RolloutUnfinished RolloutOutcome = "unfinished" // the last status seen had not converged
	RolloutUnknown    RolloutOutcome = "unknown"    // no status was seen afterwards
)
