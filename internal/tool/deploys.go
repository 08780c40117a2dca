package tool

import (
	"cmp"
	"maps"
	"slices"

	"github.com/fieldtrail/fieldtrail/internal/model"
)

// Deploys says how a tool sends a manifest. Package replay plays a deploy from this alone.
type Deploys struct {
	// As names the tool whose library it deploys with, if that is another.
	As model.Tool
	// Manager is its field manager, and ClientSideManager the one for client-side deploys if that differs.
	Manager, ClientSideManager string
	// Memory is where it finds its last manifest when it deploys client-side.
	Memory Memory
	// Playable is set if the fields below describe it well enough to play its deploys.
	Playable bool

	// Unattended is set for a controller, which deploys by itself, at any moment, and always forces.
	Unattended bool
	// Prunes is set if it deletes the objects that have left its manifests.
	Prunes bool
	// OnlyServerSide is set if it has no other way. Otherwise ServerSide, if set, says which way it takes by default.
	OnlyServerSide bool
	ServerSide     func(target Target, last *model.DeployStyle) bool
	// AllPatchesApply is set if each patch under Manager that is no server-side apply is a client-side one.
	AllPatchesApply bool
	// Normalises is set if it passes a built-in kind through its Go type, which drops the fields that the type lacks.
	Normalises bool
	// SkipsNoOps is set if it sends no apply that would change no value.
	SkipsNoOps bool
	// MigratesClientSide is set if, after a server-side apply, it takes over from whoever holds the last-applied annotation.
	MigratesClientSide bool
	// HoldsToNamespace is set if it refuses a manifest that names another namespace than it was given.
	HoldsToNamespace bool
	// Lenient is set if a client-side deploy has the server drop unknown fields, and not refuse them.
	Lenient bool
	// KeepsWholeLists is set if, in a custom resource, it cannot respect an ignore rule for just a part of a list.
	KeepsWholeLists bool
	// AwaitsChange is set if it deploys only when a manifest has changed. In between, it may correct drift with JSON patches.
	AwaitsChange bool
	// ReplacesAs is the manager under which it sends whole objects, if it is told to.
	ReplacesAs string
	// Render, if set, fills in the variables of a manifest whose values are known.
	Render func(Target) model.Value

	// Each of these may be nil. The methods of Target say what they mean.
	Stamps           func(Target) []Stamp
	IsHook           func(Target) bool
	RunsHook         func(Target) bool
	LeavesHook       func(Target) bool
	Keeps            func(Target) string
	AsksToPrune      func(Target) bool
	Skips            func(Target) string
	Refuses          func(Target) string
	Replaces         func(Target) bool
	Recreates        func(Target) bool
	Exempts          func(Target) bool
	TakesOver        func(Target, model.ManagerKey) bool
	DropsLastApplied func(Target) bool
}

// Memory is a place in which a tool keeps its last manifest.
type Memory int

// The places. A tool with either of the last two sends only what differs, so a patch alone does not show what it wants.
const (
	InAnnotation Memory = iota // the object's last-applied annotation
	InRecord                   // a release record in the cluster
	InState                    // somewhere outside the cluster
)

// Releases reports whether the tool deploys Helm releases.
func (t *Tool) Releases() bool { return t.Deploys.Memory == InRecord }

// DeploysByPatch reports whether the tool keeps its last manifest outside the object.
func (t *Tool) DeploysByPatch() bool { return t.Deploys.Memory != InAnnotation }

// OnlyDeploys reports whether every write of the tool comes from a manifest. kubectl also edits, scales and patches.
func (t *Tool) OnlyDeploys() bool { return t.Deploys.Prunes }

func (t *Tool) styleName() model.Tool { return cmp.Or(t.Deploys.As, t.Name) }

// DeploysLike reports whether two tools deploy with the same code.
func (t *Tool) DeploysLike(other *Tool) bool { return t.styleName() == other.styleName() }

// Style is how the tool deploys under a manager. forced says whether its user forces a server-side apply.
func (t *Tool) Style(manager string, serverSide, forced bool, application model.Application) model.DeployStyle {
	style := model.DeployStyle{Tool: t.styleName(), Manager: manager, ServerSide: serverSide}
	style.Force = serverSide && (forced || t.Deploys.Unattended)
	if t.Releases() && !t.Deploys.Unattended {
		style.Release = application.Name
	}
	return style
}

// Choices lists the names that a user may give for how to deploy.
func Choices() (names []model.Tool) {
	for _, t := range table {
		if t.Deploys.Playable && !slices.Contains(names, t.styleName()) {
			names = append(names, t.styleName())
		}
	}
	return names
}

// OfFlags finds the tool that a user's flags are meant for.
func OfFlags(flags model.DeployFlags) *Tool {
	switch {
	case flags.Tool != "":
		return OfStyle(model.DeployStyle{Tool: flags.Tool, Manager: flags.Manager})
	case flags.Release != "":
		return OfStyle(model.DeployStyle{Tool: helm.Name, Manager: flags.Manager})
	}
	return &kubectl
}

// StyleFor completes a user's flags with the tool's defaults. last is how the tool last deployed the object, if it did.
func (t *Tool) StyleFor(flags model.DeployFlags, target Target, last *model.DeployStyle) model.DeployStyle {
	serverSide := t.Deploys.OnlyServerSide
	switch {
	case flags.ServerSide != nil:
		serverSide = *flags.ServerSide
	case t.Deploys.ServerSide != nil:
		serverSide = t.Deploys.ServerSide(target, last)
	}
	manager := t.Deploys.Manager
	if !serverSide {
		manager = cmp.Or(t.Deploys.ClientSideManager, manager)
	}
	application := model.Application{Name: cmp.Or(flags.Release, t.ApplicationOf(target.Live).Name)}
	return t.Style(cmp.Or(flags.Manager, manager), serverSide, flags.Force != nil && *flags.Force, application)
}

// Target is an object that is about to be deployed.
type Target struct {
	model.DeployStyle
	Upgrade
	Namespace string
	// Live is absent if the object does not exist. Released is the manifest that the last release had, if there is one.
	Manifest, Live, Released model.Value
	Settings                 model.DeploySettings
	// WasClientSide is set if the tool's last deploy was no server-side apply.
	WasClientSide bool
}

// Upgrade is what a check knows of the release that an object is deployed with.
type Upgrade struct {
	// ReleaseNamespace is empty if it is not known.
	ReleaseNamespace string
	// Installs is set if there is no release yet, and Adopts if it has not had this object.
	Installs, Adopts bool
}

// Stamp is a label or an annotation that a tool sets.
type Stamp struct {
	Path model.Path
	Text string
}

func (g Target) deploys() *Deploys { return &OfStyle(g.DeployStyle).Deploys }

// Stamps lists what the tool adds to the manifest.
func (g Target) Stamps() (stamps []Stamp) {
	t := OfStyle(g.DeployStyle)
	for _, path := range t.Marks.Carried {
		keys := path.Keys()
		stamps = append(stamps, Stamp{path, cmp.Or(field(g.Manifest, keys...).Str, field(g.Live, keys...).Str)})
	}
	for _, key := range slices.Sorted(maps.Keys(g.Settings.Labels)) {
		stamps = append(stamps, Stamp{labelPath(key), g.Settings.Labels[key]})
	}
	for _, key := range slices.Sorted(maps.Keys(g.Settings.Annotations)) {
		stamps = append(stamps, Stamp{annotationPath(key), g.Settings.Annotations[key]})
	}
	if t.Deploys.Stamps != nil {
		stamps = append(stamps, t.Deploys.Stamps(g)...)
	}
	return stamps
}

// IsHook reports whether the tool deletes the object and makes it anew at each deploy.
func (g Target) IsHook() bool { return ask(g.deploys().IsHook, g) }

// Skipped says why the tool leaves the object alone, if it does.
func (g Target) Skipped() string { return ask(g.deploys().Skips, g) }

// Refusal says why the tool itself will not deploy the object, if it will not.
func (g Target) Refusal() string { return ask(g.deploys().Refuses, g) }

// IsReplaced reports whether the tool sends the whole object in an update.
func (g Target) IsReplaced() bool { return g.Live != model.Absent && ask(g.deploys().Replaces, g) }

// IsRecreated reports whether the tool deletes the object and makes it anew, if the server refuses to change it.
func (g Target) IsRecreated() bool { return g.Live != model.Absent && ask(g.deploys().Recreates, g) }

// IsCorrected is false for an object that is exempt from the correction of drift.
func (g Target) IsCorrected() bool { return !ask(g.deploys().Exempts, g) }

// DropsLastApplied reports whether the tool removes the last-applied annotation before a server-side apply.
func (g Target) DropsLastApplied() bool { return ask(g.deploys().DropsLastApplied, g) }

// TakesOver reports whether the tool makes an owner's fields its own before a server-side apply, which then removes
// those that the manifest lacks.
func (g Target) TakesOver(owner model.ManagerKey) bool {
	takes := g.deploys().TakesOver
	return takes != nil && owner.Subresource == "" && takes(g, owner)
}

// isOwnUpdate recognises the entry that the deployer left when it wrote in another way than by a server-side apply.
func (g Target) isOwnUpdate(owner model.ManagerKey) bool {
	return owner.Manager == g.Manager && owner.Operation == model.OperationUpdate
}

// ask calls a function that an entry may leave out.
func ask[Answer any](question func(Target) Answer, target Target) (answer Answer) {
	if question != nil {
		answer = question(target)
	}
	return answer
}
