package model

import "time"

// Effect is a kind of symptom. One that has no name here is called after the reason that Kubernetes gives.
type Effect string

// The effects that befall a pod.
const (
	EffectOOMKilled     Effect = "oom-killed"
	EffectCrashLoop     Effect = "crash-loop"
	EffectCrashed       Effect = "crashed"
	EffectCannotStart   Effect = "cannot-start"
	EffectImagePull     Effect = "image-pull"
	EffectUnschedulable Effect = "unschedulable"
	EffectNotStarted    Effect = "not-started"
	EffectNotReady      Effect = "not-ready"
	EffectEvicted       Effect = "evicted"
	EffectPodDeleted    Effect = "pod-deleted"
	// EffectEvictionBlocked is a drain that a disruption budget holds up.
	EffectEvictionBlocked Effect = "eviction-blocked"
)

// The effects that befall other objects.
const (
	EffectNoEndpoints  Effect = "no-endpoints"
	EffectNoBackend    Effect = "no-backend"
	EffectUnavailable  Effect = "unavailable"
	EffectStalled      Effect = "rollout-stalled"
	EffectJobFailed    Effect = "job-failed"
	EffectNodeNotReady Effect = "node-not-ready"
	EffectCannotScale  Effect = "cannot-scale"
	EffectRefused      Effect = "refused"
	EffectDeleted      Effect = "deleted"
)

// Proof is the evidence that singles a cause out from the other suspects.
type Proof string

// The proofs.
const (
	// ProofNamed is a message of the server or the kubelet that names the write's object, field or value.
	ProofNamed Proof = "named"
	// ProofField is a change of the field that such a symptom is about.
	ProofField Proof = "field"
	// ProofRemoved is a write that took away the very thing that is missing.
	ProofRemoved Proof = "removed"
	// ProofCollected is a write that gave the missing object an owner which is not there, so that the garbage collector took it.
	ProofCollected Proof = "collected"
	// ProofNewPods is the only write that the pods which fail have, and the last that worked did not.
	ProofNewPods Proof = "new-pods"
	// ProofUndone is a write whose undoing ended the symptom.
	ProofUndone Proof = "undone"
	// ProofInStep is the cause of an outage of a Service that the failing pods call.
	ProofInStep Proof = "in-step"
	// ProofAdmission is a pod's own creation, in which admission gave it the limit that killed it.
	ProofAdmission Proof = "admission"
)

// Damage is a symptom together with what the evidence tells of its cause and its end: a row of the relation effects.
type Damage struct {
	// Object is what was hit, and Workload what runs it or stands behind it.
	Object, Workload Object
	Effect           Effect
	Reason, Message  string
	// EndedAt is zero while it lasts.
	StartedAt, EndedAt time.Time
	// ShowsAt is set on a wait that is no symptom unless the log goes on until then.
	ShowsAt time.Time
	// LapsesAt is set on refusals whose end is not logged. If the log goes on until then, they ended at LastAt.
	LapsesAt, LastAt time.Time
	// Count is the number of refused requests, and Requester is who sent them.
	Count     int
	Requester string
	Evidence  Evidence

	// Cause is nil unless evidence singles one suspect out.
	Cause *Suspect
	Proof Proof
	// Trigger and Recovery are audit IDs.
	Trigger, Recovery string
	// Suspects are the likeliest first, and include the cause.
	Suspects []Suspect
}

// Suspect is a write that stood when a symptom began, to an object on which what was hit depends.
type Suspect struct {
	AuditID string    `json:"audit_id"`
	At      time.Time `json:"ts"`
	Actor
	Object  Object `json:"object"`
	Creates bool   `json:"creates,omitempty"`
	Deletes bool   `json:"deletes,omitempty"`
	// Paths are the fields that it changed which bear most on the symptom.
	Paths []Path `json:"paths,omitempty"`
	// Chain leads from From, which was hit, to Object. It is empty if they are the same.
	From  Object      `json:"from,omitzero"`
	Chain []ChainLink `json:"chain,omitempty"`
	// Weathered is set if all was well for a while after the write.
	Weathered bool `json:"weathered,omitempty"`
	// UndoneAt is when a later write took it back, if one did.
	UndoneAt time.Time `json:"undone_at,omitzero"`
}

// ChainLink is one step from an object to another on which it depends.
type ChainLink struct {
	Role   Role   `json:"role"`
	Object Object `json:"object"`
}

// Judgement says that a write's change of one field did harm, or that a write mended harm.
type Judgement struct {
	Object  Object
	AuditID string
	Path    Path
	// Harmful is the value that the write set at Path. A repair has neither.
	Harmful Value
	// MendedBy is the write that took the harmful value away for good.
	MendedBy string
	// Lasts is set while the harmful value stands, and its damage goes on.
	Lasts  bool
	Repair bool
	// AlongWith is the symptom's recovery, where the repair is another write that came with that one.
	AlongWith string
}
