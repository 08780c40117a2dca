package credential

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/fieldtrail/fieldtrail/internal/model"
)

// place is where in an object a value lies.
type place struct {
	// name is what the value is called: its key, or the name of its variable. parent is the name above it.
	name, parent string
	// isConfiguration is set within the fields that users fill with whatever their programs need.
	isConfiguration bool
	isConfigMap     bool
}

func placeOf(object model.Object, path model.Path) place {
	at := place{isConfigMap: object.Group == "" && object.Resource == "configmaps"}
	item := ""
	for _, element := range path.Elements() {
		key, isField := strings.CutPrefix(element, ".")
		switch {
		case !isField:
			item, _ = strconv.Unquote(strings.TrimSuffix(strings.TrimPrefix(element, "[name="), "]"))
			continue
		case key == "value" && item != "":
			at = at.field(key).called(item)
		default:
			at = at.field(key)
		}
		item = ""
	}
	return at
}

// configurationKeys are a container's variables and arguments, and what deploy tools pass to a chart or a template.
const configurationKeys = `(\w*Env|env|ENV)(s|[vV]ars?|ironment\w*)?|(\w*A|a)rgs|(\w*C|c)ommand|httpHeaders|` +
	`values(Object|Content)?|parameters|substitute|patch`

var (
	isConfigurationKey = regexp.MustCompile(`^(` + configurationKeys + `)$`)
	// spellsConfiguration finds the same inside YAML, JSON that is cut short, or a command that kubectl recorded.
	spellsConfiguration = regexp.MustCompile(`\b(` + configurationKeys + `)(\\*")?:|kind(\\*")?: ?(\\*")?ConfigMap|` +
		`\bset env\b|--env\b|--from-literal\b|--set\b`)
)

func (p place) field(key string) place {
	// A label may be called env, and the values of a selector are labels.
	isLabel := slices.Contains([]string{"matchExpressions", "matchFields", "matchLabels", "labels", "selector", "nodeSelector"}, p.name)
	isData := p.isConfigMap && (key == "data" || key == "binaryData")
	p.isConfiguration = p.isConfiguration || isData || isConfigurationKey.MatchString(key) && !isLabel
	p.parent, p.name = p.name, key
	return p
}

func (p place) called(name string) place {
	p.name = name
	return p
}

// valueOfEntry is the place of the member "value" in a map such as {name: PASSWORD, value: x}, or a step of a JSON patch.
func (p place) valueOfEntry(entry gjson.Result) place {
	for _, key := range []string{"name", "key", "path"} {
		if name := entry.Get(key).Str; name != "" {
			return p.field("value").called(name)
		}
	}
	return p.field("value")
}

func (p place) namesCredential() bool {
	inGroup := p.isConfiguration && slices.Contains(groupWords, lastWord(p.parent)) && !isAboutCredential(p.name)
	return inGroup || isCredentialName(p.name)
}
