package store

import "github.com/fieldtrail/fieldtrail/internal/model"

func init() {
	declareDerived("findings", func(h *model.History) []model.Finding { return h.Findings }, func(r *row, f *model.Finding) {
		r.integer("emitted_at", f.EmittedAt)
		r.step("seq", f.Seq)
		r.finding(f)
		r.text("webhook", f.Webhook)
		r.boolean("reverts", f.Reverts)
		r.boolean("atomic", f.Atomic)
		r.optionalBigint("lived_micros", f.Lived.Microseconds())
		r.text("lost_entries", string(f.LostEntries))
		r.text("resolution", string(f.Resolution))
		r.timestamp("resolved_at", f.ResolvedAt)
		r.boolean("companion", f.Companion)
		r.text("added_entries", string(f.AddedEntries))
		r.optionalBigint("field_count", int64(f.FieldCount))
		r.text("thread", f.Thread)
		r.text("deployer", string(f.Deployer))
		r.text("other_deployer", string(f.Other.Deployer))
		r.optionalBigint("write_count", int64(f.WriteCount))
	})
	declareDerived("standings", func(h *model.History) []model.ThreadState { return h.ThreadStates }, func(r *row, s *model.ThreadState) {
		r.integer("emitted_at", s.EmittedAt)
		r.text("thread", s.Thread)
		r.text("state", string(s.State))
		r.text("fixed_by", s.FixedBy)
	})
}

// finding has the columns that the findings of a fold share with those that were joined.
func (r *row) finding(f *model.Finding) {
	r.text("finding_id", f.ID)
	r.timestamp("ts", f.At)
	r.text("audit_id", f.AuditID)
	r.text("kind", string(f.Kind))
	r.text("severity", string(f.Severity))
	r.text("evidence", string(f.Evidence))
	r.text("path", string(f.Path))
	r.actor(f.Actor)
	r.otherActor(f.Other)
	r.text("other_audit_id", f.OtherAuditID)
	r.text("old_value", string(f.Old))
	r.text("new_value", string(f.New))
	r.text("mechanism", string(f.Mechanism))
	r.text("forecast", string(f.Forecast))
	r.text("cause", string(f.Cause))
	r.text("detail", f.Detail)
	r.prose("summary", f.Summary)
	r.text("advice", f.Advice)
	r.text("quieted_by", f.QuietedBy)
	r.text("state", string(f.State))
	r.text("fixed_by", f.FixedBy)
	r.timestamp("due_at", f.DueAt)
	r.timestamp("lapses_at", f.LapsesAt)
}
