package contested

import (
	"cmp"
	"context"
	"hash/maphash"
	"slices"
	"time"

	"github.com/fieldtrail/fieldtrail/internal/model"
	"github.com/fieldtrail/fieldtrail/query"
)

// fight is one contest, on however many objects it is fought.
type fight struct {
	standing
	// Link is set only in a message.
	Link string `json:"link,omitempty"`
	// Severity is high if a value was reverted, and medium if a field only came and went.
	Severity model.Severity `json:"severity"`
	Harms    []query.Stake  `json:"harms"`
	// State is the most pressing among its fields.
	State model.FindingState `json:"state"`
	// Example is where the fight had most rounds. Sides and Advice are those of the example.
	Example query.FieldKey `json:"example"`
	Parsed  model.Path     `json:"-"`
	// AlsoPaths are the example's other fields that the same writes fight over.
	AlsoPaths []query.Text `json:"also_paths"`
	Sides     []query.Side `json:"sides"`
	Advice    query.Text   `json:"advice"`

	Rounds       int `json:"rounds"`
	RoundsBefore int `json:"rounds_before"`
	// Rollouts counts the rounds that set one off.
	Rollouts int `json:"rollouts"`
	// Trend counts the rounds in equal parts of the period.
	Trend     []int          `json:"trend"`
	FirstSeen time.Time      `json:"first_seen"`
	LastSeen  time.Time      `json:"last_seen"`
	Evidence  model.Evidence `json:"evidence"`
	// Acknowledged is a rule's reason, if rules acknowledge every round.
	Acknowledged query.Text `json:"acknowledged"`

	// fieldIDs has the id of each field that was folded in, since any of them may lead in another period.
	fieldIDs []string
	stake    query.Stake
	fields   []fieldID
	objects  map[int64]bool
	clusters map[string]bool
	// writes is a checksum of the steps that made the rounds.
	writes uint64
}

// stakeRollouts follows a fight's own stake, if it has one, when its rounds restart pods.
const stakeRollouts query.Stake = "rollouts"

const trendBuckets = 14

// fieldID stands for a field in a few bytes, since a large cluster has very many that are fought over.
type fieldID struct {
	object int64
	path   uint64
}

var pathSeed = maphash.MakeSeed()

func idOf(field query.FieldKey) fieldID {
	return fieldID{field.ID(), maphash.Comparable(pathSeed, field.Path)}
}

// fightsOf also looks at the period before, so that a fight with one round a week is not missed by a weekly report.
func fightsOf(ctx context.Context, source query.Source, filter query.Filter, since, until time.Time) ([]fight, error) {
	lookBack := filter.Since
	if !filter.Since.IsZero() && !filter.Until.IsZero() {
		lookBack = before(filter).Since
	}
	var fights []*fight
	byID := map[string]*fight{}
	for field, err := range query.Rounds(ctx, source, filter, lookBack, since, until, trendBuckets) {
		if err != nil {
			return nil, err
		}
		id := field.FightID()
		if byID[id] == nil {
			byID[id] = newFight(id, field.Contest)
			fights = append(fights, byID[id])
		}
		byID[id].add(field)
	}
	slices.SortFunc(fights, func(a, b *fight) int {
		return cmp.Or(acknowledgedLast(a.Acknowledged, b.Acknowledged), compareStates(a.State, b.State),
			a.stake.Compare(b.stake), cmp.Compare(min(len(b.Harms), 1), min(len(a.Harms), 1)), cmp.Compare(b.Rounds, a.Rounds),
			cmp.Compare(a.Example.Path, b.Example.Path), cmp.Compare(a.ID, b.ID))
	})
	return foldSiblings(fights), nil
}

func acknowledgedLast(a, b query.Text) int { return min(len(a), 1) - min(len(b), 1) }

// compareStates puts the more pressing first.
func compareStates(a, b model.FindingState) int {
	return slices.Index(model.FindingStates(), a) - slices.Index(model.FindingStates(), b)
}

func newFight(id string, contest query.Contest) *fight {
	f := &fight{
		standing: standing{ID: id, Status: statusNew},
		Severity: model.Medium, State: contest.State, Harms: []query.Stake{},
		Example: contest.Field(), AlsoPaths: []query.Text{}, Sides: contest.Sides, Advice: contest.Advice,
		Trend: make([]int, trendBuckets), FirstSeen: contest.FirstSeen, LastSeen: contest.LastSeen,
		Evidence: contest.Evidence, Acknowledged: contest.Acknowledged,
		fieldIDs: []string{id}, Parsed: contest.Parsed, stake: contest.Stake, clusters: map[string]bool{}, objects: map[int64]bool{},
	}
	if f.stake != "" {
		f.Harms = append(f.Harms, f.stake)
	}
	return f
}

func (f *fight) add(field query.FieldRounds) {
	id := idOf(field.Field())
	f.fields, f.objects[id.object] = append(f.fields, id), true
	f.Objects = len(f.objects)
	f.clusters[field.Cluster] = true
	f.writes += field.Writes
	f.Rounds += field.Rounds
	if compareStates(field.State, f.State) < 0 {
		f.State = field.State
	}
	for _, part := range field.Trend {
		f.Trend[part.Bucket] += part.Rounds
	}
	f.Rollouts += field.Rollouts
	if f.Rollouts > 0 && !slices.Contains(f.Harms, stakeRollouts) {
		f.Harms = append(f.Harms, stakeRollouts)
	}
	if field.Reverted {
		f.Severity = model.High
	}
	if field.FirstSeen.Before(f.FirstSeen) {
		f.FirstSeen = field.FirstSeen
	}
	if field.LastSeen.After(f.LastSeen) {
		f.LastSeen = field.LastSeen
	}
	if field.Acknowledged == "" {
		f.Acknowledged = ""
	}
	f.Evidence = f.Evidence.Weakest(field.Evidence)
}

// covers reports whether f is fought on every object that other is, and weighs no less at a gate.
func (f *fight) covers(other *fight) bool {
	return f.Severity.Rank() >= other.Severity.Rank() && (f.Acknowledged == "" || other.Acknowledged != "") &&
		!slices.ContainsFunc(other.fields, func(field fieldID) bool { return !f.objects[field.object] })
}

// foldSiblings makes one entry of the fights that the same writes cause, such as those over each field of a sidecar.
func foldSiblings(ranked []*fight) []fight {
	type cause struct {
		writes       uint64
		severity     model.Severity
		acknowledged query.Text
	}
	fights := []fight{}
	leaders := map[cause]int{}
	for _, f := range ranked {
		key := cause{f.writes, f.Severity, f.Acknowledged}
		at, ok := leaders[key]
		if !ok && f.Parsed == model.LastAppliedPath { // it is fought over because other fields are
			at = slices.IndexFunc(fights, func(leader fight) bool { return leader.covers(f) })
			ok = at >= 0
		}
		if !ok {
			leaders[key] = len(fights)
			fights = append(fights, *f)
			continue
		}
		leader := &fights[at]
		leader.AlsoPaths = append(leader.AlsoPaths, f.Example.Path)
		leader.fieldIDs = append(leader.fieldIDs, f.ID)
		leader.fields = append(leader.fields, f.fields...)
	}
	return fights
}
