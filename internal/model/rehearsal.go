package model

// HandOverManager holds a field for a moment, so that a server-side applier can drop it and leave the value.
const HandOverManager = "handover"

// Deployer is somebody who keeps a manifest of an object.
type Deployer struct {
	Actor       Actor
	Style       DeployStyle
	Application Application
	// These are as its DeploySettings have them. Where those are not in the evidence, the first two are assumed.
	Automatic, CorrectsDrift, Replaces bool
	// IgnoredByOwner are the fields that it leaves alone only for as long as their present owner holds them.
	IgnoredByOwner []Path
	// Rewritten gives, for each subtree that its own object decides and not its manifest, the setting that does.
	Rewritten map[Path]string
}

// ManagedEntry is an entry of managedFields.
type ManagedEntry struct {
	Key        ManagerKey
	APIVersion string
	// Time is RFC 3339 text, or empty where it was not read from the server.
	Time   string
	Fields Value
}

// Rehearsal is a fix that has not been followed: some requests, and then a deploy of somebody's last manifest, edited.
type Rehearsal struct {
	Deployer DeployStyle        `json:"deployer"`
	Requests []RehearsedRequest `json:"requests,omitempty"`
	// The manifest takes the stored values beneath Adopt, loses what is beneath Drop, and then takes the leaves of Set.
	Set   Value  `json:"set,omitempty"`
	Adopt []Path `json:"adopt,omitempty"`
	Drop  []Path `json:"drop,omitempty"`
}

// RehearsedRequest is a patch, or an apply without force.
type RehearsedRequest struct {
	Manager string `json:"manager"`
	Method  Method `json:"method"`
	Body    Value  `json:"body"`
}
