package deploys

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/go-openapi/jsonpointer"
	"github.com/itchyny/gojq"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/fieldtrail/fieldtrail/analyze/internal/object"
	"github.com/fieldtrail/fieldtrail/internal/model"
)

// ignoreRules reads the rules of an Application, a Kustomization or a HelmRelease.
func ignoreRules(id model.Object, body model.Value) (rules []model.IgnoreRule) {
	base := model.IgnoreRule{Tool: model.ToolFlux, Cluster: id.Cluster, Application: model.Application{Namespace: id.Namespace, Name: id.Name}}
	switch {
	case isApplication(id):
		base.Tool = model.ToolArgoCD
		base.Respected = slices.Contains(texts(field(body, "spec", "syncPolicy", "syncOptions")), "RespectIgnoreDifferences=true")
		for _, entry := range field(body, "spec", "ignoreDifferences").Array() {
			rule := base
			rule.Group, rule.Kind = glob(entry.Get("group").Str), glob(entry.Get("kind").Str)
			rule.Namespace, rule.Name = regexp.QuoteMeta(entry.Get("namespace").Str), regexp.QuoteMeta(entry.Get("name").Str)
			rule.Pointers, rule.JQ, rule.Managers = texts(entry.Get("jsonPointers")), texts(entry.Get("jqPathExpressions")), texts(entry.Get("managedFieldsManagers"))
			rules = append(rules, rule)
		}
	case isKustomization(id):
		base.Respected = true
		return fluxRules(base, body, "spec", "ignore")
	case id.Group == "helm.toolkit.fluxcd.io" && id.Resource == "helmreleases":
		// These rules stop the correction of drift, but not the next upgrade.
		target := object.Text(body, "spec", "targetNamespace")
		base.Application.Name = cmp.Or(object.Text(body, "spec", "releaseName"), strings.TrimPrefix(target+"-"+id.Name, "-"))
		base.Application.Namespace = cmp.Or(target, id.Namespace)
		return fluxRules(base, body, "spec", "driftDetection", "ignore")
	}
	return rules
}

// glob spells Argo CD's pattern as a regular expression. An empty group is the core one, and not any.
func glob(pattern string) string {
	return "(" + strings.ReplaceAll(regexp.QuoteMeta(pattern), `\*`, ".*") + ")"
}

func fluxRules(base model.IgnoreRule, body model.Value, list ...string) (rules []model.IgnoreRule) {
	for _, entry := range field(body, list...).Array() {
		rule, target := base, entry.Get("target")
		rule.Group, rule.Kind, rule.Namespace, rule.Name = target.Get("group").Str, target.Get("kind").Str, target.Get("namespace").Str, target.Get("name").Str
		rule.LabelSelector, rule.AnnotationSelector = target.Get("labelSelector").Str, target.Get("annotationSelector").Str
		rule.Pointers = texts(entry.Get("paths"))
		rules = append(rules, rule)
	}
	return rules
}

// Covers reports whether a rule is about an object, which is given with its body.
func Covers(rule *model.IgnoreRule, id model.Object, body model.Value) bool {
	matches := func(pattern, text string) bool {
		matched, _ := regexp.MatchString("^(?:"+pattern+")$", text) // a pattern that does not compile covers nothing
		return matched || pattern == ""
	}
	selects := func(selector, among string) bool {
		parsed, err := labels.Parse(selector)
		set := labels.Set{}
		for key, value := range field(body, "metadata", among).Map() {
			set[key] = value.Str
		}
		return err == nil && parsed.Matches(set)
	}
	return matches(rule.Group, id.Group) && matches(rule.Kind, object.Text(body, "kind")) && matches(rule.Namespace, id.Namespace) &&
		matches(rule.Name, id.Name) && selects(rule.LabelSelector, "labels") && selects(rule.AnnotationSelector, "annotations")
}

// IgnoredPaths lists the subtrees of an object that a rule names.
func IgnoredPaths(rule *model.IgnoreRule, kind *object.Kind, doc object.Document) (paths []model.Path) {
	pointers := slices.Clone(rule.Pointers)
	for _, expression := range rule.JQ {
		pointers = append(pointers, selected(expression, doc.Body)...)
	}
	for _, pointer := range pointers {
		// A pointer past the end of a list names nothing, and one into an atomic value names all of it.
		if path := kind.Pointer(doc.Body, pointer); len(path.Elements()) == strings.Count(pointer, "/") || kind.IsLeaf(doc.Body, path) {
			paths = append(paths, path)
		}
	}
	for _, entry := range doc.Entries {
		if slices.Contains(rule.Managers, entry.Manager) {
			for _, owned := range object.OwnedFields(entry) {
				if kind.IsLeaf(doc.Body, owned.Path) {
					paths = append(paths, owned.Path)
				}
			}
		}
	}
	return paths
}

const (
	// jqTimeout is Argo CD's own limit on an expression.
	jqTimeout   = time.Second
	maxSelected = 10_000
)

// selected returns the JSON pointers of what a jq expression selects.
func selected(expression string, body model.Value) (pointers []string) {
	var document any
	query, err := gojq.Parse("path(" + expression + ")")
	if err != nil || json.Unmarshal([]byte(body), &document) != nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(context.Background(), jqTimeout)
	defer cancel()
	for results := query.RunWithContext(ctx, document); len(pointers) < maxSelected; {
		result, more := results.Next()
		steps, isPath := result.([]any)
		if !more {
			return pointers
		} else if !isPath {
			break
		}
		pointer := ""
		for _, step := range steps {
			pointer += "/" + jsonpointer.Escape(fmt.Sprint(step))
		}
		pointers = append(pointers, pointer)
	}
	return nil // an expression that fails ignores nothing
}
