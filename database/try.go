package database

import (
	"context"
	"slices"
	"strings"

	"github.com/fieldtrail/fieldtrail/analyze"
	"github.com/fieldtrail/fieldtrail/internal/model"
	"github.com/fieldtrail/fieldtrail/internal/store"
)

// trialsAtOnce bounds the evidence that is held in memory.
const trialsAtOnce = 256

// Try says what each deploy would do. Each is tried on the evidence alone, and not after the others.
func (s Source) Try(ctx context.Context, trials []model.Trial) ([]model.Prediction, error) {
	all, err := s.tryEach(ctx, trials)
	if err != nil {
		return nil, err
	}
	if err := s.retryWithVariables(ctx, trials, all); err != nil {
		return nil, err
	}
	return all, s.retryWithoutUpgrade(ctx, trials, all)
}

// retryWithoutUpgrade replaces the predictions for each release whose controller has no reason to upgrade it,
// since none of its manifests has changed.
func (s Source) retryWithoutUpgrade(ctx context.Context, trials []model.Trial, all []model.Prediction) error {
	upgraded := map[model.DeployerName]bool{}
	for _, p := range all {
		if p.Awaiting == "" && p.Verdict != model.VerdictUnchanged && p.Verdict != model.VerdictChanged {
			return nil // a new object, or one that is not known, may belong to any release
		}
		upgraded[p.Awaiting] = upgraded[p.Awaiting] || !p.SameManifest
	}
	var again []model.Trial
	var places []int
	for i, trial := range trials {
		if all[i].SameManifest && !upgraded[all[i].Awaiting] && all[i].Verdict != model.VerdictUnchanged {
			trial.NoUpgrade = true
			again, places = append(again, trial), append(places, i)
		}
	}
	idle, err := s.tryEach(ctx, again)
	for i, p := range idle {
		if len(p.Changes) < len(all[places[i]].Changes) {
			p.Caveats = append(p.Caveats,
				"An upgrade, even for a new version of the chart alone, would still undo what others have changed.")
		}
		all[places[i]] = p
	}
	return err
}

// tryEach tries twice if the deploy turns out to pass over a CRD, whose objects then meet the one that is stored.
func (s Source) tryEach(ctx context.Context, trials []model.Trial) ([]model.Prediction, error) {
	all, err := s.tryUnder(ctx, trials, nil)
	var passedOver []model.Object
	for i, p := range all {
		if p.Idle && trials[i].Object.IsCRD() {
			passedOver = append(passedOver, trials[i].Object)
		}
	}
	if len(passedOver) == 0 {
		return all, err
	}
	return s.tryUnder(ctx, trials, passedOver)
}

func (s Source) tryUnder(ctx context.Context, trials []model.Trial, passedOver []model.Object) (all []model.Prediction, err error) {
	// A CRD that is deployed along with its objects goes first, so it is the one that they meet.
	known := newDefinitions()
	for _, trial := range trials {
		if trial.Object.IsCRD() && !slices.Contains(passedOver, trial.Object) {
			deployed := model.Observation{Kind: model.Snapshot, Bodies: model.Bodies{Response: trial.Manifest}}
			if definition := analyze.Define([]model.Observation{deployed}); definition != nil {
				known.byCRD[trial.Object] = definition
			}
		}
	}
	for few := range slices.Chunk(trials, trialsAtOnce) {
		var attempts []attempt
		if err := s.store.View(ctx, func(tx *store.Tx) (err error) {
			attempts, err = prepare(ctx, tx, few, known)
			return err
		}); err != nil {
			return nil, err
		}
		if err := inParallel(attempts, (*attempt).run); err != nil {
			return nil, err
		}
		for i := range attempts {
			all = append(all, attempts[i].prediction)
		}
	}
	return all, nil
}

type attempt struct {
	trial model.Trial
	job   analyze.Job
	// comparable is false if the trial's Secret values were hashed under another key than the evidence's.
	comparable bool
	prediction model.Prediction
}

func prepare(ctx context.Context, tx *store.Tx, trials []model.Trial, known *definitions) ([]attempt, error) {
	recorded, err := recordedAnalysis(ctx, tx)
	if err != nil {
		return nil, err
	}
	key, err := tx.Setting(ctx, store.SettingKey)
	if err != nil {
		return nil, err
	}
	ids := make([]int64, len(trials))
	for i, trial := range trials {
		ids[i] = trial.Object.ID()
	}
	stored, err := gather(ctx, tx, slices.Compact(slices.Sorted(slices.Values(ids))),
		func(*store.Checkpoint) bool { return recorded.current })
	if err != nil {
		return nil, err
	}
	// An object without evidence of its own still has its CRD, and the listings that lack it.
	for i, trial := range trials {
		if !slices.ContainsFunc(stored, func(in objectInput) bool { return in.id == ids[i] }) {
			stored = append(stored, objectInput{id: ids[i], object: trial.Object})
		}
	}
	if err := load(ctx, tx, stored, known); err != nil {
		return nil, err
	}
	attempts := make([]attempt, len(trials))
	for i, trial := range trials {
		in := &stored[slices.IndexFunc(stored, func(in objectInput) bool { return in.id == ids[i] })]
		attempts[i] = attempt{trial: trial, comparable: key == trial.Key || !strings.Contains(string(trial.Manifest), model.RedactedPrefix)}
		attempts[i].job, err = in.job(recorded.trackEphemeral)
		if err != nil {
			return nil, err
		}
	}
	return attempts, nil
}

func (a *attempt) run() (err error) {
	if a.trial.Missing == "" && slices.ContainsFunc(a.job.Observations, func(o model.Observation) bool { return o.Kind == model.Listing }) {
		a.trial.Missing = model.Inferred
	}
	a.prediction, err = analyze.Try(a.job, a.trial)
	p := a.prediction
	if !a.comparable && p.Verdict != model.VerdictCreated && p.Verdict != model.VerdictUnknown {
		a.prediction = model.Prediction{
			Verdict: model.VerdictUnknown, Evidence: model.Inferred, Style: p.Style, AsOf: p.AsOf,
			Reason: "Secret values can be compared only under the database's key; set " + store.KeyVariable + " to it",
		}
	}
	return err
}
