package model

import "time"

// Membership says that an object belongs to an application whose tool deletes what leaves its manifests.
// Its JSON names are part of the database format.
type Membership struct {
	// Deployer names the application, and Style how it deploys.
	Deployer    DeployerName `json:"Deployer"`
	Application Application  `json:"Application"`
	Style       DeployStyle  `json:"Style"`
	Kind        string       `json:"Kind,omitempty"`
	// Revision is that of the last deployed release record that lists the object. It is zero if only the object's marks tell.
	Revision int `json:"Revision,omitempty"`
	// Since is when that revision, or else the object, was deployed.
	Since    time.Time `json:"Since"`
	Presence Presence  `json:"Presence"`
}

// Presence says whether an object exists at the end of the evidence.
type Presence string

// The presences. An object is only listed if nothing but a release record tells of it.
const (
	Present    Presence = "present"
	Departed   Presence = "departed"
	OnlyListed Presence = "only-listed"
)

// Pruning says when a controller deletes the objects that have left its manifests.
type Pruning string

// The settings for pruning.
const (
	PrunesAlways    Pruning = "always"
	PrunesOnRequest Pruning = "on-request"
	PrunesNever     Pruning = "never"
)

// Aftermath is what the deletion of one object means for others.
type Aftermath struct {
	// Takes are deleted with it. What Kubernetes itself made, such as pods, is left out.
	Takes []Object `json:"takes,omitempty"`
	// UsedBy stay, and still refer to it.
	UsedBy []Object `json:"used_by,omitempty"`
}
