package tool

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/fieldtrail/fieldtrail/internal/model"
)

// Settings says where in the cluster a tool is told how to deploy.
type Settings struct {
	// Group and Resource are those of its own objects, each of which defines one application. Read reads one.
	Group, Resource string
	Read            func(id model.Object, body model.Value) model.DeploySettings
	Inventory       Inventory
	// Build is the command that prints the manifests as the settings make them, if there is one.
	Build string
	// Title names such an object before its application's name, where Unit does not.
	Title string
	// Shared names the ConfigMap, beside those objects, that has rules for all applications. ReadShared reads it.
	Shared     string
	ReadShared func(body model.Value) []model.IgnoreRule
	// Assumed stands in for an object that the evidence lacks. It is the case in which a fix can do the most harm.
	Assumed model.DeploySettings
}

// OwnObjects spells the resource of the tool's own objects as kubectl takes it. It is empty if the tool has none.
func (t *Tool) OwnObjects() string {
	if t.Settings.Resource == "" {
		return ""
	}
	return t.Settings.Resource + "." + t.Settings.Group
}

// OwnObject names, in a sentence, the tool's own object for an application.
func (t *Tool) OwnObject(application model.Application) string {
	return "the " + strings.TrimSpace(cmp.Or(t.Settings.Title, t.Unit)+" "+application.Name)
}

// definedBy finds the tool whose own object this is.
func definedBy(id model.Object) *Tool {
	for _, t := range table {
		if own := t.Settings; own.Read != nil && id.Group == own.Group && id.Resource == own.Resource {
			return t
		}
	}
	return &none
}

// Settings adds, to the settings that the ledger's object gives, what has left its application. body is absent if the object is gone.
func (l *Ledger) Settings(id model.Object, body model.Value) []model.DeploySettings {
	if body == model.Absent && !l.DeletedAt.IsZero() {
		return []model.DeploySettings{
			{Cluster: id.Cluster, Unit: definedBy(id).Unit, Application: applicationNamedBy(id), DeletedAt: l.DeletedAt},
		}
	}
	found := SettingsIn(id, body)
	for i := range found {
		found[i].Departures = slices.Clone(l.Departures)
	}
	return found
}

// SettingsIn reads the settings that an object gives, if it is some tool's own.
func SettingsIn(id model.Object, body model.Value) (found []model.DeploySettings) {
	if body == model.Absent {
		return nil
	}
	for _, t := range table {
		var settings model.DeploySettings
		switch own := t.Settings; {
		case own.Read != nil && id.Group == own.Group && id.Resource == own.Resource:
			settings = own.Read(id, body)
		case own.ReadShared != nil && id.Group == "" && id.Resource == "configmaps" && id.Name == own.Shared:
			settings.Rules = own.ReadShared(body)
		default:
			continue
		}
		settings.Cluster, settings.Unit = id.Cluster, t.Unit
		found = append(found, settings)
	}
	return found
}

// SettingsOf finds the settings of one of the tool's applications, or else those that have to be assumed.
func (t *Tool) SettingsOf(all model.AllSettings, cluster string, application model.Application) model.DeploySettings {
	if t.Settings.Read == nil {
		return model.DeploySettings{}
	}
	if found := all.Of(cluster, t.Unit, application); found.Seen {
		return found
	}
	return t.Settings.Assumed
}

// textMap is nil for a map that is empty or missing.
func textMap(object gjson.Result) (texts map[string]string) {
	for key, value := range object.Map() {
		if texts == nil {
			texts = map[string]string{}
		}
		texts[key] = value.String()
	}
	return texts
}
