package timeline

import (
	"cmp"
	"slices"
	"time"

	"github.com/fieldtrail/fieldtrail/analyze/internal/object"
	"github.com/fieldtrail/fieldtrail/analyze/internal/replay"
	"github.com/fieldtrail/fieldtrail/internal/model"
)

// A pod's binding and eviction answer with a bare Status and leave no trace in managedFields, so they are always replayed.
const (
	binding  = "binding"
	eviction = "eviction"
)

var (
	nodeNamePath  = object.SpecPath.Field("nodeName")
	scheduledPath = object.ConditionsPath.Item(`[type="PodScheduled"]`)
	disruptedPath = object.ConditionsPath.Item(`[type="DisruptionTarget"]`)
	deletionPaths = object.Under(object.MetadataPath, "deletionTimestamp", "deletionGracePeriodSeconds")
)

func bindsOrEvicts(o *model.Observation) bool {
	return o.Object.IsPod() && (o.Subresource == binding || o.Subresource == eviction)
}

// setsWithoutOwning reports whether a write is a binding, an eviction or a delete that sets the leaf.
func setsWithoutOwning(w *Write, path model.Path) bool {
	switch w.Subresource {
	case binding:
		return path == nodeNamePath || path.Within(scheduledPath) && path != scheduledPath.Field("observedGeneration")
	case eviction:
		return slices.Contains(deletionPaths, path) || path.Within(disruptedPath)
	}
	return w.Deletes() && slices.Contains(deletionPaths, path)
}

func (f *fold) takeBindingOrEviction(r *Request) {
	f.enterIncarnation(r.Observation, false)
	switch {
	case r.Subresource == eviction && f.known() && !f.stale() && removesObject(r, f.Doc.Body):
		f.removeBy(r, nil)
	case r.Request == model.Absent || r.Subresource == eviction && !f.known():
		f.takeUnseen(r)
	default:
		f.replayOnPod(r)
	}
	if r.Subresource == eviction && f.Existence == alive {
		f.Deleter = cmp.Or(f.Deleter, r.By)
	}
}

func (f *fold) replayOnPod(r *Request) {
	live := f.reading(r).liveOrSkeleton()
	play, sent := replay.Evict, model.Value("{}")
	if r.Subresource == binding {
		play, sent = replay.Bind, object.WithField(sent, nodeNamePath.Keys(), object.Field(r.Request, "target", "name"))
	}
	r.SetSent(f.kind(), sent)
	result, grade := live, model.Replayed
	result.Body = play(live.Body, r.Request, r.Completed)
	// The server stamps whole seconds. Where the request spans several, the next sight of the pod tells which.
	if !r.Received.Truncate(time.Second).Equal(r.Completed.Truncate(time.Second)) {
		next, earliest := f.nextBody(), play(live.Body, r.Request, r.Received)
		for _, stamp := range f.kind().Diff(earliest, result.Body) {
			shown, _ := f.kind().Lookup(next, stamp.Path)
			if stamp.Old <= shown && shown <= stamp.New {
				result.Body = f.kind().Blend(result.Body, next, func(path model.Path) bool { return path == stamp.Path })
			} else {
				r.Doubtful = append(r.Doubtful, stamp)
				grade = model.Inferred
			}
		}
	}
	owners, replayed := f.Owners, slices.Clone(f.Replayed)
	f.commitPrediction(r, live, result, grade)
	if !f.untracked() {
		f.Owners, f.Replayed = owners, replayed
	}
}

// podOutlasts reports whether a pod's grace period keeps it after a delete or an eviction.
func podOutlasts(r *Request, pod model.Value) bool {
	if r.Request == model.Absent && r.By.IsKubelet() {
		return false // a kubelet deletes without grace, once the containers have stopped
	}
	return replay.GraceSeconds(pod, cmp.Or(object.Field(r.Request, "deleteOptions"), r.Request)) > 0
}
