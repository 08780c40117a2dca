package query

import (
	"context"
	"strings"
	"time"

	"github.com/fieldtrail/fieldtrail/internal/model"
	"github.com/fieldtrail/fieldtrail/query/internal/clause"
)

// Effect is a row of the effects relation: a symptom, with its cause if evidence singles one out.
type Effect struct {
	// Object is what was hit.
	model.Object
	// AuditID is the cause, and RecoveredBy the write that ended it.
	AuditID     Text           `json:"audit_id"`
	Effect      model.Effect   `json:"effect"`
	StartedAt   time.Time      `json:"started_at"`
	EndedAt     *time.Time     `json:"ended_at"`
	RecoveredBy Text           `json:"recovered_by"`
	Evidence    model.Evidence `json:"evidence"`
	// Workload is the one that was hit, or that runs or uses what was, as "deployments/name".
	Workload  Text `json:"workload"`
	TriggerID Text `json:"trigger_id"`
	Proof     Text `json:"proof"`
	Reason    Text `json:"reason"`
	Message   Text `json:"message"`
	Requests  *int `json:"requests"`
	Requester Text `json:"requester"`

	WorkloadGroup     string `json:"-" sql:"workload_group"`
	WorkloadNamespace string `json:"-" sql:"workload_namespace"`
	// Cause is nil where there is none. Suspects are the likeliest first.
	Cause    *model.Suspect  `json:"-" sql:"cause"`
	Suspects []model.Suspect `json:"-" sql:"suspects"`
}

// Subject is the effect's workload, or else the object that was hit.
func (e Effect) Subject() model.Object {
	resource, name, found := strings.Cut(string(e.Workload), "/")
	if !found {
		return e.Object
	}
	return model.Object{Cluster: e.Cluster, Group: e.WorkloadGroup, Resource: resource, Namespace: e.WorkloadNamespace, Name: name}
}

// effectRows is a relation of all that an Effect has.
const effectRows = `(SELECT * REPLACE (cause::JSON AS cause, suspects::JSON AS suspects) FROM internal.damage)`

// EffectsOf lists what some writes caused or ended, oldest first.
func EffectsOf(ctx context.Context, source Source, writes []Entry) ([]Effect, error) {
	var auditIDs []Text
	for _, write := range writes {
		if write.AuditID != "" {
			auditIDs = append(auditIDs, write.AuditID)
		}
	}
	if len(auditIDs) == 0 {
		return nil, nil
	}
	return Select[Effect](ctx, source, Statement{`
		WITH asked AS (SELECT unnest($audit_ids::VARCHAR::JSON::VARCHAR[]))
		FROM ` + effectRows + ` WHERE audit_id IN (FROM asked) OR recovered_by IN (FROM asked)
		ORDER BY started_at, cluster, namespace, resource, name, effect`, Params{"audit_ids": clause.JSONList(auditIDs)}})
}
