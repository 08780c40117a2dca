package lookup

import (
	"fmt"
	"slices"
	"strings"

	"github.com/fieldtrail/fieldtrail/internal/model"
	"github.com/fieldtrail/fieldtrail/internal/spell"
	"github.com/fieldtrail/fieldtrail/query"
	"github.com/fieldtrail/fieldtrail/query/internal/clause"
)

// workloads are the resources that run pods from a template.
var workloads = []string{"deployments", "statefulsets", "daemonsets", "replicasets", "replicationcontrollers", "jobs", "cronjobs", "rollouts"}

func isWorkload(object model.Object) bool { return slices.Contains(workloads, object.Resource) }

func workloadsAmong(objects []model.Object) []model.Object {
	return slices.DeleteFunc(slices.Clone(objects), func(o model.Object) bool { return !isWorkload(o) })
}

// addOwners adds the workloads of the chosen pods, since a pager names a pod and the cause is most often in its workload.
func (s *selector) addOwners() error {
	pods := slices.DeleteFunc(slices.Clone(s.filter.Objects), func(o model.Object) bool { return o.Resource != "pods" })
	if len(pods) == 0 {
		return nil
	}
	params := query.Params{}
	owners, err := query.Select[model.Object](s.ctx, s.source, query.Statement{SQL: `
		SELECT DISTINCT cluster, workload_group AS api_group, workload_resource AS resource, namespace, workload_name AS name
		FROM ` + clause.Owners(clause.Nearby(pods).Where(params, "")) + ` WHERE ` + query.Filter{Objects: pods}.Where(params, "") + ` ORDER BY ALL`, Params: params})
	s.filter.Objects = distinct(append(s.filter.Objects, workloadsAmong(owners)...))
	return err
}

// addRelated adds what each chosen workload has ever had: its ReplicaSets, Jobs and pods, the autoscalers
// that target it, the Services that select its pods, and the ConfigMaps and Secrets that they use.
func (s *selector) addRelated() error {
	before := len(s.filter.Objects)
	if err := s.addOwners(); err != nil {
		return err
	}
	chosen := workloadsAmong(s.filter.Objects)
	if len(chosen) == 0 {
		return nil
	}
	params := query.Params{}
	own := query.Filter{Objects: chosen}.Where(params, "")
	scope := clause.Nearby(chosen).Where(params, "")
	related, err := query.Select[model.Object](s.ctx, s.source, query.Statement{SQL: `
		WITH chosen AS (SELECT DISTINCT cluster, namespace, resource, name FROM steps WHERE ` + own + `),
		template AS (
			SELECT DISTINCT cluster, namespace, object_id, path, path_elements, value FROM field_values
			WHERE list_contains(path_elements[:4], '.template') AND ` + own + `
		), owned AS (
			SELECT object_id FROM ` + clause.Owners(scope) + ` o JOIN chosen c USING (cluster, namespace)
			WHERE (c.resource, c.name) IN ((owner_resource, owner_name), (workload_resource, workload_name))
		), scalers AS (
			SELECT object_id FROM ` + clause.ScaleTargets(scope) + ` JOIN chosen c USING (cluster, namespace)
			WHERE list_contains(target_names, c.name) AND list_contains(coalesce(target_kinds, ['deployment']), left(c.resource, -1))
		), pod_labels AS (
			SELECT cluster, namespace, list(path_elements[-1][2:] || '=' || (value->>'$')) AS labels FROM template
			WHERE path_elements[-3:-2] = ['.metadata', '.labels'] GROUP BY cluster, namespace, object_id
		), services AS (
			SELECT object_id FROM (
				SELECT cluster, namespace, object_id, [e.key || '=' || e.value FOR e IN map_entries(try_cast(value AS MAP(VARCHAR, VARCHAR)))] AS wanted
				FROM field_values WHERE resource = 'services' AND path = '.spec.selector' AND ` + scope + `
			) JOIN pod_labels USING (cluster, namespace) WHERE len(wanted) > 0 AND list_has_all(labels, wanted)
		), mentions AS (
			-- A reference is a leaf of its own, or lies inside an atomic one. Both are brought to the second form.
			SELECT cluster, namespace, '"' || path_elements[-2][2:] || '":{"' || path_elements[-1][2:] || '":' || value AS text FROM template
		), used AS (
			SELECT cluster, namespace, 'configmaps' AS resource, unnest(regexp_extract_all(text, '"configMap(?:Key)?(?:Ref)?":\{` + upToName + `', 1)) AS name FROM mentions
			UNION SELECT cluster, namespace, 'secrets', unnest(regexp_extract_all(text, '"secret(?:Key)?(?:Ref)?":\{` + upToName + `', 1)) FROM mentions
			UNION SELECT cluster, namespace, 'secrets', value->>'$' FROM template WHERE path_elements[-3] = '.imagePullSecrets'
		)
		SELECT DISTINCT cluster, api_group, resource, namespace, name FROM steps
		WHERE ` + scope + ` AND (object_id IN (FROM owned UNION FROM scalers UNION FROM services)
			OR api_group = '' AND (cluster, namespace, resource, name) IN (SELECT (cluster, namespace, resource, name) FROM used))
		ORDER BY resource, name, cluster, namespace, api_group`, Params: params})
	if s.filter.Objects = distinct(append(s.filter.Objects, related...)); len(s.filter.Objects) > before {
		s.notef("With %s (--exact leaves them out).", tally(s.filter.Objects[before:]))
	}
	return err
}

// upToName is a regular expression for the members of a reference, as far as its name, which it captures.
const upToName = `(?:[^{}\[]|\[[^\]]*\])*?"(?:name|secretName)":"([^"]+)"`

// tally names the objects that are alone of their resource, and counts the others. They come sorted by resource.
func tally(objects []model.Object) string {
	var parts []string
	for len(objects) > 0 {
		n := slices.IndexFunc(objects, func(o model.Object) bool { return o.Resource != objects[0].Resource })
		if n < 0 {
			n = len(objects)
		}
		if parts = append(parts, spell.Object(objects[0])); n > 1 {
			parts[len(parts)-1] = fmt.Sprintf("%d %s", n, objects[0].Resource)
		}
		objects = objects[n:]
	}
	return strings.Join(parts, ", ")
}
