// Package auditpolicy recommends an audit policy, and says what an existing one
// lets fieldtrail answer. It asks the API server's own evaluator.
package auditpolicy

import (
	_ "embed" // for the recommended policy
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	auditinternal "k8s.io/apiserver/pkg/apis/audit"
	auditv1 "k8s.io/apiserver/pkg/apis/audit/v1"
	"k8s.io/apiserver/pkg/audit"
	"k8s.io/apiserver/pkg/audit/policy"

	"github.com/fieldtrail/fieldtrail/internal/model"
)

// Recommended is a policy that logs every write in full, except credentials and noise.
//
//go:embed recommended.yaml
var Recommended string

// Report is what a policy lets fieldtrail answer.
type Report struct {
	Rows []Row
	// Warnings are whole sentences, each with what to do.
	Warnings []string
}

// Row is how one sort of write is logged.
type Row struct {
	Writes string `json:"writes"`
	// When narrows the row to some verbs, users, namespaces or names. It is empty for the general case.
	When          string `json:"when"`
	Level         string `json:"level"`
	ManagedFields bool   `json:"managed_fields"`
	// Evidence is the best grade of ownership to be had. It is nil if there is none.
	Evidence *model.Evidence `json:"evidence"`
	Answers  string          `json:"answers"`
}

// Check evaluates a policy, given as YAML or JSON.
func Check(text []byte) (Report, error) {
	loaded, warnings, err := load(text)
	if err != nil {
		return Report{}, err
	}
	e := evaluator{policy.NewPolicyRuleEvaluator(loaded), circumstancesOf(loaded)}
	report := Report{Warnings: append(warnings, e.warnings()...)}
	for _, subject := range e.subjects(loaded) {
		report.Rows = append(report.Rows, e.rows(subject)...)
	}
	return report, nil
}

// load reads a policy as the API server does. The server only logs a misspelt
// field, although ignoring one widens its rule; here it becomes a warning.
func load(text []byte) (loaded *auditinternal.Policy, warnings []string, err error) {
	var written auditv1.Policy
	decoder := serializer.NewCodecFactory(audit.Scheme, serializer.EnableStrict).UniversalDeserializer()
	_, _, err = decoder.Decode(text, nil, &written)
	strict := runtime.IsStrictDecodingError(err)
	isOtherKind := (err == nil || strict) && written.GroupVersionKind() != auditv1.SchemeGroupVersion.WithKind("Policy")
	switch {
	case runtime.IsNotRegisteredError(err), isOtherKind:
		return nil, nil, fmt.Errorf("it is not a Policy of %s", auditv1.SchemeGroupVersion)
	case strict:
		warnings = append(warnings, fmt.Sprintf("The API server ignores part of this policy (%s); correct it.",
			strings.TrimPrefix(err.Error(), "strict decoding error: ")))
		if text, err = json.Marshal(written); err != nil {
			return nil, nil, err
		}
	}
	loaded, err = policy.LoadPolicyFromBytes(text)
	return loaded, warnings, err
}

// treatment is how a request is logged, as far as that decides what can be known.
type treatment struct {
	level         auditinternal.Level
	managedFields bool
	completed     bool
}

func treatmentOf(config audit.RequestAuditConfig) treatment {
	if config.Level == auditinternal.LevelNone {
		return treatment{level: config.Level}
	}
	return treatment{
		level:         config.Level,
		managedFields: config.Level == auditinternal.LevelRequestResponse && !config.OmitManagedFields,
		completed:     !slices.Contains(config.OmitStages, auditinternal.StageResponseComplete),
	}
}

func (t treatment) row(writes, when string) Row {
	row := Row{Writes: writes, When: when, Level: string(t.level), ManagedFields: t.managedFields}
	switch {
	case t.level == auditinternal.LevelNone:
		row.Answers = "no users; snapshots give values and managers"
	case !t.completed:
		row.Answers = "who tried, not what came of it: ResponseComplete is omitted"
	case t.managedFields:
		row.Evidence, row.Answers = new(model.Observed), "every value, owner and user"
	case t.level == auditinternal.LevelRequestResponse:
		row.Evidence, row.Answers = new(model.Replayed), "every value and user; owners are computed"
	case t.level == auditinternal.LevelRequest:
		row.Evidence, row.Answers = new(model.Replayed), "every user; values and owners are computed"
	default:
		row.Evidence, row.Answers = new(model.Inferred), "who wrote the object; which fields needs snapshots"
	}
	return row
}
