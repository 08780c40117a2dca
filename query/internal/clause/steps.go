package clause

import (
	"strings"

	"github.com/fieldtrail/fieldtrail/internal/model"
)

// HasHistory leaves out the resources that get no field history unless it is asked for.
var HasHistory = func() string {
	var conditions []string
	for _, r := range model.WithoutHistory {
		conditions = append(conditions, "api_group LIKE '"+r.Group+"' AND resource LIKE '"+r.Resource+"'")
	}
	return "NOT (" + strings.ReplaceAll(strings.Join(conditions, " OR "), "*", "%") + ")"
}()

// StoresFields keeps the writes that succeeded and can have changed fields of their object.
const StoresFields = `outcome IN ('changed', 'no-op', 'accepted') AND verb IN ('create', 'update', 'patch')
	AND subresource NOT IN ('exec', 'attach', 'portforward', 'proxy', 'token', 'eviction')`

// UnseenWrite keeps the steps that may have changed a field that people set, of which no change is known.
func UnseenWrite(scope string) string {
	return `(outcome = 'accepted' AND subresource <> 'status' AND ` + StoresFields + `
		AND (object_id, seq) NOT IN (SELECT (object_id, seq) FROM field_changes WHERE ` + scope + `))`
}

// ByControlPlane keeps the steps of Kubernetes' own components.
const ByControlPlane = `coalesce(control_plane, false)`

// IsHelmRelease keeps the Secrets in which Helm records its releases. Helm rewrites them on every run, and nobody else does.
const IsHelmRelease = `(api_group = '' AND resource = 'secrets' AND starts_with(name, 'sh.helm.release.v1.'))`

// InPodTemplate keeps the paths whose change sets off a rollout.
const InPodTemplate = `path_elements[:2] = ['.spec', '.template']`

// Changes is a subquery with the columns of field_changes: its rows, and those of reorders.
const Changes = `(FROM field_changes UNION ALL FROM reorders)`
