package timeline

import (
	"net/http"
	"time"

	"github.com/fieldtrail/fieldtrail/analyze/internal/intent"
	"github.com/fieldtrail/fieldtrail/analyze/internal/object"
	"github.com/fieldtrail/fieldtrail/internal/clock"
	"github.com/fieldtrail/fieldtrail/internal/model"
)

// Try plays a deploy on the object's last state, and shows it to the observer as it would a logged write.
func Try(job Job, observer Observer, trial model.Trial) (model.Prediction, error) {
	f, err := foldAll(job, observer)
	if err != nil {
		return model.Prediction{}, err
	}
	if f.Existence != alive && trial.Leaves == nil {
		f.adoptSchema(object.Document{Body: trial.Manifest})
	}
	attempt := f.deployers.Try(trial)
	if attempt.Played != nil {
		attempt.Findings = append(attempt.Findings, f.takeAttempt(attempt)...)
	}
	return attempt.Prediction, nil
}

// Rehearse plays the steps of a fix on the object's last state.
func Rehearse(job Job, observer Observer, steps model.Rehearsal) (model.Prediction, error) {
	f, err := foldAll(job, observer)
	if err != nil {
		return model.Prediction{}, err
	}
	return f.deployers.Rehearse(steps), nil
}

// foldAll leaves the object as it last stood, under the last schema that its CRD has been given.
func foldAll(job Job, observer Observer) (*fold, error) {
	f, err := newFold(job, observer)
	if err != nil {
		return nil, err
	}
	for !f.done() {
		f.advanceQuietly()
	}
	f.present = clock.EndOfTime
	return f, nil
}

// takeAttempt makes a played deploy a write of the fold, and returns what the observer finds in it.
func (f *fold) takeAttempt(attempt *intent.Attempt) (found []model.PredictedFinding) {
	live, played := f.Doc, attempt.Played
	r := f.read(f.observationOf(attempt))
	attempt.Describe(r.By)
	authors := map[model.Path]*Write{}
	for path, field := range f.Fields {
		authors[path] = field.Author()
	}
	f.rows.emittedAt = f.Seq + 1
	if played.Refused() {
		f.takeRefusal(r, model.OutcomeRejected)
	} else {
		f.enterIncarnation(r.Observation, r.By.Creates)
		f.reading(r).interpret()
		attempt.Announce(r.By)
		f.reading(r).chargeLosses(f.unplaced(r.Version, played.Result.Body))
		f.commitPrediction(r, live, played.Result, attempt.Evidence)
	}
	f.observer.Ended(View{f}, nil)
	for _, row := range f.rows.out.Findings {
		if row.Seq == r.By.Seq {
			found = append(found, model.PredictedFinding{Finding: row, OtherAt: whenOtherWrote(row, authors[row.Path], live)})
		}
	}
	return found
}

// observationOf is a played deploy as an audit log would show it.
func (k *knowledge) observationOf(attempt *intent.Attempt) *model.Observation {
	played, at := attempt.Played, k.At.Add(time.Second)
	o := &model.Observation{
		Object: k.job.Object, Kind: model.Request, Received: at, Completed: at, Verb: played.Verb, Version: object.VersionOf(played.Asked),
		Code: http.StatusOK, FieldManager: attempt.Style.Manager, Conflicts: played.Conflicts,
		Bodies: model.Bodies{Request: played.Request},
	}
	switch {
	case played.Refusal != nil:
		o.Code, o.Objections = http.StatusUnprocessableEntity, played.Refusal.Objections
	case played.Refused():
		o.Code = http.StatusConflict
	}
	return o
}

// whenOtherWrote dates the value that a finding's other side loses: by its write, or else by its manager's last write to any field.
func whenOtherWrote(row model.Finding, author *Write, live object.Document) (at time.Time) {
	if author != nil && author.AuditID == row.OtherAuditID {
		return author.At
	}
	for _, entry := range live.Entries {
		if entry.Manager == row.Other.Manager {
			at = clock.Later(at, entryTime(live.Entries, entry.ManagerKey))
		}
	}
	return at
}
