package replay

import (
	"fmt"
	"reflect"
	"slices"
	"strings"

	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	kjson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/fieldtrail/fieldtrail/analyze/internal/object"
	"github.com/fieldtrail/fieldtrail/internal/model"
	"github.com/fieldtrail/fieldtrail/internal/spell"
	"github.com/fieldtrail/fieldtrail/internal/tool"
)

// Refusal is a deploy turned down for another reason than a conflict.
type Refusal struct {
	Reason string
	// Objections are those of the server's validation, as an audit log would show them.
	Objections []model.Objection
	// validIfNew is set if the server would create the same object.
	validIfNew bool
}

// Immutable reports whether a deploy is refused for a field that cannot change. It may be asked of no refusal.
func (r *Refusal) Immutable() bool { return r != nil && r.validIfNew }

// Mistyped returns why the server could not decode a manifest of a built-in kind, or nil.
func Mistyped(kind *object.Kind, manifest model.Value) error {
	goType, unknown := scheme.Scheme.New(kind.GVK)
	if unknown != nil || kind.GVK.Kind == "Secret" { // redacted values are not base64
		return nil //nolint:nilerr // only a Go type can tell
	}
	return kjson.Unmarshal([]byte(manifest), goType)
}

// mostFaultsTold keeps the reason for a refusal to a few lines.
const mostFaultsTold = 3

// invalid returns why the server would not let live become next, or nil.
func (d Deploy) invalid(live, next model.Value) *Refusal {
	otherSchema := d.Kind.StoredVersion() != "" && object.VersionOf(d.Manifest) != d.Kind.GVK.Version
	if otherSchema || object.Equal(live, next) {
		return nil
	}
	var (
		refusal Refusal
		told    []string
	)
	for _, fault := range d.Kind.Validate(live, next) {
		words := describe(fault)
		if d.mayBeOurs(fault, next) || slices.Contains(told, words) {
			continue
		}
		told = append(told, words)
		rule := fault.Detail[strings.LastIndex(fault.Detail, ":")+1:]
		objection := model.Objection{Field: fault.Field, Reason: string(fault.Type), Rule: strings.TrimSpace(rule)}
		refusal.Objections = append(refusal.Objections, objection)
	}
	if len(told) == 0 {
		return nil
	}
	if len(told) > mostFaultsTold {
		told = append(told[:mostFaultsTold], "and "+spell.Count(len(told)-mostFaultsTold, "more fault"))
	}
	refusal.Reason = "the server finds it invalid: " + strings.Join(told, "; ")
	isReal := func(fault *field.Error) bool { return !d.mayBeOurs(fault, next) }
	refusal.validIfNew = live != model.Absent && !slices.ContainsFunc(d.Kind.Validate(model.Absent, next), isReal)
	return &refusal
}

// mayBeOurs reports whether a fault may come from how little is known of the object, and not from the object.
func (d Deploy) mayBeOurs(fault *field.Error, next model.Value) bool {
	if fault.Type == field.ErrorTypeForbidden || strings.Contains(fault.Detail, apivalidation.FieldImmutableErrorMsg) {
		return false // these hold whatever the value is
	}
	if d.Inexact || next.IsSealed() {
		return true
	}
	value, _ := d.Kind.Lookup(next, d.Kind.Validated(next, fault.Field))
	if d.tool().Deploys.Render != nil && tool.HasVariable(model.Value(scalarIn(fault))) {
		return true // the tool may fill it in
	}
	hashAt := strings.Index(string(value), `"`+model.RedactedPrefix)
	// A custom resource's rule may read any value below its field.
	return hashAt == 0 || hashAt > 0 && !d.Kind.BuiltIn || strings.HasPrefix(scalarIn(fault), `"`+model.RedactedPrefix)
}

// describe words a fault as the server does, but without its examples, and without whole structs and their diffs.
func describe(fault *field.Error) string {
	detail, _, _ := strings.Cut(fault.Detail, "\n")
	detail, _, _ = strings.Cut(detail, " (e.g. ")
	detail = strings.TrimPrefix(detail, fault.Field+" in body ")
	sort, value := fault.Type.String(), scalarIn(fault)
	if value == "" && fault.Type != field.ErrorTypeRequired {
		sort = strings.TrimSuffix(sort, " value") // or the next word would be read as the value, and masked
	}
	parts := []string{fault.Field, sort, value, strings.TrimSuffix(detail, ".")}
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" || part == "<nil>" }), ": ")
}

// scalarIn spells the value that a fault is about, if that is a short string or a number.
func scalarIn(fault *field.Error) string {
	const longest = 100
	value := reflect.Indirect(reflect.ValueOf(fault.BadValue))
	switch {
	case fault.Type == field.ErrorTypeTooLong: // the server has put a placeholder there
	case value.Kind() == reflect.String && value.Len() > 0 && value.Len() <= longest:
		return fmt.Sprintf("%q", value)
	case value.CanInt():
		return fmt.Sprint(value.Int())
	}
	return ""
}
