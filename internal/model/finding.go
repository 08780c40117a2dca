package model

import (
	"slices"
	"time"
)

// Finding is one way in which a write got lost. Checkpoints hold the open ones, so its JSON names are part of the database format.
type Finding struct {
	ID       string      `json:"ID"`
	Seq      int         `json:"Seq"`
	At       time.Time   `json:"At"`
	AuditID  string      `json:"AuditID"`
	Kind     FindingKind `json:"Kind"`
	Severity Severity    `json:"Severity"`
	Evidence Evidence    `json:"Evidence"`
	// Path is empty for a finding about the whole object.
	Path Path `json:"Path"`
	// Actor did it, and it was done to Other, whose write was OtherAuditID.
	Actor
	Other        Actor  `json:"Other"`
	OtherAuditID string `json:"OtherAuditID"`
	// Old is the value that stood or was asked for; New is the one that took its place.
	Old Value `json:"Old"`
	New Value `json:"New"`

	Cause     Cause     `json:"Cause,omitempty"`
	Mechanism Mechanism `json:"Mechanism"`
	Webhook   string    `json:"Webhook"`
	Reverts   bool      `json:"Reverts"`
	Atomic    bool      `json:"Atomic"`
	// Lived is how long an overridden value had stood; zero if unknown.
	Lived time.Duration `json:"Lived"`
	// LostEntries and AddedEntries are the arrays of items that an override dropped from an atomic list, and added to it.
	LostEntries  Value `json:"LostEntries"`
	AddedEntries Value `json:"AddedEntries,omitempty"`
	// FieldCount is how many fields a finding about the whole object concerns.
	FieldCount int `json:"FieldCount,omitempty"`
	// WriteCount is how many writes a loop has made, in the time that Lived gives.
	WriteCount int `json:"WriteCount,omitempty"`
	// Detail is what else the finding names, such as the API version in which a conversion lost the field.
	Detail     string     `json:"Detail,omitempty"`
	Resolution Resolution `json:"Resolution"`
	ResolvedAt time.Time  `json:"ResolvedAt"`
	Forecast   Forecast   `json:"Forecast"`
	// State is empty where later evidence decides it: the ThreadState of Thread then gives it, and FixedBy.
	State   FindingState `json:"State,omitempty"`
	FixedBy string       `json:"FixedBy,omitempty"`
	Thread  string       `json:"Thread,omitempty"`
	// One object's evidence does not show how long the log goes on. The finding holds only once the log
	// reaches DueAt, and its state is unknown once the log has passed LapsesAt. Either may be zero.
	DueAt    time.Time `json:"DueAt,omitzero"`
	LapsesAt time.Time `json:"LapsesAt,omitzero"`

	// Summary and Advice are the catalogue's words for the fields above.
	Summary string `json:"Summary"`
	Advice  string `json:"Advice"`
	// QuietedBy names the built-in noise rule that lowered the severity to info.
	QuietedBy string `json:"QuietedBy"`
	// Companion marks a list item's key that merely came or went with the item.
	Companion bool `json:"Companion"`
	EmittedAt int  `json:"EmittedAt"`
}

// LimitRanger stands in a finding's Webhook for the admission plugin that gives containers a LimitRange's defaults.
const LimitRanger = "LimitRanger"

// FindingKind is a way in which a write gets lost.
type FindingKind string

// The kinds of finding.
const (
	KindOverride       FindingKind = "override"
	KindComeback       FindingKind = "comeback"
	KindConflict       FindingKind = "conflict"
	KindMutation       FindingKind = "mutation"
	KindReset          FindingKind = "reset"
	KindIgnored        FindingKind = "ignored"
	KindOrphan         FindingKind = "orphan"
	KindBlocked        FindingKind = "blocked"
	KindLatentConflict FindingKind = "latent-conflict"
	KindDrift          FindingKind = "drift"
	KindMixedApply     FindingKind = "mixed-apply"
	KindOwnershipEdit  FindingKind = "ownership-edit"
	KindDeleted        FindingKind = "deleted"
	KindStuck          FindingKind = "stuck"
	KindLoop           FindingKind = "loop"
	KindRegenerated    FindingKind = "regenerated"
)

// FindingKinds lists every kind of finding.
func FindingKinds() []FindingKind {
	return []FindingKind{
		KindOverride, KindComeback, KindConflict, KindMutation, KindReset, KindIgnored,
		KindOrphan, KindBlocked, KindLatentConflict, KindDrift, KindMixedApply, KindOwnershipEdit,
		KindDeleted, KindStuck, KindLoop, KindRegenerated,
	}
}

// Severity says how much a finding matters.
type Severity string

// The severities, from the least.
const (
	Info   Severity = "info"
	Low    Severity = "low"
	Medium Severity = "medium"
	High   Severity = "high"
)

// Severities lists the severities, from the least.
func Severities() []Severity { return []Severity{Info, Low, Medium, High} }

// Rank orders severities; it is -1 for a word that is none.
func (s Severity) Rank() int { return slices.Index(Severities(), s) }

// Mechanism is how an override or a deletion came about.
type Mechanism string

// The mechanisms of an override.
const (
	MechanismClientSideApply Mechanism = "client-side-apply"
	MechanismApply           Mechanism = "apply"
	MechanismForcedApply     Mechanism = "forced-apply"
	MechanismUpdate          Mechanism = "update"
	MechanismPatch           Mechanism = "patch"
	MechanismScale           Mechanism = "scale"
	MechanismRecreate        Mechanism = "recreate"
	MechanismConversion      Mechanism = "conversion"
)

// The mechanisms by which an object is deleted.
const (
	MechanismDelete         Mechanism = "delete"
	MechanismOwnerReference Mechanism = "owner-reference"
	MechanismNamespace      Mechanism = "namespace"
	MechanismDefinition     Mechanism = "definition"
)

// Resolution is how a conflict or an orphan ended.
type Resolution string

// The ends of a conflict or an orphan.
const (
	ResolutionOpen    Resolution = "open"
	ResolutionForced  Resolution = "forced"  // the applier took the field
	ResolutionYielded Resolution = "yielded" // the applier stopped sending it
	ResolutionMatched Resolution = "matched" // the two sides came to agree
	ResolutionRemoved Resolution = "removed" // the field or the object went away
	ResolutionUnknown Resolution = "unknown" // a later apply succeeded, but its body is not logged
)

// Forecast is what an applier's next, unchanged apply will do to a field.
type Forecast string

// The forecasts.
const (
	ForecastKeep       Forecast = "keep"       // the value asked for already stands
	ForecastRevert     Forecast = "revert"     // the value asked for will be put back
	ForecastRefused    Forecast = "refused"    // the apply will be refused, with a conflict or as invalid
	ForecastMutated    Forecast = "mutated"    // admission changed it last time
	ForecastIgnored    Forecast = "ignored"    // the server dropped it last time
	ForecastRegenerate Forecast = "regenerate" // the chart will draw a new value
)

// Cause is what lies behind a finding, where more is known than its kind. It chooses the sentence and the remedy.
type Cause string

// The causes.
const (
	CauseAutoscaler       Cause = "autoscaler"        // a manifest and an autoscaler both set the field
	CauseHotfix           Cause = "hotfix"            // one side wrote by hand, and the other deploys
	CauseWebhook          Cause = "webhook"           // admission made the change, within another's write
	CauseAtomicList       Cause = "atomic-list"       // a CRD's list that each writer replaces whole
	CauseSharedManager    Cause = "shared-manager"    // two server-side appliers under one name
	CauseSharedAnnotation Cause = "shared-annotation" // two client-side appliers, and one last-applied annotation
	CauseMixedApply       Cause = "mixed-apply"       // one side applies client-side, and the other server-side
	CauseInjectedCA       Cause = "injected-ca"       // a manifest and an injector both set a caBundle
	CauseRecreate         Cause = "recreate"          // the object was deleted and made again
	CauseLostLastApplied  Cause = "lost-last-applied" // the last-applied annotation was removed
	CauseForce            Cause = "force"             // an apply forced its way past a conflict
	CauseWholeUpdate      Cause = "whole-update"      // an update replaced the whole object
	CauseReplacedList     Cause = "replaced-list"     // a merge patch replaced a whole list
	CauseAddition         Cause = "addition"          // admission added to the value that was sent
	CauseStatus           Cause = "status"            // a status was sent to the object itself
	CauseClientSide       Cause = "client-side"       // of two appliers, Actor is the client-side one
	CausePolicy           Cause = "policy"            // admission that leaves no name changed a stored value, in a write that did not send it
	CauseStarved          Cause = "starved"           // a container was killed at a memory limit that admission added
	CauseRestamp          Cause = "restamp"           // a webhook changes a pod template at each deploy
	CauseMergeKey         Cause = "merge-key"         // a patch merged list items by a key that does not tell them apart
	CauseSubresource      Cause = "subresource"       // a spec was sent to the status subresource
	CauseReallocated      Cause = "reallocated"       // a pinned value was left for the server to choose anew
	CauseStringData       Cause = "string-data"       // a key left a Secret's stringData, which is not where it is stored
	CauseAlias            Cause = "alias"             // the server fills the field in from its older name
	CauseAllocated        Cause = "allocated"         // the server keeps what it has allocated
	CauseFailedRelease    Cause = "failed-release"    // Helm removes only what its last deployed revision had
	CauseEcho             Cause = "echo"              // the co-owner sends back the whole live object
	CauseCleared          Cause = "cleared"           // fields were left without an owner
	CauseOwned            Cause = "owned"             // one side wrote by hand, and the other makes the object from its owner
	CauseInvalid          Cause = "invalid"           // the server no longer takes the manifest, as when a claim has grown
	CauseNarrowed         Cause = "narrowed"          // the CRD was changed, and no longer stores the field
	CauseConversion       Cause = "conversion"        // a write went through an API version that has no place for the field
	CauseContent          Cause = "content"           // a namespace waits for the objects in it
	CauseOrder            Cause = "order"             // the items of a list only changed places
	CauseTwoOwners        Cause = "two-owners"        // a controller hands the object back and forth between two owners
	CauseRemaking         Cause = "remaking"          // the object is deleted and made again
)

// The causes of a deletion, and of one that is stuck.
const (
	CauseMissingOwner          Cause = "missing-owner"          // the object was given an owner that is not there
	CauseMoved                 Cause = "moved"                  // a release deleted an object that had moved to another
	CauseRepeated              Cause = "repeated"               // a program deletes the object each time that it is back
	CauseDependents            Cause = "dependents"             // a deletion in the foreground waits for objects that other finalizers hold
	CauseControllerDeleted     Cause = "controller-deleted"     // the workload of the finalizer's controller is gone
	CauseControllerStopped     Cause = "controller-stopped"     // it is scaled to zero
	CauseControllerUnavailable Cause = "controller-unavailable" // its pods do not run
	CauseControllerRefused     Cause = "controller-refused"     // the server refuses its writes
)
