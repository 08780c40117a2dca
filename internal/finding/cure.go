package finding

// Cure names a way to end findings. Package fix has a planner for each, which turns it into steps.
type Cure string

// The cures.
const (
	NoCure              Cure = ""                  // the advice is all that can be said
	CureEndFight        Cure = "end-fight"         // settle a field that two writers want
	CureTakeBack        Cure = "take-back"         // end another manager's hold on a deployer's field
	CureEndSelfConflict Cure = "end-self-conflict" // remove a deployer's own earlier entry from managedFields
	CurePartManagers    Cure = "part-managers"     // give each of two manifests a manager of its own
	CureRemoveOrphan    Cure = "remove-orphan"     // remove by hand what no deploy will
	CureUnblock         Cure = "unblock"           // have a deploy remove the field over which it is refused
	CureOwnAgain        Cure = "own-again"         // give an applier back the fields that it lost
	CureAskAgain        Cure = "ask-again"         // put a dropped field back in the manifest
	CureAcceptAdmission Cure = "accept-admission"  // ask for what admission allows
	CureStopSending     Cure = "stop-sending"      // drop a field that the server does not store
	CureGoServerSide    Cure = "go-server-side"    // move a client-side deployer to server-side apply
	CureRelease         Cure = "release"           // let a deleted object go that a finalizer holds
	CureStopLoop        Cure = "stop-loop"         // end or contain a controller's loop
	CureKeepSecret      Cure = "keep-secret"       // have a chart keep the value that it drew
	CureBringBack       Cure = "bring-back"        // make a deleted object anew
	CureBringBackField  Cure = "bring-back-field"  // put back a field that an API version lost
)

// Cure says which steps end the finding.
func (r Row) Cure() Cure { return lookUp(r.Kind).remedy(r).cure }
