package timeline

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"time"

	quickjson "github.com/go-json-experiment/json"
	jsonv1 "github.com/go-json-experiment/json/v1"

	"github.com/fieldtrail/fieldtrail/analyze/internal/record"
	"github.com/fieldtrail/fieldtrail/internal/clock"
	"github.com/fieldtrail/fieldtrail/internal/model"
)

// minCheckpointSteps is the length below which folding again is cheaper than saving.
const minCheckpointSteps = 32

// minCheckpointGain is the same for a checkpoint that would take the place of the one resumed from.
const minCheckpointGain = 8

// plannedCuts returns the positions at which to save: near the end, for evidence that
// follows, and ever further back from it, for evidence that comes late. stepsBefore precede the events.
func (q *queue) plannedCuts(stepsBefore int) []int {
	n := len(q.events)
	if n == 0 || stepsBefore+n < minCheckpointSteps {
		return nil
	}
	// The next event may come at once, and would void a checkpoint that is within the clocks' skew of it.
	cut := n - 1
	for cut > 0 && q.events[n-1].at.Sub(q.events[cut-1].at) <= clockSkew {
		cut--
	}
	var cuts []int
	for back, possible := 16, q.possibleCuts(); ; back *= 8 {
		for cut > 0 && !possible[cut] {
			cut--
		}
		if cut <= 0 || stepsBefore > 0 && cut < minCheckpointGain {
			return cuts
		}
		cuts = slices.Insert(cuts, 0, cut)
		if back*9 > n {
			return cuts
		}
		cut -= back
	}
}

// possibleCuts marks each position before which all events were received earlier than all after it.
func (q *queue) possibleCuts() []bool {
	n := len(q.events)
	earliestFrom := make([]time.Time, n)
	for i := n - 1; i >= 0; i-- {
		earliestFrom[i] = q.events[i].Received
		if i+1 < n && earliestFrom[i+1].Before(earliestFrom[i]) {
			earliestFrom[i] = earliestFrom[i+1]
		}
	}
	possible := make([]bool, n+1)
	possible[n] = true
	var received time.Time
	for i := 1; i < n; i++ {
		received = clock.Later(received, q.events[i-1].lastReceived)
		possible[i] = earliestFrom[i].After(received) && len(q.rivalsForVersion(i-1)) <= 1 && earliestFrom[i].After(q.events[i-1].at)
	}
	return possible
}

func (q *queue) lastCutBefore(before time.Time) int {
	cut := 0
	for i, possible := range q.possibleCuts()[1:] {
		if !q.events[i].lastReceived.Before(before) {
			break
		}
		if possible {
			cut = i + 1
		}
	}
	return cut
}

// Saved is the fold's part of a checkpoint. It has each author once, since one write usually authors many fields.
type Saved struct {
	*state
	Writes      []*Write           `json:"Writes"`
	Authors     map[model.Path]int `json:"Authors"`
	PastAuthors map[model.Path]int `json:"PastAuthors"`
}

func (f *fold) checkpoint() (model.Checkpoint, bool) {
	if f.Unsettled || f.next < f.displaced {
		return model.Checkpoint{}, false
	}
	saved := Saved{state: &f.state}
	indexes := map[*Write]int{}
	index := func(all record.Fields) map[model.Path]int {
		authors := map[model.Path]int{}
		for _, path := range slices.Sorted(maps.Keys(all)) {
			by := all[path].By
			if by == nil {
				continue
			}
			if _, listed := indexes[by]; !listed {
				indexes[by] = len(saved.Writes)
				saved.Writes = append(saved.Writes, by)
			}
			authors[path] = indexes[by]
		}
		return authors
	}
	saved.Authors = index(f.Fields)
	if f.Past != nil {
		saved.PastAuthors = index(f.Past.Fields)
	}
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false) // values must come back byte for byte
	if encoder.Encode(f.observer.Join(&saved)) != nil {
		return model.Checkpoint{}, false // a time that JSON cannot spell; folding again still works
	}
	return model.Checkpoint{
		Seq: f.Seq, Cut: f.Cut, Horizon: f.Horizon.Add(clockSkew), ResourceVersion: f.LastVersion, State: text.Bytes(),
	}, true
}

// inOnePass reads what encoding/json wrote, without first checking all of the text.
var inOnePass = quickjson.JoinOptions(jsonv1.DefaultOptionsV1(), jsonv1.ReportErrorsWithLegacySemantics(false))

func (f *fold) restore(checkpoint *model.Checkpoint) error {
	saved := Saved{state: &f.state}
	if err := quickjson.Unmarshal(checkpoint.State, f.observer.Join(&saved), inOnePass); err != nil {
		return fmt.Errorf("the checkpoint of %s is damaged: %w", f.job.Object, err)
	}
	link := func(all record.Fields, authors map[model.Path]int) {
		for path, i := range authors {
			if all[path] != nil && i >= 0 && i < len(saved.Writes) {
				all[path].By = saved.Writes[i]
			}
		}
	}
	link(f.Fields, saved.Authors)
	if f.Past != nil {
		link(f.Past.Fields, saved.PastAuthors)
	}
	return nil
}
