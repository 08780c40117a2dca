package cluster

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/tidwall/gjson"
	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/restmapper"

	"github.com/fieldtrail/fieldtrail/internal/model"
	"github.com/fieldtrail/fieldtrail/internal/tool"
)

// Wanted is an object that a manifest names.
type Wanted struct {
	Kind schema.GroupVersionKind
	// Object comes with its name and any namespace; Find fills in the rest.
	Object model.Object
	// Missing is set if the cluster has no such object, and Failure if it would not say.
	Missing bool
	Failure error
	// Webhooks are the mutating ones that see its updates. Only ReadDeploy looks for them.
	Webhooks []string
}

// readsAtOnce is few enough for any API server.
const readsAtOnce = 8

// Find reads each object in its manifest's version, the CRDs of their kinds, and the namespaces of those that are missing.
func (c *Client) Find(ctx context.Context, wanted []Wanted, emit Emit) error {
	fallback, _, err := c.kubeconfig.Namespace()
	if err != nil {
		return err
	}
	mapper := restmapper.NewDeferredDiscoveryRESTMapper(c.catalog)
	var (
		targets []target
		one     sync.Mutex
	)
	group, groupCtx := errgroup.WithContext(ctx)
	group.SetLimit(readsAtOnce)
	for i := range wanted {
		w := &wanted[i]
		mapping, err := mapper.RESTMapping(w.Kind.GroupKind(), w.Kind.Version)
		if err != nil {
			guess, _ := meta.UnsafeGuessKindToResource(w.Kind)
			w.Object.Group, w.Object.Resource, w.Object.Namespace = guess.Group, guess.Resource, cmp.Or(w.Object.Namespace, fallback)
			if _, anyVersion := mapper.RESTMapping(w.Kind.GroupKind()); meta.IsNoMatchError(anyVersion) &&
				definesGroup(wanted, guess.Group) {
				w.Missing = true
			} else {
				w.Failure = err
			}
			continue
		}
		t := Selection{Namespace: cmp.Or(w.Object.Namespace, fallback)}.target(mapping.Resource, w.Kind.Kind,
			mapping.Scope.Name() == meta.RESTScopeNameNamespace, w.Object.Name)
		w.Object, targets = t.object, append(targets, t)
		group.Go(func() error {
			revision, err := c.get(groupCtx, t, t.object)
			switch {
			case apierrors.IsNotFound(err):
				w.Missing = true
			case err != nil:
				w.Failure = err
			default:
				one.Lock()
				defer one.Unlock()
				return emit([]Revision{revision})
			}
			return groupCtx.Err()
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	read := map[target]bool{}
	for _, t := range append(schemasFor(targets), namespacesOf(wanted)...) {
		if read[t] {
			continue
		}
		read[t] = true
		if revision, err := c.get(ctx, t, t.object); err == nil { // without it, the answer says what is missing
			if err := emit([]Revision{revision}); err != nil {
				return err
			}
		}
	}
	return ctx.Err()
}

// namespacesOf tells whether the missing objects are new, or were looked for in a namespace that does not exist.
func namespacesOf(wanted []Wanted) (targets []target) {
	namespaces := schema.GroupVersionResource{Version: "v1", Resource: "namespaces"}
	for _, w := range wanted {
		if w.Missing && w.Object.Namespace != "" {
			targets = append(targets, Selection{}.target(namespaces, "Namespace", false, w.Object.Namespace))
		}
	}
	return targets
}

// definesGroup reports whether a CRD of the group is about to be deployed.
func definesGroup(wanted []Wanted, group string) bool {
	for i := range wanted {
		if wanted[i].Kind.Kind == "CustomResourceDefinition" && strings.HasSuffix(wanted[i].Object.Name, "."+group) {
			return true
		}
	}
	return false
}

// WithDeployers runs read, and then reads what tells the wishes of those objects' deployers:
// the records of their Helm releases, and Argo CD's and Flux's own objects.
func (c *Client) WithDeployers(ctx context.Context, emit Emit, read func(Emit) error) error {
	releases, controllers := map[string]map[string]bool{}, map[string]*tool.Tool{}
	err := read(func(revisions []Revision) error {
		for _, revision := range revisions {
			if release := tool.ReleaseOf(model.Value(revision.Body)); release.Namespace != "" {
				if releases[release.Namespace] == nil {
					releases[release.Namespace] = map[string]bool{}
				}
				releases[release.Namespace][release.Name] = true
			}
			for _, manager := range gjson.GetBytes(revision.Body, "metadata.managedFields.#.manager").Array() {
				if t := tool.Of(manager.Str, ""); t.OwnObjects() != "" {
					controllers[t.OwnObjects()] = t
				}
			}
		}
		return emit(revisions)
	})
	if err != nil {
		return err
	}
	for _, namespace := range slices.Sorted(maps.Keys(releases)) {
		selector := "owner=helm,status=deployed,name in (" + strings.Join(slices.Sorted(maps.Keys(releases[namespace])), ",") + ")"
		secrets := schema.GroupVersionResource{Version: "v1", Resource: "secrets"}
		records := Selection{Namespace: namespace, LabelSelector: selector}.target(secrets, "Secret", true, "")
		if _, err := c.list(ctx, records, emit); err != nil {
			c.noteUnlisted("the Secrets of "+namespace+", where Helm keeps what its releases want", err)
		}
	}
	for _, resource := range slices.Sorted(maps.Keys(controllers)) {
		if err := c.readSettings(ctx, controllers[resource], emit); err != nil && ctx.Err() == nil {
			c.warn(fmt.Sprintf("Ignore rules and other settings may be missed: %s could not be listed.", resource))
		}
	}
	return ctx.Err()
}

// readSettings lists a controller's own objects, and reads the ConfigMap beside them that holds for all.
func (c *Client) readSettings(ctx context.Context, t *tool.Tool, emit Emit) error {
	targets, err := c.resolve([]reference{{resource: t.OwnObjects()}}, Selection{})
	if err != nil {
		return err
	}
	homes := map[string]bool{}
	_, err = c.list(ctx, targets[0], func(revisions []Revision) error {
		for _, revision := range revisions {
			named := gjson.GetManyBytes(revision.Body, "status.controllerNamespace", "metadata.namespace")
			homes[cmp.Or(named[0].Str, named[1].Str)] = true
		}
		return emit(revisions)
	})
	if err != nil || t.Settings.Shared == "" {
		return err
	}
	delete(homes, "")
	configMaps := schema.GroupVersionResource{Version: "v1", Resource: "configmaps"}
	for _, namespace := range slices.Sorted(maps.Keys(homes)) {
		shared := Selection{Namespace: namespace}.target(configMaps, "ConfigMap", true, t.Settings.Shared)
		revision, err := c.get(ctx, shared, shared.object)
		if err != nil {
			continue // an answer that depends on it says that it is missing
		}
		if err := emit([]Revision{revision}); err != nil {
			return err
		}
	}
	return nil
}
