package query

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/fieldtrail/fieldtrail/internal/model"
	"github.com/fieldtrail/fieldtrail/internal/spell"
)

// CheckScope is how some deploys were checked.
type CheckScope struct {
	Cluster string
	// Live is set if the source holds only what was just read from the cluster.
	Live bool
	Now  time.Time
	// Unplaced are the objects that neither their manifest nor -n gave a namespace.
	Unplaced []model.Object
	FailOn   model.Severity
}

const seeThemNow = "take a snapshot (`fieldtrail snapshot`), or use --live."

// BlindSpots lists all that could hide a finding of the deploys.
func (s CheckScope) BlindSpots(ctx context.Context, source Source, objects []Checked) ([]BlindSpot, error) {
	spots, err := s.misplaced(ctx, source, objects)
	if err != nil {
		return nil, err
	}
	spots = append(spots, s.unjudged(objects)...)

	// Only what happened after an object was last seen can change its verdict.
	filter := Filter{Cluster: s.Cluster, Since: s.Now}
	var checked []model.Object
	for _, object := range objects {
		checked = append(checked, object.Object)
		if !object.knownAt.IsZero() && object.knownAt.Before(filter.Since) {
			filter.Since = object.knownAt
		}
	}
	if s.Live {
		filter.Since = time.Time{}
	}
	unfinished, err := countUnfinished(ctx, source, Filter{Objects: checked})
	if err != nil {
		return nil, err
	}
	spots = append(spots, ofUnfinished(unfinished)...)
	shortfalls, err := Shortfalls(ctx, source, filter)
	if err != nil {
		return nil, err
	}
	// A trial folds the evidence itself, whether or not that has been analyzed.
	spots = append(spots, ofShortfalls(slices.DeleteFunc(shortfalls, func(s model.Shortfall) bool {
		return s.Kind == model.ShortfallUnanalyzed || s.Kind == model.ShortfallOutdated
	}))...)
	if s.Live {
		return spots, nil
	}
	holes, err := s.holesSince(ctx, source, filter.Since)
	return append(spots, holes...), err
}

// misplaced tells a first deploy from one that was checked against the wrong namespace, where every object looks new.
func (s CheckScope) misplaced(ctx context.Context, source Source, objects []Checked) (spots []BlindSpot, _ error) {
	known, err := Names(ctx, source, Statement{`
		SELECT DISTINCT if(resource = 'namespaces' AND api_group = '', steps.name, namespace) AS name
		FROM steps WHERE cluster = $cluster AND (kind <> 'write' OR outcome IN ('changed', 'no-op', 'accepted'))`,
		Params{"cluster": s.Cluster}})
	// anyExists is true of each namespace of the manifests that has one of their objects.
	anyExists := map[string]bool{}
	for _, object := range objects {
		if object.isNamespace() {
			known = append(known, object.Name)
		}
		anyExists[object.Namespace] = anyExists[object.Namespace] || !object.mayBeNew() && !object.Idle
	}
	for _, namespace := range slices.Sorted(maps.Keys(anyExists)) {
		isUnplaced := slices.ContainsFunc(s.Unplaced, func(o model.Object) bool { return o.Namespace == namespace })
		switch {
		case namespace == "" || anyExists[namespace]:
		case isUnplaced:
			spots = append(spots, blindSpot("Some manifests name no namespace, and %q has none of their objects. "+
				"Give -n, even if it is -n %[1]s.", namespace))
		case !slices.Contains(known, namespace):
			spots = append(spots, blindSpot("No namespace %q was seen. Check -n. If the namespace is new, "+
				"put its Namespace among the manifests, or create it first.", namespace))
		}
	}
	return spots, err
}

func (s CheckScope) unjudged(objects []Checked) (spots []BlindSpot) {
	var unheardOf, unknown, perhapsReverted []model.Object
	for _, object := range objects {
		switch {
		case object.Result == model.VerdictUnknown && object.AsOf == nil:
			unheardOf = append(unheardOf, object.Object)
		case object.Result == model.VerdictUnknown:
			unknown = append(unknown, object.Object)
		case s.FailOn == model.High && slices.ContainsFunc(object.Findings, CheckedFinding.mayRevert):
			perhapsReverted = append(perhapsReverted, object.Object)
		}
	}
	if len(unheardOf) > 0 {
		spots = append(spots, blindSpot("The evidence lacks %s, and does not reach back far enough to show what is new. To tell, %s",
			someObjects(unheardOf), seeThemNow))
	}
	if len(unknown) > 0 {
		remedy := "Mend that, " + seeThemNow
		if s.Live {
			remedy = "Where something could not be read, `kubectl auth can-i --list` shows your rights."
		}
		spots = append(spots, blindSpot("Nothing can be told of %s, for the reason beside each. %s", someObjects(unknown), remedy))
	}
	if len(perhapsReverted) > 0 {
		spots = append(spots, blindSpot("The deploy overrides a value on %s. %s", someObjects(perhapsReverted), onlyTheLogShowsReverts))
	}
	return spots
}

// mayRevert reports whether an override would be high if the log had the write that it undoes.
func (f CheckedFinding) mayRevert() bool {
	return f.Kind == model.KindOverride && f.OtherAuditID == "" && f.Acknowledged == ""
}

// holesSince tells where the log fails to run on from a moment to the present.
func (s CheckScope) holesSince(ctx context.Context, source Source, since time.Time) (spots []BlindSpot, _ error) {
	logs, err := LogPeriods(ctx, source, Filter{Cluster: s.Cluster})
	if err != nil {
		return nil, err
	}
	at := slices.IndexFunc(logs, func(log LogPeriod) bool { return log.Cluster == s.Cluster })
	hasLog := at >= 0 && !logs[at].LastEvent.Before(since)
	if !hasLog && s.Now.Sub(since) < ShortestSilence {
		return nil, nil
	}
	if !hasLog {
		return []BlindSpot{blindSpot("Some of the objects were last seen at %s, and there is no audit log since. Ingest it, %s",
			spell.Moment(since), seeThemNow)}, nil
	}
	log := logs[at]
	if s.Now.Sub(log.LastEvent) >= ShortestSilence {
		spots = append(spots, endedEarly(s.Cluster, LogGap{log.LastEvent, s.Now}, "Ingest the rest, "+seeThemNow))
	}
	// An object that was last seen before the log begins was seen by a snapshot, unless its part of the log was pruned.
	params := Params{}
	before := Filter{Cluster: s.Cluster, Since: since, Until: log.FirstEvent}
	snapshots, err := count(ctx, source, Statement{
		`SELECT count(*) AS count FROM steps WHERE kind = 'snapshot' AND ` + before.Where(params, "ts"), params})
	silences := log.Silences
	if snapshots > 0 && log.FirstEvent.Sub(since) >= ShortestSilence {
		silences = slices.Insert(silences, 0, LogGap{since, log.FirstEvent})
	}
	silences = slices.DeleteFunc(silences, func(gap LogGap) bool { return gap.Before.Sub(since) < time.Minute })
	if len(silences) > 0 {
		spots = append(spots, fellSilent(s.Cluster, silences, "Some of the objects were not seen since. Ingest that stretch, "+seeThemNow))
	}
	return spots, err
}
