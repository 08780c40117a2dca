package timeline

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/fieldtrail/fieldtrail/analyze/internal/object"
	"github.com/fieldtrail/fieldtrail/analyze/internal/replay"
	"github.com/fieldtrail/fieldtrail/internal/model"
)

// reading sets a request against the object as it was known before it. admission.go and unmet.go have more of its methods.
type reading struct {
	*knowledge
	r *Request
}

func (k *knowledge) reading(r *Request) reading { return reading{k, r} }

// interpret works out what the request asks of the object.
func (g reading) interpret() {
	r, sent := g.r, g.r.Request
	mentionsOwners := r.Subresource == "" && r.By.Method != model.MethodApply && strings.Contains(string(r.Request), "managedFields")
	switch {
	case r.Request == model.Absent || r.Verb == model.VerbDelete:
		return
	case r.By.Method == model.MethodJSONPatch:
		sent = g.interpretJSONPatch()
	case r.Verb == model.VerbUpdate && mentionsOwners:
		doc := object.Split(r.Request)
		sent, r.EditsOwners = doc.Body, g.updateEditsOwners(doc)
	default:
		r.EditsOwners = mentionsOwners && object.Field(r.Request, "metadata", "managedFields") != model.Absent
	}
	if g.job.Object.IsSecret() {
		sent = object.FoldStringData(sent)
	}
	r.SetSent(g.kind(), sent)
}

// updateEditsOwners tells an update that changes managedFields from one that sends them back as it read them.
func (g reading) updateEditsOwners(sent object.Document) bool {
	if object.Field(g.r.Request, "metadata", "managedFields") == "[{}]" {
		return true
	}
	// Entries that differ because a write is missing from the log were read, not edited.
	stampedSince := func(e object.Entry) bool { return g.stampedSinceSight(sent, e.ManagerKey) }
	readNewer := g.r.BasedOn != g.Version && (g.r.BasedOn != 0 || slices.ContainsFunc(sent.Entries, stampedSince))
	if readNewer || g.Owners != model.Observed || g.stale() {
		return false
	}
	return len(sent.Entries) > 0 && len(object.OwnershipChanges(g.Doc.Entries, sent.Entries)) > 0
}

// interpretJSONPatch returns what the patch sets, in the shape of the object.
func (g reading) interpretJSONPatch() model.Value {
	r := g.r
	for _, pointer := range gjson.Get(string(r.Request), "#.path").Array() {
		r.EditsOwners = r.EditsOwners || strings.HasPrefix(pointer.Str, "/metadata/managedFields")
	}
	patched, err := g.writer(r.By).Patch(g.Doc, r.Request, model.MethodJSONPatch)
	if err != nil {
		return r.Sent
	}
	changed := map[model.Path]bool{}
	for _, delta := range g.kind().Diff(g.Doc.Body, patched) {
		changed[delta.Path] = true
		if delta.New == model.Absent {
			r.Dropped = append(r.Dropped, delta.Path)
		}
	}
	// An item is addressed by its keys, so they come along with what changed in it.
	isSent := func(path model.Path) bool {
		return changed[path] || path.IsItemKey() && anyWithin(changed, path.Parent(), func(is bool) bool { return is })
	}
	return cmp.Or(g.kind().Blend(model.Absent, object.Split(patched).Body, isSent), "{}")
}

func anyWithin[T any](all map[model.Path]T, ancestor model.Path, fits func(T) bool) bool {
	for path, one := range all {
		if path.Within(ancestor) && fits(one) {
			return true
		}
	}
	return false
}

// touches reports whether the request, as logged, could have caused the delta.
func (g reading) touches(d object.Delta) bool {
	r := g.r
	switch {
	case r.Replaces() && r.Subresource == "status":
		return d.Path.Within(object.StatusPath) || d.Path.Within(object.AnnotationsPath) // the rest comes along as it was read
	case r.Sent == model.Absent || r.Replaces() || r.Sends(d.Path):
		return true
	case d.New != model.Absent && !d.Default && !d.EmptyMap:
		return g.leavesToDefault(d)
	}
	cameWithItsPart := d.Old == model.Absent && d.Root != d.Path && r.Sends(d.Root)
	return cameWithItsPart || g.drops(d)
}

// leavesToDefault reports whether the request drops a field, whose place a default that no table knows can have taken.
func (g reading) leavesToDefault(d object.Delta) bool {
	if d.Old == model.Absent || d.Path.Within(object.MetadataPath) || d.Path.Within(object.DataPath) {
		return false
	}
	parent, _ := g.kind().Lookup(g.r.Request, d.Path.Parent())
	givesUp := g.r.By.Method == model.MethodApply && g.Fields.At(d.Path).HeldBy(g.r.By)
	return givesUp || object.IsNull(parent, d.Path.Key())
}

func (g reading) drops(d object.Delta) bool {
	r := g.r
	if r.By.Method == model.MethodJSONPatch {
		return slices.ContainsFunc(r.Dropped, func(path model.Path) bool { return path.Within(d.Root) })
	}
	if r.By.Method != model.MethodApply {
		return g.kind().MayDrop(r.Request, d.Path)
	}
	if g.untracked() || g.Fields.At(d.Path).HeldBy(r.By) {
		return true
	}
	// What others own in a map or item goes with it when its applier drops it.
	return d.New == model.Absent && anyWithin(g.Fields, d.Root, func(field *Field) bool { return field.HeldBy(r.By) })
}

// deduceForce fills in a flag that was not logged: only force takes a leaf from its owner.
func (g reading) deduceForce(own Difference) {
	by := g.r.By
	if by.Method != model.MethodApply || by.Forced != nil || by.Manager == "" {
		return
	}
	takesLeaf := func(d object.Delta) bool { return g.r.Sends(d.Path) && g.Fields.At(d.Path).Rival(by) != nil }
	if slices.ContainsFunc(own.Deltas, takesLeaf) {
		by.Forced = new(true)
	}
}

// createsByApply recognises an apply that made the object, where the envelope reports every success alike.
func (g reading) createsByApply(doc object.Document) bool {
	r := g.r
	existed := g.Existence == alive && g.UID == r.UID
	if !r.QueryLost || r.By.Method != model.MethodApply || r.Subresource != "" || existed || len(doc.Entries) != 1 {
		return false
	}
	created := object.Text(doc.Body, "metadata", "creationTimestamp")
	at, err := time.Parse(time.RFC3339, created)
	return err == nil && doc.Entries[0].Time == created && r.Time().Sub(at) < time.Second+clockSkew
}

// likelyManager names the manager of a write that left no mark, if its client's is known.
func (g reading) likelyManager(entries []object.Entry) string {
	fromAgent, remembered := managerFromAgent(g.r.UserAgent), g.Managers[clientOf(g.r)]
	// kubectl has a manager for each of its verbs.
	if fromAgent == model.ServerSideManager && g.r.By.Operation != model.OperationApply && g.r.Subresource != "scale" {
		return ""
	}
	if slices.ContainsFunc(entries, func(e object.Entry) bool { return e.Manager == fromAgent }) {
		return cmp.Or(remembered, fromAgent)
	}
	return remembered
}

func clientOf(r *Request) string {
	return strings.Join([]string{r.Username, r.UserAgent, string(r.By.Operation), r.Subresource}, "\n")
}

// liveOrSkeleton returns what to replay the request on. For an object never seen whole, that is an empty one.
func (g reading) liveOrSkeleton() object.Document {
	if g.Doc.Body != model.Absent || g.r.By.Creates {
		return g.Doc
	}
	kind := g.kind()
	skeleton := fmt.Sprintf(`{"apiVersion":%q,"kind":%q,"metadata":{}}`, kind.GVK.GroupVersion(), kind.GVK.Kind)
	return object.Document{Body: model.Value(skeleton), Entries: []object.Entry{replay.Untracked(kind)}}
}
