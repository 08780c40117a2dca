package store

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/cespare/xxhash/v2"

	"github.com/fieldtrail/fieldtrail/internal/model"
)

// Place is a namespace of a cluster, the unit in which effects are joined. The empty namespace holds the objects that are in none.
type Place struct {
	Cluster   string `json:"cluster"`
	Namespace string `json:"namespace"`
}

// FactDigests sum up the facts of every place, and so tell which places must be joined again.
type FactDigests map[Place]factDigest

type factDigest struct {
	digest   int64
	count    int
	eventful bool
}

// IsEventful reports whether anything can have befallen a place.
func (all FactDigests) IsEventful(place Place) bool { return all[place].eventful }

// Count is the number of a place's facts.
func (all FactDigests) Count(place Place) int { return all[place].count }

// of combines the digests of the namespaces that a join has read.
func (all FactDigests) of(cluster string, read []string) int64 {
	combined := xxhash.New()
	for _, namespace := range read {
		fmt.Fprintln(combined, namespace, all[Place{cluster, namespace}])
	}
	return int64(combined.Sum64())
}

type joinedPlace struct {
	Place
	read   []string
	digest int64
}

type placedJudgement struct {
	Place
	model.Judgement
}

var (
	addJoinedPlace = declare("joined_places", func(r *row, p *joinedPlace) {
		r.place(p.Place)
		r.text("read", jsonText(p.read))
		r.bigint("digest", p.digest)
	})
	addEffect = declare("joined_effects", func(r *row, d *model.Damage) {
		r.place(Place{d.Object.Cluster, d.Object.Namespace})
		r.name("api_group", d.Object.Group)
		r.name("resource", d.Object.Resource)
		r.name("name", d.Object.Name)
		r.bigint("object_id", d.Object.ID())
		r.text("effect", string(d.Effect))
		r.text("reason", d.Reason)
		r.text("message", d.Message)
		r.timestamp("started_at", d.StartedAt)
		r.timestamp("ended_at", d.EndedAt)
		r.timestamp("shows_at", d.ShowsAt)
		r.timestamp("lapses_at", d.LapsesAt)
		r.timestamp("last_at", d.LastAt)
		r.optionalInteger("requests", d.Count)
		r.text("requester", d.Requester)
		r.text("evidence", string(d.Evidence))
		r.text("proof", string(d.Proof))
		r.text("trigger_id", d.Trigger)
		r.text("recovered_by", d.Recovery)
		r.prose("suspects", optionalJSON(d.Suspects))
		r.cause(d.Cause)
		r.workload(d.Workload)
	})
	addJudgement = declare("joined_judgements", func(r *row, v *placedJudgement) {
		r.place(v.Place)
		r.bigint("object_id", v.Object.ID())
		r.text("audit_id", v.AuditID)
		r.text("path", v.Path.String())
		r.text("harmful_value", string(v.Harmful))
		r.text("mended_by", v.MendedBy)
		r.boolean("lasts", v.Lasts)
		r.boolean("repair", v.Repair)
	})
)

func (r *row) place(p Place) {
	r.name("cluster", p.Cluster)
	r.name("namespace", p.Namespace)
}

func (r *row) cause(cause *model.Suspect) {
	auditID, text := "", ""
	if cause != nil {
		auditID, text = cause.AuditID, jsonText(cause)
	}
	r.text("audit_id", auditID)
	r.text("cause", text)
}

func (r *row) workload(workload model.Object) {
	var id int64
	if workload.Name != "" {
		id = workload.ID()
	}
	r.optionalBigint("workload_id", id)
	r.text("workload_group", workload.Group)
	r.text("workload_namespace", workload.Namespace)
	r.text("workload", workload.String())
}

// StalePlaces lists, in order, the places whose effects were joined from other facts than there are now.
// In an export, those are the places of the clusters that it holds in shards.
func (tx *Tx) StalePlaces(ctx context.Context) (stale []Place, present FactDigests, err error) {
	present = FactDigests{}
	var (
		place  Place
		digest factDigest
	)
	err = scan(ctx, tx.conn, `SELECT cluster, namespace, bit_xor(digest), count(*), bool_or(eventful) FROM internal.object_facts GROUP BY ALL`,
		nil, []any{&place.Cluster, &place.Namespace, &digest.digest, &digest.count, &digest.eventful}, func() { present[place] = digest })
	if err != nil {
		return nil, nil, err
	}

	joined := map[Place]bool{}
	var read string
	err = scan(ctx, tx.conn, `SELECT cluster, namespace, coalesce(read, '[]'), coalesce(digest, 0) FROM internal.joined_places`,
		nil, []any{&place.Cluster, &place.Namespace, &read, &digest.digest}, func() {
			var namespaces []string
			tx.fail(json.Unmarshal([]byte(read), &namespaces))
			joined[place] = true
			if present.of(place.Cluster, namespaces) != digest.digest {
				stale = append(stale, place)
			}
		})
	for place := range present {
		if !joined[place] && (!tx.store.IsExport() || tx.store.dir.isSharded(place.Cluster)) {
			stale = append(stale, place)
		}
	}
	slices.SortFunc(stale, func(a, b Place) int {
		return slices.Compare([]string{a.Cluster, a.Namespace}, []string{b.Cluster, b.Namespace})
	})
	return stale, present, err
}

// DropEffects deletes all that was joined for some places.
func (tx *Tx) DropEffects(ctx context.Context, places []Place) {
	for _, table := range []string{"joined_places", "joined_effects", "joined_judgements", "joined_findings", "joined_deletions"} {
		tx.exec(ctx, `DELETE FROM internal.`+table+` WHERE {cluster: cluster, namespace: namespace} IN (
			SELECT unnest(from_json(?, '[{"cluster": "VARCHAR", "namespace": "VARCHAR"}]')))`, jsonText(places))
	}
}

// AddEffects stores what befell a place, as it was joined from the present facts of the namespaces that were read.
func (tx *Tx) AddEffects(place Place, damage []model.Damage, judgements []model.Judgement, read []string, present FactDigests) {
	if present.Count(place) > 0 {
		addJoinedPlace(tx, &joinedPlace{place, read, present.of(place.Cluster, read)})
	}
	for i := range damage {
		addEffect(tx, &damage[i])
	}
	for _, judgement := range judgements {
		addJudgement(tx, &placedJudgement{place, judgement})
	}
}

// outdateEffects has every place joined again, since edits have changed in a way that the facts may not show.
func (tx *Tx) outdateEffects(ctx context.Context) {
	tx.exec(ctx, `UPDATE internal.joined_places SET digest = NULL`)
}
