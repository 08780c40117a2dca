package clause

import (
	"regexp"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/fieldtrail/fieldtrail/internal/spell"
)

var apiVersionPrefix = regexp.MustCompile(`^v\d+((alpha|beta)\d+)?(\.|$)`)

// typeName is a type named as kubectl allows: by its plural, singular, kind or short name, with or without .group or .version.group.
type typeName struct {
	Word string `json:"type_word,omitempty"`
	// Group is how the API group must begin, if a dot is put after it.
	Group string `json:"type_group"`
	// Plurals are the resources that Word may be the singular of.
	Plurals []string `json:"plurals"`
	// BuiltIn is RESOURCE.GROUP, if Word names a built-in type.
	BuiltIn string `json:"built_in"`
}

func parseTypeName(text string) typeName {
	word, group, _ := strings.Cut(strings.ToLower(text), ".")
	group = apiVersionPrefix.ReplaceAllString(group, "")
	if group != "" {
		group += "."
	}
	guess, _ := meta.UnsafeGuessKindToResource(schema.GroupVersionKind{Kind: word})
	builtIn := spell.ResourceNamed(word)
	return typeName{
		Word: word, Group: group, BuiltIn: builtIn.Resource + "." + builtIn.Group,
		Plurals: []string{word, guess.Resource, word + "s", word + "es"},
	}
}

// IsType is SQL that keeps the rows of a type that is named as kubectl allows.
func IsType(text string, bind func(field, value string) string) string {
	name := parseTypeName(text)
	word := bind("type", name.Word)
	condition := `(list_contains(` + bind("plurals", JSONList(name.Plurals)) + `::JSON::VARCHAR[], resource)
		OR resource || '.' || api_group = ` + bind("built_in", name.BuiltIn) + `
		OR resource || '.' || api_group IN (
			SELECT n.resource || '.' || n.api_group FROM resource_names n
			WHERE ` + word + ` IN (n.singular, lower(n.kind)) OR list_contains(n.short_names, ` + word + `)))`
	if name.Group != "" {
		condition += ` AND starts_with(api_group || '.', ` + bind("type_group", name.Group) + `)`
	}
	return condition
}
