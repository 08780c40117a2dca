package cluster

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/fieldtrail/fieldtrail/ingest"
	"github.com/fieldtrail/fieldtrail/internal/model"
	"github.com/fieldtrail/fieldtrail/internal/tool"
)

// Deploy is some manifests that are about to be deployed together.
type Deploy struct {
	Wanted []Wanted
	// Release is the one that the user has named, if any.
	Release model.Application
	// Whole is set if what the manifests lack is to be deleted.
	Whole bool
}

// ReadDeploy reads the manifests' objects, their deployers, and those deployers' other objects.
// If some of those are to be deleted, it also reads what may go with them or refer to them.
func (c *Client) ReadDeploy(ctx context.Context, deploy Deploy, emit Emit) error {
	r := &deployReader{
		Client: c, emit: emit, labels: map[model.Object]labels.Set{}, read: map[model.Object]bool{},
		deployers:   map[model.DeployerName]bool{},
		inventories: map[model.DeployerName][]model.InventoryEntry{},
	}
	if err := c.WithDeployers(ctx, r.takeNew, func(emit Emit) error { return c.Find(ctx, deploy.Wanted, emit) }); err != nil {
		return err
	}
	r.nameWebhooks(ctx, deploy.Wanted)
	if err := r.readVariables(ctx); err != nil {
		return err
	}
	if deploy.Release.Name != "" {
		r.readRecord(ctx, deploy)
	}
	others := r.otherMembers(deploy)
	if err := c.Find(ctx, others, r.takeNew); err != nil {
		return err
	}
	if deploy.Release.Name != "" {
		r.readPendingRecords(ctx, deploy)
	}
	if !deploy.Whole {
		return nil
	}
	var leaving []model.Object
	for _, other := range others {
		switch {
		case other.Failure != nil && !meta.IsNoMatchError(other.Failure):
			c.noteUnlisted(other.Object.String()+", which the manifests lack", other.Failure)
		case other.Failure == nil && !other.Missing:
			leaving = append(leaving, other.Object)
		}
	}
	return r.readSurroundings(ctx, leaving, deploy.Wanted)
}

type deployReader struct {
	*Client
	emit   Emit
	read   map[model.Object]bool
	labels map[model.Object]labels.Set
	// deployers are the applications that the objects read are marked with.
	deployers   map[model.DeployerName]bool
	inventories map[model.DeployerName][]model.InventoryEntry
	settings    []model.DeploySettings
}

// takeNew passes each object on once, in the API version in which it was first read. Listings are left out, as they would miss it.
func (r *deployReader) takeNew(revisions []Revision) error {
	revisions = slices.DeleteFunc(revisions, func(s Revision) bool { return s.Kind != model.Snapshot || r.read[s.Object] })
	for _, revision := range revisions {
		r.read[revision.Object], r.labels[revision.Object] = true, labelsOf(revision.Body)
		r.settings = append(r.settings, tool.SettingsIn(revision.Object, model.Value(revision.Body))...)
		if deployer, members := inventoryIn(revision); deployer != "" {
			r.inventories[deployer] = append(r.inventories[deployer], members...)
			continue
		}
		for _, manager := range gjson.GetBytes(revision.Body, "metadata.managedFields.#.manager").Array() {
			t := tool.Of(manager.Str, "")
			if deployer := t.DeployerOf(model.Value(revision.Body)); t.Deploys.Prunes && deployer.Named() {
				r.deployers[deployer] = true
			}
		}
	}
	return r.emit(revisions)
}

func inventoryIn(revision Revision) (deployer model.DeployerName, members []model.InventoryEntry) {
	if !revision.Object.IsReleaseRecord() {
		return tool.InventoryIn(revision.Object, model.Value(revision.Body))
	}
	// Only the objects' names are read, so any key will do to seal the rest.
	record, err := ingest.Observe(revision.Object, revision.Body, revision.At, model.Source{}, []byte("names"))
	if err != nil || record.Release == nil {
		return "", nil
	}
	for _, released := range record.Release.Objects {
		id, kind := released.Object, gjson.Get(string(released.Manifest), "kind").Str
		if id.Namespace != "" { // each is listed with one, and again without if its kind may have none
			members = append(members, model.InventoryEntry{Group: id.Group, Kind: kind, Namespace: id.Namespace, Name: id.Name})
		}
	}
	return tool.ReleaseNamed(record.Release.Application), members
}

// readVariables reads the objects from which the deployers fill in the manifests' variables.
func (r *deployReader) readVariables(ctx context.Context) error {
	var sources []Wanted
	for _, settings := range r.settings {
		if !r.deployers[model.NameDeployer(settings.Unit, settings.Application)] {
			continue
		}
		for _, source := range settings.VariablesFrom {
			kind := schema.GroupVersionKind{Version: "v1", Kind: "ConfigMap"}
			if source.IsSecret() {
				kind.Kind = "Secret"
			}
			sources = append(sources, Wanted{Kind: kind, Object: source})
		}
	}
	return r.Find(ctx, sources, r.takeNew) // an answer that depends on one that cannot be read says so
}

// readRecord finds the named release's record, even if none of the manifests' objects exists.
func (r *deployReader) readRecord(ctx context.Context, deploy Deploy) {
	release := deploy.placedRelease()
	deployer := tool.ReleaseNamed(release)
	selection := Selection{Namespace: release.Namespace, LabelSelector: "owner=helm,status=deployed,name=" + release.Name}
	for _, kind := range []string{"Secret", "ConfigMap"} {
		if r.inventories[deployer] != nil {
			break
		}
		resource := schema.GroupVersionResource{Version: "v1", Resource: strings.ToLower(kind) + "s"}
		_, err := r.list(ctx, selection.target(resource, kind, true, ""), r.takeNew)
		if err != nil && kind == "Secret" && !r.deployers[deployer] { // else WithDeployers has said so
			r.noteUnlisted("the Secrets of "+release.Namespace+", where Helm keeps what its releases want", err)
		}
	}
	if r.inventories[deployer] != nil {
		r.deployers[deployer] = true
	}
}

// readPendingRecords comes after the objects, so that those take what they should be from the revision that is deployed.
func (r *deployReader) readPendingRecords(ctx context.Context, deploy Deploy) {
	release := deploy.placedRelease()
	const pending = "owner=helm,status in (pending-install,pending-upgrade,pending-rollback),name="
	selection := Selection{Namespace: release.Namespace, LabelSelector: pending + release.Name}
	secrets := schema.GroupVersionResource{Version: "v1", Resource: "secrets"}
	_, _ = r.list(ctx, selection.target(secrets, "Secret", true, ""), r.takeNew) // readRecord has told of any failure
}

// placedRelease gives the release the namespace of its manifests, unless it was named with one.
func (d Deploy) placedRelease() model.Application {
	release := d.Release
	for _, w := range d.Wanted {
		release.Namespace = cmp.Or(release.Namespace, w.Object.Namespace)
	}
	release.Namespace = cmp.Or(release.Namespace, "default")
	return release
}

// otherMembers lists the objects of the manifests' applications that have not been read.
func (r *deployReader) otherMembers(deploy Deploy) (others []Wanted) {
	given := map[model.InventoryEntry]bool{}
	for _, w := range deploy.Wanted {
		given[model.InventoryEntry{Group: w.Kind.Group, Kind: w.Kind.Kind, Namespace: w.Object.Namespace, Name: w.Object.Name}] = true
	}
	for _, deployer := range slices.Sorted(maps.Keys(r.deployers)) {
		if deploy.Release.Name != "" && !deployer.MayBe(tool.ReleaseNamed(deploy.Release)) {
			continue
		}
		members := r.inventoryOf(deployer)
		if members == nil && deploy.Whole && len(r.Unlisted) == 0 {
			r.noteUnlisted("the objects of the "+string(deployer), errors.New("its list of them was not found"))
		}
		for _, m := range members {
			if !given[m] && !given[model.InventoryEntry{Group: m.Group, Kind: m.Kind, Name: m.Name}] {
				kind := schema.GroupVersionKind{Group: m.Group, Kind: m.Kind}
				others = append(others, Wanted{Kind: kind, Object: model.Object{Namespace: m.Namespace, Name: m.Name}})
			}
		}
	}
	return others
}

func (r *deployReader) inventoryOf(deployer model.DeployerName) (members []model.InventoryEntry) {
	for _, listed := range slices.Sorted(maps.Keys(r.inventories)) {
		if listed.MayBe(deployer) {
			members = append(members, r.inventories[listed]...)
		}
	}
	return members
}

// readSurroundings lists the deploy's namespaces, and all that is in a Namespace or of a CRD that leaves it.
func (r *deployReader) readSurroundings(ctx context.Context, leaving []model.Object, wanted []Wanted) error {
	if len(leaving) == 0 {
		return nil
	}
	var targets []target
	namespaces := map[string]bool{}
	for _, w := range wanted {
		namespaces[w.Object.Namespace] = true
	}
	for _, object := range leaving {
		namespaces[object.Namespace] = true
		switch {
		case object.IsNamespace():
			namespaces[object.Name] = true
		case object.IsCRD():
			defined, _ := r.resolve([]reference{{resource: object.Name}}, Selection{}) // a CRD that is not served has no objects
			targets = append(targets, defined...)
		}
	}
	delete(namespaces, "")
	for _, namespace := range slices.Sorted(maps.Keys(namespaces)) {
		inside, _, err := r.everything(Selection{Namespace: namespace})
		if err != nil {
			return err
		}
		targets = append(targets, inside...)
	}
	for _, t := range targets {
		_, err := r.list(ctx, t, r.takeNew)
		if _, notStored := errors.AsType[emitError](err); notStored {
			return err
		}
		if err != nil {
			r.noteUnlisted(t.String(), err)
		}
	}
	return ctx.Err()
}
