package timeline

import (
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/fieldtrail/fieldtrail/analyze/internal/object"
	"github.com/fieldtrail/fieldtrail/internal/model"
)

// webhookAt returns the last webhook whose patch covers the path. If no logged patch does,
// it is one whose patch is not logged, and nameless where that could be any of several.
func (g reading) webhookAt(stored model.Value, path model.Path) (webhook *model.Webhook, logged bool) {
	for i := range slices.Backward(g.r.Webhooks) {
		candidate := &g.r.Webhooks[i]
		switch {
		case candidate.Patch != model.Absent && g.patchCovers(candidate.Patch, stored, path):
			return candidate, true
		case candidate.Patch != model.Absent:
		case webhook == nil:
			webhook = candidate
		default:
			webhook = &model.Webhook{}
		}
	}
	return webhook, false
}

func (g reading) patchCovers(patch, stored model.Value, path model.Path) bool {
	for _, operation := range gjson.Parse(string(patch)).Array() {
		op, body := operation.Get("op").Str, stored
		if op == "remove" {
			body = g.r.Sent
		}
		if op != "test" && path.Within(g.kind().Pointer(body, operation.Get("path").Str)) {
			return true
		}
	}
	return false
}

// webhookBehind returns the webhook that made a delta, or nil if the request or a default did.
func (g reading) webhookBehind(stored model.Value, d object.Delta) *model.Webhook {
	r := g.r
	switch {
	case r.Sent == model.Absent:
		return nil
	case r.ByPolicy[d.Path]:
		return &model.Webhook{}
	case r.By.Creates && g.limitRanged(stored, d):
		return &model.Webhook{Name: model.LimitRanger}
	case len(r.Webhooks) == 0:
		return nil
	}
	sent := r.SentAt(d.Path)
	storedAsSent := sent != model.Absent && d.Type.Same(sent, d.New)
	if storedAsSent || sent == model.Absent && d.New == model.Absent && g.touches(d) {
		return nil
	}
	webhook, logged := g.webhookAt(stored, d.Path)
	serversOwn := d.Default || d.EmptyMap || !logged && (g.kind().Allocated(d.Path) || d.Path.Within(object.StatusPath))
	if sent == model.Absent && serversOwn {
		return nil
	}
	return webhook
}

// limitRangerNote matches one clause of the annotation "LimitRanger plugin set: cpu, memory limit for container app; ...".
var limitRangerNote = regexp.MustCompile(`[:;] ([^:;]+) (limit|request) for (init )?container ([^;]+)`)

// limitRanged reports whether a new pod's annotation says that LimitRanger set the leaf.
func (g reading) limitRanged(stored model.Value, d object.Delta) bool {
	section := d.Path.Parent()
	if g.job.Object.Resource != "pods" || section.Parent().Key() != "resources" || g.r.Sends(d.Path) {
		return false
	}
	container, _ := g.kind().Lookup(stored, section.Parent().Parent())
	note := object.Text(stored, "metadata", "annotations", "kubernetes.io/limit-ranger")
	for _, clause := range limitRangerNote.FindAllStringSubmatch(note, -1) {
		resources, bound, name := strings.Split(clause[1], ", "), clause[2], clause[4]
		if bound+"s" == section.Key() && name == object.Text(container, "name") && slices.Contains(resources, d.Path.Key()) {
			return true
		}
	}
	return false
}

// changedByPolicy tells a MutatingAdmissionPolicy, which leaves no name, from a write that the log lacks. Admission
// runs after the field manager, so it alone changes another's value and leaves their entry as it was.
func (x exchange) changedByPolicy(d object.Delta) bool {
	r, rev, spans := x.r, x.rev, x.Fields.At(d.Path).Spans
	ownersAreSure := rev.showsOwners() && !rev.converted && x.Owners == model.Observed && !r.EditsOwners
	keepsItsOwners := d.Old != model.Absent && len(spans) > 0 && len(rev.MovesAt(d.Path)) == 0
	if !ownersAreSure || !keepsItsOwners || len(r.Webhooks) > 0 || x.kind().Allocated(d.Path) {
		return false
	}
	if len(x.Unseen) > 0 || x.missedWrite() || x.othersWrote() {
		return false
	}
	return !slices.ContainsFunc(spans, func(s Span) bool {
		// An entry's time has whole seconds, so it can hide a second write in a burst.
		stamp := entryTime(rev.doc.Entries, s.ManagerKey)
		return r.By.Is(s.ManagerKey) || stamp.IsZero() || r.Received.Sub(stamp) < 2*time.Second+clockSkew
	})
}
