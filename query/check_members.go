package query

import (
	"context"
	"slices"
	"strconv"

	"github.com/tidwall/gjson"

	"github.com/fieldtrail/fieldtrail/internal/model"
)

// member is an object of an application.
type member struct {
	Object     model.Object     `json:"object"`
	Membership model.Membership `json:"membership"`
}

// membersOf lists the objects that an application has at the end of the evidence.
func membersOf(ctx context.Context, source Source, cluster string, deployer model.DeployerName) ([]member, error) {
	all, err := selectStructs[member](factSource{ctx: ctx, source: source}, Statement{`
		SELECT {object: ` + objectAsJSON + `, membership: json_extract(fact, '$.Member')} FROM internal.object_facts
		WHERE cluster = $cluster AND starts_with(fact, '{"Member":')
			AND json_extract_string(fact, '$.Member.Application.name') = $name
		ORDER BY namespace, resource, name`, Params{"cluster": cluster, "name": deployer.Application().Name}})
	if err != nil {
		return nil, err
	}
	all = withoutDoubles(slices.DeleteFunc(all, func(m member) bool { return !m.Membership.Deployer.MayBe(deployer) }))
	last := lastListing(all)
	since, err := releaseSince(ctx, source, cluster, last)
	if err != nil || since.isGone {
		return nil, err
	}
	// What has gone is no member, and nor is what the last deployed revision no longer lists.
	return slices.DeleteFunc(all, func(m member) bool {
		is := m.Membership
		addedSince := is.Revision == 0 && is.Since.After(last.Since) && !since.onlyFailed
		return is.Presence == model.Departed || is.Revision != last.Revision && !addedSince
	}), nil
}

// lastListing is that of a release's last deployed revision. It is zero if the evidence has no record of one.
func lastListing(all []member) (last model.Membership) {
	for _, m := range all {
		if m.Membership.Revision != 0 && m.Membership.Since.After(last.Since) {
			last = m.Membership
		}
	}
	return last
}

// releaseFate is what became of a release after a revision was deployed.
type releaseFate struct {
	// isGone is set if all its records were deleted, so that the next deploy installs it and deletes nothing.
	isGone bool
	// onlyFailed is set if there were later revisions, and all failed. An upgrade takes no notice of what those added.
	onlyFailed bool
}

func releaseSince(ctx context.Context, source Source, cluster string, last model.Membership) (fate releaseFate, _ error) {
	if last.Revision == 0 {
		return fate, nil
	}
	records, err := recordsOf(ctx, source, cluster, last.Application)
	if err != nil {
		return fate, err
	}
	params := Params{
		"cluster": cluster, "namespace": last.Application.Namespace, "name": last.Application.Name, "revision": strconv.Itoa(last.Revision),
	}
	later, err := Select[struct {
		Status model.DeployStatus `json:"status"`
	}](ctx, source, Statement{`
		SELECT DISTINCT status FROM deploys
		WHERE cluster = $cluster AND namespace = $namespace AND name = $name AND try_cast(revision AS INTEGER) > $revision::INTEGER`, params})
	fate.isGone = len(records) > 0 && !slices.ContainsFunc(records, func(r releaseRecord) bool { return !r.Deleted })
	fate.onlyFailed = len(later) == 1 && later[0].Status == model.DeployFailed
	return fate, err
}

// releaseRecord is the object that holds one revision of a release.
type releaseRecord struct {
	model.Object
	Deleted bool `json:"deleted"`
}

func (r releaseRecord) revision() int {
	_, revision, _ := r.ReleaseRecord()
	return revision
}

// recordsOf lists a release's records, by their revision.
func recordsOf(ctx context.Context, source Source, cluster string, release model.Application) ([]releaseRecord, error) {
	named, err := Select[releaseRecord](ctx, source, Statement{`
		SELECT cluster, resource, namespace, name, deleted FROM objects
		WHERE cluster = $cluster AND namespace = $namespace AND contains(name, $name)`,
		Params{"cluster": cluster, "namespace": release.Namespace, "name": release.Name}})
	records := slices.DeleteFunc(named, func(r releaseRecord) bool {
		of, _, isRecord := r.ReleaseRecord()
		return !isRecord || of != release
	})
	slices.SortFunc(records, func(a, b releaseRecord) int { return a.revision() - b.revision() })
	return records, err
}

// identity is all that a manifest says of which object it is, but for the namespace.
type identity struct{ group, kind, name string }

func (m member) identity() identity {
	return identity{m.Object.Group, m.Membership.Kind, m.Object.Name}
}

// withoutDoubles picks between the two objects, one in a namespace and one in none, that a
// release record stands for where it cannot tell which the kind is.
func withoutDoubles(all []member) []member {
	seen, namespaced := map[identity]bool{}, map[identity]bool{}
	for _, m := range all {
		seen[m.identity()] = seen[m.identity()] || m.Membership.Presence != model.OnlyListed
		namespaced[m.identity()] = namespaced[m.identity()] || m.Object.Namespace != ""
	}
	return slices.DeleteFunc(all, func(m member) bool {
		hasBetter := seen[m.identity()] || m.Object.Namespace == "" && namespaced[m.identity()]
		return m.Membership.Presence == model.OnlyListed && hasBetter
	})
}

// lacking picks the members that are not among the trials.
func lacking(members []member, trials []model.Trial) []member {
	namespaces := map[identity][]string{}
	tried := map[model.Object]bool{}
	for _, trial := range trials {
		id := identity{trial.Object.Group, gjson.Get(string(trial.Manifest), "kind").Str, trial.Object.Name}
		namespaces[id], tried[trial.Object] = append(namespaces[id], trial.Object.Namespace), true
	}
	return slices.DeleteFunc(slices.Clone(members), func(m member) bool {
		mayBeIt := func(namespace string) bool {
			return namespace == m.Object.Namespace || namespace == "" || m.Object.Namespace == ""
		}
		return tried[m.Object] || slices.ContainsFunc(namespaces[m.identity()], mayBeIt)
	})
}
