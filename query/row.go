package query

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/fieldtrail/fieldtrail/internal/model"
	"github.com/fieldtrail/fieldtrail/query/internal/clause"
)

// Row is all that an id stands for. A list prints one id for a line that may tell of many findings:
// the rounds of a fight, the other fields of the same write, the same on a workload's other pods, and all that one deletion took.
type Row []FoldedFinding

// Objects are those that the row is about.
func (r Row) Objects() (objects []model.Object) {
	seen := map[model.Object]bool{}
	for _, f := range r {
		if !seen[f.Object] {
			seen[f.Object], objects = true, append(objects, f.Object)
		}
	}
	return objects
}

// RowOf finds the row of some findings. It starts with those, and has the others in the order of Findings.
func RowOf(ctx context.Context, source Source, filter Filter, leads []Finding) (Row, error) {
	var row Row
	for _, lead := range leads {
		row = append(row, FoldedFinding{Finding: lead})
	}
	near := Filter{Cluster: filter.Cluster, Rules: filter.Rules, MinSeverity: model.Low, Objects: row.Objects()}
	if slices.ContainsFunc(leads, func(f Finding) bool { return f.IsPod() }) {
		near.Objects, near.Namespaces = nil, clause.Nearby(near.Objects).Namespaces
	}
	if leads[0].OriginID != "" {
		near.Objects, near.Namespaces, near.Kinds = nil, nil, []model.FindingKind{leads[0].Kind}
	}
	others, err := collect(StreamBriefFindings(ctx, source, near))
	if err != nil {
		return nil, err
	}
	all := slices.Concat(row, others)
	if err := addWorkloads(ctx, source, all); err != nil {
		return nil, err
	}
	return all.around(len(leads)), nil
}

// around keeps the first few findings, and those on the same fields as they or as the other findings of their writes.
func (r Row) around(leads int) Row {
	writes, fields := map[writeKey]bool{}, map[fieldKey]bool{}
	for _, f := range r[:leads] {
		writes[f.writeKey()], fields[f.fieldKey()] = f.AuditID != "", true
	}
	for _, f := range r {
		fields[f.fieldKey()] = fields[f.fieldKey()] || writes[f.writeKey()]
	}
	seen := map[string]bool{}
	return slices.DeleteFunc(r, func(f FoldedFinding) bool {
		isRepeat := seen[f.FindingID]
		seen[f.FindingID] = true
		return isRepeat || !fields[f.fieldKey()]
	})
}

type writeKey struct {
	subject model.Object
	auditID Text
}

func (f FoldedFinding) writeKey() writeKey { return writeKey{f.Subject(), f.AuditID} }

// fieldKey is the same for the findings that FindingGroups puts together as those of one field.
type fieldKey struct {
	subject       model.Object
	path, webhook Text
	origin        Text
	// kind tells apart those of pods and of one origin, and sides the others.
	kind  model.FindingKind
	sides [2]string
}

func (f FoldedFinding) fieldKey() fieldKey {
	if f.OriginID != "" {
		return fieldKey{origin: f.OriginID, kind: f.Kind}
	}
	key := fieldKey{subject: f.Subject(), path: f.Path, webhook: f.Webhook}
	if f.Workload != nil {
		key.kind = f.Kind
		return key
	}
	key.sides = [2]string{string(f.Manager + " " + f.Principal), string(f.OtherManager + " " + f.OtherPrincipal)}
	slices.Sort(key.sides[:])
	return key
}

// Subject is the workload of a finding on one of its pods, if that was looked up, and else the finding's object.
func (f FoldedFinding) Subject() model.Object { return *cmp.Or(f.Workload, &f.Object) }

// addWorkloads gives each finding on a pod the workload that runs it.
func addWorkloads(ctx context.Context, source Source, findings []FoldedFinding) error {
	pods := slices.DeleteFunc(Row(findings).Objects(), func(o model.Object) bool { return !o.IsPod() })
	if len(pods) == 0 {
		return nil
	}
	params := Params{}
	rows, err := Select[struct {
		model.Object
		Workload model.Object
	}](ctx, source, Statement{`FROM ` + podWorkloads(clause.Nearby(pods).Where(params, "")), params})
	workloads := map[model.Object]*model.Object{}
	for _, row := range rows {
		workloads[row.Object] = &row.Workload
	}
	for i, f := range findings {
		findings[i].Workload = workloads[f.Object]
	}
	return err
}

// podWorkloads is a subquery of the pods in a scope that a workload runs, with the further column workload.
func podWorkloads(scope string) string {
	return `(
		SELECT cluster, resource, namespace, name, object_id,
			{cluster: cluster, api_group: workload_group, resource: workload_resource, namespace: namespace, name: workload_name} AS workload
		FROM ` + clause.Owners(scope) + ` WHERE resource = 'pods' AND workload_resource <> 'nodes')`
}

// Listed finds the findings behind the ids that start with a text, among those that a report gives its fights and its
// groups of findings. Such an id stands for the same trouble on any object. The worst of each id comes first.
func Listed(ctx context.Context, source Source, filter Filter, start string) (map[string][]Finding, error) {
	if len(start) > stableIDLength || strings.Trim(start, "0123456789abcdef") != "" {
		return nil, nil
	}
	filter.MinSeverity = model.Low
	fought := map[FieldKey]string{}
	for contest, err := range StreamContested(ctx, source, filter) {
		if err != nil {
			return nil, err
		}
		if id, ok := contest.hasID(start); ok {
			fought[contest.Field()] = id
		}
	}
	listed := map[string][]Finding{}
	for f, err := range StreamBriefFindings(ctx, source, filter) {
		if err != nil {
			return nil, err
		}
		id, isFought := fought[f.Field()]
		if !isFought || !f.CanBeOfAFight() {
			id = f.groupIDStarting(start)
		}
		if id != "" {
			listed[id] = append(listed[id], f.Finding)
		}
	}
	return listed, nil
}

// CanBeOfAFight reports whether a fight over the finding's field tells of the finding too.
func (f Finding) CanBeOfAFight() bool {
	return f.Kind == model.KindOverride || f.Kind == model.KindComeback || f.Kind == model.KindDrift
}

// groupIDStarting tries the rounds of either side, since another period may have shown the other's. It is empty if neither fits.
func (f FoldedFinding) groupIDStarting(start string) string {
	ids := []string{f.GroupID()}
	if f.CountBack > 0 {
		back := f.Finding
		back.Manager, back.Username, back.Principal = f.OtherManager, f.OtherUsername, f.OtherPrincipal
		back.OtherManager, back.OtherUsername, back.OtherPrincipal = f.Manager, f.Username, f.Principal
		ids = append(ids, back.GroupID())
	}
	for _, id := range ids {
		if strings.HasPrefix(id, start) {
			return id
		}
	}
	return ""
}
