package model

import "time"

// Loss is the end of a life of an object that somebody other than Kubernetes had made, and did not delete themselves.
// Whether they lost by it depends on what set the deletion off, which only the stage that joins objects can tell.
type Loss struct {
	// Draft is the finding as far as the object's own evidence tells it. Its actor sent the delete, at the time of
	// the profile's Ending. Its other side is the maker, who deploys the object or else created it.
	Draft Finding `json:"Draft"`
	// ByController is set if the maker is a controller, and no person or deploy tool.
	ByController bool `json:"ByController,omitempty"`
	// Adoption is the last write that gave the object an owner.
	Adoption *Ending `json:"Adoption,omitempty"`
	// Releases is set if the object had moved between releases, and their tool deleted it. The maker's is last.
	// A delete does not say which of them it is sent for.
	Releases []Application `json:"Releases,omitempty"`
	// Remaker made the object again, at RemadeAt.
	Remaker  Actor     `json:"Remaker,omitzero"`
	RemadeAt time.Time `json:"RemadeAt,omitzero"`
}

// RecordWrite tells that a user was at work on a release.
type RecordWrite struct {
	At time.Time `json:"At"`
	Actor
}

// Deletion charges a deletion that Kubernetes carried out to the write that set it off.
type Deletion struct {
	Object Object
	// CarriedOutBy is the audit ID under which the object's own history has the deletion.
	CarriedOutBy string
	// Origin is the write, and Target the object that it was sent to. Where the write gave the
	// object an owner that is not there, Target is the object itself.
	Origin Ending
	Target Object
	// Routine is set on an object that Kubernetes had made itself.
	Routine bool
}

// ObjectFinding is a finding with its object.
type ObjectFinding struct {
	Object Object
	Finding
	// OriginID is the audit ID of the first write among those that set off its like. Findings that share it have one cause.
	OriginID string
}
