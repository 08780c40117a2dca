package query

import (
	"context"
	"time"

	"github.com/fieldtrail/fieldtrail/internal/model"
	"github.com/fieldtrail/fieldtrail/query/internal/clause"
)

// Effect is something that befell an object because of a write.
type Effect struct {
	// Object is what was hit.
	model.Object
	// AuditID is the cause, and RecoveredBy the write that ended it.
	AuditID     Text           `json:"audit_id"`
	Effect      string         `json:"effect"`
	StartedAt   time.Time      `json:"started_at"`
	EndedAt     *time.Time     `json:"ended_at"`
	RecoveredBy Text           `json:"recovered_by"`
	Evidence    model.Evidence `json:"evidence"`

	// Only DamageOf fills the rest. Workload is the one that was hit, or whose pods were, as "deployments/name".
	Workload Text `json:"workload"`
	// ByAdmission is set on a pod that was killed under a limit which it was given itself, and not by its template.
	ByAdmission bool `json:"-" sql:"by_admission"`
}

// EffectsOf lists what some writes caused or ended, oldest first.
func EffectsOf(ctx context.Context, source Source, writes []Entry) ([]Effect, error) {
	var (
		near     Filter
		auditIDs []Text
	)
	for _, write := range writes {
		if write.AuditID != "" {
			near.Objects, auditIDs = append(near.Objects, write.Object), append(auditIDs, write.AuditID)
		}
	}
	if len(auditIDs) == 0 {
		return nil, nil
	}
	params := Params{"audit_ids": clause.JSONList(auditIDs)}
	return Select[Effect](ctx, source, Statement{`
		WITH asked AS (SELECT unnest($audit_ids::VARCHAR::JSON::VARCHAR[]))
		SELECT * EXCLUDE (workload, by_admission) FROM ` + near.Damage(params) + `
		WHERE audit_id IS NOT NULL AND (audit_id IN (FROM asked) OR recovered_by IN (FROM asked))
		ORDER BY started_at, cluster, namespace, resource, name, effect`, params})
}
