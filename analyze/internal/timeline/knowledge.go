package timeline

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/fieldtrail/fieldtrail/analyze/internal/intent"
	"github.com/fieldtrail/fieldtrail/analyze/internal/object"
	"github.com/fieldtrail/fieldtrail/analyze/internal/replay"
	"github.com/fieldtrail/fieldtrail/internal/clock"
	"github.com/fieldtrail/fieldtrail/internal/model"
)

// knowledge is what is known of the object at the present event. It emits no rows, and does not move through the evidence.
type knowledge struct {
	state
	job       Job
	deployers *intent.Deployers
	// builtIn and hinted cache the schema: Kubernetes's own, or what Hints amount to.
	builtIn, hinted *object.Kind
	// indexed is this object's own copy of shared, the schema last in use.
	shared, indexed *object.Kind
	// present is the time of the event in hand, or of a trial. A CRD may have changed between the last step and then.
	present time.Time
}

// tracked reports whether the object gets a history of its fields.
func (k *knowledge) tracked() bool {
	return k.job.Object.Name != "" && (k.job.TrackEphemeral || k.job.Object.HasHistory())
}

// kind returns the schema of the API version in which the object is followed.
func (k *knowledge) kind() *object.Kind {
	if kind, _ := k.schema(); kind != k.shared {
		k.shared, k.indexed = kind, kind.Indexed()
	}
	return k.indexed
}

// schema also grades what can be computed from it.
func (k *knowledge) schema() (*object.Kind, model.Evidence) {
	if k.builtIn != nil && k.builtIn.GVK.Version == k.APIVersion {
		return k.builtIn, model.Replayed
	}
	if kind := k.declaredSchema(k.APIVersion); kind != nil {
		if kind.BuiltIn {
			k.builtIn = kind
		}
		return kind, model.Replayed
	}
	if k.Hints == nil {
		k.Hints = &object.Hints{}
	}
	gvk := schema.GroupVersionKind{Group: k.job.Object.Group, Version: k.APIVersion, Kind: cmp.Or(k.KindName, "Unknown")}
	if k.hinted == nil || k.hinted.GVK != gvk {
		k.hinted = k.Hints.Kind(gvk)
	}
	return k.hinted, model.Inferred
}

// declaredSchema returns that of a CRD or of Kubernetes itself for an API version, or nil.
func (k *knowledge) declaredSchema(version string) *object.Kind {
	if k.job.Schema != nil {
		// A version that the CRD has dropped since is followed under the schema that it last had.
		for _, at := range []time.Time{clock.Later(k.At, k.present), k.At} {
			if kind := k.job.Schema(version, at); kind != nil {
				return kind
			}
		}
	}
	return object.BuiltIn(schema.GroupVersionResource{Group: k.job.Object.Group, Version: version, Resource: k.job.Object.Resource})
}

// adoptSchema switches to the API version of a whole object, and learns what it shows of its schema.
func (k *knowledge) adoptSchema(doc object.Document) {
	k.followIn(object.VersionOf(doc.Body))
	if _, grade := k.schema(); grade == model.Replayed {
		return
	}
	k.KindName = cmp.Or(object.Text(doc.Body, "kind"), k.KindName)
	doc.Entries = slices.DeleteFunc(slices.Clone(doc.Entries), func(e object.Entry) bool { return slices.Contains(k.Doc.Entries, e) })
	if k.Hints.Learn(doc) {
		k.hinted = nil
	}
}

// followIn goes on in an API version, or in the stored one if that holds all that the others show.
func (k *knowledge) followIn(version string) {
	k.APIVersion = cmp.Or(version, k.APIVersion)
	if k.job.Schema != nil {
		kind, _ := k.schema()
		k.APIVersion = cmp.Or(kind.StoredVersion(), k.APIVersion)
	}
}

// changesTo compares two states of the object. The order of a list is known only once the object has been seen whole.
func (k *knowledge) changesTo(before, after model.Value) []object.Delta {
	if !k.known() {
		return k.kind().Diff(before, after)
	}
	return k.kind().DiffWithOrder(before, after)
}

// movesTo returns the changes of ownership that lead to the entries, sorted by path.
func (k *knowledge) movesTo(entries []object.Entry) []object.OwnershipChange {
	moves := slices.DeleteFunc(object.OwnershipChanges(k.Doc.Entries, entries), func(m object.OwnershipChange) bool {
		return m.Manager == replay.Unknown || m.Path == replay.UnknownPath
	})
	if k.job.Object.IsSecret() {
		for i, move := range moves {
			if move.Path.Within(object.StringDataPath) {
				moves[i].Path = move.Path.Rebase(object.StringDataPath, object.DataPath)
			}
		}
		Difference{Moves: moves}.Sort()
	}
	return moves
}

// reaches reports whether a write through its endpoint can change the leaf at all.
func (k *knowledge) reaches(by *Write, path model.Path) bool {
	switch {
	case by.Creates:
		return true
	case by.Subresource == binding || by.Subresource == eviction:
		return setsWithoutOwning(by, path) || by.Subresource == binding && path.Within(object.MetadataPath)
	case by.Method == model.MethodDelete:
		return k.kind().Allocated(path) || path.Within(object.FinalizersPath) || path == object.StatusPath.Field("phase")
	case by.Subresource == "status" || by.Subresource == "approval":
		return path.Within(object.StatusPath) || path.Within(object.MetadataPath) && k.kind().BuiltIn
	case by.Subresource == "scale":
		replicas := k.kind().Replicas
		return path == model.FieldPath(replicas...) || replicas == nil && path.Within(object.SpecPath)
	case by.Subresource == "":
		return !path.Within(object.StatusPath) || !k.kind().HasStatus
	}
	return true
}

// replicasPath falls back, without a CRD, on the field that an earlier write to /scale came to own.
func (k *knowledge) replicasPath() []string {
	if path := k.kind().Replicas; path != nil {
		return path
	}
	for _, move := range object.OwnedFields(k.Doc.Entries...) {
		if move.Subresource == "scale" {
			return move.Path.Keys()
		}
	}
	return nil
}

func (k *knowledge) writer(by *Write) replay.Writer {
	return replay.Writer{Kind: k.kind(), Manager: cmp.Or(by.Manager, replay.Unknown), Subresource: by.Subresource, At: by.At}
}

// stillSealed is what rows show for a value that only a release record holds.
const stillSealed model.Value = `"(in the release)"`

// shown replaces a Secret's value, which evidence holds as an HMAC, by its ordinal among
// the values of that field. Equal values in different fields then cannot be matched up.
func (k *knowledge) shown(path model.Path, v model.Value) model.Value {
	if v.IsSealed() {
		return stillSealed
	}
	if !k.job.Object.IsSecret() || !strings.Contains(string(v), model.RedactedPrefix) {
		return v
	}
	if k.Ordinals == nil {
		k.Ordinals = map[model.Path]map[string]int{}
	}
	if k.Ordinals[path] == nil {
		k.Ordinals[path] = map[string]int{}
	}
	ordinals := k.Ordinals[path]
	if ordinals[string(v)] == 0 {
		next := len(ordinals) + 1
		ordinals[string(v)] = next
	}
	return model.Value(`"secret#` + strconv.Itoa(ordinals[string(v)]) + `"`)
}
