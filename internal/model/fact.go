package model

import "time"

// Fact is something that the fold of one object tells the stage that joins objects. Exactly one of its parts is set.
// The JSON names of facts are part of the database format.
type Fact struct {
	Profile  *Profile    `json:"Profile,omitempty"`
	Symptom  *Symptom    `json:"Symptom,omitempty"`
	Revision *Revision   `json:"Revision,omitempty"`
	Resize   *Resize     `json:"Resize,omitempty"`
	Loss     *Loss       `json:"Loss,omitempty"`
	Member   *Membership `json:"Member,omitempty"`
	// RecordWrite is how each upgrade and uninstall of a release begins.
	RecordWrite *RecordWrite `json:"RecordWrite,omitempty"`
	// Stuck is a finding that other objects can say more about.
	Stuck *Finding `json:"Stuck,omitempty"`

	// Object is the one whose fold emitted it.
	Object    Object `json:"-"`
	EmittedAt int    `json:"-"`
}

// IsEventful reports whether the fact tells of something that went wrong or came to an end. All that is joined starts from such a fact.
func (f *Fact) IsEventful() bool {
	hasEnded := f.Profile != nil && (f.Profile.Ending != nil || !f.Profile.To.IsZero())
	return hasEnded || f.Symptom != nil || f.Loss != nil || f.Stuck != nil
}

// Profile is how an object stood towards others for a stretch of one of its lives. A pod has one for its whole life.
type Profile struct {
	From time.Time `json:"From"`
	// To is zero while it holds.
	To time.Time `json:"To,omitzero"`
	// Born is set if the stretch begins with the object's creation. Otherwise the first one reaches back before the evidence.
	Born bool   `json:"Born,omitempty"`
	UID  string `json:"UID,omitempty"`
	Links

	// Serving is set on Endpoints or an EndpointSlice with a ready address.
	Serving bool `json:"Serving,omitempty"`
	// Maker is who last deployed the object, or else created it.
	Maker Actor    `json:"Maker,omitzero"`
	Pod   *PodLife `json:"Pod,omitempty"`
	// Keepers are the service accounts that add to a pod's status, as one does that opens a readiness gate.
	Keepers []string `json:"Keepers,omitempty"`
	// Ending is set on the last stretch of a life, once the object has been asked to go.
	Ending *Ending `json:"Ending,omitempty"`
	// LetGo is the last write that took a finalizer off a pod which had been asked to go.
	LetGo *Ending `json:"LetGo,omitempty"`
	// Edits is a digest of the object's edits so far, so that the facts change whenever the edits do.
	Edits uint64 `json:"Edits,omitempty"`
}

// Links are what an object points at, and what others find it by.
type Links struct {
	References []Reference `json:"References,omitempty"`
	// Labels are those of a pod, a node, a namespace or a ClusterRole, or of the pods that a workload makes.
	Labels map[string]string `json:"Labels,omitempty"`
	// Aliases are further names by which the server's messages call it, such as those of a configuration's webhooks.
	Aliases []string `json:"Aliases,omitempty"`
}

// PodLife is what a pod's profile adds.
type PodLife struct {
	// Revision is its workload's name for the template that it was made from.
	Revision string `json:"Revision,omitempty"`
	// ReadyAt is when it first took traffic. WellAt is when it had shown that it works: it passed
	// a readiness probe, ran a while without one, or finished its job.
	ReadyAt time.Time `json:"ReadyAt,omitzero"`
	WellAt  time.Time `json:"WellAt,omitzero"`
}

// Ending is the request that asked for an object to go. Its actor is unknown where the log lacks the request.
type Ending struct {
	At      time.Time `json:"At"`
	AuditID string    `json:"AuditID,omitempty"`
	Actor
	// WithDefinition is set if the request deleted the object's CRD.
	WithDefinition bool     `json:"WithDefinition,omitempty"`
	Eviction       bool     `json:"Eviction,omitempty"`
	Evidence       Evidence `json:"Evidence"`
}

// Role says what one object is to another that points at it.
type Role string

// The roles in which an object depends on the one that it points at.
const (
	RoleOwner       Role = "owner"
	RoleEnvironment Role = "environment"
	RoleVolume      Role = "volume"
	RolePullSecret  Role = "pull-secret"
	RoleAccount     Role = "account"
	RoleNode        Role = "node"
	RoleClass       Role = "class"
	RoleBackend     Role = "backend"
	RoleCertificate Role = "certificate"
	RoleParent      Role = "parent"
	RoleRules       Role = "rules"
	RoleSelected    Role = "selected"
	RoleNamespace   Role = "namespace"
	RoleReferenced  Role = "referenced"
	// RoleCalled is a Service whose address is in a container's settings.
	RoleCalled Role = "called"
	// RoleRival is another workload of the namespace, where the room in a quota or on the nodes has run out.
	RoleRival Role = "rival"
	// RoleNeighbour is a workload whose pods a pod must, or must not, run beside.
	RoleNeighbour Role = "neighbour"
	// RoleKeeper is a workload whose account keeps the object up: it renews a Secret, or opens a pod's readiness gate.
	RoleKeeper Role = "keeper"
)

// The roles in which the object that is pointed at depends on the one that points.
const (
	RoleGoverned  Role = "governed"
	RoleScaled    Role = "scaled"
	RoleGranted   Role = "granted"
	RoleAddressed Role = "addressed"
)

// Governs reports whether the object that is pointed at is the one that depends.
func (r Role) Governs() bool {
	return r == RoleGoverned || r == RoleScaled || r == RoleGranted || r == RoleAddressed
}

// AnyGroup stands in a reference that gives a kind without its API group.
const AnyGroup = "*"

// Reference points at one object by its name, or without a name at those that a selector matches.
type Reference struct {
	Role      Role   `json:"Role"`
	Group     string `json:"Group,omitempty"`
	Resource  string `json:"Resource"`
	Namespace string `json:"Namespace,omitempty"`
	Name      string `json:"Name,omitempty"`
	// Selector is spelt as kubectl takes it. The empty one matches everything.
	Selector string `json:"Selector,omitempty"`
	// Optional is set if the object works without what it points at.
	Optional bool `json:"Optional,omitempty"`
}

// Symptom is what went wrong with one object, as that object alone shows it.
type Symptom struct {
	Effect    Effect    `json:"Effect"`
	StartedAt time.Time `json:"StartedAt"`
	// EndedAt is zero while it lasts.
	EndedAt  time.Time `json:"EndedAt,omitzero"`
	Evidence Evidence  `json:"Evidence"`
	// Reason and Message are the words of the server, the kubelet or the controller.
	Reason  string `json:"Reason,omitempty"`
	Message string `json:"Message,omitempty"`
	// Subject is the container that failed, or the image that could not be pulled.
	Subject string `json:"Subject,omitempty"`
	// References are those of the pod that ails, or of the object that a refused request sent.
	References []Reference `json:"References,omitempty"`

	// Passed is set if a pod got over it, and did not merely go.
	Passed bool `json:"Passed,omitempty"`
	// FailedRunAt is when the last run of the container began that is known to have failed.
	FailedRunAt time.Time `json:"FailedRunAt,omitzero"`
	// LimitedBy is the write that gave this very pod its memory limit, where its template did not.
	LimitedBy string `json:"LimitedBy,omitempty"`
	// Webhook gave this very pod the image that cannot be pulled.
	Webhook string `json:"Webhook,omitempty"`
	// LastPods were the last to serve a Service.
	LastPods []string  `json:"LastPods,omitempty"`
	Refusals *Refusals `json:"Refusals,omitempty"`
}

// Refusals is a run of requests that were all refused alike.
type Refusals struct {
	Actor
	Groups      []string  `json:"Groups,omitempty"`
	Verb        Verb      `json:"Verb"`
	Subresource string    `json:"Subresource,omitempty"`
	Code        int       `json:"Code"`
	Count       int       `json:"Count"`
	LastAt      time.Time `json:"LastAt"`
	// AcceptedAt is when such a request last succeeded before the run.
	AcceptedAt time.Time `json:"AcceptedAt,omitzero"`
}

// Revision is a write to a workload's pod template.
type Revision struct {
	At      time.Time `json:"At"`
	AuditID string    `json:"AuditID,omitempty"`
	// Name is the workload's name for the new template, which its pods carry. It is empty if none was given.
	Name string `json:"Revision,omitempty"`
}

// Resize is a write to a workload's number of replicas.
type Resize struct {
	At      time.Time `json:"At"`
	AuditID string    `json:"AuditID,omitempty"`
	Actor
	Evidence Evidence `json:"Evidence"`
	From     int64    `json:"From"`
	To       int64    `json:"To"`
	// Automatic is set if an autoscaler made it.
	Automatic bool `json:"Automatic,omitempty"`
}
