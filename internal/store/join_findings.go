package store

import (
	"context"

	"github.com/fieldtrail/fieldtrail/internal/model"
)

var (
	addJoinedFinding = declare("joined_findings", func(r *row, f *model.ObjectFinding) {
		r.placedObject(f.Object)
		r.integer("seq", f.Seq)
		r.finding(&f.Finding)
		r.text("origin_id", f.OriginID)
	})
	addDeletion = declare("joined_deletions", func(r *row, d *model.Deletion) {
		r.placedObject(d.Object)
		r.text("carried_out_by", d.CarriedOutBy)
		r.text("audit_id", d.Origin.AuditID)
		r.actor(d.Origin.Actor)
		r.bigint("target_id", d.Target.ID())
		r.text("target", d.Target.String())
		r.boolean("routine", d.Routine)
	})
)

func (r *row) placedObject(object model.Object) {
	r.place(Place{object.Cluster, object.Namespace})
	r.name("api_group", object.Group)
	r.name("resource", object.Resource)
	r.name("name", object.Name)
	r.bigint("object_id", object.ID())
}

// AddJoinedFindings stores the findings and the deletions of a place that only several objects together tell. DropEffects drops them.
func (tx *Tx) AddJoinedFindings(findings []model.ObjectFinding, deletions []model.Deletion) {
	for i := range findings {
		addJoinedFinding(tx, &findings[i])
	}
	for i := range deletions {
		addDeletion(tx, &deletions[i])
	}
}

// Charge replaces a deletion that Kubernetes carried out with the delete that set it off. It leaves any other as it is.
func (tx *Tx) Charge(ctx context.Context, object model.Object, deletion *model.Authorship) error {
	return scan(ctx, tx.conn, `
		SELECT coalesce(audit_id, ''), coalesce(manager, ''), coalesce(username, ''), coalesce(principal, '')
		FROM internal.deletions WHERE object_id = ? AND carried_out_by = ? AND target_id <> object_id`,
		[]any{object.ID(), deletion.AuditID},
		[]any{&deletion.AuditID, &deletion.Manager, &deletion.Username, &deletion.Principal}, func() {})
}
