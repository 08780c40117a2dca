package lookup

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/fieldtrail/fieldtrail/internal/model"
	"github.com/fieldtrail/fieldtrail/internal/spell"
	"github.com/fieldtrail/fieldtrail/query"
)

// fieldMatch is the field, or the part of an object, that a user's words mean.
type fieldMatch struct {
	Path model.Path
	// Others fit the words as well, but nothing ever happened to them.
	Others []model.Path
}

// ErrNoFields says that the evidence has writes to an object, but shows none of its fields.
var ErrNoFields = errors.New("the evidence shows no field of the object")

// knownField is a leaf of one object. It is eventful if it has changed since it was first set, or has a finding.
type knownField struct {
	Elements []string `json:"path_elements"`
	Eventful bool     `json:"eventful"`
}

// Field finds what text means in an object: a full path, a prefix of one, or a short form such as
// "replicas", "limits.memory" or "app.image". Quotes inside [name="app"] may be left out.
// The note says so if it had to choose among several fields.
func Field(ctx context.Context, source query.Source, object model.Object, text string) (path model.Path, note string, err error) {
	fields, err := knownFields(ctx, source, object)
	if err != nil {
		return "", "", err
	}
	match, err := matchField(fields, object, text)
	if len(match.Others) > 0 {
		note = fmt.Sprintf("%s also fits %s, which never changed.", text, strings.Join(spellElements(match.Others), " and "))
	}
	return match.Path, note, err
}

func knownFields(ctx context.Context, source query.Source, object model.Object) ([]knownField, error) {
	params := query.Params{}
	where := query.Filter{Object: object}.Where(params, "")
	return query.Select[knownField](ctx, source, query.Statement{SQL: `
		WITH seen AS (
			SELECT path_elements, op IN ('change', 'remove') AS eventful FROM field_changes WHERE ` + where + `
			UNION ALL SELECT path_elements, false FROM field_values WHERE op = 'baseline' AND ` + where + `
			UNION ALL SELECT path_elements, false FROM ownership WHERE ` + where + `
		)
		SELECT path_elements, bool_or(eventful) AS eventful FROM (
			FROM seen
			UNION ALL SELECT path_elements, severity <> 'info' FROM findings
			WHERE len(path_elements) > 0 AND EXISTS (FROM seen) AND ` + where + `
		) GROUP BY ALL ORDER BY ALL`, Params: params})
}

func matchField(fields []knownField, object model.Object, text string) (fieldMatch, error) {
	if len(fields) == 0 {
		return fieldMatch{}, ErrNoFields
	}
	eventful := map[model.Path]bool{}
	for _, field := range fields {
		for path := model.PathOf(field.Elements); path != ""; path = path.Parent() {
			eventful[path] = eventful[path] || field.Eventful
		}
	}
	nodes := slices.Sorted(maps.Keys(eventful))

	fits := fittingPaths(nodes, text)
	if len(fits) == 0 && listIndex.MatchString(text) {
		// A position is never guessed at: it means another item whenever the list changes.
		return fieldMatch{}, notFound(`list items are named by key, as in containers[name="app"], and not by position`,
			spellElements(fittingPaths(nodes, listIndex.ReplaceAllString(text, ""))), "`fieldtrail blame` shows the fields")
	}
	if len(fits) == 0 {
		return fieldMatch{}, notFound(fmt.Sprintf("the evidence of %s shows no field %s", spell.Object(object), text), nearFields(nodes, text),
			"`fieldtrail blame` shows those it has")
	}
	fits = preferring(fits, func(path model.Path) bool { return !path.Within(model.FieldPath("status")) })
	best := preferring(fits, func(path model.Path) bool { return eventful[path] })
	if len(best) > 1 {
		problem := fmt.Sprintf("%s fits %d fields of %s; name one:", text, len(fits), spell.Object(object))
		return fieldMatch{}, &nameError{problem, spellElements(fits)}
	}
	return fieldMatch{best[0], slices.DeleteFunc(slices.Clone(fits), func(path model.Path) bool { return path == best[0] })}, nil
}

var listIndex = regexp.MustCompile(`\[(\d+|\*)\]`)

// fittingPaths tries ever looser readings of text, and returns what the first one to fit finds.
func fittingPaths(nodes []model.Path, text string) []model.Path {
	text = strings.TrimSuffix(strings.TrimPrefix(text, "{"), "}") // as JSONPath wraps it
	if !strings.HasPrefix(text, ".") && !strings.HasPrefix(text, "[") {
		text = "." + text
	}
	bare := withoutQuotes(text)
	for _, fits := range []func(model.Path) bool{
		func(path model.Path) bool { return path.String() == text },
		func(path model.Path) bool { return withoutQuotes(path.String()) == bare },
		func(path model.Path) bool { return abbreviates(bare, path.Elements()) },
		func(path model.Path) bool {
			return abbreviates(strings.ToLower(bare), model.Path(strings.ToLower(string(path))).Elements())
		},
	} {
		if found := slices.DeleteFunc(slices.Clone(nodes), func(path model.Path) bool { return !fits(path) }); len(found) > 0 {
			return found
		}
	}
	return nil
}

var withoutQuotes = strings.NewReplacer(`"`, "", `'`, "", `\`, "").Replace

// abbreviates reports whether text names the last element and, before it, any of the others in order.
func abbreviates(text string, elements []string) bool {
	for _, spelling := range spellings(elements[len(elements)-1]) {
		rest, ok := strings.CutSuffix(text, spelling)
		if ok && rest == "" {
			return true
		}
		for end := len(elements) - 1; ok && end > 0; end-- {
			if abbreviates(rest, elements[:end]) {
				return true
			}
		}
	}
	return false
}

// spellings are the ways to name one element: a key also without its domain, and a list item also by its key's value.
func spellings(element string) []string {
	element = withoutQuotes(element)
	if strings.HasPrefix(element, ".") {
		if slash := strings.LastIndex(element, "/"); slash >= 0 {
			return []string{element, "." + element[slash+1:]}
		}
		return []string{element}
	}
	all := []string{element}
	for key := range strings.SplitSeq(strings.Trim(element, "[]"), ",") {
		if _, value, ok := strings.Cut(key, "="); ok {
			all = append(all, "["+key+"]", "["+value+"]", "."+value)
		}
	}
	return all
}

// preferring keeps the paths that pass, unless none does.
func preferring(paths []model.Path, passes func(model.Path) bool) []model.Path {
	if !slices.ContainsFunc(paths, passes) {
		return paths
	}
	return slices.DeleteFunc(slices.Clone(paths), func(path model.Path) bool { return !passes(path) })
}

// nearFields are the paths whose last element is near that of text.
func nearFields(nodes []model.Path, text string) []string {
	byKey := map[string][]model.Path{}
	for _, path := range nodes {
		all := spellings(path.Last())
		key := strings.TrimPrefix(all[len(all)-1], ".")
		byKey[key] = append(byKey[key], path)
	}
	var near []model.Path
	for _, key := range nearest(text[strings.LastIndex(text, ".")+1:], slices.Sorted(maps.Keys(byKey))) {
		near = append(near, byKey[key]...)
	}
	return spellElements(near)
}

func spellElements(paths []model.Path) []string {
	spelt := make([]string, len(paths))
	for i, path := range paths {
		spelt[i] = path.String()
	}
	return spelt
}
