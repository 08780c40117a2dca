package model

import (
	"time"

	"github.com/tidwall/gjson"
)

// ObjectState is everything known about one object at one moment. A Secret's
// values appear in it only as ordinals.
type ObjectState struct {
	Object Object
	// AsOf is the time of the last evidence at or before the moment; zero if there is none.
	AsOf time.Time
	// Deleted is set when the object was gone; Document and Root then show its last state.
	Deleted *Authorship
	// Document is the object without managedFields, or absent if no body was ever logged.
	Document Value
	// Manifest would make the object anew. It is absent for a Secret, and unless the object is known whole.
	Manifest Value
	// Root is Document as a tree of fields, in the document's order.
	Root Field
	// Evidence grades Document.
	Evidence Evidence
	// Partial is set when only the fields that logged requests sent are known.
	Partial bool
	// OwnersUnknown is set when managedFields was never seen, so that a field may have more owners than it lists.
	OwnersUnknown bool
	// UnseenWrites counts the accepted writes since Document whose effect is unknown.
	UnseenWrites int
	// Missing lists the leaves that are not in Document but were removed from it or asked for.
	Missing []Field
	// Deployers are in the order of their last deploys.
	Deployers []Deployer
	// Entries are managedFields in the server's order, unless OwnersUnknown.
	Entries []ManagedEntry
}

// Terminating reports whether the object has been asked to go.
func (s ObjectState) Terminating() bool {
	return gjson.Get(string(s.Document), "metadata.deletionTimestamp").Exists()
}

// Field is a leaf, or a map or list of further fields.
type Field struct {
	Path Path
	// Key is the map key; it is empty for a list item.
	Key string
	// Value is set on leaves, and on scalars such as the name that nobody can own.
	Value  Value
	IsList bool
	// IsMap is set where the schema allows any keys, and so names no members.
	IsMap    bool
	Children []Field

	Owners []Owner
	// Author is the last write that set, changed or removed the value, if known.
	Author *Authorship
	Asks   []AppliedValue
}

// Owner is a holder of a field, and the write that made it one.
type Owner struct {
	ManagerKey
	Username   string
	Candidates []string // usernames, where the evidence singles out none
	// Since is when the holding began, or when it was first seen.
	Since time.Time
	// Written is when the manager last changed any of its fields, if managedFields says.
	Written  time.Time
	Evidence Evidence
}

// Authorship is a write seen from the field or object that it changed.
type Authorship struct {
	Actor
	Candidates []Candidate
	At         time.Time
	AuditID    string
	Method     Method
	Origin     Origin
	Webhook    string
	Previous   Value
	Evidence   Evidence
}

// AppliedValue is the value that an applier last asked a field to have.
type AppliedValue struct {
	Actor
	Method   Method
	Value    Value
	At       time.Time
	AuditID  string
	Forecast Forecast
	// Invalid is set if the deploy is refused for its values, which force does not change.
	Invalid  bool
	Style    DeployStyle
	Evidence Evidence
}

// Candidate is a logged write that may have made a change.
type Candidate struct {
	AuditID string `json:"audit_id"`
	Actor
}
