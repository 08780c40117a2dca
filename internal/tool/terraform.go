package tool

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/fieldtrail/fieldtrail/internal/model"
)

// terraform is the Kubernetes provider of Terraform and of OpenTofu. Its kubernetes_manifest applies server-side,
// and its typed resources patch what differs from their state.
var terraform = Tool{
	Name: "terraform", Title: "Terraform",
	Clients: []string{"terraform", "hashicorp"},
	Deploys: Deploys{Manager: "Terraform", Memory: InState, Prunes: true},
	Fixes: Fixes{
		HowToYield: "list it under `computed_fields`, or for a typed resource `ignore_changes`",
		IgnoreRule: terraformIgnoreRule, PrefersRule: true,
	},
}

var wordStart = regexp.MustCompile(`[A-Z]+`)

func terraformIgnoreRule(f Field) Setting {
	if f.inList() {
		return Setting{}
	}
	if f.Deployer.Style.ServerSide {
		return Setting{
			Tested: true,
			Where:  "the kubernetes_manifest resource, beside the fields that it lists",
			Text:   fmt.Sprintf(`computed_fields = ["metadata.labels", "metadata.annotations", %s]`, inHCL(manifestPath(f, f.Path))),
		}
	}
	attribute := typedAttribute(f)
	if attribute == "" {
		return Setting{}
	}
	return Setting{Where: "the Terraform resource", Text: "lifecycle {\n  ignore_changes = [" + attribute + "]\n}", Tested: true}
}

// inHCL quotes text, so that nothing in it is a template.
func inHCL(text string) string {
	return strings.NewReplacer("${", "$${", "%{", "%%{").Replace(quoted(text))
}

// manifestPath spells a path for computed_fields, which matches a map's key only in brackets.
func manifestPath(f Field, path model.Path) string {
	key := path.Key()
	switch {
	case path.Parent() == "":
		return key
	case f.IsMapKey(path) || !identifier.MatchString(key):
		return manifestPath(f, path.Parent()) + "[" + inHCL(key) + "]"
	}
	return manifestPath(f, path.Parent()) + "." + key
}

// typedMaps and typedBlocks hold the names that typed resources have for some maps and lists.
var (
	typedMaps = map[model.Path]string{
		model.FieldPath("data"):                    "data",
		model.FieldPath("binaryData"):              "binary_data",
		model.FieldPath("metadata", "labels"):      "metadata[0].labels",
		model.FieldPath("metadata", "annotations"): "metadata[0].annotations",
	}
	typedBlocks = map[model.Path]string{
		model.FieldPath("rules"):         "rule",
		model.FieldPath("subjects"):      "subject",
		model.FieldPath("spec", "rules"): "spec[0].rule",
		model.FieldPath("spec", "tls"):   "spec[0].tls",
	}
)

// typedAttribute names a field as a typed resource does. It is empty where no rule gives that name.
func typedAttribute(f Field) string {
	if parent := typedMaps[f.Path.Parent()]; parent != "" {
		return parent + "[" + inHCL(f.Path.Key()) + "]"
	}
	isScalar := gjson.Parse(string(f.Value)).Type != gjson.JSON
	if isScalar && f.Path.Parent() == model.FieldPath("spec") && identifier.MatchString(f.Path.Key()) {
		return "spec[0]." + strings.ToLower(wordStart.ReplaceAllString(f.Path.Key(), "_$0"))
	}
	return typedBlocks[f.Path]
}
