package cause

import (
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/tidwall/gjson"

	"github.com/fieldtrail/fieldtrail/internal/model"
)

// preamble matches the parts of a message that only say who asked for what.
var preamble = regexp.MustCompile(`^\S+(?: "[^"]*")? is forbidden: |User "[^"]*" cannot [^:]*`)

// words splits a message into the names, keys and values that it may quote.
func words(message string) []string {
	isBetween := func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("-_.", r)
	}
	all := strings.FieldsFunc(preamble.ReplaceAllString(message, ""), isBetween)
	for i, word := range all {
		all[i] = strings.TrimRight(word, ".")
	}
	return all
}

// mentions reports whether a text holds a name, a key or a value as whole words.
func mentions(text, wanted string) bool {
	wantedWords := words(wanted)
	return len(wantedWords) > 0 && strings.Contains(" "+strings.Join(words(text), " ")+" ", " "+strings.Join(wantedWords, " ")+" ")
}

// namesObject reports whether a message gives an object's name soon after a word for its kind. The objects
// of one application often share a name, so the name alone tells nothing.
func namesObject(message string, t *thing) bool {
	const reach, shortestKindWord = 4, 4
	if t.IsPod() || t.Resource == "namespaces" {
		return false
	}
	names := []string{t.Name}
	for _, profile := range t.profiles {
		names = append(names, profile.Aliases...)
	}
	isKindWord := func(word string) bool {
		word, _, _ = strings.Cut(strings.ToLower(word), ".")
		return len(word) >= shortestKindWord && strings.Contains(t.Resource, strings.TrimSuffix(word, "y"))
	}
	all := words(message)
	for i, word := range all {
		if slices.Contains(names, word) && slices.ContainsFunc(all[max(i-reach, 0):i], isKindWord) {
			return true
		}
	}
	return false
}

// readMessage reports whether the symptom's own message names a suspect's object, or one of its keys or values.
func readMessage(d *damage, s *suspect, links []link) evidence {
	if s.link.own() && !s.Deletes {
		fields := where(s.standing, func(field model.EditedField) bool { return namesOwnField(d, s, field, links) })
		if len(fields) == 0 {
			return evidence{}
		}
		return evidence{strength: fieldNamed, fields: fields}
	}
	if s.link.Resource == "namespaces" {
		return readSelectors(d, s, links)
	}
	// The message of a failed pull names the image whatever is at fault.
	if d.Effect == model.EffectImagePull || !namesObject(d.Message, s.link.thing) {
		return evidence{}
	}
	if s.Deletes || s.Creates {
		return evidence{strength: existenceNamed, despiteWell: s.Deletes}
	}
	fields := where(s.standing, func(field model.EditedField) bool {
		return isMapKey(field.Path) && mentions(d.Message, field.Path.Key())
	})
	if len(fields) > 0 {
		return evidence{strength: fieldNamed, fields: fields}
	}
	return evidence{strength: objectNamed}
}

// readSelectors reports whether a namespace was given a label by which a policy that the message names picks its namespaces.
func readSelectors(d *damage, s *suspect, links []link) evidence {
	fields := where(s.standing, func(field model.EditedField) bool {
		return slices.ContainsFunc(links, func(l link) bool {
			return l.via.Role == model.RoleGoverned && mentions(l.via.Selector, field.Path.Key()) && namesObject(d.Message, l.thing)
		})
	})
	if len(fields) == 0 || s.Creates {
		return evidence{}
	}
	return evidence{strength: aboutWhatItSays, fields: fields}
}

// namesOwnField reports whether the message quotes what an edit put into, or took from, the object that was hit or its workload.
func namesOwnField(d *damage, s *suspect, field model.EditedField, links []link) bool {
	const shortestValue = 4
	value := textOf(field.New)
	pointsAtWhatIsNamed := slices.ContainsFunc(links, func(l link) bool {
		// An atomic list such as envFrom holds the name among much else. If the object once existed, its deletion tells more.
		neverExisted := l.lastBy(s.At) == nil
		bringsIn := l.Name == value || neverExisted && holdsName(field.New, l.Name) && !holdsName(field.Old, l.Name)
		return !l.own() && bringsIn && l.at(d.StartedAt) == nil && l.at(s.At) == nil && namesObject(d.Message, l.thing)
	})
	switch {
	case d.Effect == model.EffectImagePull || field.Path.IsItemKey():
		return false
	case pointsAtWhatIsNamed, field.Path.Key() == "key" && mentions(d.Message, value):
		return true
	case s.Creates:
		return false
	case isMapKey(field.Path) && len(field.Path.Key()) >= shortestValue && mentions(d.Message, field.Path.Key()):
		return true
	}
	isText := strings.HasPrefix(string(field.New), `"`) && len(value) >= shortestValue
	return isText && value != d.hit.Namespace && value != s.Object.Name && value != d.Subject && mentions(d.Message, value)
}

// holdsName reports whether a value has a member called name with some text, at any depth.
func holdsName(value model.Value, name string) bool {
	return slices.ContainsFunc(gjson.Get(string(value), "@dig:name").Array(), func(found gjson.Result) bool { return found.Str == name })
}

// isMapKey reports whether a path ends in a key that its writer chose, which unlike a field's name is no common word.
func isMapKey(path model.Path) bool {
	return slices.Contains([]string{"data", "binaryData", "labels", "annotations", "hard", "nodeSelector"}, path.Parent().Key())
}
