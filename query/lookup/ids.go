package lookup

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/fieldtrail/fieldtrail/internal/model"
	"github.com/fieldtrail/fieldtrail/internal/spell"
	"github.com/fieldtrail/fieldtrail/query"
)

// shortestPrefix keeps a mistyped name from passing for the start of an id.
const shortestPrefix = 6

// identified is a request or a finding, with its object.
type identified struct {
	model.Object
	ID        string
	IsFinding bool `json:"is_finding"`
}

// identify finds the request or the finding whose id is text, or starts with it. A delete of a collection has several rows.
func identify(ctx context.Context, source query.Source, filter query.Filter, text string) ([]identified, error) {
	params := query.Params{"id": text}
	place := placeCondition(params, filter)
	found, err := query.Select[identified](ctx, source, query.Statement{Params: params, SQL: `
		FROM (
			SELECT cluster, api_group, resource, namespace, name, audit_id AS id, false AS is_finding
			FROM steps WHERE ` + idFits("audit_id", text) + ` AND ` + place + `
			UNION
			SELECT cluster, api_group, resource, namespace, name, audit_id, false
			FROM internal.deletions WHERE ` + idFits("audit_id", text) + ` AND ` + place + `
			UNION
			SELECT cluster, api_group, resource, namespace, name, finding_id, true
			FROM findings WHERE ` + idFits("finding_id", text) + ` AND ` + place + `
		) ORDER BY id = $id DESC, id, name`})
	if len(found) > 0 && found[0].ID == text {
		found = slices.DeleteFunc(found, func(row identified) bool { return row.ID != text })
	}
	ids := make([]string, len(found))
	for i, row := range found {
		ids[i] = row.ID
	}
	return found, cmp.Or(err, onlyOne(text, slices.Compact(ids)))
}

func idFits(column, text string) string {
	if len(text) < shortestPrefix {
		return column + " = $id"
	}
	return "starts_with(" + column + ", $id)"
}

func onlyOne(text string, ids []string) error {
	if len(ids) > 1 {
		return &nameError{fmt.Sprintf("%s starts %d ids; give more of one:", text, len(ids)), ids}
	}
	return nil
}

// Write completes an audit id. The id of a finding stands for the write that raised it.
func Write(ctx context.Context, source query.Source, filter query.Filter, text string) (auditID string, _ error) {
	found, err := identify(ctx, source, filter, text)
	if err != nil {
		return "", err
	}
	if len(found) > 0 && !found[0].IsFinding {
		return found[0].ID, nil
	}
	row, err := Row(ctx, source, filter, text)
	if IsNotFound(err) || err == nil && row[0].AuditID == "" {
		return "", notFound(fmt.Sprintf("the database has no write with the audit id %q", text), nil,
			"it may have been pruned, or not be ingested yet")
	}
	if err != nil {
		return "", err
	}
	return string(row[0].AuditID), nil
}

// Row finds the findings that an id stands for, in the filter's cluster and namespaces. It takes the start
// of any id that is printed: a finding's, a write's, or that of an entry in a report. The first finding is told in full.
func Row(ctx context.Context, source query.Source, filter query.Filter, text string) (query.Row, error) {
	filter = query.Filter{Cluster: filter.Cluster, Namespace: filter.Namespace, Namespaces: filter.Namespaces, Rules: filter.Rules}
	leads, err := leadsOf(ctx, source, filter, text)
	if err != nil {
		return nil, err
	}
	if len(leads) == 0 {
		return nil, notFound(fmt.Sprintf("the database has no finding %q", text), nil, "`fieldtrail findings` lists their ids")
	}
	return query.RowOf(ctx, source, filter, leads)
}

func leadsOf(ctx context.Context, source query.Source, filter query.Filter, text string) ([]query.Finding, error) {
	found, err := identify(ctx, source, filter, text)
	if err != nil {
		return nil, err
	}
	anywhere := query.Filter{Rules: filter.Rules}
	switch {
	case len(found) > 0 && found[0].IsFinding:
		anywhere.Object = found[0].Object
		return query.FindingByID(ctx, source, anywhere, found[0].ID)
	case len(found) > 0:
		anywhere.AuditID, anywhere.MinSeverity = found[0].ID, model.Low
		folded, err := query.Findings(ctx, source, anywhere)
		leads := make([]query.Finding, len(folded))
		for i, f := range folded {
			leads[i] = f.Finding
		}
		return leads, err
	case len(text) < shortestPrefix:
		return nil, nil
	}
	listed, err := query.Listed(ctx, source, filter, text)
	ids := slices.Sorted(maps.Keys(listed))
	if len(ids) != 1 {
		return nil, cmp.Or(err, onlyOne(text, ids))
	}
	leads := listed[ids[0]]
	whole, err := query.FindingByID(ctx, source, anywhere, leads[0].FindingID)
	copy(leads, whole)
	return leads, err
}

// identified narrows the filter to what an id stands for: the changes and findings of a write, or a row of findings.
func (s *selector) identified(text string) (objects []model.Object, _ error) {
	found, err := identify(s.ctx, s.source, s.filter, text)
	if err != nil || len(found) > 0 && !found[0].IsFinding {
		for _, write := range found {
			objects, s.filter.AuditID = append(objects, write.Object), write.ID
		}
		return objects, err
	}
	row, err := Row(s.ctx, s.source, s.filter, text)
	if IsNotFound(err) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	s.filter.AuditID, s.filter.Path = string(row[0].AuditID), string(row[0].Path)
	for _, f := range row[1:] {
		if f.Object != row[0].Object && f.Path != "" && !slices.Contains(s.filter.AlsoPaths, string(f.Path)) {
			s.filter.AlsoPaths = append(s.filter.AlsoPaths, string(f.Path))
		}
	}
	return row.Objects(), nil
}

// deployed narrows the filter to one deploy, and lists the objects that it wrote to.
func (s *selector) deployed(text string) ([]model.Object, error) {
	name, revision, _ := strings.Cut(text, ":")
	params := query.Params{"id": text, "name": name, "revision": revision}
	period := query.Filter{Cluster: s.filter.Cluster, Since: s.filter.Since, Until: s.filter.Until}
	place := placeCondition(params, s.filter)
	found, err := query.Select[query.Deploy](s.ctx, s.source, query.Statement{SQL: `
		FROM deploys
		WHERE ` + period.Where(params, "started_at") + `
			AND (` + place + ` OR deploy_id IN (SELECT deploy_id FROM writes WHERE ` + place + `))
			AND (name = $name AND ($revision = '' OR revision = $revision OR length($revision) >= 7 AND contains(revision, $revision))
				OR ` + idFits("deploy_id", text) + ` OR deploy_id IN (SELECT deploy_id FROM writes WHERE ` + idFits("audit_id", text) + `))
		QUALIFY row_number() OVER (PARTITION BY cluster, namespace, coalesce(name, deploy_id) ORDER BY started_at DESC, deploy_id) = 1
		ORDER BY namespace, deploy_id`, Params: params})
	var choices []string
	for _, deploy := range found {
		choices = append(choices, fmt.Sprintf("--deploy %s  (%s, in %s)", deploy.ID, deploy, deploy.Namespace))
	}
	switch {
	case err != nil:
		return nil, err
	case len(found) == 0:
		return nil, notFound(fmt.Sprintf("the database has no deploy %q here", text), nil,
			"`fieldtrail query 'FROM deploys'` lists those it has")
	case len(found) > 1:
		return nil, &nameError{fmt.Sprintf("%s fits %d deploys; give -n, or name one:", text, len(found)), choices}
	}
	s.filter.Deploy = found[0].ID
	s.notef("Reading --deploy %s as %s, at %s.", text, found[0], spell.Moment(found[0].StartedAt))
	return s.objects(query.Params{"deploy": found[0].ID},
		"object_id IN (SELECT object_id FROM internal.deploy_reach WHERE deploy_id = $deploy)")
}
