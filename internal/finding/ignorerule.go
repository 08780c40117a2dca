package finding

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"

	"github.com/go-openapi/jsonpointer"
	"github.com/tidwall/gjson"

	"github.com/fieldtrail/fieldtrail/internal/model"
)

// ignoreRule has a tool leave the field alone though its manifest lists it. kubectl and Helm have no such rule.
func ignoreRule(p *plan, heir string) Fix {
	kind, at := gjson.Get(string(p.Live.Document), "kind").Str, locate(p.Live.Document, p.Path)
	pointer, name := at.pointer, p.deployer.Application.Name
	for at.path != p.Path {
		at.path = p.Path.Below(at.path)
		pointer += "/" + cmp.Or(jsonpointer.Escape(at.path.Key()), "0")
	}
	// Flux reads a target's names as regular expressions.
	fluxRule := fmt.Sprintf("{paths: [%s], target: {kind: %s, name: %s}}", quoted(pointer), kind, quoted(regexp.QuoteMeta(p.Object.Name)))
	var where, setting string
	var notes []string
	switch {
	case p.Tool == model.ToolArgoCD:
		where = "the Application " + name + ", beside the rules and options that it has"
		setting = fmt.Sprintf("spec:\n  ignoreDifferences:\n    - group: %s\n      kind: %s\n      name: %s\n      jqPathExpressions: [%s]\n"+
			"  syncPolicy:\n    syncOptions: [RespectIgnoreDifferences=true]\n", quoted(p.Object.Group), kind, quoted(p.Object.Name), quoted(inJQ(p.Path)))
		if !p.Path.HasItemBelow("") {
			setting = strings.Replace(setting, "jqPathExpressions: ["+string(quoted(inJQ(p.Path))), "jsonPointers: ["+string(quoted(pointer)), 1)
		}
		notes = []string{"Without RespectIgnoreDifferences, the rule only hides the difference, and the next sync still overwrites the field."}
	case p.Tool == model.ToolFlux:
		where, setting = "the Kustomization "+name+", beside the rules that it has", "spec:\n  ignore:\n    - "+fluxRule+"\n"
		notes = []string{"This needs kustomize-controller 1.9 or later."}
	case p.Manager == model.HelmReleaseManager:
		where, setting = "the HelmRelease of "+name+", beside the rules that it has", "spec:\n  driftDetection:\n    ignore:\n      - "+fluxRule+"\n"
		notes = []string{"This stops drift correction only. An upgrade still applies the chart's value."}
	case p.Path.HasItemBelow(""):
		return Fix{}
	case p.Tool == model.ToolTerraform && p.ServerSide:
		where = "the kubernetes_manifest resource, beside the fields that it lists"
		setting = fmt.Sprintf(`computed_fields = ["metadata.labels", "metadata.annotations", %s]`, quoted(asProperty(p.Path)))
	case p.Tool == model.ToolTerraform && len(p.Path.Keys()) == 2 && p.Path.Parent().Key() == "spec":
		where = "the Terraform resource"
		setting = "lifecycle {\n  ignore_changes = [spec[0]." + strings.ToLower(wordStart.ReplaceAllString(p.Path.Key(), "_$0")) + "]\n}"
	case p.Tool == model.ToolPulumi:
		where, setting = "the resource's options", fmt.Sprintf("ignoreChanges: [%s]", quoted(asProperty(p.Path)))
	default:
		return Fix{}
	}
	if p.Path.HasItemBelow("") && p.Tool != model.ToolArgoCD {
		notes = append(notes, "The rule names a list's item by its place, so it has to follow if the list is reordered.")
	}
	return Fix{
		Title: "Have the field ignored, and leave it to " + heir, Notes: notes,
		Steps: []Step{{Why: "Add this to " + strings.Replace(where, " ,", ",", 1) + ".", Configure: setting, Untested: true}},
	}
}

var wordStart, identifier = regexp.MustCompile(`[A-Z]+`), regexp.MustCompile(`^[A-Za-z_]\w*$`)

// asProperty spells a path without list items as Terraform and Pulumi do.
func asProperty(path model.Path) string { return strings.TrimPrefix(inJQ(path), ".") }

// inJQ spells a path as a jq expression, which picks a list's item by its keys.
func inJQ(path model.Path) string {
	if path == "" {
		return ""
	}
	parent := inJQ(path.Parent())
	if strings.HasSuffix(parent, ")") {
		parent += " | "
	}
	switch key := path.Key(); {
	case identifier.MatchString(key):
		return parent + "." + key
	case key != "" && (parent == "" || strings.HasSuffix(parent, " ")):
		return parent + ".[" + string(quoted(key)) + "]"
	case key != "":
		return parent + "[" + string(quoted(key)) + "]"
	}
	var conditions []string
	for _, key := range keysOf(path) {
		conditions = append(conditions, "."+key.name+" == "+string(key.value))
	}
	return parent + "[] | select(" + strings.Join(conditions, " and ") + ")"
}
