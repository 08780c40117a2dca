package reports

import (
	"fmt"
	"slices"
	"strings"

	"github.com/fieldtrail/fieldtrail/internal/model"
	"github.com/fieldtrail/fieldtrail/internal/prose"
	"github.com/fieldtrail/fieldtrail/internal/spell"
	"github.com/fieldtrail/fieldtrail/query"
	"github.com/fieldtrail/fieldtrail/reports/internal/say"
)

// How terminal output spells the things that every command shows. Only text that
// is fitted to a terminal is shortened; a pipe gets everything whole.

const (
	clockLayout = "15:04:05.000"
	milliLayout = "2006-01-02T15:04:05.000Z07:00"
)

func (t Terminal) fitted() bool { return t.Width > 0 }

// objectName spells an object as the commands take it.
func (t Terminal) objectName(object model.Object) string {
	name := spell.Object(object)
	if object.Namespace != "" {
		name += " -n " + object.Namespace
	}
	if t.Clusters {
		name += labelled(" --cluster ", object.Cluster)
	}
	return name
}

func (t Terminal) user(username string) string {
	if t.fitted() {
		return spell.User(username)
	}
	return username
}

// path is short on a terminal, in a form that the commands take.
func (t Terminal) path(parsed model.Path, whole query.Text) string {
	if t.fitted() && parsed != "" {
		return spell.Path(parsed)
	}
	return string(whole)
}

// userOrCandidates names the user, or those who fit where the evidence singles out none.
func (t Terminal) userOrCandidates(username string, candidates []model.Candidate) string {
	var users []string
	for _, candidate := range candidates {
		if user := t.user(candidate.User()); user != "" && !slices.Contains(users, user) {
			users = append(users, user)
		}
	}
	switch {
	case username != "":
		return t.user(username)
	case len(users) == 1:
		return "perhaps " + users[0]
	case len(users) > 1:
		return "one of " + t.someOf(users, 4)
	}
	return "unknown user"
}

func (t Terminal) actorName(actor model.Actor, candidates []model.Candidate) string {
	name := t.userOrCandidates(actor.User(), candidates)
	if actor.Manager != "" {
		name += " (" + actor.Manager + ")"
	}
	return name
}

// someOf lists items; on a terminal only the first few.
func (t Terminal) someOf(items []string, few int) string {
	if !t.fitted() || len(items) <= few {
		return strings.Join(items, ", ")
	}
	return fmt.Sprintf("%s +%d more", strings.Join(items[:few], ", "), len(items)-few)
}

func (t Terminal) value(value model.Value, others ...model.Value) string {
	if t.fitted() {
		return spell.Among(value, others, max(t.Width*3/5, narrowestColumn))
	}
	return value.Brief(len(value))
}

// auditID is on a terminal just enough of the ID to search the log for.
func (t Terminal) auditID(id query.Text) string {
	if t.fitted() && len(id) == len("00000000-0000-0000-0000-000000000000") {
		return string(id[:8])
	}
	return string(id)
}

// holderName tells an entry of managedFields from others of the same manager by its operation and subresource.
func holderName(holder query.Holder) string {
	name := holder.Manager
	if holder.Subresource != "" {
		name += "/" + holder.Subresource
	}
	if holder.Operation == model.OperationApply {
		name += " (Apply)"
	}
	return name
}

// grade is the evidence, where it needs saying.
func grade(evidence model.Evidence) string {
	if evidence == model.Observed {
		return ""
	}
	return string(evidence)
}

func severityStyle(severity string) prose.Style { return say.SeverityStyle(model.Severity(severity)) }

// joined puts a separator between the parts that are not empty.
func joined(separator string, parts ...string) string {
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), separator)
}

// labelled is label and text, or nothing if there is no text.
func labelled[T ~string](label string, text T) string {
	if text == "" {
		return ""
	}
	return label + string(text)
}
