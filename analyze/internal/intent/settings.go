package intent

import (
	"cmp"
	"maps"
	"slices"

	"github.com/fieldtrail/fieldtrail/analyze/internal/object"
	"github.com/fieldtrail/fieldtrail/analyze/internal/replay"
	"github.com/fieldtrail/fieldtrail/internal/model"
	"github.com/fieldtrail/fieldtrail/internal/tool"
)

// applicationOf names the application that deploys the object with a tool. last is its last intent, or nil.
func (d *Deployers) applicationOf(t *tool.Tool, last *Intent) model.Application {
	if last != nil && last.Application.Name != "" {
		return last.Application
	}
	return t.ApplicationOf(d.stored())
}

// settingsOf finds how a tool is told to deploy the object. last is its last intent, or nil.
func (d *Deployers) settingsOf(t *tool.Tool, last *Intent) model.DeploySettings {
	if t.OwnObjects() == "" {
		return model.DeploySettings{}
	}
	settings := t.SettingsOf(d.context.Settings, d.subject.Object().Cluster, d.applicationOf(t, last))
	if !settings.Seen && last != nil {
		settings.Replaces = last.Replaces
	}
	return settings
}

func (a *Attempt) settings() model.DeploySettings { return a.settingsOf(a.tool(), a.last) }

// followController takes the style of the controller that last deployed the object, unless the flags ask for another
// deployer. Its settings may have changed since.
func (a *Attempt) followController(trial model.Trial) (found bool) {
	flags := trial.Flags
	last := a.likeliest(trial.Manifest)
	if flags != (model.DeployFlags{}) {
		last = a.latest(func(i *Intent) bool { return i.Tool().Deploys.Unattended && i.fits(flags) })
	}
	if last == nil || !last.Tool().Deploys.Unattended {
		return false
	}
	t := last.Tool()
	if !last.Replaces {
		flags.Manager = cmp.Or(flags.Manager, last.By.Manager)
	}
	target := tool.Target{Manifest: trial.Manifest, Live: a.stored(), Settings: a.settingsOf(t, last)}
	a.last, a.Style = last, t.StyleFor(flags, target, new(last.Style()))
	return true
}

// replacingController finds a controller that has sent the object whole, and so has left no manifest in the cluster. It may be nil.
func (d *Deployers) replacingController() *tool.Tool {
	for _, entry := range d.subject.Document().Entries {
		t := tool.Of(entry.Manager, "")
		if entry.Manager == t.Deploys.ReplacesAs && entry.Subresource == "" && t.DeployerOf(d.stored()).Named() {
			return t
		}
	}
	return nil
}

// fits reports whether a user's flags name the deployer, by its tool or by its release.
func (i *Intent) fits(flags model.DeployFlags) bool {
	if flags.Manager != "" && flags.Manager != i.By.Manager {
		return false
	}
	if flags.Release == "" {
		return flags.Tool == i.ToolName
	}
	return i.Tool().Releases() && flags.Release == i.Application.Name && cmp.Or(flags.Tool, i.ToolName) == i.ToolName
}

// rendered fills in the variables of a manifest, as the deployer will. It fails on one whose value is not known.
// read has the variables that come from other objects, or is nil if those have not been read.
func (a *Attempt) rendered(manifest model.Value, read map[string]string) (_ model.Value, known bool) {
	render, settings := a.tool().Deploys.Render, a.settings()
	if render == nil || settings.Seen && !settings.Substitutes {
		return manifest, true
	}
	if read != nil {
		variables := maps.Clone(read)
		maps.Copy(variables, settings.Variables)
		settings.Variables, settings.VariablesFrom = variables, nil
	}
	manifest = render(tool.Target{Manifest: manifest, Settings: settings})
	for _, leaf := range a.kind().Diff(model.Absent, manifest) {
		if !tool.HasVariable(leaf.New) {
			continue
		}
		// Text that only looks like a variable, as in a script, was left as it is the last time too.
		before, _ := a.kind().Lookup(a.last.manifest(), leaf.Path)
		if tool.HasVariable(before) || before == model.Absent && !settings.Seen {
			continue
		}
		a.giveUp(leaf.Path.String() + " has a variable whose value the evidence does not show; check the output of `" +
			a.tool().Settings.Build + "`")
		a.VariablesFrom = settings.VariablesFrom
		return manifest, false
	}
	return manifest, true
}

// correcting turns a release's deploy into what its controller does while there is nothing to upgrade.
// It returns false if that is nothing.
func (a *Attempt) correcting(deploy *replay.Deploy) bool {
	if !deploy.Settings.CorrectsDrift || !deploy.Target(a.stored()).IsCorrected() {
		return false
	}
	deploy.ServerSide, deploy.Force, deploy.WasClientSide = true, true, false
	deploy.Ignored = a.hidden(deploy.Settings, deploy.Manifest)
	return true
}

// heedSettings amends the prediction of a deploy that has been played.
func (a *Attempt) heedSettings(played *replay.Played) {
	settings, t := a.settings(), a.tool()
	if played.Recreated {
		a.caveat("The server refuses the change, so %s deletes the object and makes it anew.", t.Title)
	}
	if settings.Suspended {
		a.caveat("%s is suspended, so this happens only once it is resumed.", a.ownObject())
	}
	if settings.OnlyIfDiffers && a.Verdict == model.VerdictChanged && a.changesOnly(a.hidden(settings, played.Asked)) {
		played.Skipped = "it differs only in fields that are ignored"
		a.Verdict, a.Changes, a.Reason = model.VerdictUnchanged, nil, t.Title+" skips it, since "+played.Skipped
	}
	if a.applicationOf(t, a.last).Name == "" || t.OwnObjects() == "" || !a.restsOnSettings(played) {
		return
	}
	switch {
	case !settings.Seen:
		a.giveUp("that depends on the settings of " + a.ownObject() + ", which `fieldtrail snapshot -A " + t.OwnObjects() + "` would show")
	case t.Settings.Shared != "" && settings.RespectsRules && !settings.SharedSeen && !played.Refused():
		a.giveUp("that depends on the ignore rules in the ConfigMap " + t.Settings.Shared +
			", which a `fieldtrail snapshot` of it would show")
	}
}

// warnOfWholeLists tells of the manifest's changes that an ignore rule swallows, though it does not name them.
func (a *Attempt) warnOfWholeLists(deploy replay.Deploy) {
	if !a.tool().Deploys.KeepsWholeLists || len(deploy.Ignored) == 0 {
		return
	}
	named := a.hidden(deploy.Settings, deploy.Manifest)
	for _, unmet := range a.kind().Unmet(deploy.Manifest, a.stored()) {
		if deploy.Ignores(unmet.Path) && !slices.ContainsFunc(named, unmet.Path.Within) {
			a.caveat("%s is not deployed: under an ignore rule for one item, %s keeps a custom resource's whole list as it is stored.",
				unmet.Path, a.tool().Title)
			return
		}
	}
}

func (a *Attempt) ownObject() string { return a.tool().OwnObject(a.applicationOf(a.tool(), a.last)) }

func (a *Attempt) changesOnly(roots []model.Path) bool {
	return !slices.ContainsFunc(a.Changes, func(c model.PredictedChange) bool {
		return !c.Routine && !slices.ContainsFunc(roots, c.Path.Within)
	})
}

// restsOnSettings reports whether a setting could turn the answer round: the deploy is refused for a field that
// cannot change, or it takes a value from another writer.
func (a *Attempt) restsOnSettings(played *replay.Played) bool {
	if played.Refusal != nil {
		return played.Refusal.Immutable()
	}
	return slices.ContainsFunc(a.Changes, func(c model.PredictedChange) bool {
		if c.Routine || c.Path.Within(object.StatusPath) {
			return false
		}
		field := a.subject.Field(c.Path)
		if author := field.Author(); author != nil {
			isBookkeeping := author.IsControlPlane() && c.Path.Within(object.AnnotationsPath) // Kubernetes puts that back
			return author.Tool() != a.tool() && !isBookkeeping
		}
		return len(field.Spans) > 0 && heldOnlyByOthers(field, a.Style.Manager)
	})
}
