package cluster

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/restmapper"

	"github.com/fieldtrail/fieldtrail/internal/model"
)

// Selection is what to read, in kubectl's terms.
type Selection struct {
	// Arguments are TYPE[,TYPE...] [NAME...] or TYPE/NAME.... None means every
	// resource but Secrets and those that hold no configuration.
	Arguments []string
	// Namespace is that of the kubeconfig's context if it is empty.
	Namespace     string
	AllNamespaces bool
	LabelSelector string
}

// Validate checks what can be checked without a cluster.
func (s Selection) Validate() error {
	if _, err := labels.Parse(s.LabelSelector); err != nil {
		return fmt.Errorf("-l %q is no label selector: %w", s.LabelSelector, err)
	}
	references, err := parseArguments(s.Arguments)
	if len(references) > 0 && references[0].name != "" && (s.AllNamespaces || s.LabelSelector != "") {
		return errors.New("an object's name cannot be combined with -A or -l; separate resources with commas, as in deploy,svc")
	}
	return err
}

type reference struct{ resource, name string }

func parseArguments(arguments []string) (references []reference, err error) {
	if len(arguments) == 0 {
		return nil, nil
	}
	if slices.ContainsFunc(arguments, func(argument string) bool { return strings.Contains(argument, "/") }) {
		for _, argument := range arguments {
			resource, name, _ := strings.Cut(argument, "/")
			if resource == "" || name == "" || strings.Contains(name, "/") {
				return nil, fmt.Errorf("%q is not TYPE/NAME; either every argument has that form or none has", argument)
			}
			references = append(references, reference{resource, name})
		}
		return references, nil
	}
	names := arguments[1:]
	if len(names) == 0 {
		names = []string{""}
	}
	for resource := range strings.SplitSeq(arguments[0], ",") {
		if resource == "" {
			return nil, fmt.Errorf("%q has an empty resource; write it like deploy,svc", arguments[0])
		}
		for _, name := range names {
			references = append(references, reference{resource, name})
		}
	}
	return references, nil
}

// target is one collection, or one object of it.
type target struct {
	// object has no Name for a collection, and no Namespace for all of them.
	object        model.Object
	version, kind string
	selector      string
	// isSchema marks a CRD that was added for the sake of its custom resources.
	isSchema bool
}

func (t target) String() string {
	text := schema.GroupResource{Group: t.object.Group, Resource: t.object.Resource}.String()
	return strings.TrimSuffix(text+"/"+t.object.Name, "/")
}

// collectionPath is the URL path of the target's collection in a namespace.
func (t target) collectionPath(namespace string) string {
	root := path.Join("/apis", t.object.Group, t.version)
	if t.object.Group == "" {
		root = path.Join("/api", t.version)
	}
	if namespace != "" {
		root = path.Join(root, "namespaces", namespace)
	}
	return path.Join(root, t.object.Resource)
}

// Plan is a selection, resolved against what a cluster serves.
type Plan struct {
	targets []target
	// Namespace is empty if nothing in the plan is confined to one.
	Namespace string
	// undiscovered are the API groups that were asked for, and whose resources the cluster would not tell.
	undiscovered []string
	// hint ends the error for a name that is not found, if the name may have been meant as a resource.
	hint string
}

// Objects lists the objects that were asked for by name, without their cluster.
func (p Plan) Objects() (objects []model.Object) {
	for _, t := range p.targets {
		if t.object.Name != "" && !t.isSchema {
			objects = append(objects, t.object)
		}
	}
	return objects
}

// Plan resolves a selection, and adds the CRDs of its custom resources.
func (c *Client) Plan(selection Selection) (plan Plan, err error) {
	references, err := parseArguments(selection.Arguments)
	if err != nil {
		return plan, err
	}
	if selection.Namespace == "" && !selection.AllNamespaces {
		if selection.Namespace, _, err = c.kubeconfig.Namespace(); err != nil {
			return plan, err
		}
	}
	if len(selection.Arguments) > 1 && !strings.Contains(selection.Arguments[0], "/") {
		plan.hint = ", and separate resources with commas"
	}
	var targets []target
	if len(references) == 0 {
		targets, plan.undiscovered, err = c.everything(selection)
	} else {
		targets, err = c.resolve(references, selection)
	}
	for _, t := range append(schemasFor(targets), targets...) {
		if !slices.Contains(plan.targets, t) {
			plan.targets = append(plan.targets, t)
			plan.Namespace = cmp.Or(plan.Namespace, t.object.Namespace)
		}
	}
	return plan, err
}

func (s Selection) target(resource schema.GroupVersionResource, kind string, namespaced bool, name string) target {
	t := target{
		object:  model.Object{Group: resource.Group, Resource: resource.Resource, Name: name},
		version: resource.Version, kind: kind, selector: s.LabelSelector,
	}
	if namespaced {
		t.object.Namespace = s.Namespace
	}
	return t
}

// onlyOnRequest are left out of "everything": Secrets for their values, the others for their churn.
var onlyOnRequest = []string{"secrets", "events", "events.events.k8s.io", "leases.coordination.k8s.io"}

func (c *Client) everything(selection Selection) (targets []target, undiscovered []string, err error) {
	lists, err := c.catalog.ServerPreferredResources()
	if failed, some := discovery.GroupDiscoveryFailedErrorGroups(err); some {
		undiscovered = storedGroups(failed)
	} else if err != nil {
		return nil, nil, fmt.Errorf("cannot discover the cluster's resources: %w", err)
	}
	if len(undiscovered) > 0 {
		c.warn(fmt.Sprintf("The snapshot is incomplete: the cluster would not tell the resources of %s. "+
			"`kubectl get apiservices` shows why.", strings.Join(undiscovered, ", ")))
	}
	// What cannot be watched, such as metrics, is computed rather than stored.
	for _, list := range discovery.FilteredBy(discovery.SupportsAllVerbs{Verbs: []string{"list", "watch"}}, lists) {
		version, err := schema.ParseGroupVersion(list.GroupVersion)
		if err != nil {
			return nil, nil, err
		}
		for _, resource := range list.APIResources {
			t := selection.target(version.WithResource(resource.Name), resource.Kind, resource.Namespaced, "")
			if (resource.Namespaced || selection.AllNamespaces) && !slices.Contains(onlyOnRequest, t.String()) {
				targets = append(targets, t)
			}
		}
	}
	slices.SortFunc(targets, func(a, b target) int { return strings.Compare(a.String(), b.String()) })
	return targets, undiscovered, nil
}

// storedGroups leaves out the groups of metrics, which are often away and store nothing.
func storedGroups(failed map[schema.GroupVersion]error) (groups []string) {
	for version := range failed {
		if !strings.HasSuffix(version.Group, "metrics.k8s.io") {
			groups = append(groups, cmp.Or(version.Group, "core"))
		}
	}
	slices.Sort(groups)
	return slices.Compact(groups)
}

func (c *Client) resolve(references []reference, selection Selection) (targets []target, err error) {
	mapper := restmapper.NewShortcutExpander(restmapper.NewDeferredDiscoveryRESTMapper(c.catalog), c.catalog, nil)
	for _, reference := range references {
		resources := []string{strings.ToLower(reference.resource)}
		if members, isCategory := restmapper.NewDiscoveryCategoryExpander(c.catalog).Expand(resources[0]); isCategory {
			resources = nil
			for _, member := range members {
				resources = append(resources, member.String())
			}
		}
		for _, resource := range resources {
			mapping, err := mappingFor(mapper, resource)
			if meta.IsNoMatchError(err) {
				return nil, fmt.Errorf("the cluster has no resource %q; `kubectl api-resources` lists those it has", resource)
			} else if err != nil {
				return nil, fmt.Errorf("cannot look up the resource %q: %w", resource, err)
			}
			namespaced := mapping.Scope.Name() == meta.RESTScopeNameNamespace
			targets = append(targets, selection.target(mapping.Resource, mapping.GroupVersionKind.Kind, namespaced, reference.name))
		}
	}
	return targets, nil
}

// mappingFor reads RESOURCE[.VERSION][.GROUP] as kubectl does.
func mappingFor(mapper meta.RESTMapper, argument string) (*meta.RESTMapping, error) {
	versioned, unversioned := schema.ParseResourceArg(argument)
	kind, err := mapper.KindFor(unversioned.WithVersion(""))
	if err != nil && versioned != nil {
		kind, err = mapper.KindFor(*versioned)
	}
	if err != nil {
		return nil, err
	}
	return mapper.RESTMapping(kind.GroupKind(), kind.Version)
}

// schemasFor names the CRDs of the targets, without which their lists cannot be told apart by key.
func schemasFor(targets []target) (schemas []target) {
	if slices.ContainsFunc(targets, func(t target) bool { return t.object.IsCRD() && t.object.Name+t.selector == "" }) {
		return nil
	}
	for _, t := range targets {
		group := t.object.Group
		if scheme.Scheme.IsGroupRegistered(group) || group == "apiextensions.k8s.io" || group == "apiregistration.k8s.io" {
			continue
		}
		schemas = append(schemas, target{
			object: model.Object{Group: "apiextensions.k8s.io", Resource: "customresourcedefinitions",
				Name: t.object.Resource + "." + group},
			version: "v1", kind: "CustomResourceDefinition", isSchema: true,
		})
	}
	return schemas
}

// HasSecrets reports whether the plan reads Secrets.
func (p Plan) HasSecrets() bool {
	return slices.ContainsFunc(p.targets, func(t target) bool { return t.object.IsSecret() })
}
