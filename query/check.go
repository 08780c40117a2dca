package query

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/fieldtrail/fieldtrail/internal/clock"
	"github.com/fieldtrail/fieldtrail/internal/finding"
	"github.com/fieldtrail/fieldtrail/internal/model"
	"github.com/fieldtrail/fieldtrail/internal/prose"
)

// Checked is what deploying one manifest would do.
type Checked struct {
	model.Object
	Result   model.Verdict   `json:"result"`
	Evidence model.Evidence  `json:"evidence"`
	Changes  []CheckedChange `json:"changes"`
	// Reorders are the lists whose items change places. They are no leaves, and so not among Changes.
	Reorders []CheckedChange `json:"reorders,omitempty"`
	// Findings are those above info, the worst first.
	Findings []CheckedFinding `json:"findings"`
	// Reason says why the deploy is refused or skipped, or why nothing can be told.
	Reason  Text              `json:"reason"`
	Caveats []string          `json:"caveats"`
	Deploy  model.DeployStyle `json:"deploy"`
	// AsOf is the time of the object's last evidence.
	AsOf *time.Time `json:"as_of"`
	// Source is the manifest's file and line. It is empty for an object that the manifests lack.
	Source string `json:"source"`
	model.Aftermath
	// Idle is set on what the deploy passes over, such as a hook that it does not run.
	Idle bool `json:"-"`

	deployer model.DeployerName
	// knownAt is when the object was last known to be as it is, or not to exist.
	knownAt time.Time
}

func (c Checked) isNamespace() bool { return c.Group == "" && c.Resource == "namespaces" }

// mayBeNew reports whether the evidence shows no such object standing.
func (c Checked) mayBeNew() bool {
	return c.Result == model.VerdictCreated || c.Result == model.VerdictUnknown && c.AsOf == nil
}

// CheckedChange is a leaf whose value would change, with the finding that this would raise, and whose value it is.
type CheckedChange struct {
	Path          string      `json:"path"`
	Old           model.Value `json:"old_value"`
	New           model.Value `json:"new_value"`
	Kind          Text        `json:"kind"`
	OtherManager  Text        `json:"other_manager"`
	OtherUsername Text        `json:"other_username"`

	Parsed  model.Path `json:"-"`
	Routine bool       `json:"-"`
}

// CheckedFinding is a finding that a deploy would raise.
type CheckedFinding struct {
	Kind     model.FindingKind `json:"kind"`
	Severity model.Severity    `json:"severity"`
	Path     Text              `json:"path"`
	Old      model.Value       `json:"old_value"`
	New      model.Value       `json:"new_value"`
	Reverts  bool              `json:"reverts"`
	Webhook  Text              `json:"webhook"`

	OtherManager  Text       `json:"other_manager"`
	OtherUsername Text       `json:"other_username"`
	OtherAuditID  Text       `json:"other_audit_id"`
	OtherAt       *time.Time `json:"other_ts"`
	Summary       string     `json:"summary"`
	Advice        string     `json:"advice"`
	// Acknowledged is the reason of the user's rule that acknowledges the finding.
	Acknowledged Text `json:"acknowledged"`

	Parsed      model.Path   `json:"-"`
	Words       prose.Phrase `json:"-"`
	LostEntries model.Value  `json:"-"`

	// row and repeats are what Summary and Words are made of.
	row     finding.Row
	repeats int
}

func (f *CheckedFinding) reword() {
	f.row.Old, f.row.New, f.row.LostEntries = f.Old, f.New, f.LostEntries
	f.Words = f.row.Forewarning(f.repeats)
	f.Summary = "The deploy " + f.Words.String() + "."
}

// Severity is that of the worst finding that is not acknowledged. A refusal fails the deploy, and counts as medium whatever its cause.
func (c Checked) Severity() (worst model.Severity) {
	if len(c.Findings) > 0 && c.Findings[0].Acknowledged == "" {
		worst = c.Findings[0].Severity
	}
	if c.Result == model.VerdictRefused && worst != model.High {
		return model.Medium
	}
	return worst
}

// Try plays deploys on a source that holds evidence, as a database and a server do.
func Try(ctx context.Context, source Source, trials []model.Trial) ([]model.Prediction, error) {
	source, _ = unveil(source)
	trier, ok := source.(interface {
		Try(context.Context, []model.Trial) ([]model.Prediction, error)
	})
	if !ok {
		return nil, errors.New("a deploy can be checked only against a database, a server or a live cluster")
	}
	return trier.Try(ctx, trials)
}

// Check says what each deploy would do, in their order.
func Check(ctx context.Context, source Source, trials []model.Trial) ([]Checked, error) {
	emptyAt, err := emptyNamespaces(ctx, source, trials)
	if err != nil {
		return nil, err
	}
	trials = slices.Clone(trials)
	for i, trial := range trials {
		if _, known := emptyAt[namespaceOf(trial.Object)]; known {
			trials[i].Missing = cmp.Or(trial.Missing, model.Inferred)
		}
	}
	rows, err := tryEach(ctx, source, trials)
	if err != nil {
		return nil, err
	}
	for i, row := range rows {
		rows[i].knownAt = clock.Later(row.knownAt, emptyAt[namespaceOf(row.Object)])
	}
	noteDoubles(rows)
	return rows, heedHomes(ctx, source, rows)
}

func tryEach(ctx context.Context, source Source, trials []model.Trial) ([]Checked, error) {
	if len(trials) == 0 {
		return nil, nil
	}
	predictions, err := Try(ctx, source, trials)
	if err != nil {
		return nil, err
	}
	if len(predictions) != len(trials) {
		return nil, fmt.Errorf("%d deploys were asked about, and %d answered", len(trials), len(predictions))
	}
	rows := make([]Checked, len(trials))
	for i, prediction := range predictions {
		rows[i] = checked(trials[i].Object, prediction)
	}
	return rows, nil
}

func checked(object model.Object, p model.Prediction) Checked {
	row := Checked{
		Object: object, Result: p.Verdict, Evidence: p.Evidence, Deploy: p.Style,
		Reason: Text(p.Reason), Caveats: append([]string{}, p.Caveats...), knownAt: p.AsOf, Idle: p.Idle, deployer: p.Deployer,
		AsOf: moment(p.AsOf), Changes: []CheckedChange{}, Findings: []CheckedFinding{},
	}
	raised := map[model.Path]model.PredictedFinding{}
	for _, f := range p.Findings {
		if raised[f.Path].Kind != model.KindOverride {
			raised[f.Path] = f
		}
		if f.Severity != model.Info && !f.Companion {
			row.Findings = append(row.Findings, checkedFinding(object, f))
		}
	}
	slices.SortStableFunc(row.Findings, func(a, b CheckedFinding) int { return cmp.Compare(b.Severity.Rank(), a.Severity.Rank()) })
	for _, c := range p.Changes {
		f := raised[c.Path]
		change := CheckedChange{
			Path: c.Path.String(), Old: c.Old, New: c.New, Parsed: c.Path, Routine: c.Routine,
			Kind: Text(f.Kind), OtherManager: Text(f.Other.Manager), OtherUsername: Text(f.Other.Username),
		}
		if c.Reorder {
			row.Reorders = append(row.Reorders, change)
		} else {
			row.Changes = append(row.Changes, change)
		}
	}
	return row
}

func checkedFinding(object model.Object, f model.PredictedFinding) CheckedFinding {
	found := CheckedFinding{
		Kind: f.Kind, Severity: f.Severity, Path: Text(f.Path.String()), Parsed: f.Path, Advice: f.Advice,
		Old: f.Old, New: f.New, LostEntries: f.LostEntries, Reverts: f.Reverts, Webhook: Text(f.Webhook),
		OtherManager: Text(f.Other.Manager), OtherUsername: Text(f.Other.Username),
		OtherAuditID: Text(f.OtherAuditID), OtherAt: moment(f.OtherAt),
		row: finding.Row{Object: object, Finding: f.Finding}, repeats: f.Repeats,
	}
	found.Advice = cmp.Or(found.Advice, found.row.Advice().String())
	found.reword()
	return found
}

func moment(at time.Time) *time.Time {
	if at.IsZero() {
		return nil
	}
	return new(at.UTC())
}

// Resources tells, without a cluster to ask, which resource a kind is stored as.
type Resources struct{ known []knownResource }

type knownResource struct {
	Group      string `json:"api_group"`
	Resource   string `json:"resource"`
	Kind       string `json:"kind"`
	Namespaced bool   `json:"namespaced"`
}

// ResourcesOf lists the resources that a cluster's evidence has.
func ResourcesOf(ctx context.Context, source Source, cluster string) (Resources, error) {
	known, err := Select[knownResource](ctx, source, Statement{`
		SELECT api_group, resource, any_value(kind) AS kind, coalesce(bool_or(namespace <> ''), true) AS namespaced
		FROM (SELECT DISTINCT api_group, resource, namespace FROM steps WHERE cluster = $cluster AND name <> '') stored
		FULL JOIN (FROM resource_names WHERE cluster = $cluster) defined USING (api_group, resource)
		GROUP BY ALL`, Params{"cluster": cluster}})
	return Resources{known}, err
}

// clusterWideKinds are the built-in kinds that manifests hold and that have no namespace, by their group.
// The evidence tells the scope only of the resources that it has.
var clusterWideKinds = map[string][]string{
	"":                          {"Namespace", "Node", "PersistentVolume"},
	"rbac.authorization.k8s.io": {"ClusterRole", "ClusterRoleBinding"},
	"apiextensions.k8s.io":      {"CustomResourceDefinition"},
	"apiregistration.k8s.io":    {"APIService"},
	"storage.k8s.io":            {"StorageClass", "CSIDriver", "VolumeAttributesClass"},
	"scheduling.k8s.io":         {"PriorityClass"},
	"node.k8s.io":               {"RuntimeClass"},
	"networking.k8s.io":         {"IngressClass", "ServiceCIDR"},
	"resource.k8s.io":           {"DeviceClass"},
	"admissionregistration.k8s.io": {
		"MutatingWebhookConfiguration", "ValidatingWebhookConfiguration", "ValidatingAdmissionPolicy", "ValidatingAdmissionPolicyBinding",
		"MutatingAdmissionPolicy", "MutatingAdmissionPolicyBinding",
	},
	"flowcontrol.apiserver.k8s.io": {"FlowSchema", "PriorityLevelConfiguration"},
}

// Place names the object that a manifest stands for. The namespace is dropped if its resource has none.
func (r Resources) Place(kind schema.GroupVersionKind, object model.Object) model.Object {
	guess, _ := meta.UnsafeGuessKindToResource(kind)
	object.Group, object.Resource = kind.Group, guess.Resource
	if slices.Contains(clusterWideKinds[kind.Group], kind.Kind) {
		object.Namespace = ""
	}
	lower := strings.ToLower(kind.Kind)
	for _, known := range r.known {
		plurals := []string{guess.Resource, lower, lower + "s", lower + "es"}
		fits := known.Kind == kind.Kind || known.Kind == "" && slices.Contains(plurals, known.Resource)
		if known.Group != kind.Group || !fits {
			continue
		}
		object.Resource = known.Resource
		if !known.Namespaced {
			object.Namespace = ""
		}
		break
	}
	return object
}

// unknownWishes lists the objects that were edited by hand although a server-side applier deploys them,
// and of whose manifest the evidence shows only what the applier still owns.
func unknownWishes(ctx context.Context, source Source) ([]model.Object, error) {
	return Select[model.Object](ctx, source, Statement{SQL: `
		SELECT cluster, api_group, resource, namespace, name FROM ownership
		WHERE to_seq IS NULL AND object_id NOT IN (SELECT object_id FROM findings WHERE kind = 'drift')
		GROUP BY ALL
		HAVING bool_or(operation = 'Apply' AND subresource = '' AND manager <> 'kubectl-last-applied'
				AND manager NOT IN (SELECT manager FROM tools WHERE unit = 'release'))
			AND bool_or(operation = 'Update' AND subresource <> 'status' AND (manager LIKE 'kubectl%' OR manager = 'k9s')
				AND manager NOT IN ('kubectl-client-side-apply', 'kubectl-create', 'kubectl-rollout'))
		ORDER BY ALL`})
}
