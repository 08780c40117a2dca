package analyze

import (
	"encoding/json"
	"os"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/fieldtrail/fieldtrail/analyze/internal/detect"
	"github.com/fieldtrail/fieldtrail/analyze/internal/object"
	"github.com/fieldtrail/fieldtrail/analyze/internal/timeline"
	"github.com/fieldtrail/fieldtrail/internal/model"
)

// bystander runs no detector, and notes the schema at which the fold arrives.
type bystander struct {
	timeline.Observer
	kind *object.Kind
}

func (*bystander) Wrote(timeline.View, timeline.Result)      {}
func (*bystander) Refused(timeline.View, timeline.Request)   {}
func (*bystander) Answered(timeline.View, *timeline.Request) {}
func (*bystander) Stored(timeline.View, time.Time)           {}
func (*bystander) Ended(timeline.View, *timeline.Write)      {}
func (b *bystander) Finished(v timeline.View)                { b.kind = v.Kind() }

func kindOf(t *testing.T, job Job) *object.Kind {
	b := &bystander{Observer: detect.New()}
	must(t, timeline.Run(job.forFold(), b, func(*History) error { return nil }))
	return b.kind
}

func TestDetectorsChangeNothingThatTheyAreShown(t *testing.T) {
	for _, view := range []string{"full", "request"} {
		for _, job := range busiest(t, view) {
			if job.Object.IsSecret() {
				continue // its values are numbered in the order in which rows show them
			}
			want, err := timeline.StateAt(job.forFold(), &bystander{Observer: detect.New()}, time.Time{})
			must(t, err)
			got, err := StateAt(job, time.Time{})
			must(t, err)
			if !reflect.DeepEqual(got, want) {
				t.Errorf("%s %s: the state differs once detectors run", view, job.Object)
			}
		}
	}
}

// The first release wrote these checkpoints. After a prune, a name that is not read is evidence that is lost.
func TestReleasedCheckpointsKeepEveryName(t *testing.T) {
	text, err := os.ReadFile("testdata/format1-checkpoints.jsonl")
	must(t, err)
	at := time.Date(2100, 1, 1, 0, 0, 0, 0, time.UTC)
	rehearsal := Observation{Kind: model.Request, Verb: model.VerbUpdate, Received: at, Completed: at, DryRun: true}
	for line := range strings.Lines(string(text)) {
		job := Job{Object: Object{Resource: "things", Name: "web"}, Resume: &Checkpoint{State: []byte(line)}, Observations: []Observation{rehearsal}}
		point, err := Compact(job, at.Add(time.Hour))
		must(t, err)
		var released, saved map[string]any
		must(t, json.Unmarshal([]byte(line), &released))
		must(t, json.Unmarshal(point.Checkpoint.State, &saved))
		for _, movedOn := range []string{"Seq", "At", "Cut", "Horizon"} {
			if saved[movedOn] == nil {
				t.Errorf("%s is lost", movedOn)
			}
			delete(released, movedOn)
		}
		requireKept(t, "", released, saved)
	}
}

func requireKept(t *testing.T, where string, released, saved any) {
	switch released := released.(type) {
	case map[string]any:
		saved, _ := saved.(map[string]any)
		for name, value := range released {
			requireKept(t, where+"."+name, value, saved[name])
		}
	case []any:
		saved, _ := saved.([]any)
		if len(saved) != len(released) {
			t.Fatalf("%s had %d items, and has %d", where, len(released), len(saved))
		}
		for i := range released {
			requireKept(t, where+"[]", released[i], saved[i])
		}
	default:
		if released != saved {
			t.Errorf("%s was %v, and is %v", where, released, saved)
		}
	}
}
