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

	"github.com/fieldtrail/fieldtrail/internal/finding"
	"github.com/fieldtrail/fieldtrail/internal/model"
)

// Checked is what deploying one manifest would do.
type Checked struct {
	model.Object
	Result   model.Verdict   `json:"result"`
	Evidence model.Evidence  `json:"evidence"`
	Changes  []CheckedChange `json:"changes"`
	// Findings are those above info, the worst first.
	Findings []CheckedFinding `json:"findings"`
	// Reason says why the deploy is refused or skipped, or why nothing can be told.
	Reason  Text              `json:"reason"`
	Caveats []string          `json:"caveats"`
	Deploy  model.DeployStyle `json:"deploy"`
	// AsOf is the time of the object's last evidence.
	AsOf *time.Time `json:"as_of"`
	// Source is the manifest's file and line.
	Source string `json:"source"`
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

	Parsed model.Path     `json:"-"`
	Words  finding.Phrase `json:"-"`

	actor, other model.Actor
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
	born, err := Select[model.Object](ctx, source, Statement{SQL: `
		SELECT DISTINCT cluster, name AS namespace FROM steps WHERE resource = 'namespaces' AND api_group = '' AND kind = 'write' AND created`})
	if err != nil {
		return nil, err
	}
	// A log that has a namespace from its beginning would show any object in it.
	logged := map[model.Object]bool{}
	for _, namespace := range born {
		logged[namespace] = true
	}
	trials = slices.Clone(trials)
	for i, trial := range trials {
		if trial.Missing == "" && logged[model.Object{Cluster: trial.Object.Cluster, Namespace: trial.Object.Namespace}] {
			trials[i].Missing = model.Inferred
		}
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
		Object: object, Result: p.Verdict, Evidence: p.Evidence, Reason: Text(p.Reason), Caveats: append([]string{}, p.Caveats...), Deploy: p.Style,
		AsOf: moment(p.AsOf), Changes: make([]CheckedChange, len(p.Changes)), Findings: []CheckedFinding{},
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
	for i, c := range p.Changes {
		f := raised[c.Path]
		row.Changes[i] = CheckedChange{
			Path: c.Path.String(), Old: c.Old, New: c.New, Parsed: c.Path, Routine: c.Routine,
			Kind: Text(f.Kind), OtherManager: Text(f.Other.Manager), OtherUsername: Text(f.Other.Username),
		}
	}
	return row
}

func checkedFinding(object model.Object, f model.PredictedFinding) CheckedFinding {
	words := finding.Row{Object: object, Finding: f.Finding}.Forewarning(f.Repeats)
	return CheckedFinding{
		Kind: f.Kind, Severity: f.Severity, Path: Text(f.Path.String()), Old: f.Old, New: f.New, Reverts: f.Reverts, Webhook: Text(f.Webhook),
		OtherManager: Text(f.Other.Manager), OtherUsername: Text(f.Other.Username), OtherAuditID: Text(f.OtherAuditID), OtherAt: moment(f.OtherAt),
		Summary: "The deploy " + words.String() + ".", Advice: f.Advice, Parsed: f.Path, Words: words, actor: f.Actor, other: f.Other,
	}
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

// Place names the object that a manifest stands for. The namespace is dropped if its resource has none.
func (r Resources) Place(kind schema.GroupVersionKind, object model.Object) model.Object {
	guess, _ := meta.UnsafeGuessKindToResource(kind)
	object.Group, object.Resource = kind.Group, guess.Resource
	lower := strings.ToLower(kind.Kind)
	for _, known := range r.known {
		if known.Group == kind.Group && (known.Kind == kind.Kind || known.Kind == "" && slices.Contains([]string{guess.Resource, lower, lower + "s", lower + "es"}, known.Resource)) {
			if object.Resource = known.Resource; !known.Namespaced || known.Resource == "namespaces" {
				object.Namespace = ""
			}
			break
		}
	}
	return object
}

// UnknownWishes lists the objects that were edited by hand although a server-side applier deploys them,
// and of whose manifest the evidence shows only what the applier still owns.
func UnknownWishes(ctx context.Context, source Source) ([]model.Object, error) {
	return Select[model.Object](ctx, source, Statement{SQL: `
		SELECT cluster, api_group, resource, namespace, name FROM ownership
		WHERE to_seq IS NULL AND object_id NOT IN (SELECT object_id FROM findings WHERE kind = 'drift')
		GROUP BY ALL
		HAVING bool_or(operation = 'Apply' AND subresource = '' AND manager NOT IN ('helm', 'helm-controller', 'kubectl-last-applied'))
			AND bool_or(operation = 'Update' AND subresource <> 'status' AND (manager LIKE 'kubectl%' OR manager = 'k9s')
				AND manager NOT IN ('kubectl-client-side-apply', 'kubectl-create', 'kubectl-rollout'))
		ORDER BY ALL`})
}
