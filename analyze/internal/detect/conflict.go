package detect

import (
	"cmp"
	"slices"

	"github.com/fieldtrail/fieldtrail/analyze/internal/timeline"
	"github.com/fieldtrail/fieldtrail/internal/model"
)

// conflicts holds a finding for each field over which an apply was refused, until one of the applier's succeeds.
type conflicts []model.Finding

func (c *conflicts) open(s inspection, r timeline.Request) {
	// The server spells a path without the boundaries between its elements.
	paths := map[string]model.Path{}
	for path := range s.Paths() {
		paths[path.String()] = path
	}
	for _, leaf := range s.Kind().Diff(model.Absent, r.Sent) {
		paths[leaf.Path.String()] = leaf.Path
	}
	for i, conflict := range r.Conflicts {
		if slices.ContainsFunc(r.Conflicts[:i], func(earlier model.Conflict) bool { return earlier.Path == conflict.Path }) {
			continue
		}
		path := cmp.Or(paths[conflict.Path], model.PathOf([]string{conflict.Path}))
		stored, _ := s.Kind().Lookup(s.Document().Body, path)
		if s.Stale() {
			stored = model.Absent
		}
		row := s.newFinding(model.KindConflict, model.Low, r.By, path, stored, r.SentAt(path))
		row.Other = model.Actor{Manager: conflict.Manager}
		if !s.Stale() {
			row.Other, row.OtherAuditID = refuser(s.Field(path), conflict, r.Conflicts)
		}
		if row.Other.IsAutoscaler("") {
			row.Cause = model.CauseAutoscaler
		}
		*c = append(*c, row)
	}
}

// refuser names who is behind a conflict: the field's author if that is one of those who hold it, and else the manager's user.
func refuser(field timeline.Field, conflict model.Conflict, all []model.Conflict) (_ model.Actor, auditID string) {
	if author := field.Author(); author != nil {
		isStandIn := !(model.ManagerKey{Manager: conflict.Manager}).IsActor()
		if isStandIn || slices.Contains(all, model.Conflict{Path: conflict.Path, Manager: author.Manager}) {
			return author.Actor, author.AuditID
		}
	}
	for _, open := range field.Spans {
		if open.Manager == conflict.Manager {
			return open.Actor(), ""
		}
	}
	return model.Actor{Manager: conflict.Manager}, ""
}

func (c *conflicts) resolve(s inspection, e timeline.Result) {
	r := e.Request
	if r == nil || r.By.Operation == model.OperationUpdate {
		return
	}
	*c = slices.DeleteFunc(*c, func(row model.Finding) bool {
		if row.Manager != r.By.Manager && (row.Manager != "" || row.Username != r.Username) {
			return false
		}
		resolution := model.ResolutionMatched
		switch {
		case r.Sent == model.Absent || e.After == model.Absent:
			resolution = model.ResolutionUnknown
		case !r.Sends(row.Path):
			resolution = model.ResolutionYielded
		case e.Changes(row.Path) && s.Field(row.Path).Rival(r.By) != nil:
			resolution, row.Cause = model.ResolutionForced, cmp.Or(row.Cause, model.CauseForce)
		}
		s.resolve(row, resolution, r.By)
		return true
	})
}

func (c *conflicts) end(s inspection, deletion *timeline.Write) {
	for _, row := range *c {
		if deletion == nil {
			row.Severity = model.Medium
		}
		s.resolve(row, model.ResolutionRemoved, deletion)
	}
	*c = nil
}
