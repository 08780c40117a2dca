package query

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/fieldtrail/fieldtrail/internal/model"
	"github.com/fieldtrail/fieldtrail/internal/tool"
)

// What stands in a deploy's way and is no part of any one of its objects.

func (c *Checked) overrule(result model.Verdict, reason string) {
	c.Result, c.Reason, c.Evidence = result, Text(reason), model.Inferred // the log may lack the write that lifted it
	c.Changes, c.Reorders = []CheckedChange{}, nil
}

// noteDoubles warns of an object that several manifests describe.
func noteDoubles(rows []Checked) {
	const caveat = "Several manifests describe it. Each is tried alone, but a later one replaces an earlier one."
	count := map[model.Object]int{}
	for _, row := range rows {
		count[row.Object]++
	}
	for i, row := range rows {
		if count[row.Object] > 1 {
			rows[i].Caveats = append(rows[i].Caveats, caveat)
		}
	}
}

// home is a Namespace or a CRD, without which an object cannot be made.
type home struct {
	model.Object
	Deleted bool `json:"deleted"`
}

func homesOf(object model.Object) []model.Object {
	return []model.Object{namespaceOf(object), object.Definition()}
}

// heedHomes turns down what would be created in a namespace, or under a CRD, that is going or gone.
func heedHomes(ctx context.Context, source Source, rows []Checked) error {
	homes, remade := map[model.Object]bool{}, map[model.Object]bool{}
	for _, row := range rows {
		if row.Result != model.VerdictCreated {
			continue
		}
		remade[row.Object] = true
		for _, needed := range homesOf(row.Object) {
			homes[needed] = true
		}
	}
	lost, err := lostAmong(ctx, source, slices.Collect(maps.Keys(homes)))
	for i := range rows {
		row := &rows[i]
		for _, h := range lost {
			if row.Result == model.VerdictCreated && slices.Contains(homesOf(row.Object), h.Object) && !remade[h.Object] {
				row.lose(h)
			}
		}
	}
	return err
}

func lostAmong(ctx context.Context, source Source, homes []model.Object) ([]home, error) {
	if len(homes) == 0 {
		return nil, nil
	}
	params := Params{}
	scope := Filter{Objects: homes}.Where(params, "")
	return Select[home](ctx, source, Statement{`
		SELECT cluster, api_group, resource, name, deleted FROM objects
		WHERE name <> '' AND ` + scope + ` AND (deleted OR object_id IN (
			SELECT object_id FROM field_values WHERE path = '.metadata.deletionTimestamp' AND to_seq IS NULL AND ` + scope + `))
		ORDER BY ALL`, params})
}

func (c *Checked) lose(h home) {
	what := "its namespace"
	if h.IsCRD() {
		what = "its CRD"
	}
	switch {
	case !h.Deleted:
		c.overrule(model.VerdictRefused, what+" is being deleted, and takes no new objects")
	case tool.OfStyle(c.Deploy).Deploys.Prunes:
		// Such a tool can be told to make a namespace, and a chart can have CRDs that it does not render.
		c.overrule(model.VerdictUnknown, what+" was deleted, and is not among the manifests; it is refused unless the deploy makes that anew")
	default:
		c.overrule(model.VerdictRefused, what+" was deleted, and is not among the manifests")
	}
}

// heedPendingRevision tells of a release that has one. The evidence cannot show whether its run is still going, or has died.
func heedPendingRevision(ctx context.Context, source Source, cluster string, deployer model.DeployerName, rows []Checked) error {
	// A controller that embeds Helm clears such a revision by itself.
	isHeldUp := func(row Checked) bool {
		t := tool.OfStyle(row.Deploy)
		return row.deployer.MayBe(deployer) && t.Releases() && !t.Deploys.Unattended
	}
	if !slices.ContainsFunc(rows, isHeldUp) {
		return nil
	}
	revision, err := pendingRevision(ctx, source, cluster, deployer.Application())
	if err != nil || revision == 0 {
		return err
	}
	reason := fmt.Sprintf("revision %d of the release is still pending, and Helm begins no other until it ends or is rolled back", revision)
	for i, row := range rows {
		if isHeldUp(row) {
			rows[i].overrule(model.VerdictUnknown, reason)
		}
	}
	return nil
}

// pendingRevision is that of a release's last record if it is labelled as pending, and else zero.
func pendingRevision(ctx context.Context, source Source, cluster string, release model.Application) (int, error) {
	records, err := recordsOf(ctx, source, cluster, release)
	records = slices.DeleteFunc(records, func(r releaseRecord) bool { return r.Deleted })
	if err != nil || len(records) == 0 {
		return 0, err
	}
	last, params := records[len(records)-1], Params{}
	labels, err := Select[struct {
		Status string `json:"status"`
	}](ctx, source, Statement{`
		SELECT value ->> '$' AS status FROM field_values
		WHERE path = '.metadata.labels.status' AND to_seq IS NULL AND ` + Filter{Object: last.Object}.Where(params, ""), params})
	if err != nil || len(labels) == 0 || !(&model.Release{Status: labels[0].Status}).Pending() {
		return 0, err
	}
	return last.revision(), nil
}
