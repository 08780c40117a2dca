package analyze

import (
	"bytes"
	"maps"
	"slices"
	"strconv"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"
	"sigs.k8s.io/structured-merge-diff/v6/typed"
	"sigs.k8s.io/structured-merge-diff/v6/value"

	"github.com/fieldtrail/fieldtrail/internal/model"
)

// The truth is read with structured-merge-diff, and not with package object, which is under test.

type holding struct {
	path string
	model.ManagerKey
}

func holdingsOf(t *testing.T, object *unstructured.Unstructured) map[holding]bool {
	held := map[holding]bool{}
	for _, entry := range object.GetManagedFields() {
		var set fieldpath.Set
		must(t, set.FromJSON(bytes.NewReader(entry.FieldsV1.GetRawBytes())))
		set.Leaves().Iterate(func(path fieldpath.Path) {
			held[holding{path.String(), model.ManagerKey{Manager: entry.Manager, Operation: model.Operation(entry.Operation), Subresource: entry.Subresource}}] = true
		})
	}
	return held
}

// changedLeaves returns the paths of the leaves that differ.
func changedLeaves(t *testing.T, schema typed.ParseableType, before, after *unstructured.Unstructured) map[string]bool {
	old, err := schema.FromUnstructured(before.Object)
	must(t, err)
	next, err := schema.FromUnstructured(after.Object)
	must(t, err)
	comparison, err := old.Compare(next)
	must(t, err)
	changed := map[string]bool{}
	comparison.Added.Union(comparison.Modified).Union(comparison.Removed).Leaves().Iterate(func(path fieldpath.Path) {
		if isScoredValue(path.String()) {
			changed[path.String()] = true
		}
	})
	return changed
}

func isScoredValue(path string) bool {
	return strings.HasPrefix(path, ".spec.") || strings.HasPrefix(path, ".data.") || strings.HasPrefix(path, ".metadata.labels.")
}

// writerOf returns the request that stored a revision, or nil.
func (r *recording) writerOf(object Object, stored *unstructured.Unstructured) *Observation {
	var first *Observation
	for i := range r.log {
		o := &r.log[i]
		if o.UID == string(stored.GetUID()) && o.Object == object && strconv.FormatUint(o.ResourceVersion, 10) == stored.GetResourceVersion() &&
			o.Kind == model.Request && o.Verb != model.VerbDelete && !o.DryRun && (first == nil || o.Completed.Before(first.Completed)) {
			first = o
		}
	}
	return first
}

// compare walks an object's true revisions, and checks the history at each write.
func (r *recording) compare(t *testing.T, s *score, job Job, history *History, view string) {
	revisions := make([]*unstructured.Unstructured, len(r.truth[job.Object]))
	inner := map[string]bool{} // maps and items, which are not scored beside what they hold
	for i, seen := range r.truth[job.Object] {
		if revisions[i] = (&unstructured.Unstructured{}); seen.Type != "DELETED" {
			must(t, revisions[i].UnmarshalJSON([]byte(seen.Object)))
		}
	}
	for _, span := range history.Spans {
		for path := span.Path.Parent(); path != ""; path = path.Parent() {
			inner[path.String()] = true
		}
	}
	unscored := func(h holding, _ bool) bool { return inner[h.path] || strings.HasPrefix(h.path, ".status") }
	then, claimed, gainers := map[holding]bool{}, map[holding]bool{}, map[holding]string{}
	for i, revision := range revisions {
		now, writer := holdingsOf(t, revision), r.writerOf(job.Object, revision)
		maps.DeleteFunc(now, unscored)
		maps.DeleteFunc(gainers, func(h holding, _ string) bool { return !now[h] })
		for h := range now {
			if !then[h] && writer != nil && h.IsActor() {
				gainers[h] = writer.Username
			}
		}
		if writer == nil || view == "late-start" && writer.Received.Before(r.Snapshots.Before) {
			then, claimed = now, now
			continue
		}
		seq := 0
		if j := slices.IndexFunc(history.Steps, func(step model.Step) bool { return step.Kind == model.StepWrite && step.AuditID == writer.AuditID }); j >= 0 {
			seq = history.Steps[j].Seq
		}
		given := map[holding]bool{}
		for _, span := range history.Spans {
			h := holding{span.Path.String(), span.ManagerKey}
			if span.FromSeq > seq || span.ToSeq != 0 && span.ToSeq <= seq || unscored(h, true) {
				continue
			}
			if given[h] = true; span.FromSeq == seq && span.Evidence == model.Observed {
				s.honest.check(now[h] && view != "request" && view != "no-managed-fields", "%s %s: %v is not observed", job.Object, writer.AuditID, h)
			}
		}
		checkBothWays(&s.owners, writer, movesBetween(then, now), movesBetween(claimed, given))
		then, claimed = now, given
		if i > 0 && revisions[i-1].Object != nil && revisions[i-1].GetAPIVersion() == revision.GetAPIVersion() {
			compareValues(t, s, job, history, seq, writer, revisions[i-1], revision)
		}
	}
	for h, username := range gainers {
		given := ""
		for _, span := range history.Spans {
			if span.ToSeq == 0 && span.ManagerKey == h.ManagerKey && span.Path.String() == h.path {
				given = span.Username
			}
		}
		s.named.check(given == username, "%s: %v is %s's, not %q's", job.Object, h, username, given)
		s.notMisnamed.check(given == username || given == "", "%s: %v is %s's, not %q's", job.Object, h, username, given)
	}
}

func compareValues(t *testing.T, s *score, job Job, history *History, seq int, writer *Observation, before, after *unstructured.Unstructured) {
	job.Observations = []Observation{{Kind: model.Snapshot, Received: writer.Completed}}
	job.Observations[0].Response = model.Value(`{"apiVersion":"` + after.GetAPIVersion() + `"}`)
	kind := kindOf(t, job)
	truly, given := changedLeaves(t, kind.MergeSchema(after.GroupVersionKind().Version), before, after), map[string]bool{}
	for _, c := range history.Changes {
		path := c.Path.String()
		if c.Seq != seq || !isScoredValue(path) || c.Op == model.OpBaseline {
			continue
		}
		stored, typ := kind.Lookup(jsonOf(t, after), c.Path)
		if c.Op == model.OpReorder {
			stored = typ.Order(stored)
		} else {
			given[path] = true
		}
		if c.Evidence == model.Observed {
			s.honest.check(sameJSON(t, stored, c.New), "%s %s: %s became %s, not %s", job.Object, writer.AuditID, path, stored, c.New)
		}
	}
	// An empty map is a leaf only where it is owned, which the owners' figure covers.
	for _, d := range kind.Diff(jsonOf(t, before), jsonOf(t, after)) {
		if d.EmptyMap {
			delete(truly, d.Path.String())
			delete(given, d.Path.String())
		}
	}
	checkBothWays(&s.values, writer, truly, given)
}

func jsonOf(t *testing.T, object *unstructured.Unstructured) model.Value {
	text, err := object.MarshalJSON()
	must(t, err)
	return model.Value(bytes.TrimSpace(text))
}

func sameJSON(t *testing.T, a, b model.Value) bool {
	if a == model.Absent || b == model.Absent {
		return a == b
	}
	x, err := value.FromJSON([]byte(a))
	must(t, err)
	y, err := value.FromJSON([]byte(b))
	must(t, err)
	return value.Equals(x, y)
}

func movesBetween(before, after map[holding]bool) map[string]bool {
	moves := map[string]bool{}
	for h := range after {
		if !before[h] {
			moves[h.Manager+" gains "+h.path] = true
		}
	}
	for h := range before {
		if !after[h] {
			moves[h.Manager+" loses "+h.path] = true
		}
	}
	return moves
}

// checkBothWays counts what is missing and what is extra, so that the tally is an F1 score.
func checkBothWays(figure *tally, writer *Observation, truly, given map[string]bool) {
	for item := range truly {
		figure.check(given[item], "%s %s: missing %s", writer.Object, writer.AuditID, item)
	}
	for item := range given {
		figure.check(truly[item], "%s %s: extra %s", writer.Object, writer.AuditID, item)
	}
}
