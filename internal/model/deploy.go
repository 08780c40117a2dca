package model

import "time"

// Application is a Helm release, an Argo CD Application or a Flux Kustomization.
// Argo CD's labels leave the namespace out.
type Application struct {
	Namespace string `json:"namespace,omitempty"`
	Name      string `json:"name,omitempty"`
}

// Differs reports whether two applications are known not to be the same.
func (a Application) Differs(b Application) bool {
	return a.Name != "" && b.Name != "" && (a.Name != b.Name || a.Namespace != b.Namespace && a.Namespace != "" && b.Namespace != "")
}

// DeployAction is what a run of a deploy tool set out to do. For kubectl it is the command.
type DeployAction string

// The actions of Helm, Argo CD and Flux.
const (
	ActionInstall   DeployAction = "install"
	ActionUpgrade   DeployAction = "upgrade"
	ActionRollback  DeployAction = "rollback"
	ActionUninstall DeployAction = "uninstall"
	ActionSync      DeployAction = "sync"
	ActionSelfHeal  DeployAction = "self-heal"
	ActionReconcile DeployAction = "reconcile"
)

// DeployStatus is how a run ended.
type DeployStatus string

// The ends of a run.
const (
	DeployPending     DeployStatus = "pending"
	DeployDeployed    DeployStatus = "deployed"
	DeployFailed      DeployStatus = "failed"
	DeployUninstalled DeployStatus = "uninstalled"
)

// Run is a run of a deploy tool, as the object that keeps its books tells it: a Helm record,
// an Application or a Kustomization. The store joins ToolWrites to it. Checkpoints hold its JSON.
type Run struct {
	// AuditID is the write that began it, or else the one that first showed it. A snapshot has none.
	AuditID     string       `json:"auditID,omitempty"`
	Tool        Tool         `json:"tool"`
	Application Application  `json:"application"`
	Revision    string       `json:"revision,omitempty"`
	Action      DeployAction `json:"action,omitempty"`
	RollbackTo  int          `json:"rollbackTo,omitempty"`
	Status      DeployStatus `json:"status,omitempty"`
	Chart       string       `json:"chart,omitempty"`
	// Actor and UserAgent are those of a Helm client.
	Actor     Actor  `json:"actor,omitzero"`
	UserAgent string `json:"userAgent,omitempty"`
	// InitiatedBy is whom the tool names, and RequestedBy is the user whose write asked for the run.
	InitiatedBy string `json:"initiatedBy,omitempty"`
	RequestedBy string `json:"requestedBy,omitempty"`
	// Remote is set when the run's objects may be in another cluster.
	Remote bool `json:"remote,omitempty"`
	// EndedAt is zero where the evidence about this one object does not show the end.
	StartedAt time.Time `json:"startedAt"`
	EndedAt   time.Time `json:"endedAt,omitzero"`
	Evidence  Evidence  `json:"evidence"`
	EmittedAt int       `json:"-"`
}

// ToolWrite is a write that may be part of a Run.
type ToolWrite struct {
	Seq     int
	At      time.Time
	AuditID string
	Tool    Tool
	Actor
	UserAgent string
	// Series is the same for all the writes that one process could have made in one run.
	Series      int64
	Application Application
	Action      DeployAction
	// ChangeCause is set only in the write that gives the annotation its value.
	ChangeCause string
	Failed      bool
	// Record marks a write to Helm's own record, which makes no run by itself.
	Record    bool
	EmittedAt int
	Part      WritePart
	// Spanned is set if the tool's books tell of spans, one of which may give the write its revision.
	Spanned bool
}

// WritePart is the part that a write plays in a run. It is empty for the run's one visit to an object.
type WritePart string

// The parts. A preparation goes with the visit that follows it. So does an incidental write, which is no run by itself.
const (
	PartPreparation WritePart = "preparation"
	PartIncidental  WritePart = "incidental"
)

// Intent is a leaf that a deployer asks for at the end of the evidence.
type Intent struct {
	AuditID string
	Path    Path
	// Value is absent where only a release record holds it.
	Value Value
	Actor
	Tool        Tool
	Application Application
	Evidence    Evidence
}

// UnknownIntent is a deployer of which the evidence cannot tell what its next run will undo.
type UnknownIntent struct {
	Actor
	Tool Tool
	// At is when the object was last heard of.
	At     time.Time
	Reason string
}
