// Package analyze turns the evidence about one object into its history: who
// changed and owned each field, and which writes got lost. It is deterministic
// and does no I/O.
package analyze

import (
	"slices"
	"time"

	"github.com/fieldtrail/fieldtrail/analyze/internal/detect"
	"github.com/fieldtrail/fieldtrail/analyze/internal/timeline"
	"github.com/fieldtrail/fieldtrail/internal/model"
)

// Version changes whenever the same evidence would give other rows.
const Version = 3

// The vocabulary that a Job takes and Run gives.
type (
	// Object names a Kubernetes object across deletes and recreates.
	Object = model.Object
	// Observation is one piece of evidence, as package ingest reads it.
	Observation = model.Observation
	// History is a run of the rows derived for one object.
	History = model.History
	// Checkpoint is the analysis of one object, saved part of the way.
	Checkpoint = model.Checkpoint
	// ObjectState is everything known about one object at one moment.
	ObjectState = model.ObjectState
	// Trial is a deploy of one object that has not been made.
	Trial = model.Trial
	// Prediction is what a Trial would do.
	Prediction = model.Prediction
)

// Job is one object's evidence.
type Job struct {
	Object Object
	// Observations come in any order and may repeat. They are the object's own and
	// those that sweep its collection. With Resume, only those received after its Cut.
	Observations []Observation
	// Definition is the object's CRD, if it has one and that is known.
	Definition *Definition
	Resume     *Checkpoint
	// TrackEphemeral gives a field history to objects whose HasHistory denies them one.
	TrackEphemeral bool
	// SecretKey is the key with which the evidence was read. Without it, what Helm wants
	// is pieced together from its writes, and not taken from its release records.
	SecretKey []byte
	// Settings are those that the histories of Argo CD's and Flux's own objects have given.
	Settings model.AllSettings
}

func (j Job) forFold() timeline.Job {
	job := timeline.Job{Object: j.Object, Observations: withoutWithheld(j.Observations), Resume: j.Resume, TrackEphemeral: j.TrackEphemeral}
	job.SecretKey, job.Settings = j.SecretKey, j.Settings
	if j.Definition == nil {
		return job
	}
	if len(j.Definition.revisions) > 0 {
		job.Schema = j.Definition.kind
	}
	job.Observations = append(slices.Clip(j.Observations), j.Definition.sweepsOf(j.Object, j.Resume)...)
	return job
}

// withoutWithheld leaves out the snapshots that were withheld, and the listings that would then miss the object.
func withoutWithheld(all []Observation) []Observation {
	withheldAt := map[int64]bool{}
	for i := range all {
		if all[i].Kind == model.Withheld {
			withheldAt[all[i].Received.UnixMicro()] = true
		}
	}
	if len(withheldAt) == 0 {
		return all
	}
	return slices.DeleteFunc(slices.Clone(all), func(o Observation) bool {
		return o.Kind == model.Withheld || o.Kind == model.Listing && withheldAt[o.Received.UnixMicro()]
	})
}

// Run derives the object's history and hands it to emit in pieces, which emit may keep.
func Run(job Job, emit func(*History) error) error {
	return timeline.Run(job.forFold(), detect.New(), emit)
}

// StateAt returns the object at a moment; the zero time means the end of the evidence.
// job.Resume may be any checkpoint whose Horizon is before the moment.
func StateAt(job Job, at time.Time) (ObjectState, error) {
	return timeline.StateAt(job.forFold(), detect.New(), at)
}

// Try says what a deploy would do to the object as the evidence last shows it.
func Try(job Job, trial Trial) (Prediction, error) { return detect.Try(job.forFold(), trial) }

// CompactionPoint is the state that stands in for evidence that is pruned.
type CompactionPoint struct {
	Checkpoint Checkpoint
	// Gone is set when the object had been deleted by then.
	Gone bool
}

// Compact returns the latest checkpoint whose Cut is before the time. Failing that it returns job.Resume, which may be nil.
func Compact(job Job, before time.Time) (*CompactionPoint, error) {
	checkpoint, gone, err := timeline.Compact(job.forFold(), detect.New(), before)
	if checkpoint == nil {
		return nil, err
	}
	return &CompactionPoint{Checkpoint: *checkpoint, Gone: gone}, nil
}
