package lookup

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/fieldtrail/fieldtrail/internal/model"
	"github.com/fieldtrail/fieldtrail/internal/spell"
	"github.com/fieldtrail/fieldtrail/query"
	"github.com/fieldtrail/fieldtrail/query/internal/clause"
)

// workloads are the resources that run pods from a template.
var workloads = []string{
	"deployments", "statefulsets", "daemonsets", "replicasets", "replicationcontrollers", "jobs", "cronjobs", "rollouts",
}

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
		FROM ` + clause.Owners(clause.Nearby(pods).Where(params, "")) + `
		WHERE ` + query.Filter{Objects: pods}.Where(params, "") + ` ORDER BY ALL`, Params: params})
	s.filter.Objects = distinct(append(s.filter.Objects, workloadsAmong(owners)...))
	return err
}

// podLabels is a subquery with a row for each object in a scope that has a pod template, and the labels that its pods have ever had.
func podLabels(scope string) string {
	return `(
		SELECT cluster, api_group, resource, namespace, name, list(path_elements[-1][2:] || '=' || (value->>'$')) AS labels
		FROM field_values WHERE list_contains(path_elements[:4], '.template') AND path_elements[-3:-2] = ['.metadata', '.labels']
			AND ` + scope + ` GROUP BY ALL)`
}

// selectors is a subquery with a row for each selector that a Service in a scope has had, and the labels that it wanted.
func selectors(scope string) string {
	return `(
		SELECT cluster, namespace, object_id,
			[e.key || '=' || e.value FOR e IN map_entries(try_cast(value AS MAP(VARCHAR, VARCHAR)))] AS wanted
		FROM field_values WHERE resource = 'services' AND path = '.spec.selector' AND ` + scope + `)`
}

const selectsPods = `len(wanted) > 0 AND list_has_all(labels, wanted)`

// addBackends adds the workloads behind the chosen Services, since a Service fails when they do.
func (s *selector) addBackends() error {
	services := slices.DeleteFunc(slices.Clone(s.filter.Objects), func(o model.Object) bool { return o.Resource != "services" })
	if len(services) == 0 {
		return nil
	}
	params := query.Params{}
	near := clause.Nearby(services).Where(params, "") + ` AND resource NOT IN ('replicasets', 'jobs')`
	backends, err := query.Select[model.Object](s.ctx, s.source, query.Statement{Params: params, SQL: `
		SELECT DISTINCT cluster, api_group, resource, namespace, name
		FROM ` + selectors(query.Filter{Objects: services}.Where(params, "")) + ` JOIN ` + podLabels(near) + ` USING (cluster, namespace)
		WHERE ` + selectsPods + ` ORDER BY ALL`})
	s.filter.Objects = distinct(append(s.filter.Objects, workloadsAmong(backends)...))
	return err
}

// addRelated adds what each chosen workload has ever had: its ReplicaSets, Jobs and pods, the autoscalers
// that target it, the Services that select its pods, and the ConfigMaps and Secrets that they use.
func (s *selector) addRelated() error {
	before := len(s.filter.Objects)
	if err := errors.Join(s.addOwners(), s.addBackends()); err != nil {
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
		), services AS (
			SELECT object_id FROM ` + selectors(scope) + ` JOIN ` + podLabels(own) + ` USING (cluster, namespace) WHERE ` + selectsPods + `
		), mentions AS (
			-- A reference is a leaf of its own, or lies inside an atomic one. Both are brought to the second form.
			SELECT cluster, namespace, '"' || path_elements[-2][2:] || '":{"' || path_elements[-1][2:] || '":' || value AS text FROM template
		), used AS (
			SELECT cluster, namespace, 'configmaps' AS resource,
				unnest(regexp_extract_all(text, '"configMap(?:Key)?(?:Ref)?":\{` + upToName + `', 1)) AS name FROM mentions
			UNION SELECT cluster, namespace, 'secrets',
				unnest(regexp_extract_all(text, '"secret(?:Key)?(?:Ref)?":\{` + upToName + `', 1)) FROM mentions
			UNION SELECT cluster, namespace, 'secrets', value->>'$' FROM template WHERE path_elements[-3] = '.imagePullSecrets'
		)
		SELECT DISTINCT cluster, api_group, resource, namespace, name FROM steps
		WHERE ` + scope + ` AND (object_id IN (FROM owned UNION FROM scalers UNION FROM services)
			OR api_group = '' AND (cluster, namespace, resource, name) IN (SELECT (cluster, namespace, resource, name) FROM used))
		ORDER BY resource, name, cluster, namespace, api_group`, Params: params})
	s.filter.Objects = distinct(append(s.filter.Objects, related...))
	if len(s.filter.Objects) > before {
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
		parts = append(parts, spell.Object(objects[0]))
		if n > 1 {
			parts[len(parts)-1] = fmt.Sprintf("%d %s", n, objects[0].Resource)
		}
		objects = objects[n:]
	}
	return strings.Join(parts, ", ")
}
