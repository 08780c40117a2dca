package query

import (
	"context"
	"strconv"

	"github.com/fieldtrail/fieldtrail/internal/model"
)

// AdmissionSetUp lists the writes that brought a mutation about, oldest first: the last to the webhook's configuration or the
// LimitRange, to the namespace's label by which a webhook selects it, and for a pod to the template that it was made from.
func AdmissionSetUp(ctx context.Context, source Source, filter Filter, f FoldedFinding) ([]Entry, error) {
	if f.Kind != model.KindMutation || f.Webhook == "" {
		return nil, nil
	}
	params := Params{"place": f.Namespace}
	earlier := Filter{Cluster: f.Cluster, Until: f.At}.Where(params, "ts")
	configures := `resource = 'limitranges' AND namespace = $place AND path_elements[1] = '.spec'`
	if f.Webhook != model.LimitRanger {
		params["item"] = "[name=" + strconv.Quote(string(f.Webhook)) + "]"
		configures = `resource = 'mutatingwebhookconfigurations' AND path_elements[2] = $item AND path_elements[3] <> '.clientConfig'`
	}
	templated := "false"
	if f.Workload != nil {
		templated = `list_contains(path_elements[:4], '.template') AND ` + Filter{Object: *f.Workload}.Where(params, "")
	}
	writes, err := Select[struct {
		AuditID Text `json:"audit_id"`
	}](ctx, source, Statement{`
		WITH configured AS MATERIALIZED (FROM field_changes WHERE ` + configures + ` AND ` + earlier + `), labelled AS (
			FROM field_changes c
			WHERE resource = 'namespaces' AND name = $place AND path_elements[2] = '.labels' AND ` + earlier + `
				AND path_elements[3] <> '.kubernetes.io/metadata.name'
				AND EXISTS (FROM configured WHERE contains(new_value::VARCHAR, '"' || c.path_elements[3][2:] || '"'))
		), templated AS (FROM field_changes WHERE ` + templated + ` AND ` + earlier + `)
		SELECT arg_max(audit_id, ts) AS audit_id FROM (FROM configured UNION ALL FROM labelled UNION ALL FROM templated)
		WHERE audit_id IS NOT NULL GROUP BY resource`, params})
	if err != nil {
		return nil, err
	}
	var auditIDs []Text
	for _, write := range writes {
		auditIDs = append(auditIDs, write.AuditID)
	}
	return Requests(ctx, source, filter, auditIDs)
}
