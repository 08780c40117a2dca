package say

import (
	"slices"
	"time"

	"github.com/fieldtrail/fieldtrail/internal/model"
	"github.com/fieldtrail/fieldtrail/internal/prose"
	"github.com/fieldtrail/fieldtrail/internal/spell"
	"github.com/fieldtrail/fieldtrail/query"
)

// Milliseconds is the layout of a write's time.
const Milliseconds = time.TimeOnly + ".000"

// Action says who did what to which object.
func (s Setting) Action(e query.Entry) prose.Phrase {
	by, object := Who(e.Actor()), s.Subject(e.Object)
	var when string
	if e.NotBefore != nil {
		when = ", some time after " + s.Clock(*e.NotBefore, time.TimeOnly)
	}
	var sentence prose.Phrase
	switch {
	case e.WentWith != nil && *e.WentWith == "":
		sentence = prose.Say("The garbage collector {} {}, since {} had given it an owner that is not there.", verb(e), object, by)
	case e.WentWith != nil:
		sentence = prose.Say("Kubernetes {} {}, since {} had deleted {}.", verb(e), object, by, Clip(*e.WentWith, LongestName))
	case e.StepKind == model.StepGap:
		sentence = prose.Say("{} {} {}{}; no completed write in the log explains it.", by, verb(e), object, when)
	case e.StepKind == model.StepUnresolved:
		sentence = prose.Say("{} {} {}{}; the log does not single out the write.", by, verb(e), object, when)
	case e.StepKind == model.StepCorrection:
		sentence = prose.Say("{} was seen to differ from what a replay had computed.", object)
	case e.StepKind == model.StepSnapshot:
		sentence = prose.Say("{} was seen as it stood.", object)
	case model.Outcome(e.Outcome) == model.OutcomeConflict:
		sentence = prose.Say("{} was refused a write to {}.", by, object)
	case model.Outcome(e.Outcome) == model.OutcomeUnknown:
		sentence = prose.Say("{} sent a write to {} that the log never shows completing.", by, object)
	default:
		sentence = prose.Say("{} {} {}{}.", by, verb(e), object, manner(e))
	}
	return prose.Join(" ", sentence, PartOf(e.Deploy), candidates(e), rollout(e.Rollout), Caveat(e.Evidence))
}

// WentWith says what led Kubernetes to delete an object. It is empty if a user did that.
func WentWith(deleted *string) string {
	switch {
	case deleted == nil:
		return ""
	case *deleted == "":
		return "as garbage, for an owner that is not there"
	}
	return "with " + *deleted
}

func verb(e query.Entry) string {
	switch method := model.Method(e.Method); {
	case e.Subresource == "eviction":
		return "evicted"
	case e.Subresource == "binding":
		return "scheduled"
	case e.Created:
		return "created"
	case e.Deleted:
		return "deleted"
	case method == model.MethodDelete:
		return "began to delete"
	case e.Subresource == "scale":
		return "scaled"
	case method == model.MethodApply, method == model.MethodClientSideApply:
		return "applied"
	case method == model.MethodUpdate:
		return "updated"
	case method == "":
		return "changed"
	}
	return "patched"
}

// Ran says who made a deploy. A run of kubectl that applies no manifest, such as a delete of pods, deploys nothing.
func Ran(by model.Actor, deploy query.Deploy) prose.Phrase {
	name := Clip(deploy.String(), LongestSentence)
	if deploy.Name == "" && deploy.Action != "" && deploy.Action != "apply" {
		return prose.Say("{} made {}.", Who(by), name)
	}
	return prose.Say("{} deployed: {}.", Who(by), name)
}

func manner(e query.Entry) string {
	var manner string
	switch method := model.Method(e.Method); {
	case e.Created:
	case method == model.MethodClientSideApply:
		manner = " client-side"
	case method == model.MethodApply && e.Forced != nil && *e.Forced:
		manner = " server-side, with force"
	case method == model.MethodApply:
		manner = " server-side"
	}
	switch outcome := model.Outcome(e.Outcome); {
	case outcome == model.OutcomeNoOp:
		manner += ", and nothing new was stored"
	case outcome == model.OutcomeAccepted && len(e.Changes) == 0 && !e.Created && !e.Deleted:
		manner += "; the log does not show to what effect"
	}
	return manner
}

func candidates(e query.Entry) prose.Phrase {
	var (
		actors []model.Actor
		names  []prose.Phrase
	)
	for _, candidate := range e.Candidates {
		if !slices.Contains(actors, candidate.Actor) {
			actors, names = append(actors, candidate.Actor), append(names, Who(candidate.Actor))
		}
	}
	if len(names) == 0 || e.Username != "" {
		return nil
	}
	return prose.Say("Candidates: {}.", prose.Join(", ", Abridged(names, 4)...))
}

func rollout(outcome query.Text) prose.Phrase {
	if outcome == "" {
		return nil
	}
	return prose.Say("It {}.", spell.Rollout(model.RolloutOutcome(outcome)))
}

// Changes has a line for each leaf that a step changed.
func Changes(e query.Entry) []prose.Phrase {
	var lines []prose.Phrase
	for _, change := range e.Changes {
		values := Contrast(change.Old, change.New)
		if change.Op == model.OpSet {
			values = prose.Say("unknown → {}", Value(change.New))
		}
		if change.Op == model.OpReorder {
			values = prose.Say("reordered, {}", values)
		}
		lines = append(lines, prose.Join(", ", prose.Say("{}: {}", prose.Code(ShortPath(change.Parsed)), values), Source(change, e.Evidence)))
	}
	if e.OmittedChanges > 0 {
		lines = append(lines, prose.Say("and {}", spell.Count(e.OmittedChanges, "more field")))
	}
	if e.OmittedFindings > 0 {
		lines = append(lines, prose.Say("with {} not shown here", spell.Count(e.OmittedFindings, "finding")))
	}
	return lines
}

// Source says where a value came from, unless from the request, and how it is known, unless as its step is.
func Source(change query.EntryChange, step model.Evidence) (source prose.Phrase) {
	switch {
	case change.Webhook != "":
		source = prose.Say("by webhook {}", WebhookName(change.Webhook))
	case change.Origin == model.OriginWebhook:
		source = prose.Plain("by admission")
	case change.Origin == model.OriginServer:
		source = prose.Plain("by the API server")
	case change.Origin == model.OriginConversion:
		source = prose.Plain("lost between API versions")
	}
	if change.Evidence != step && change.Evidence != model.Observed {
		source = prose.Join(", ", source, prose.Plain(string(change.Evidence)))
	}
	return source
}

// Fact is one particular of a request.
type Fact struct{ Label, Value string }

// Facts are the particulars of a request that the evidence has.
func Facts(e query.Entry) []Fact {
	method := string(e.Method)
	if e.Forced != nil && *e.Forced {
		method += ", forced"
	}
	if e.Subresource != "" {
		method += " on /" + e.Subresource
	}
	all := []Fact{
		{"User", string(e.Username)},
		{"Principal", e.Actor().Principal},
		{"Impersonated by", string(e.Impersonator)},
		{"Manager", string(e.Manager)},
		{"Method", method},
		{"Source address", string(e.SourceIP)},
		{"User agent", string(e.UserAgent)},
		{"Audit id", string(e.AuditID)},
		{"File and line", string(e.Source)},
		{"Evidence", string(e.Evidence)},
	}
	for i := range all {
		all[i].Value = prose.Plain(Clip(all[i].Value, LongestSentence)).String()
	}
	return slices.DeleteFunc(all, func(f Fact) bool { return f.Value == "" })
}
