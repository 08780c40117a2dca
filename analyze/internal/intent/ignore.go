package intent

import (
	"context"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/go-openapi/jsonpointer"
	"github.com/itchyny/gojq"
	"github.com/tidwall/gjson"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/fieldtrail/fieldtrail/analyze/internal/object"
	"github.com/fieldtrail/fieldtrail/internal/model"
	"github.com/fieldtrail/fieldtrail/internal/tool"
)

// Ignores reports whether a deployer's own rules have it leave a field as it is stored.
func (d *Deployers) Ignores(i *Intent, path model.Path) bool {
	return slices.ContainsFunc(d.respected(i.Tool(), d.settingsOf(i.Tool(), i), i.Manifest), path.Within)
}

// WouldIgnore reports whether those rules would spare a value that a manager writes. One that goes by owner spares only its managers'.
func (d *Deployers) WouldIgnore(i *Intent, path model.Path, manager string) bool {
	settings := d.settingsOf(i.Tool(), i)
	return settings.RespectsRules && slices.ContainsFunc(d.covering(settings), func(rule *model.IgnoreRule) bool {
		return slices.Contains(rule.Managers, manager) || slices.ContainsFunc(d.namedBy(rule, d.stored()), path.Within)
	})
}

// ignoredByOwner lists the fields that a deployer leaves alone only for as long as their present owner holds them.
func (d *Deployers) ignoredByOwner(i *Intent) []model.Path {
	kept := d.respected(i.Tool(), d.settingsOf(i.Tool(), i), i.Manifest)
	return slices.DeleteFunc(kept, func(path model.Path) bool { return d.WouldIgnore(i, path, "") })
}

// respected lists the subtrees in which a tool's deploy of a manifest keeps the stored value.
func (d *Deployers) respected(t *tool.Tool, settings model.DeploySettings, manifest model.Value) []model.Path {
	if !settings.RespectsRules {
		return nil
	}
	paths := d.hidden(settings, manifest)
	if t.Deploys.KeepsWholeLists && !d.kind().BuiltIn {
		return d.inWholeLists(paths, manifest)
	}
	return paths
}

// inWholeLists is what remains of some ignored fields when a merge patch carries them from the stored object to the manifest.
// Such a patch cannot name an item. So a list stays as it is stored if the manifest has an ignored field in it, and else none of it does.
func (d *Deployers) inWholeLists(ignored []model.Path, manifest model.Value) (kept []model.Path) {
	for _, path := range ignored {
		list, inList := path.OutermostList()
		switch {
		case !inList || !d.kind().Has(d.stored(), path):
			kept = append(kept, path)
		case d.kind().Has(manifest, path):
			kept = append(kept, list)
		}
	}
	return kept
}

// hidden lists the subtrees that a deployer's rules cover, whether or not its deploys respect them.
func (d *Deployers) hidden(settings model.DeploySettings, manifest model.Value) (paths []model.Path) {
	for _, rule := range d.covering(settings) {
		paths = slices.Concat(paths, d.namedBy(rule, d.stored()), d.ownedUnder(rule, manifest))
	}
	return paths
}

// covering lists the rules that are about the object.
func (d *Deployers) covering(settings model.DeploySettings) (rules []*model.IgnoreRule) {
	for n := range settings.Rules {
		if rule := &settings.Rules[n]; covers(rule, d.subject.Object(), d.stored()) {
			rules = append(rules, rule)
		}
	}
	return rules
}

// covers reports whether a rule is about an object, which is given with its body.
func covers(rule *model.IgnoreRule, id model.Object, body model.Value) bool {
	return matches(rule.Group, id.Group) && matches(rule.Kind, object.Text(body, "kind")) &&
		matches(rule.Namespace, id.Namespace) && matches(rule.Name, id.Name) &&
		selects(rule.LabelSelector, object.Field(body, "metadata", "labels")) &&
		selects(rule.AnnotationSelector, object.Field(body, "metadata", "annotations"))
}

func matches(pattern, text string) bool {
	if pattern == "" {
		return true
	}
	matched, _ := regexp.MatchString("^(?:"+pattern+")$", text) // a pattern that does not compile covers nothing
	return matched
}

func selects(selector string, among model.Value) bool {
	parsed, err := labels.Parse(selector)
	set := labels.Set{}
	for key, value := range gjson.Parse(string(among)).Map() {
		set[key] = value.Str
	}
	return err == nil && parsed.Matches(set)
}

// namedBy lists the subtrees of a body that a rule names by their paths.
func (d *Deployers) namedBy(rule *model.IgnoreRule, body model.Value) (paths []model.Path) {
	kind, pointers := d.kind(), slices.Clone(rule.Pointers)
	for _, expression := range rule.JQ {
		pointers = append(pointers, selected(expression, body)...)
	}
	for _, pointer := range pointers {
		// A pointer past the end of a list names nothing, and one into an atomic value names all of it.
		path := kind.Pointer(body, pointer)
		if len(path.Elements()) == strings.Count(pointer, "/") || kind.IsLeaf(body, path) {
			paths = append(paths, path)
		}
	}
	return paths
}

// ownedUnder lists the leaves that a rule covers by their owners. It covers none that the manifest lacks.
func (d *Deployers) ownedUnder(rule *model.IgnoreRule, manifest model.Value) (paths []model.Path) {
	for _, entry := range d.subject.Document().Entries {
		if !slices.Contains(rule.Managers, entry.Manager) {
			continue
		}
		for _, owned := range object.OwnedFields(entry) {
			if d.kind().IsLeaf(d.stored(), owned.Path) && d.kind().Has(manifest, owned.Path) {
				paths = append(paths, owned.Path)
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

// selected returns the JSON pointers of what a jq expression selects. An expression that fails selects nothing.
func selected(expression string, body model.Value) (pointers []string) {
	var document any
	query, err := gojq.Parse("path(" + expression + ")")
	if err != nil || json.Unmarshal([]byte(body), &document) != nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(context.Background(), jqTimeout)
	defer cancel()
	results := query.RunWithContext(ctx, document)
	for len(pointers) < maxSelected {
		result, more := results.Next()
		if !more {
			return pointers
		}
		steps, isPath := result.([]any)
		if !isPath {
			return nil
		}
		pointer := ""
		for _, step := range steps {
			pointer += "/" + jsonpointer.Escape(fmt.Sprint(step))
		}
		pointers = append(pointers, pointer)
	}
	return nil
}
