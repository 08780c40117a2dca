package store

import (
	"github.com/fieldtrail/fieldtrail/internal/model"
	"github.com/fieldtrail/fieldtrail/internal/tool"
)

func init() {
	declareDerived("steps", func(h *model.History) []model.Step { return h.Steps }, func(r *row, s *model.Step) {
		r.integer("seq", s.Seq)
		r.text("kind", string(s.Kind))
		r.timestamp("ts", s.At)
		r.timestamp("not_before", s.NotBefore)
		r.text("audit_id", s.AuditID)
		r.actor(s.Actor)
		r.boolean("control_plane", s.IsControlPlane())
		r.text("candidates", optionalJSON(s.Candidates))
		r.text("evidence", string(s.Evidence))
		r.text("file", s.Source.File)
		r.optionalBigint("line", s.Source.Line)
		r.text("uid", s.UID)
		r.version("resource_version", s.ResourceVersion)
		r.boolean("created", s.Created)
		r.boolean("deleted", s.Deleted)
		r.text("verb", string(s.Verb))
		r.text("subresource", s.Subresource)
		r.text("method", string(s.Method))
		r.optionalBoolean("forced", s.Forced)
		r.text("outcome", string(s.Outcome))
		r.optionalInteger("code", s.Code)
		r.text("message", s.Message)
		r.text("impersonator", s.Impersonator)
		r.text("user_agent", s.UserAgent)
		r.text("source_ip", s.SourceIP)
		r.text("actor_class", string(tool.ClassOf(s.Actor)))
		r.text("tool", string(tool.Of(s.Manager, s.UserAgent).Name))
		r.text("groups", optionalJSON(s.Groups))
		r.text("extra", optionalObject(s.Extra))
		r.text("generate_name", s.GenerateName)
		r.text("level", s.Level)
		r.boolean("truncated", s.Truncated)
		r.boolean("has_request", s.HasRequest)
		r.boolean("has_response", s.HasResponse)
		r.optionalBoolean("replay_agreed", s.ReplayAgreed)
	})
	declareDerived("rollouts", func(h *model.History) []model.Rollout { return h.Rollouts }, func(r *row, o *model.Rollout) {
		r.integer("emitted_at", o.EmittedAt)
		r.step("seq", o.Seq)
		r.text("outcome", string(o.Outcome))
		r.timestamp("settled_at", o.SettledAt)
	})
}

func (r *row) actor(a model.Actor) {
	r.text("manager", a.Manager)
	r.text("username", a.Username)
	r.text("principal", a.Principal)
}

func (r *row) otherActor(a model.Actor) {
	r.text("other_manager", a.Manager)
	r.text("other_username", a.Username)
	r.text("other_principal", a.Principal)
}

func optionalObject[Member any](members map[string]Member) string {
	if len(members) == 0 {
		return ""
	}
	return jsonText(members)
}
