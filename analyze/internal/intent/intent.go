// Package intent knows what an object's deployers want, and what their next deploy will do to it.
//
// An intent is read from a write (stated.go, patched.go), from a release record (release.go) or from a stored object
// (derived.go). outlook.go plays it again, trial.go plays another manifest in its place, and rehearse.go the steps of a fix.
package intent

import (
	"cmp"
	"time"

	"github.com/fieldtrail/fieldtrail/analyze/internal/object"
	"github.com/fieldtrail/fieldtrail/analyze/internal/record"
	"github.com/fieldtrail/fieldtrail/internal/model"
	"github.com/fieldtrail/fieldtrail/internal/tool"
)

// Intent is a deployer's last accepted manifest. Its JSON names are part of the database format.
type Intent struct {
	By       *record.Write `json:"By"`
	Manifest model.Value   `json:"Manifest"`
	// NotStoredBy says why the server did not store what was asked for at a path.
	NotStoredBy map[model.Path]model.Forecast `json:"Explained,omitempty"`
	// Derived is set when no request showed the manifest, only the stored object.
	Derived bool `json:"Derived,omitempty"`
	// Partial is set when Manifest is pieced together from creates, patches or owned fields, and so may lack some.
	Partial bool `json:"Partial,omitempty"`
	// ForcedOnce is set when the apply was forced, and the applier's others are not known to be.
	ForcedOnce bool `json:"ForcedOnce,omitempty"`

	ToolName    model.Tool        `json:"Tool,omitempty"`
	Application model.Application `json:"Application,omitzero"`
	// Patches is set for a deployer that neither applies server-side nor keeps a last-applied annotation.
	Patches bool `json:"Patches,omitempty"`
	// Replaces is set for a deployer that sends the whole object in an update.
	Replaces bool `json:"Replaces,omitempty"`
	// TookFrom is the other application that had the object before this deploy, if one did.
	TookFrom model.DeployerName `json:"TookFrom,omitempty"`
	// Confirmed is when a dry run last repeated the manifest.
	Confirmed time.Time `json:"Confirmed,omitzero"`
	// Revision is that of the Helm record behind the intent, and Recorded is when it was last seen to be deployed.
	Revision int       `json:"Revision,omitempty"`
	Recorded time.Time `json:"Recorded,omitzero"`
	// Base is the manifest of the last deployed revision, while Manifest is of a later one that is not.
	Base model.Value `json:"Base,omitempty"`

	cursor *object.Cursor
}

// Tool is what the deployer deploys with.
func (i *Intent) Tool() *tool.Tool { return tool.Named(i.ToolName, i.By.Manager) }

// Style is how the deployer will next deploy.
func (i *Intent) Style() model.DeployStyle {
	forcesByHabit := i.By.KnownForced() && !i.ForcedOnce
	return i.Tool().Style(i.By.Manager, i.serverSide(), forcesByHabit, i.Application)
}

// Asks reports whether the manifest has a value for the path.
func (i *Intent) Asks(kind *object.Kind, path model.Path) bool {
	if i.cursor == nil {
		i.cursor = new(kind.Cursor(i.Manifest))
	}
	return i.cursor.At(path) != model.Absent
}

func (i *Intent) clientSide() bool { return i.By.Method == model.MethodClientSideApply }
func (i *Intent) serverSide() bool { return i.By.Method == model.MethodApply }

// ofWholeObject is false for an applier of a subresource, such as the status.
func (i *Intent) ofWholeObject() bool { return i.By.Subresource == "" }

// replacedBy reports whether the write is the same applier's. An object has one
// last-applied annotation, and so one client-side intent.
func (i *Intent) replacedBy(by *record.Write) bool {
	return i.By.Method == by.Method && (i.clientSide() || i.By.Key() == by.Key())
}

// manifest may be asked of no intent.
func (i *Intent) manifest() model.Value {
	if i == nil {
		return model.Absent
	}
	return i.Manifest
}

// original is the manifest from which a client-side deployer works out what to remove.
func (i *Intent) original() model.Value { return cmp.Or(i.Base, i.Manifest) }
