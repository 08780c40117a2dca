package damage

import (
	"slices"
	"time"

	"github.com/fieldtrail/fieldtrail/internal/model"
	"github.com/fieldtrail/fieldtrail/internal/prose"
	"github.com/fieldtrail/fieldtrail/internal/symptom"
	"github.com/fieldtrail/fieldtrail/query"
	"github.com/fieldtrail/fieldtrail/reports/internal/say"
)

// mostTold is how many suspects a story has room for.
const mostTold = 3

const ifUsersSawSome = "If users saw some, as they would from a network policy, look first at:"

// relations say what an object is to the next in a chain.
var relations = map[model.Role]string{
	model.RoleOwner:       "belongs to",
	model.RoleEnvironment: "reads its environment from",
	model.RoleVolume:      "mounts",
	model.RolePullSecret:  "pulls images with",
	model.RoleAccount:     "depends on the rights of",
	model.RoleNode:        "runs, or may run, on",
	model.RoleClass:       "is of the class",
	model.RoleBackend:     "sends traffic to",
	model.RoleCertificate: "serves the certificate in",
	model.RoleParent:      "is attached to",
	model.RoleRules:       "takes its rules from",
	model.RoleSelected:    "selects",
	model.RoleNamespace:   "is in",
	model.RoleReferenced:  "refers to",
	model.RoleCalled:      "has the address of",
	model.RoleRival:       "competes for room with",
	model.RoleNeighbour:   "is placed by the pods of",
	model.RoleKeeper:      "is kept up by",
	model.RoleGoverned:    "is bound by",
	model.RoleScaled:      "is scaled by",
	model.RoleGranted:     "is named in",
	model.RoleAddressed:   "has its addresses in",
}

// Suspect is a write that may have done the damage. It is a lead, and not the cause unless IsCause is set.
type Suspect struct {
	AuditID  string     `json:"audit_id"`
	At       time.Time  `json:"ts"`
	Username query.Text `json:"username"`
	Manager  query.Text `json:"manager"`
	model.Object
	Paths   []string `json:"paths"`
	IsCause bool     `json:"is_cause"`
	// Why says what it did, and what joins that to the damage.
	Why string `json:"why"`
}

// Suspects lists those of each incident in turn, the likeliest first. Where no symptom is logged, they are the scope's leads.
func (a *Account) Suspects() []Suspect {
	suspects := []Suspect{}
	add := func(s model.Suspect, cause query.Text) {
		if slices.ContainsFunc(suspects, func(listed Suspect) bool { return listed.AuditID == s.AuditID }) {
			return
		}
		row := Suspect{
			AuditID: s.AuditID, At: s.At, Username: query.Text(s.Username), Manager: query.Text(s.Manager), Object: s.Object,
			Paths: []string{}, IsCause: s.AuditID == string(cause), Why: tellSuspect(a.words, s).String(),
		}
		for _, path := range s.Paths {
			row.Paths = append(row.Paths, path.String())
		}
		suspects = append(suspects, row)
	}
	for _, lead := range a.leads {
		add(lead, "")
	}
	for _, i := range a.Incidents {
		for _, s := range i.suspects() {
			add(s, i.damage[0].AuditID)
		}
	}
	return suspects
}

// Leads tells the writes to look at first if something was wrong of which no symptom is logged. Its text is empty if there are none.
func (a *Account) Leads() prose.Item {
	if len(a.leads) == 0 {
		return prose.Item{}
	}
	return prose.Item{
		Text:    prose.Plain("No status in the log shows damage. " + ifUsersSawSome),
		Details: tellSuspects(a.words, a.leads),
	}
}

// suspects are those of the gravest damage that has any.
func (i Incident) suspects() []model.Suspect {
	for _, e := range slices.Concat(i.gravest(), i.damage) {
		if len(e.Suspects) > 0 {
			return e.Suspects
		}
	}
	return nil
}

func (i Incident) tellSuspects() prose.Item {
	suspects, elsewhere := i.suspects(), "It may lie outside the cluster."
	if slices.ContainsFunc(i.damage, func(e query.Effect) bool { return symptom.LacksRoomOnNodes(string(e.Message)) }) {
		elsewhere = "Pods of other namespaces may have taken the room on the nodes, and their writes are not searched."
	}
	if len(suspects) == 0 {
		return prose.Item{Text: prose.Plain("The log shows no cause, and no write to anything that it depends on is a suspect. " + elsewhere)}
	}
	return prose.Item{
		Text:    prose.Plain("The log does not single out a cause. " + elsewhere + " These writes are only leads:"),
		Details: tellSuspects(i.words, suspects),
	}
}

// tellWhoAdmits names whoever switched on the admission that starved a pod.
func (i Incident) tellWhoAdmits() []prose.Phrase {
	if model.Proof(i.damage[0].Proof) != model.ProofAdmission {
		return nil
	}
	admitting := slices.DeleteFunc(slices.Clone(i.suspects()), func(s model.Suspect) bool {
		configurations := []string{"limitranges", "mutatingwebhookconfigurations", "mutatingadmissionpolicybindings"}
		optsIn := s.Object.Resource == "namespaces" && !s.Creates
		return !optsIn && !slices.Contains(configurations, s.Object.Resource)
	})
	return tellSuspects(i.words, admitting)
}

func tellSuspects(words say.Setting, suspects []model.Suspect) (told []prose.Phrase) {
	for _, s := range suspects[:min(len(suspects), mostTold)] {
		shortID := prose.Faint("(" + say.Clip(s.AuditID, say.LongestName)[:min(len(s.AuditID), 8)] + ")")
		told = append(told, prose.Join(" ", prose.Say("At {},", words.Moment(s.At)), tellSuspect(words, s), shortID))
	}
	return told
}

func tellSuspect(words say.Setting, s model.Suspect) prose.Phrase {
	deed := prose.Say("changed {}", words.Subject(s.Object))
	switch {
	case s.Creates:
		deed = prose.Say("created {}", words.Subject(s.Object))
	case s.Deletes:
		deed = prose.Say("deleted {}", words.Subject(s.Object))
	case len(s.Paths) > 0:
		var fields []prose.Phrase
		for _, path := range s.Paths {
			fields = append(fields, prose.Code(say.ShortPath(path)))
		}
		deed = prose.Say("changed {} of {}", prose.List(say.Abridged(fields, 2)...), words.Subject(s.Object))
	}
	var afterwards prose.Phrase
	switch {
	case !s.UndoneAt.IsZero():
		afterwards = prose.Say("It was taken back at {}.", words.Moment(s.UndoneAt))
	case s.Weathered:
		afterwards = prose.Plain("All was well for a while after it.")
	}
	return prose.Join(" ", prose.Say("{} {}.", say.Who(s.Actor), deed), tellChain(words, s), afterwards)
}

// tellChain says what joins a suspect's object to what was hit: "svc/web selects deploy/web, which mounts cm/settings."
func tellChain(words say.Setting, s model.Suspect) prose.Phrase {
	start, chain := s.From, s.Chain
	if len(chain) > 0 && chain[0].Role == model.RoleOwner && (start.IsPod() || start.Resource == "jobs") {
		start, chain = chain[0].Object, chain[1:]
	}
	if len(chain) == 0 {
		return nil
	}
	var steps []prose.Phrase
	for _, step := range chain {
		steps = append(steps, prose.Say("{} {}", relations[step.Role], words.Subject(step.Object)))
	}
	return prose.Say("{} {}.", words.Subject(start), prose.Join(", which ", steps...))
}
