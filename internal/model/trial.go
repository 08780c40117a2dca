package model

import "time"

// DeployStyle is how a manifest is deployed.
type DeployStyle struct {
	Tool       Tool   `json:"tool"`
	Manager    string `json:"manager"`
	ServerSide bool   `json:"server_side"`
	Force      bool   `json:"force_conflicts"`
	// Release names the Helm release.
	Release string `json:"release,omitempty"`
}

// DeployFlags are what a user said of how to deploy. What they leave out takes the tool's default.
type DeployFlags struct {
	Tool       Tool   `json:"tool,omitempty"`
	Manager    string `json:"manager,omitempty"`
	ServerSide *bool  `json:"server_side,omitempty"`
	Force      *bool  `json:"force_conflicts,omitempty"`
	Release    string `json:"release,omitempty"`
}

// Trial is a deploy of one object that has not been made.
type Trial struct {
	Object Object `json:"object"`
	// Manifest is redacted like evidence. Key is the fingerprint of the key that hashed it.
	Manifest Value  `json:"manifest"`
	Key      string `json:"key,omitempty"`
	// Flags, if zero, follow the object's last deploy.
	Flags DeployFlags `json:"flags,omitzero"`
	// Missing, if set, grades the knowledge that an object without evidence of its own does not exist.
	Missing Evidence `json:"missing,omitempty"`
	// NoUpgrade is set once it is known that the object's controller, which awaits a change, sees none in the whole release.
	NoUpgrade bool `json:"no_upgrade,omitempty"`
	// Variables, if not nil, are what the objects give that a prediction has named in VariablesFrom.
	Variables map[string]string `json:"variables,omitempty"`
	// Webhooks are the mutating ones that the deploy will pass through, where no log tells what they do.
	Webhooks []string `json:"webhooks,omitempty"`
	// Unreadable says why no server can decode the manifest, where its redaction hides that.
	Unreadable string `json:"unreadable,omitempty"`
	// Generated is set if the manifest's name stands in for one that the server makes up.
	Generated bool `json:"generated,omitempty"`
	// OtherNamespace is the one that the user gave, if the manifest names another.
	OtherNamespace string `json:"other_namespace,omitempty"`
	// OnlyInstalled is set on a CRD that a chart has beside its templates.
	OnlyInstalled bool `json:"only_installed,omitempty"`
	// ReleaseNamespace is that of the release that Flags name, if it is known. Installs is set if there is no such release yet.
	ReleaseNamespace string `json:"release_namespace,omitempty"`
	Installs         bool   `json:"installs,omitempty"`
	// ReleaseStyle is how that release was last deployed, if there is one.
	ReleaseStyle *DeployStyle `json:"release_style,omitempty"`
	// Leaves, if set, takes the place of Manifest and Flags: the object has left this application's manifests.
	Leaves *Membership `json:"leaves,omitempty"`
	// Rehearsal, if set, takes the place of all but Object.
	Rehearsal *Rehearsal `json:"rehearsal,omitempty"`
}

// Verdict is what a deploy would do to an object as a whole.
type Verdict string

// The verdicts.
const (
	VerdictCreated   Verdict = "created"
	VerdictChanged   Verdict = "changed"
	VerdictUnchanged Verdict = "unchanged"
	VerdictDeleted   Verdict = "deleted"
	VerdictRefused   Verdict = "refused"
	VerdictUnknown   Verdict = "unknown"
)

// Prediction is what a Trial would do. A Secret's values appear in it only as ordinals.
type Prediction struct {
	Verdict  Verdict
	Evidence Evidence
	Style    DeployStyle
	// Deployer is the application that has the object, if there is one.
	Deployer DeployerName
	// Idle is set on what the deploy passes over, such as a hook that it does not run.
	Idle bool
	// AsOf is the time of the object's last evidence; zero if there is none.
	AsOf time.Time
	// Reason says why a deploy is refused or skipped, or why nothing can be told.
	Reason string
	// Caveats are whole sentences on what the prediction may have missed.
	Caveats []string
	// Changes is empty if the deploy is refused.
	Changes  []PredictedChange
	Findings []PredictedFinding
	// Awaiting names the deployer, if it deploys only once one of its manifests changes. SameManifest is set if this one has not.
	Awaiting     DeployerName
	SameManifest bool
	// VariablesFrom names the objects that would tell the values of the manifest's variables.
	VariablesFrom []Object
}

// PredictedChange is a leaf whose value a deploy would change.
type PredictedChange struct {
	Path     Path
	Old, New Value
	// Routine marks a change that tells a reader nothing: the tool's bookkeeping, or a list item's key.
	Routine bool
	// Reorder marks a list whose items only change places. Old and New then list their keys.
	Reorder bool
}

// PredictedFinding is a finding that a deploy would raise.
type PredictedFinding struct {
	Finding
	// OtherAt is when Other wrote the field. Where OtherAuditID is empty, it is the last write of that manager to any field.
	OtherAt time.Time
	// Repeats counts the earlier deploys that met the same.
	Repeats int
}

// FindingState says whether a finding still needs somebody to act.
type FindingState string

// The states of a finding.
const (
	StateOpen    FindingState = "open"
	StateUnknown FindingState = "unknown"
	StateFixed   FindingState = "fixed"
)

// FindingStates lists the states, the most pressing first.
func FindingStates() []FindingState { return []FindingState{StateOpen, StateUnknown, StateFixed} }

// ThreadState is the state of the findings that share a Thread: the rounds of one loss.
type ThreadState struct {
	Thread string
	State  FindingState
	// FixedBy is the audit id of the write that fixed them, if one is known.
	FixedBy   string
	EmittedAt int
}
