package timeline

import (
	"cmp"
	"slices"

	"github.com/fieldtrail/fieldtrail/analyze/internal/object"
	"github.com/fieldtrail/fieldtrail/internal/model"
)

// A custom resource whose versions no webhook converts is followed in the version in which it is stored.
// Reading it in another version only hides the fields that the other lacks, but writing it there loses them.

// settleVersion tells what a revision's API version hides from what has really changed.
// writer is the request that answered with the revision, or nil for a snapshot.
func (rev *revision) settleVersion(writer *Request) {
	k, sent := rev.before, model.Absent
	// Sending the whole object in another version writes nothing by itself.
	if writer != nil && !writer.Replaces() && !writer.By.Applies() {
		sent = writer.Sent
	}
	if k.kind().StoredVersion() == "" {
		rev.discountConversion(sent)
		return
	}
	hidden := k.unplaced(rev.version, rev.doc.Body)
	if writer != nil && writer.ResourceVersion != k.Version && !k.stale() && !rev.answering(writer).missedWrite() {
		k.reading(writer).chargeLosses(hidden)
	}
	// A field that was not lost by this write is only out of sight.
	outOfSight := func(path model.Path) bool {
		return hidden.Changes(path) && (writer == nil || !writer.Lost.Changes(path))
	}
	if len(hidden.Deltas) > 0 {
		rev.doc.Body = k.kind().Blend(rev.doc.Body, k.Doc.Body, outOfSight)
	}
	rev.Deltas = slices.DeleteFunc(rev.Deltas, func(d object.Delta) bool {
		cameIntoSight := rev.converted && d.Old == model.Absent && !rev.wasWritten(sent, d.Path) &&
			!k.kind().Has(k.kind().Through(k.SeenIn, rev.doc.Body), d.Path)
		return cameIntoSight || outOfSight(d.Path)
	})
}

// unplaced returns the changes that lead to next, and that come of a version's having no place for a field.
func (k *knowledge) unplaced(version string, next model.Value) Difference {
	kind := k.kind()
	if kind.StoredVersion() == "" || !k.known() {
		return Difference{}
	}
	stored := kind.Cursor(next)
	dropped := kind.Diff(k.Doc.Body, kind.Through(version, k.Doc.Body))
	return Difference{Deltas: slices.DeleteFunc(dropped, func(d object.Delta) bool { return !object.Equal(d.New, stored.At(d.Path)) })}
}

// chargeLosses notes the fields that a write lost on its way. The server fills a default in again when the object is read.
func (g reading) chargeLosses(unplaced Difference) {
	g.r.Lost.Deltas = slices.DeleteFunc(slices.Clone(unplaced.Deltas), func(d object.Delta) bool {
		return g.kind().IsDefault(g.Doc.Body, d.Path)
	})
}

// storedThrough returns what the server stores of a replayed request's result, and notes what that loses.
func (g reading) storedThrough(result model.Value) model.Value {
	if g.kind().StoredVersion() == "" {
		return result
	}
	result = g.kind().Through(g.r.Version, result)
	hidden := g.unplaced(g.r.Version, result)
	g.chargeLosses(hidden)
	return g.kind().Blend(result, g.Doc.Body, func(path model.Path) bool { return hidden.Changes(path) && !g.r.Lost.Changes(path) })
}

// lostThrough names the API version that had no place for a field which the request lost.
func (g reading) lostThrough(d object.Delta) string {
	kind := g.kind()
	kept, _ := kind.Lookup(kind.Through(kind.StoredVersion(), g.Doc.Body), d.Path)
	if object.Equal(kept, d.Old) {
		return cmp.Or(g.r.Version, kind.StoredVersion())
	}
	return kind.StoredVersion()
}

// needsConversion reports whether the request is in another API version than the object was seen in, and meets a field that only
// one of the two has. What becomes of that field is up to code or a webhook, so a replay would invent changes.
func (g reading) needsConversion() bool {
	r, followed := g.r, g.kind()
	if !g.known() || r.By.Creates || r.Version == "" || r.Version == followed.GVK.Version || followed.StoredVersion() != "" {
		return false
	}
	asked := g.declaredSchema(r.Version)
	if asked == nil {
		return false
	}
	isWhole := r.Replaces() || r.By.Applies()
	return r.By.Method == model.MethodJSONPatch || !followed.Declares(r.Request) || isWhole && !asked.Declares(g.Doc.Body)
}

// discountConversion drops the leaves that only one of two API versions has, unless there is a sign of a write to them.
func (rev *revision) discountConversion(sent model.Value) {
	if !rev.converted {
		return
	}
	rev.Deltas = slices.DeleteFunc(rev.Deltas, func(d object.Delta) bool {
		// Some versions keep in annotations what they have no field for.
		versioned := !d.Path.Within(object.MetadataPath) || d.Path.Within(object.AnnotationsPath)
		return versioned && (d.Old == model.Absent || d.New == model.Absent) && !rev.wasWritten(sent, d.Path)
	})
}

// wasWritten reports whether managedFields, or failing that the patch that was sent, shows a write to a leaf.
func (rev *revision) wasWritten(sent model.Value, path model.Path) bool {
	return len(rev.MovesAt(path)) > 0 || !rev.showsOwners() && rev.before.kind().Has(sent, path)
}
