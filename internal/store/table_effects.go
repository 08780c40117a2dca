package store

import (
	"cmp"

	"github.com/fieldtrail/fieldtrail/internal/model"
)

func init() {
	declareDerived("symptoms", func(h *model.History) []model.Symptom { return h.Symptoms }, func(r *row, s *model.Symptom) {
		r.integer("emitted_at", s.EmittedAt)
		r.bigint("hit_id", s.Object.ID())
		r.text("resource", s.Object.Resource)
		r.text("effect", string(s.Effect))
		r.timestamp("started_at", s.StartedAt)
		r.timestamp("ended_at", s.EndedAt)
		r.text("evidence", string(s.Evidence))
		r.text("workload", s.Workload)
		r.text("revision", s.Revision)
		r.timestamp("born_at", cmp.Or(s.BornAt, s.StartedAt))
		r.text("subject", s.Subject)
		r.timestamp("looped_at", s.LoopedAt)
		r.text("limited_by", s.LimitedBy)
		r.text("mounts", optionalJSON(s.Mounts))
		r.text("reads", optionalJSON(s.Reads))
		r.boolean("retired", s.Retired)
		r.text("last_pods", optionalJSON(s.LastPods))
		r.boolean("dropped", s.Dropped)
	})
	declareDerived("controllers", func(h *model.History) []model.Object { return h.Controllers }, func(r *row, owner *model.Object) {
		r.integer("emitted_at", model.AtEnd)
		r.name("owner_group", owner.Group)
		r.name("owner_resource", owner.Resource)
		r.name("owner_name", owner.Name)
	})
	declareDerived("triggers", func(h *model.History) []model.Trigger { return h.Triggers }, func(r *row, t *model.Trigger) {
		r.integer("emitted_at", t.EmittedAt)
		r.text("kind", string(t.Kind))
		r.timestamp("ts", t.At)
		r.text("audit_id", t.AuditID)
		r.text("evidence", string(t.Evidence))
		r.text("revision", t.Revision)
		r.boolean("restart", t.Restart)
		r.text("limited_by", optionalObject(t.LimitedBy))
		r.bigint("added_replicas", t.To-t.From)
	})
}
