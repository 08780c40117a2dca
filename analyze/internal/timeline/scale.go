package timeline

import (
	"strconv"

	"github.com/tidwall/gjson"

	"github.com/fieldtrail/fieldtrail/analyze/internal/object"
	"github.com/fieldtrail/fieldtrail/internal/model"
)

// takeScale handles a write to /scale. Even its response shows only the count, so ownership is always replayed.
func (f *fold) takeScale(r *Request) {
	f.enterIncarnation(r.Observation, false)
	if r.QueryLost {
		r.By.Manager = f.replayer.scaleManager(r)
	}
	replicas, grade, ok := requestedReplicas(r)
	path := f.replicasPath()
	if !ok || path == nil || r.QueryLost && r.Response == model.Absent {
		f.takeUnseen(r)
		return
	}
	live := f.reading(r).liveOrSkeleton()
	result := live
	if r.ResourceVersion == 0 || r.ResourceVersion != f.Version {
		entries, err := f.writer(r.By).Scale(live, path, replicas, r.By.Method == model.MethodApply)
		if err != nil {
			f.takeUnseen(r)
			return
		}
		result = object.Document{Body: withReplicas(live.Body, path, replicas), Entries: entries}
	}
	r.SetSent(f.kind(), object.WithField(model.Absent, path, object.Field(result.Body, path...)))
	f.commitPrediction(r, live, result, grade)
}

// requestedReplicas reads the count from a Scale, which leaves out a zero, or from a patch of one.
func requestedReplicas(r *Request) (replicas int64, grade model.Evidence, ok bool) {
	switch {
	case r.Response != model.Absent:
		return object.Number(r.Response, "spec", "replicas"), model.Observed, true
	case r.Request == model.Absent:
		return 0, "", false
	case r.By.Method == model.MethodJSONPatch:
		values := gjson.Get(string(r.Request), `#(path=="/spec/replicas")#|#(op!="test")#.value`).Array()
		if len(values) == 0 {
			return 0, "", false
		}
		return values[len(values)-1].Int(), model.Replayed, true
	}
	ok = r.Replaces() || object.Field(r.Request, "spec", "replicas") != model.Absent
	return object.Number(r.Request, "spec", "replicas"), model.Replayed, ok
}

func withReplicas(body model.Value, path []string, replicas int64) model.Value {
	return object.WithField(body, path, model.Value(strconv.FormatInt(replicas, 10)))
}
