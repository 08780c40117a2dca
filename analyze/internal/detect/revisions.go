package detect

import (
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/fieldtrail/fieldtrail/analyze/internal/object"
	"github.com/fieldtrail/fieldtrail/analyze/internal/timeline"
	"github.com/fieldtrail/fieldtrail/internal/model"
)

var (
	scalePath = object.SpecPath.Field("replicas")

	// The deployment controller names the current ReplicaSet in its Progressing condition.
	namedReplicaSet = regexp.MustCompile(`(?i)replica ?set "([^"]+)"`)
)

// revisions notes the writes to a workload's template and to its replicas, by which its pods are tied to writes.
type revisions struct {
	// Template is the last change of the pod template, until the workload gives it another name than Before.
	Template *model.Revision `json:"Template,omitempty"`
	Before   string          `json:"Before,omitempty"`
}

func isWorkload(o model.Object) bool {
	return o.Group == "apps" && slices.Contains([]string{"deployments", "statefulsets", "daemonsets"}, o.Resource)
}

func changesWithin(e timeline.Result, path model.Path) bool {
	return slices.ContainsFunc(e.Leaves, func(c timeline.Change) bool { return c.Path.Within(path) && !c.EmptyMap })
}

func (r *revisions) note(s inspection, e timeline.Result) {
	if !isWorkload(s.Object()) || e.Blind && !e.By.Creates {
		return
	}
	for _, c := range e.Leaves {
		if c.Path == scalePath && c.Op == model.OpChange {
			s.emitFact(model.Fact{Resize: &model.Resize{
				At: e.By.At, AuditID: e.By.AuditID, Actor: e.By.Actor, Evidence: e.By.Evidence,
				From: object.Number(c.Old), To: object.Number(c.New), Automatic: e.By.IsAutoscaler(e.By.Subresource),
			}})
		}
	}
	if changesWithin(e, templatePath) {
		// The next revision may hold several writes, as when a paused rollout is resumed.
		r.emit(s)
		r.Template, r.Before = &model.Revision{At: e.By.At, AuditID: e.By.AuditID}, revisionOf(s)
	}
}

// name emits the last change of the template once it has a name.
func (r *revisions) name(s inspection, _ time.Time) {
	if r.Template == nil {
		return
	}
	if name := revisionOf(s); name != "" && name != r.Before {
		r.Template.Name = name
		r.emit(s)
	}
}

func (r *revisions) end(s inspection, _ *timeline.Write) { r.emit(s) }

func (r *revisions) emit(s inspection) {
	if r.Template != nil {
		s.emitFact(model.Fact{Revision: r.Template})
	}
	*r = revisions{}
}

// revisionOf is a workload's name for its current template.
func revisionOf(s inspection) string {
	body := s.Document().Body
	switch s.Object().Resource {
	case "statefulsets":
		return strings.Clone(object.Text(body, "status", "updateRevision"))
	case "daemonsets":
		return strings.Clone(object.Text(body, "metadata", "annotations", "deprecated.daemonset.template.generation"))
	}
	if match := namedReplicaSet.FindStringSubmatch(condition(body, "Progressing").Get("message").Str); match != nil {
		return strings.Clone(match[1])
	}
	return ""
}
