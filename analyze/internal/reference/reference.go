// Package reference reads what an object points at. A reference of a built-in kind or of the Gateway API is one entry
// of the table. A custom resource points at its owners, and at whatever its fields named *Ref give.
package reference

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"
	"sync"

	"github.com/tidwall/gjson"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/fieldtrail/fieldtrail/analyze/internal/object"
	"github.com/fieldtrail/fieldtrail/internal/model"
)

var entriesFrom = sync.OnceValue(func() map[string][]entry {
	index := map[string][]entry{}
	for _, e := range table {
		resources := strings.Fields(e.from)
		if e.from == podSpec {
			resources = []string{podSpec}
		}
		for _, resource := range resources {
			index[resource] = append(index[resource], e)
		}
	}
	return index
})

// LinksOf returns what an object points at, and what others find it by. A pod, a ReplicaSet or a Job that has
// a controller only repeats what its template says, so that is left out.
func LinksOf(id model.Object, body model.Value) model.Links {
	links := model.Links{References: Owners(id, body)}
	template := templateOf(id, body)
	switch {
	case template == model.Absent:
	case !id.IsFromTemplate() || len(links.References) == 0:
		links.References = append(links.References, inPodSpec(id, object.Field(template, "spec"))...)
		links.Labels = labelsOf(template)
	case id.IsPod():
		links.Labels = labelsOf(body)
		if node := object.Text(body, "spec", "nodeName"); node != "" {
			links.References = append(links.References, model.Reference{Role: model.RoleNode, Resource: "nodes", Name: strings.Clone(node)})
		}
	}
	if isPickedByLabels(id) {
		links.Labels = labelsOf(body)
	}

	entries := entriesFrom()[strings.TrimSuffix(id.Resource+"."+id.Group, ".")]
	for _, e := range entries {
		links.References = append(links.References, e.read(id, body)...)
	}
	if len(entries) == 0 && isCustom(id) {
		links.References = appendCustom(links.References, id, gjson.Parse(string(object.Field(body, "spec"))))
	}
	if strings.HasSuffix(id.Resource, "webhookconfigurations") {
		for _, name := range gjson.Get(string(body), "webhooks.#.name").Array() {
			links.Aliases = append(links.Aliases, strings.Clone(name.Str))
		}
	}
	links.References = distinct(links.References)
	return links
}

// isPickedByLabels recognises what selectors pick, other than pods.
func isPickedByLabels(id model.Object) bool {
	return !isCustom(id) && slices.Contains([]string{"nodes", "namespaces", "clusterroles"}, id.Resource)
}

// unlinked are the busiest fields in which no built-in kind has a reference or a label.
var unlinked = []model.Path{
	object.StatusPath, model.FieldPath("spec", "replicas"), model.FieldPath("metadata", "annotations"),
	model.FieldPath("metadata", "finalizers"), model.FieldPath("metadata", "generation"), model.FieldPath("metadata", "resourceVersion"),
	model.FieldPath("metadata", "deletionTimestamp"), model.FieldPath("metadata", "deletionGracePeriodSeconds"),
	model.FieldPath("spec", "template", "metadata", "annotations"), model.FieldPath("data"),
}

// DependOn reports whether an object's links may change with a field.
func DependOn(id model.Object, path model.Path) bool {
	if isCustom(id) {
		return !path.Within(object.StatusPath)
	}
	return !slices.ContainsFunc(unlinked, path.Within)
}

// All returns every reference of a pod or of another object, even those that a template says too.
func All(id model.Object, body model.Value) []model.Reference {
	references := LinksOf(id, body).References
	return distinct(append(references, inPodSpec(id, object.Field(templateOf(id, body), "spec"))...))
}

// Owners lists an object's owners, its controller first.
func Owners(id model.Object, body model.Value) (owners []model.Reference) {
	for _, owner := range gjson.Parse(string(object.Field(body, "metadata", "ownerReferences"))).Array() {
		reference := entry{role: model.RoleOwner, name: "name"}.named(id, owner)
		if owner.Get("controller").Bool() {
			owners = slices.Insert(owners, 0, reference)
		} else {
			owners = append(owners, reference)
		}
	}
	// A Deployment names each ReplicaSet after itself and the hash that its pods carry, so the log need not hold the ReplicaSet.
	if id.IsPod() && len(owners) > 0 && owners[0].Resource == "replicasets" {
		hash := object.Text(body, "metadata", "labels", "pod-template-hash")
		if name, ok := strings.CutSuffix(owners[0].Name, "-"+hash); ok {
			deployment := owners[0]
			deployment.Resource, deployment.Name = "deployments", name
			owners = slices.Insert(owners, 0, deployment)
		}
	}
	return owners
}

func isCustom(id model.Object) bool {
	return strings.Contains(id.Group, ".") && !strings.HasSuffix(id.Group, ".k8s.io")
}

// templateOf returns a pod, or the template from which a workload of any kind makes its pods.
func templateOf(id model.Object, body model.Value) model.Value {
	switch {
	case id.IsPod():
		return body
	case id.Resource == "cronjobs":
		return object.Field(body, "spec", "jobTemplate", "spec", "template")
	}
	template := object.Field(body, "spec", "template")
	if object.Field(template, "spec", "containers") == model.Absent {
		return model.Absent
	}
	return template
}

func inPodSpec(id model.Object, spec model.Value) (references []model.Reference) {
	if spec == model.Absent {
		return nil
	}
	for _, e := range entriesFrom()[podSpec] {
		references = append(references, e.read(id, spec)...)
	}
	return append(references, calls(id, spec)...)
}

func labelsOf(body model.Value) map[string]string {
	var found map[string]string
	if json.Unmarshal([]byte(object.Field(body, "metadata", "labels")), &found) != nil || len(found) == 0 {
		return nil
	}
	return found
}

func distinct(references []model.Reference) []model.Reference {
	seen := make(map[model.Reference]bool, len(references))
	return slices.DeleteFunc(references, func(r model.Reference) bool {
		repeated := seen[r]
		seen[r] = true
		return repeated
	})
}

func (e entry) read(id model.Object, body model.Value) (references []model.Reference) {
	// Most objects have few of the references, and looking for a word costs far less than following a path.
	if last := e.at[strings.LastIndex(e.at, ".")+1:]; e.from == podSpec && !strings.Contains(string(body), last) {
		return nil
	}
	for _, found := range flattened(gjson.Get(string(body), e.at)) {
		reference, ok := e.pick(id, found)
		if ok {
			references = append(references, reference)
		}
	}
	return references
}

func flattened(value gjson.Result) (items []gjson.Result) {
	if value.Type == gjson.Null {
		return nil
	}
	if !value.IsArray() {
		return []gjson.Result{value}
	}
	for _, item := range value.Array() {
		items = append(items, flattened(item)...)
	}
	return items
}

func (e entry) pick(id model.Object, found gjson.Result) (_ model.Reference, ok bool) {
	reference := e.target(id)
	switch e.by {
	case byName:
		reference = e.named(id, found)
		return reference, reference.Name != ""
	case byPresence:
		reference.Name = id.Namespace
	case byLabels:
		var wanted labels.Set
		if json.Unmarshal([]byte(found.Raw), &wanted) != nil || len(wanted) == 0 {
			return reference, false
		}
		reference.Selector = wanted.String()
	case bySelector:
		var wanted metav1.LabelSelector
		if json.Unmarshal([]byte(found.Raw), &wanted) != nil {
			return reference, false
		}
		selector, err := metav1.LabelSelectorAsSelector(&wanted)
		if err != nil {
			return reference, false
		}
		reference.Selector = selector.String()
	}
	return reference, true
}

// target is what the entry points at, as far as the table tells.
func (e entry) target(id model.Object) model.Reference {
	resource, group, _ := strings.Cut(e.to, ".")
	return inNamespace(model.Reference{Role: e.role, Group: group, Resource: resource}, id.Namespace)
}

func inNamespace(r model.Reference, namespace string) model.Reference {
	r.Namespace = namespace
	if slices.Contains(outsideNamespaces, r.Resource) {
		r.Namespace = ""
	}
	return r
}

// named reads a reference by name. Strings are cloned, since a part of a body would keep all of it alive.
func (e entry) named(id model.Object, found gjson.Result) model.Reference {
	reference := e.target(id)
	if e.name == "" {
		reference.Name = strings.Clone(found.Str)
		return reference
	}
	reference.Name = strings.Clone(found.Get(e.name).Str)
	reference.Optional = found.Get("optional").Bool()
	if kind := found.Get("kind").Str; kind != "" && resourceOf(kind) != reference.Resource {
		reference.Resource, reference.Group = resourceOf(kind), groupIn(found)
	}
	return inNamespace(reference, cmp.Or(strings.Clone(found.Get("namespace").Str), id.Namespace))
}

func groupIn(reference gjson.Result) string {
	if version := reference.Get("apiVersion").Str; version != "" {
		return strings.Clone(version[:max(strings.LastIndex(version, "/"), 0)])
	}
	if group := reference.Get("[apiGroup,group].0"); group.Exists() {
		return strings.Clone(group.Str)
	}
	return model.AnyGroup
}

// resourceOf forms a kind's plural as CRDs conventionally do.
func resourceOf(kind string) string {
	name := strings.ToLower(kind)
	switch {
	case name == "endpoints":
		return name
	case strings.HasSuffix(name, "s"), strings.HasSuffix(name, "x"), strings.HasSuffix(name, "ch"), strings.HasSuffix(name, "sh"):
		return name + "es"
	case strings.HasSuffix(name, "y") && !strings.HasSuffix(name, "ay") && !strings.HasSuffix(name, "ey") && !strings.HasSuffix(name, "oy"):
		return strings.TrimSuffix(name, "y") + "ies"
	}
	return name + "s"
}
