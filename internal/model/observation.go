package model

import "time"

// ObservationKind says what sort of evidence an Observation is.
type ObservationKind string

const (
	// Request is one logged stage of a write request.
	Request ObservationKind = "request"
	// Snapshot is a stored object, in Response, as it stood at Received.
	Snapshot ObservationKind = "snapshot"
	// Absence says that the object with UID was gone at Received, as a watch reports it.
	Absence ObservationKind = "absence"
	// Member is an object that the response of a deletecollection lists. It
	// repeats the request's particulars, with the object in Response.
	Member ObservationKind = "member"
	// Listing says that every object of a collection has a Snapshot at exactly
	// Received. An empty namespace covers all namespaces.
	Listing ObservationKind = "listing"
	// Named tells a collection that the create with this AuditID turned out to
	// name an object, and so has its row there.
	Named ObservationKind = "named"
	// Manifest is the object as a Helm release wants it, sealed, in Request. See Sealer.
	Manifest ObservationKind = "manifest"
)

// Verb is the audit verb of a write.
type Verb string

// The verbs that write.
const (
	VerbCreate           Verb = "create"
	VerbUpdate           Verb = "update"
	VerbPatch            Verb = "patch"
	VerbDelete           Verb = "delete"
	VerbDeleteCollection Verb = "deletecollection"
)

// Observation is one normalised, redacted piece of evidence about one object.
// Its JSON names are part of the database format.
type Observation struct {
	Object Object          `json:"-"`
	Kind   ObservationKind `json:"kind"`
	Source Source          `json:"source"`

	// Received is when the request arrived or the snapshot was taken. Never zero.
	Received time.Time `json:"received"`
	// Completed is zero for a stage that does not show how the request ended.
	Completed time.Time `json:"completed,omitzero"`

	AuditID     string `json:"auditID,omitempty"`
	Verb        Verb   `json:"verb,omitempty"`
	Version     string `json:"version,omitempty"` // API version, without the group
	Subresource string `json:"subresource,omitempty"`
	Level       string `json:"level,omitempty"` // audit level, where the envelope keeps it
	Truncated   bool   `json:"truncated,omitempty"`
	// Reviewed marks what an AdmissionReview showed, under the review's uid: a Request that never completes, with
	// the object that was about to be stored as its body, and a Snapshot of the object that was stored until then.
	Reviewed bool `json:"reviewed,omitempty"`

	Username     string `json:"username,omitempty"`     // the impersonated user, if any
	Impersonator string `json:"impersonator,omitempty"` // who authenticated, if that is someone else
	UserAgent    string `json:"userAgent,omitempty"`
	SourceIP     string `json:"sourceIP,omitempty"`
	// Groups and Extra are those of Username. Of user.extra, only keys that are known
	// to hold no credential are kept. Observations share all three, so never change them.
	Groups            []string            `json:"groups,omitempty"`
	Extra             map[string][]string `json:"extra,omitempty"`
	ImpersonatorExtra map[string][]string `json:"impersonatorExtra,omitempty"`

	// QueryLost is set where the envelope drops the query string, so that the
	// options below, except DryRun, are unknown rather than unset.
	QueryLost    bool   `json:"queryLost,omitempty"`
	FieldManager string `json:"fieldManager,omitempty"`
	Force        *bool  `json:"force,omitempty"`
	Strict       bool   `json:"strict,omitempty"`    // fieldValidation=Strict
	Selective    bool   `json:"selective,omitempty"` // a deletecollection with a selector or a limit
	DryRun       bool   `json:"dryRun,omitempty"`    // from the query string or DeleteOptions

	Code       int         `json:"code,omitempty"` // HTTP status; 200 where an envelope only says "succeeded"
	Conflicts  []Conflict  `json:"conflicts,omitempty"`
	Objections []Objection `json:"objections,omitempty"`
	Webhooks   []Webhook   `json:"webhooks,omitempty"` // those that mutated, in the order they ran
	// Message is the server's reason for a refusal, redacted.
	Message string `json:"message,omitempty"`
	// OfDefinition marks the delete of a CRD, as evidence about one of its objects. It is never stored.
	OfDefinition bool `json:"-"`
	// Removed is set when a delete answered with a Success status: the object is gone at once.
	Removed bool `json:"removed,omitempty"`

	// UID comes from the response, its status details or objectRef, in that order.
	UID string `json:"uid,omitempty"`
	// ResourceVersion is that of Response; 0 if there is none or it is not a number.
	ResourceVersion uint64 `json:"resourceVersion,omitempty"`
	// BasedOn is the resourceVersion that an update was conditional on, or 0.
	BasedOn uint64 `json:"basedOn,omitempty"`

	// Release is set on a Helm record that could be opened, and on the Manifests that came out of it.
	Release *Release `json:"release,omitempty"`

	Bodies `json:"-"`
	// Deferred, when set, stands in for Bodies that were left compressed.
	Deferred func() Bodies `json:"-"`
}

// Bodies holds what was sent and what was stored, each as valid, compact JSON
// in valid UTF-8, or absent.
type Bodies struct {
	// Request is an object, or an array for a JSON patch.
	Request Value
	// Response is the stored object or its Scale, never a Status or a list.
	Response Value
}

// Loaded returns the observation with its bodies at hand.
func (o *Observation) Loaded() *Observation {
	if o.Deferred == nil {
		return o
	}
	loaded := *o
	loaded.Bodies, loaded.Deferred = o.Deferred(), nil
	return &loaded
}

// Time is when the observation took effect, as nearly as it tells.
func (o *Observation) Time() time.Time {
	if o.Completed.IsZero() {
		return o.Received
	}
	return o.Completed
}

// Succeeded reports whether a request completed with a 2xx status.
func (o *Observation) Succeeded() bool { return !o.Completed.IsZero() && o.Code/100 == 2 }

// Sweeps reports whether the observation speaks for every object of its collection.
func (o *Observation) Sweeps() bool {
	return o.Kind == Listing ||
		o.Kind == Request && o.Verb == VerbDeleteCollection && o.Succeeded() && !o.DryRun && !o.Selective && !o.QueryLost
}

// Conflict is one field over which an apply was refused.
type Conflict struct {
	Path    string `json:"path"` // as the server spelt it
	Manager string `json:"manager"`
}

// Objection is one reason for which a write was refused as invalid.
type Objection struct {
	Field string `json:"field"` // as validation spells it: spec.containers[0].image
	// Reason is the server's word for the fault, such as FieldValueForbidden.
	Reason string `json:"reason"`
	// Rule is the server's explanation, where it quotes no value.
	Rule string `json:"rule,omitempty"`
}

// Webhook is an admission webhook that changed a request.
type Webhook struct {
	Name  string `json:"name"`
	Patch Value  `json:"patch,omitempty"` // its JSON patch, where the log has it
}

// Source is where a record was read.
type Source struct {
	File string `json:"file,omitempty"`
	Line int64  `json:"line,omitempty"`
}
