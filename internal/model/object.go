// Package model is the vocabulary that the stages share: objects, paths,
// values, actors, the evidence that ingest reads and the history that analyze
// derives from it.
package model

import (
	"crypto/sha256"
	"encoding/binary"
	"strings"
)

// Object names a Kubernetes object across deletes and recreates. An empty Name
// stands for the collection, which holds the requests that name no object.
type Object struct {
	Cluster   string `json:"cluster"`
	Group     string `json:"api_group"`
	Resource  string `json:"resource"`
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
}

// ID is the object's key in the store. It depends on the object alone, so that
// shards agree on it without talking to each other.
func (o Object) ID() int64 {
	sum := sha256.Sum256([]byte(strings.Join([]string{o.Cluster, o.Group, o.Resource, o.Namespace, o.Name}, "\x00")))
	return int64(binary.BigEndian.Uint64(sum[:]) >> 1)
}

// Collection is the nameless object that stands for o's resource in o's namespace.
func (o Object) Collection() Object {
	o.Name = ""
	return o
}

// IsPod reports whether the object is a Pod.
func (o Object) IsPod() bool { return o.Group == "" && o.Resource == "pods" }

// IsFromTemplate recognises the kinds that workloads make from their templates.
func (o Object) IsFromTemplate() bool {
	return o.IsPod() || o.Group == "apps" && o.Resource == "replicasets" || o.Group == "batch" && o.Resource == "jobs"
}

// IsNamespace reports whether the object is a Namespace.
func (o Object) IsNamespace() bool { return o.Group == "" && o.Resource == "namespaces" }

// IsSecret reports whether the object's values must never be stored.
func (o Object) IsSecret() bool { return o.Group == "" && o.Resource == "secrets" }

// IsCRD reports whether the object defines the schema of other objects.
func (o Object) IsCRD() bool {
	return o.Group == "apiextensions.k8s.io" && o.Resource == "customresourcedefinitions"
}

// Definition names the CRD that would define the object.
func (o Object) Definition() Object {
	return Object{Cluster: o.Cluster, Group: "apiextensions.k8s.io", Resource: "customresourcedefinitions", Name: o.Resource + "." + o.Group}
}

// Homes lists what must exist before the object can: its namespace if it has one, and the CRD that may define it.
func (o Object) Homes() (homes []Object) {
	if o.Namespace != "" {
		homes = append(homes, Object{Cluster: o.Cluster, Resource: "namespaces", Name: o.Namespace})
	}
	if strings.Contains(o.Group, ".") {
		homes = append(homes, o.Definition())
	}
	return homes
}

// WithoutHistory lists Events, Leases and review requests, which are written constantly or never stored. A leading * is any text.
var WithoutHistory = []struct{ Group, Resource string }{
	{"", "events"}, {"events.k8s.io", "events"}, {"coordination.k8s.io", "*"},
	{"authentication.k8s.io", "*"}, {"authorization.k8s.io", "*"}, {"*", "*accessreviews"}, {"*", "*rulesreviews"},
}

// HasHistory reports whether the object's fields are followed without being asked for.
func (o Object) HasHistory() bool {
	fits := func(name, pattern string) bool {
		return name == pattern || strings.HasPrefix(pattern, "*") && strings.HasSuffix(name, pattern[1:])
	}
	for _, r := range WithoutHistory {
		if fits(o.Group, r.Group) && fits(o.Resource, r.Resource) {
			return false
		}
	}
	return true
}

// String spells the object as kubectl accepts it, without its namespace.
func (o Object) String() string {
	if o.Name == "" {
		return o.Resource
	}
	return o.Resource + "/" + o.Name
}
