package query

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/fieldtrail/fieldtrail/analyze"
	"github.com/fieldtrail/fieldtrail/internal/model"
)

// Proposal is some manifests that are about to be deployed together.
type Proposal struct {
	Cluster string
	Trials  []model.Trial
	// Named is the application that the user has named, if any.
	Named model.DeployerName
	// Whole is set if the manifests are all that their application is to have.
	Whole bool
	// Live is set if each member of the application was looked for in the cluster just now.
	Live bool
}

// CheckedDeploy is what a proposal would do.
type CheckedDeploy struct {
	// Objects begin with those of the trials, in their order. Those that the manifests lack follow.
	Objects []Checked
	// Partial has the applications of which the manifests may be only a part.
	Partial []PartialInput
	// BlindSpots could hide a deletion.
	BlindSpots []BlindSpot
}

// PartialInput is the objects that an application would delete if some manifests were all that it has.
type PartialInput struct {
	Deployer model.DeployerName
	Lacks    []model.Object
}

// CheckDeploy says what deploying the manifests would do to their objects, and to those of their application that they lack.
func CheckDeploy(ctx context.Context, source Source, p Proposal) (deploy CheckedDeploy, err error) {
	if err := p.describeRelease(ctx, source); err != nil {
		return deploy, err
	}
	deploy.Objects, err = Check(ctx, source, p.Trials)
	if err != nil {
		return deploy, err
	}
	deployers := p.deployers(deploy.Objects)
	if p.Whole && len(deployers) == 0 {
		deploy.BlindSpots = append(deploy.BlindSpots, blindSpot("None of these objects belongs to a release, an Application or a "+
			"Kustomization, so nothing shows what the deploy deletes. Name a release with --release, or leave out --prune."))
	}
	var removals []model.Trial
	for i, deployer := range deployers {
		members, err := membersOf(ctx, source, p.Cluster, deployer)
		if err != nil {
			return deploy, err
		}
		lacks := p.removalsOf(lacking(members, p.Trials))
		switch {
		case p.Whole && i == 0:
			removals = lacks
		case len(lacks) > 0:
			deploy.Partial = append(deploy.Partial, PartialInput{deployer, objectsTried(lacks)})
		}
	}
	if len(removals) > 0 {
		deploy.Objects, err = p.checkWith(ctx, source, removals)
	}
	if err != nil || len(deployers) == 0 {
		return deploy, err
	}
	return deploy, heedPendingRevision(ctx, source, p.Cluster, deployers[0], deploy.Objects)
}

// describeRelease tells the trials whether the release that was named exists, and how it was last deployed.
func (p *Proposal) describeRelease(ctx context.Context, source Source) error {
	if p.Named == "" {
		return nil
	}
	members, err := membersOf(ctx, source, p.Cluster, p.Named)
	var style *model.DeployStyle
	if len(members) > 0 {
		style = &members[0].Membership.Style
	}
	p.Trials = slices.Clone(p.Trials)
	for i := range p.Trials {
		p.Trials[i].Installs, p.Trials[i].ReleaseStyle = len(members) == 0, style
	}
	return err
}

// deployers lists the applications that the objects belong to. The first is the one that is being
// deployed: the one that was named, or else the one that has the most of them.
func (p Proposal) deployers(objects []Checked) []model.DeployerName {
	counts := map[model.DeployerName]int{}
	for _, object := range objects {
		if object.deployer.Named() && (p.Named == "" || object.deployer.MayBe(p.Named)) {
			counts[object.deployer]++
		}
	}
	found := slices.SortedFunc(maps.Keys(counts), func(a, b model.DeployerName) int { return cmp.Or(counts[b]-counts[a], cmp.Compare(a, b)) })
	named := p.Named.Application()
	switch {
	case p.Named == "":
		return found
	case named.Namespace == "" && len(found) > 0:
		return found[:1]
	case named.Namespace == "": // releases of this name in other namespaces are not meant
		for _, trial := range p.Trials {
			named.Namespace = cmp.Or(named.Namespace, trial.Object.Namespace)
		}
		named.Namespace = cmp.Or(named.Namespace, "default")
	}
	return []model.DeployerName{model.NameDeployer(p.Named.Kind(), named)}
}

func (p Proposal) removalsOf(members []member) (removals []model.Trial) {
	for _, m := range members {
		if !p.Live || m.Membership.Presence == model.Present {
			removals = append(removals, model.Trial{Object: m.Object, Leaves: &m.Membership})
		}
	}
	return removals
}

func objectsTried(trials []model.Trial) (objects []model.Object) {
	for _, trial := range trials {
		objects = append(objects, trial.Object)
	}
	return objects
}

// checkWith tries the manifests again along with the removals, since those give a controller reason to deploy.
func (p Proposal) checkWith(ctx context.Context, source Source, removals []model.Trial) ([]Checked, error) {
	rows, err := Check(ctx, source, slices.Concat(p.Trials, removals))
	if err != nil {
		return nil, err
	}
	neverThere := func(row Checked) bool { return row.Result == model.VerdictUnchanged && row.Reason == "" }
	rows = slices.Concat(rows[:len(p.Trials)], slices.DeleteFunc(rows[len(p.Trials):], neverThere))
	var deleted, defined []model.Object
	for _, row := range rows {
		if row.Result == model.VerdictDeleted {
			deleted = append(deleted, row.Object)
		}
	}
	if len(deleted) == 0 {
		return rows, nil
	}
	if slices.ContainsFunc(deleted, model.Object.IsCRD) {
		defined, err = Select[model.Object](ctx, source, Statement{`
			SELECT DISTINCT cluster, api_group, resource, namespace FROM objects WHERE cluster = $cluster AND NOT deleted`,
			Params{"cluster": p.Cluster}})
		if err != nil {
			return nil, err
		}
	}
	var namespaces []string
	for _, collection := range defined {
		if slices.Contains(deleted, collection.Definition()) {
			namespaces = append(namespaces, collection.Namespace)
		}
	}
	aftermaths, err := analyze.Aftermaths(FactsOf(ctx, source, p.Cluster), deleted, p.Trials, namespaces)
	addAftermaths(rows, aftermaths)
	return rows, err
}

// addAftermaths raises each deletion that reaches other objects, and marks the rows of those that it takes with it.
func addAftermaths(rows []Checked, aftermaths map[model.Object]model.Aftermath) {
	takenBy := map[model.Object]model.Object{}
	for deleted, aftermath := range aftermaths {
		for _, taken := range aftermath.Takes {
			takenBy[taken] = deleted
		}
	}
	for i := range rows {
		row := &rows[i]
		if taker, taken := takenBy[row.Object]; taken {
			row.Result, row.Reason = model.VerdictDeleted, Text("it goes with "+taker.String())
			row.Changes, row.Reorders, row.Findings = []CheckedChange{}, nil, []CheckedFinding{}
		}
		if aftermath, reaches := aftermaths[row.Object]; reaches {
			row.Aftermath, row.Findings[0].Severity = aftermath, model.High
		}
	}
}
