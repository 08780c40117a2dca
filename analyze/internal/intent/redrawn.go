package intent

import (
	"slices"
	"strings"

	"github.com/fieldtrail/fieldtrail/analyze/internal/object"
	"github.com/fieldtrail/fieldtrail/analyze/internal/record"
	"github.com/fieldtrail/fieldtrail/internal/model"
)

// rendering is a Secret as the latest revision of its release has it. Its values are keyed hashes.
type rendering struct {
	Revision int         `json:"Revision"`
	Inputs   string      `json:"Inputs,omitempty"`
	Data     model.Value `json:"Data,omitempty"`
	// AuditID is the write that recorded the revision.
	AuditID string `json:"AuditID,omitempty"`
	// Redrawn lists the keys that the chart draws anew at each upgrade.
	Redrawn []model.Path `json:"Redrawn,omitempty"`
	// Repeated is set when the revision was rendered from the chart and the values of the one before.
	Repeated bool `json:"Repeated,omitempty"`
}

// noteRendering compares a Secret's manifest with that of the revision before.
func (d *Deployers) noteRendering(o *model.Observation, manifest model.Value) {
	release, last := o.Release, d.memory.Rendered
	if release.Revision == last.Revision {
		return
	}
	next := rendering{Revision: release.Revision, Inputs: release.Inputs, AuditID: o.AuditID, Data: object.Field(manifest, "data")}
	if release.Revision > last.Revision {
		next.Redrawn = last.Redrawn // a rollback renders nothing, and so tells nothing of the chart
	}
	if release.Action == model.ActionUpgrade && release.Revision == last.Revision+1 {
		next.Repeated = release.Inputs != "" && release.Inputs == last.Inputs
		next.Redrawn = nil
		for _, delta := range d.kind().Diff(object.WithMember("{}", "data", last.Data), object.WithMember("{}", "data", next.Data)) {
			replaced := delta.Old != model.Absent && delta.New != model.Absent
			if replaced && (next.Repeated || slices.Contains(last.Redrawn, delta.Path)) {
				next.Redrawn = append(next.Redrawn, delta.Path)
			}
		}
	}
	d.memory.Rendered = next
}

// Redraws reports whether the object's chart draws a key anew at each upgrade, and names the write that recorded its last revision.
func (d *Deployers) Redraws(path model.Path) (redraws bool, auditID string) {
	return slices.Contains(d.memory.Rendered.Redrawn, path), d.memory.Rendered.AuditID
}

// Regenerates reports whether a write is that of an upgrade which drew a key anew from an unchanged chart and values.
func (d *Deployers) Regenerates(by *record.Write, c object.Delta) bool {
	rendered := d.memory.Rendered
	return rendered.Repeated && slices.Contains(rendered.Redrawn, c.Path) && d.announced(by) != nil &&
		c.New == object.Field(rendered.Data, c.Path.Key())
}

// warnOfRedrawn tells of each key of a Secret that an upgrade replaces. Only two revisions can prove that the chart draws it anew.
func (a *Attempt) warnOfRedrawn() {
	if !a.subject.Object().IsSecret() || !a.tool().Releases() {
		return
	}
	var doubtful []string
	for _, c := range a.Changes {
		switch replaced := c.Path.Within(object.DataPath) && c.Old != model.Absent && c.New != model.Absent; {
		case !replaced:
		case slices.Contains(a.memory.Rendered.Redrawn, c.Path):
			row := model.Finding{Kind: model.KindRegenerated, Severity: model.Medium, Path: c.Path, Actor: a.actor()}
			a.Findings = append(a.Findings, model.PredictedFinding{Finding: row})
		default:
			doubtful = append(doubtful, c.Path.Key())
		}
	}
	if len(doubtful) > 0 {
		a.Caveats = append(a.Caveats, "Unless you changed "+strings.Join(doubtful, ", ")+", the chart draws a new value at each upgrade, "+
			"or keeps the old one with lookup, which helm template shows only with --dry-run=server.")
	}
}
