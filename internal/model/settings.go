package model

import (
	"slices"
	"time"
)

// DeploySettings is what a controller's own object says of how to deploy one application.
type DeploySettings struct {
	Cluster string `json:"cluster,omitempty"`
	// Unit is the Kind of the application's DeployerName. An Application without a name stands for all of that unit.
	Unit        string      `json:"unit"`
	Application Application `json:"application"`
	// Remote is set if the objects go to another cluster.
	Remote bool `json:"remote,omitempty"`

	Rules []IgnoreRule `json:"rules,omitempty"`
	// RespectsRules is false where the rules only hide a difference, so that the next deploy still overwrites the field.
	RespectsRules bool `json:"respects_rules,omitempty"`

	// ServerSide is nil where the settings leave the method open.
	ServerSide *bool `json:"server_side,omitempty"`
	// Replaces has each object sent whole, in an update. Recreates has one made anew if its update is refused.
	Replaces  bool `json:"replaces,omitempty"`
	Recreates bool `json:"recreates,omitempty"`
	// KeepsClientSideOwner turns off the take-over of a client-side applier's fields.
	KeepsClientSideOwner bool `json:"keeps_client_side_owner,omitempty"`
	// OnlyIfDiffers leaves out the objects that differ in nothing but what the rules hide.
	OnlyIfDiffers bool `json:"only_if_differs,omitempty"`

	// Automatic is set if the manifests may be applied again at any moment. CorrectsDrift is set if, between
	// deploys, what others change is patched back.
	Automatic     bool `json:"automatic,omitempty"`
	CorrectsDrift bool `json:"corrects_drift,omitempty"`
	Suspended     bool `json:"suspended,omitempty"`
	// Pruning is empty where it is not known.
	Pruning Pruning `json:"pruning,omitempty"`
	// PruneOption is Argo CD's sync option Prune, which holds for the objects that have none of their own.
	PruneOption string `json:"prune_option,omitempty"`

	// Rewrites are the settings that change the manifests before they are deployed.
	Rewrites []Rewrite `json:"rewrites,omitempty"`
	// Labels and Annotations are added to each manifest.
	Labels      map[string]string `json:"labels,omitempty"`
	Annotations map[string]string `json:"annotations,omitempty"`
	// Substitutes is set if variables in the manifests are filled in. Variables has those that the object itself gives,
	// and VariablesFrom the ConfigMaps and Secrets that give others. Of those, a later one wins.
	Substitutes   bool              `json:"substitutes,omitempty"`
	Variables     map[string]string `json:"variables,omitempty"`
	VariablesFrom []Object          `json:"variables_from,omitempty"`

	// Departures are the objects that have lately left the application. DeletedAt is set if it is gone itself, and all have.
	Departures []Departure `json:"departures,omitempty"`
	DeletedAt  time.Time   `json:"deleted_at,omitzero"`

	// Seen is false for settings that are only assumed. SharedSeen is set if those for all applications were seen too.
	Seen       bool `json:"-"`
	SharedSeen bool `json:"-"`
}

// Rewrite is a setting that decides some fields, whatever the manifests say. The values that it gives them are not kept.
type Rewrite struct {
	// Setting is its key in the controller's own object.
	Setting string     `json:"setting"`
	Fields  IgnoreRule `json:"fields"`
	// Adds is set if it also decides those of the fields that a manifest lacks.
	Adds bool `json:"adds,omitempty"`
}

// InventoryEntry is an object as an application's inventory names it.
type InventoryEntry struct{ Group, Kind, Namespace, Name string }

// Departure is the moment at which an application's inventory ceased to list an object.
type Departure struct {
	Entry InventoryEntry
	At    time.Time
}

// IgnoreRule tells a controller to leave some fields of an application's objects alone.
type IgnoreRule struct {
	// Group, Kind, Namespace and Name are regular expressions for the whole text, and the selectors are Kubernetes's. Empty means any.
	Group              string `json:"group,omitempty"`
	Kind               string `json:"kind,omitempty"`
	Namespace          string `json:"namespace,omitempty"`
	Name               string `json:"name,omitempty"`
	LabelSelector      string `json:"labelSelector,omitempty"`
	AnnotationSelector string `json:"annotationSelector,omitempty"`
	// The fields are those at Pointers, those that JQ's expressions select, and those that Managers own.
	Pointers []string `json:"pointers,omitempty"`
	JQ       []string `json:"jq,omitempty"`
	Managers []string `json:"managers,omitempty"`
}

// AllSettings holds the settings that the evidence shows, by the name of their application.
type AllSettings map[string][]DeploySettings

// IndexSettings files settings by name.
func IndexSettings(list ...DeploySettings) AllSettings {
	all := AllSettings{}
	for _, settings := range list {
		all[settings.Application.Name] = append(all[settings.Application.Name], settings)
	}
	return all
}

// Of finds the settings under which an application deploys to a cluster, with the rules that hold for all applications.
func (all AllSettings) Of(cluster, unit string, application Application) (found DeploySettings) {
	if application.Name == "" {
		return found
	}
	for _, s := range all[application.Name] {
		reaches := s.Cluster == cluster || s.Remote && !found.Seen
		if reaches && s.Unit == unit && !s.Application.Differs(application) && s.DeletedAt.IsZero() {
			found = s
			found.Seen = true
		}
	}
	for _, shared := range all[""] {
		if found.Seen && shared.Cluster == found.Cluster && shared.Unit == unit {
			found.Rules, found.SharedSeen = slices.Concat(found.Rules, shared.Rules), true
		}
	}
	return found
}

// LeftAt is when an application gave an object up. It is zero if the evidence does not show that.
func (all AllSettings) LeftAt(cluster string, deployer DeployerName, entry InventoryEntry) time.Time {
	application := deployer.Application()
	if standing := all.Of(cluster, deployer.Kind(), application); standing.Seen {
		for _, departure := range standing.Departures {
			if departure.Entry == entry {
				return departure.At
			}
		}
		return time.Time{}
	}
	for _, s := range all[application.Name] {
		if s.Cluster == cluster && s.Unit == deployer.Kind() && !s.Application.Differs(application) {
			return s.DeletedAt
		}
	}
	return time.Time{}
}
