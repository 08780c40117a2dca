package cause

import (
	"slices"
	"strings"

	"github.com/fieldtrail/fieldtrail/internal/model"
	"github.com/fieldtrail/fieldtrail/internal/tool"
)

// passToAsker moves the blame from a controller to the write that it only passed on, and the credit for the repair likewise.
// asker may be nil.
func (v *verdict) passToAsker(asker *suspect) {
	if asker == nil {
		return
	}
	relay, repair := v.cause, asker.rewrittenBy
	v.cause = asker
	if v.recovery == nil || repair == nil || repair.AuditID == "" || v.recovery.Actor != relay.Actor {
		return
	}
	if delay := v.recovery.At.Sub(repair.At); delay > -skew && delay < aftermath {
		v.recovery = repair
	}
}

// askedFor returns the edit of a custom resource that brought in the value which its operator then wrote, or nil.
func askedFor(cause *suspect, suspects []*suspect) *suspect {
	if tool.ClassOf(cause.Actor) != model.ClassController {
		return nil
	}
	for _, s := range suspects {
		if s.link.via.Role != model.RoleOwner || s.AuditID == "" || s.Creates || s.At.After(cause.At) || cause.At.Sub(s.At) > aftermath {
			continue
		}
		passedOn := where(s.standing, func(asked model.EditedField) bool {
			return asked.New != model.Absent && slices.ContainsFunc(cause.telling(), func(set model.EditedField) bool {
				return set.New == asked.New || len(asked.New) > len(`"v1"`) && strings.Contains(textOf(set.New), textOf(asked.New))
			})
		})
		if len(passedOn) > 0 {
			s.fields = passedOn
			return s
		}
	}
	return nil
}

// heedUnseenAskers withdraws the blame from an operator whose custom resource had just been edited, where the log does not show how.
// That edit is the cause only if the operator also wrote over its own change as soon as the resource was edited again.
func (v *verdict) heedUnseenAskers() {
	if tool.ClassOf(v.cause.Actor) != model.ClassController {
		return
	}
	relay := v.cause
	mayHaveAsked := func(s *suspect) bool {
		return s.link.via.Role == model.RoleOwner && s.Unseen() && !s.SameUser(relay.Actor) && isAnswered(s.Edit, relay.Edit)
	}
	askers := where(v.suspects, mayHaveAsked)
	switch {
	case len(askers) == 0:
	case len(askers) == 1 && isAnswered(askers[0].rewrittenBy, relay.rewrittenBy):
		v.passToAsker(askers[0])
		v.proof, v.grade = model.ProofUndone, model.Inferred
	default:
		v.cause, v.proof, v.trigger = nil, "", ""
		v.suspects = slices.Concat(askers, slices.DeleteFunc(v.suspects, mayHaveAsked))
	}
}

// isAnswered reports whether one edit followed another as promptly as a controller acts. Either may be nil.
func isAnswered(edit, answer *model.Edit) bool {
	if edit == nil || answer == nil {
		return false
	}
	delay := answer.At.Sub(edit.At)
	return delay > -skew && delay < dismantling
}

// gatheredFrom returns the one edit of a ClusterRole after which a controller gathered other rules into the cause's object, or nil.
func gatheredFrom(cause *suspect, suspects []*suspect) *suspect {
	if cause.Object.Resource != "clusterroles" || tool.ClassOf(cause.Actor) != model.ClassController {
		return nil
	}
	parts := where(suspects, func(s *suspect) bool {
		return s.link.isAggregated() && s.AuditID != "" && !s.Creates && isAnswered(s.Edit, cause.Edit)
	})
	if len(parts) != 1 {
		return nil
	}
	return parts[0]
}
