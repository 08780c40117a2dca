package detect

import (
	"slices"

	"github.com/fieldtrail/fieldtrail/analyze/internal/intent"
	"github.com/fieldtrail/fieldtrail/analyze/internal/object"
	"github.com/fieldtrail/fieldtrail/analyze/internal/timeline"
	"github.com/fieldtrail/fieldtrail/internal/model"
	"github.com/fieldtrail/fieldtrail/internal/tool"
)

// orphans follows the fields that a writer dropped, and that stay.
type orphans struct {
	Open []model.Finding `json:"Orphans,omitempty"`
	// Given are the manifests that no intent of the timeline holds, for comparing with their writers' next.
	Given []given `json:"Given,omitempty"`
}

func (o *orphans) detect(s inspection, e timeline.Result) {
	o.Open = slices.DeleteFunc(o.Open, func(row model.Finding) bool {
		switch {
		case e.Changes(row.Path):
			s.resolve(row, model.ResolutionRemoved, e.By)
		case e.Asked != nil && e.By.Manager == row.Manager && e.Asked.Asks(s.Kind(), row.Path):
			s.resolve(row, model.ResolutionMatched, e.By)
		default:
			return reaffirms(s, e, row) // then it was a hand-over
		}
		return true
	})
	if e.Request == nil || e.After == model.Absent || e.By.Subresource != "" {
		return
	}
	o.openAll(s, e, o.drops(s, e))
	o.remember(s, e)
}

// reaffirms reports whether an orphan's keeper writes again, and shows that it means the value.
func reaffirms(s inspection, e timeline.Result, row model.Finding) bool {
	field := s.Field(row.Path)
	switch {
	case e.By.Manager != row.Other.Manager || !field.HeldBy(e.By) || row.Cause == model.CauseEcho:
		return false
	case e.Asked != nil:
		return e.Asked.Asks(s.Kind(), row.Path) && !echoes(s, e.Asked)
	case e.By.Operation != model.OperationUpdate:
		return true // an apply without a body
	}
	// An update sends back whatever it read, so it speaks only for what its writer has set.
	author := field.Author()
	return tool.ClassOf(e.By.Actor) == model.ClassController && author != nil && !author.Creates && !author.Differs(e.By.Actor)
}

// echoes recognises a manifest that is a copy of the live object: it spells out every one of the server's defaults.
func echoes(s inspection, i *intent.Intent) bool {
	const telling = 3
	if i.Derived || object.Field(i.Manifest, "metadata", "uid") != model.Absent {
		return !i.Derived
	}
	defaults := 0
	for _, leaf := range s.Kind().Diff(model.Absent, s.Kind().WithDefaults(i.Manifest)) {
		if !leaf.Default || leaf.EmptyMap {
			continue
		}
		if !i.Asks(s.Kind(), leaf.Path) {
			return false
		}
		defaults++
	}
	return defaults >= telling
}

// mirrors recognises a copy of an object that has no defaults to tell by: a controller applies all that the deployer did.
func mirrors(s inspection, i *intent.Intent, deployed given) bool {
	if deployed.By == nil || i.Derived || i.Tool().Known() || tool.ClassOf(i.By.Actor) != model.ClassController {
		return false
	}
	isMissing := func(d object.Delta) bool { return d.New == model.Absent && !d.EmptyMap }
	return !slices.ContainsFunc(s.Kind().Diff(deployed.Manifest, i.Manifest), isMissing)
}

// openAll reports the dropped fields that have stayed, each once.
func (o *orphans) openAll(s inspection, e timeline.Result, drops []drop) {
	if len(drops) == 0 {
		return
	}
	seen, stored := map[model.Path]bool{model.LastAppliedPath: true}, s.Kind().Cursor(e.After)
	for _, row := range o.Open {
		seen[row.Path] = true
	}
	for _, d := range drops {
		if !seen[d.path] && !e.Changes(d.path) && !d.path.Within(object.StatusPath) && stored.At(d.path) != model.Absent {
			seen[d.path] = true
			o.open(s, e, d)
		}
	}
}

// open reports a field that is as it was given, unless somebody has taken it on.
func (o *orphans) open(s inspection, e timeline.Result, d drop) {
	value, typ := s.Kind().Lookup(e.After, d.path)
	if !s.Kind().IsLeaf(e.After, d.path) || d.value != model.Absent && !typ.Satisfies(d.value, value) {
		return
	}
	row := s.newFinding(model.KindOrphan, model.Low, e.By, d.path, value, value)
	row.Evidence, row.Companion, row.Cause = e.By.Evidence.Weakest(e.Owners), d.path.IsItemKey(), d.cause
	keeper := keeperOf(s, e, d.path)
	switch kept := keptByServer(s, e, d.path); {
	case kept != "" && (d.removed || kept == model.CauseStringData) && (keeper == nil || e.By.Method != model.MethodApply):
		row.Cause = kept
	case keeper != nil && (e.By.Method == model.MethodApply || !d.removed):
		row.Other = keeper.Actor()
		theirs := intentHeldAs(s, keeper.ManagerKey)
		switch {
		case keeper.Subresource == "scale" || row.Other.IsAutoscaler(""):
			quiet(&row, "autoscaling")
		case theirs != nil && (echoes(s, theirs) || mirrors(s, theirs, d.from)):
			row.Cause = model.CauseEcho
		case theirs != nil && theirs.Asks(s.Kind(), d.path) && takesOver(s, theirs, d.from):
			return
		}
	case d.removed || s.Kind().IsDefault(e.After, d.path):
		return // the server's default has the same value
	}
	if s.Object().IsSecret() && d.path.Within(object.DataPath) {
		row.Severity = model.Medium
	}
	quiet(&row, routine(s, noiseCase{path: d.path, old: value, next: value, by: e.By, other: row.Other}))
	o.Open = append(o.Open, row)
}

// keeperOf returns who else holds a field after a write, or nil. A writer's earlier entry under another operation counts.
func keeperOf(s inspection, e timeline.Result, path model.Path) *timeline.Span {
	owners := s.OwnersAfter(e.Difference, path)
	for _, open := range s.Field(path).Spans {
		if !e.By.Is(open.ManagerKey) && slices.Contains(owners, open.ManagerKey) {
			return &open
		}
	}
	return nil
}

func intentHeldAs(s inspection, key model.ManagerKey) *intent.Intent {
	for _, wanted := range s.Intents() {
		if wanted.By.Is(key) {
			return wanted
		}
	}
	return nil
}

// takesOver reports whether a co-owner means a value: it is a machine that has applied since the
// other last did, or its manifest is about little else.
func takesOver(s inspection, theirs *intent.Intent, dropped given) bool {
	size := func(manifest model.Value) int { return len(s.Kind().Diff(model.Absent, manifest)) }
	if dropped.By == nil {
		return false
	}
	return theirs.By.IsMachine() && theirs.By.Seq > dropped.By.Seq || 2*size(theirs.Manifest) < size(dropped.Manifest)
}

var aliases = map[string]string{"serviceAccountName": "serviceAccount", "serviceAccount": "serviceAccountName"}

// keptByServer says why the server itself would keep a field that is removed, other than as a default.
func keptByServer(s inspection, e timeline.Result, path model.Path) model.Cause {
	switch {
	case s.Object().IsSecret() && path.Within(object.DataPath):
		return model.CauseStringData
	case s.Kind().BuiltIn && aliases[path.Key()] != "":
		// One of the two names may go while the other is still asked for.
		twin := path.Parent().Field(aliases[path.Key()])
		if s.Kind().Has(e.After, twin) && (e.Asked == nil || !e.Asked.Asks(s.Kind(), twin)) {
			return model.CauseAlias
		}
	case path.Key() == "nodePort" && s.Kind().Allocated(path):
		return model.CauseAllocated
	}
	return ""
}

// finish sees to the releases that dropped a failed one's field, and found nothing to write.
func (o *orphans) finish(s inspection) {
	for _, next := range s.Intents() {
		for _, last := range o.Given {
			if last.Revision != 0 && last.Revision < next.Revision && last.By.Manager == next.By.Manager && !s.Stale() {
				e := timeline.Result{By: next.By, After: s.Document().Body, Owners: s.Certainty(), Asked: next}
				o.openAll(s, e, last.lackedBy(s, next.Manifest))
			}
		}
	}
}

func (o *orphans) end(s inspection, deletion *timeline.Write) {
	for _, row := range o.Open {
		s.resolve(row, model.ResolutionRemoved, deletion)
	}
	o.Open = nil
	// A restore may bring the object back, even after a deletion that ends every intent.
	for _, wanted := range s.Intents() {
		if deletion != nil && wanted.By.Subresource == "" {
			o.keep(givenBy(wanted))
		}
	}
}
