// Package credential is the one rule for the values that leave in a report, a check, a comment or a message.
//
// A Secret's values are never stored. But credentials also sit in env, args, ConfigMaps and inline
// Helm values, which this package calls configuration, and the database holds those as the log did.
package credential

import (
	"encoding/json"
	"regexp"
	"strconv"
	"strings"
	"sync"

	"github.com/tidwall/gjson"

	"github.com/fieldtrail/fieldtrail/internal/model"
)

// Withheld stands for a value that a message or a comment does not carry.
const Withheld = "(withheld)"

const maskPrefix = "masked#"

// Veil hides the values of one document. A nil Veil hides nothing.
type Veil struct {
	withholds bool

	mutex sync.Mutex
	// masks numbers the values that were hidden, so that a reader still sees which are equal.
	masks map[string]int
}

// Mask is for a report or a check. It hides what looks like a credential, by its name or its form.
func Mask() *Veil { return &Veil{masks: map[string]int{}} }

// Withhold is for a message or a pull request's comment. It hides all configuration too, since no guess is good enough there.
func Withhold() *Veil { return &Veil{withholds: true, masks: map[string]int{}} }

// Unless is the veil, or none if the user has asked to see the values.
func (v *Veil) Unless(asked bool) *Veil {
	if asked {
		return nil
	}
	return v
}

// standIn is what is shown in the place of a text that is hidden.
func (v *Veil) standIn(text string) string {
	if standsIn.MatchString(text) {
		return text
	}
	v.mutex.Lock()
	defer v.mutex.Unlock()
	if v.masks[text] == 0 {
		v.masks[text] = len(v.masks) + 1
	}
	if v.withholds {
		return Withheld
	}
	return maskPrefix + strconv.Itoa(v.masks[text])
}

// hideKnown hides the words of a text that were hidden elsewhere in the document, as when a program dies and prints its password.
func (v *Veil) hideKnown(text string) string {
	return longWord.ReplaceAllStringFunc(text, func(word string) string {
		bare := strings.TrimRight(word, ".,:;)")
		v.mutex.Lock()
		isKnown := v.masks[bare] > 0
		v.mutex.Unlock()
		if !isKnown {
			return word
		}
		return v.standIn(bare) + word[len(bare):]
	})
}

// longWord is too long to be in a message by chance.
var longWord = regexp.MustCompile(`[^\s"'=(]{8,}`)

// standsIn fits what already stands for a value, such as the ordinal of a Secret's.
var standsIn = regexp.MustCompile(`^((secret|masked)#\d+|\(withheld\))$`)

// Whole hides a value whatever it is, for a caller that does not know its field.
func (v *Veil) Whole(value model.Value) model.Value {
	if v == nil || value == model.Absent {
		return value
	}
	return quote(v.standIn(gjson.Parse(string(value)).String()))
}

// Value hides what must not leave of the value of a field. The empty path is the whole object.
func (v *Veil) Value(object model.Object, path model.Path, value model.Value) model.Value {
	if v == nil || value == model.Absent || path.IsItemKey() {
		return value
	}
	return v.walk(placeOf(object, path), gjson.Parse(string(value)))
}

// Entries hides some entries of a list. An argument may be a credential only by the flag before it, which need not be among them.
// So it shows only if it also does in one of the whole lists, which have passed through Value.
func (v *Veil) Entries(object model.Object, path model.Path, entries model.Value, wholes ...model.Value) model.Value {
	hidden := v.Value(object, path, entries)
	list := gjson.Parse(string(hidden))
	if v == nil || !list.IsArray() || !placeOf(object, path).isConfiguration {
		return hidden
	}
	shown := map[string]bool{}
	for _, whole := range wholes {
		for _, entry := range gjson.Parse(string(whole)).Array() {
			shown[entry.Str] = true
		}
	}
	var kept []string
	for _, entry := range list.Array() {
		if entry.Type == gjson.String && !shown[entry.Str] {
			entry.Raw = string(v.Whole(model.Value(entry.Raw)))
		}
		kept = append(kept, entry.Raw)
	}
	return model.Value("[" + strings.Join(kept, ",") + "]")
}

func (v *Veil) walk(at place, value gjson.Result) model.Value {
	switch {
	case v.withholds && at.isConfiguration:
		return v.Whole(model.Value(value.Raw))
	case value.IsObject():
		return v.walkMap(at, value)
	case value.IsArray():
		return v.walkList(at, value)
	case value.Type != gjson.String && value.Type != gjson.Number, value.Raw == `""`:
		return model.Value(value.Raw)
	case at.namesCredential(), at.isConfiguration && (looksRandom(at.name, value.Str) || setsHeaders(at.name, value.Str)):
		return v.Whole(model.Value(value.Raw))
	}
	hidden := v.walkString(at, value.Str)
	if hidden == value.Str {
		return model.Value(value.Raw)
	}
	return quote(hidden)
}

// walkString looks inside a string, which may hold a manifest or a file of settings.
func (v *Veil) walkString(at place, text string) string {
	inner := gjson.Parse(text)
	switch {
	case (inner.IsObject() || inner.IsArray()) && gjson.Valid(text):
		compact := inner.Get("@ugly")
		if hidden := string(v.walk(at, compact)); hidden != compact.Raw {
			return hidden
		}
		return text
	case v.withholds && (spellsConfiguration.MatchString(text) || freeText.MatchString(text)):
		return Withheld
	}
	return v.hideForms(scriptForms, v.hideForms(generalForms, text))
}

// freeText has words, as a snippet or a statement does. That is configuration in whichever field it lies.
var freeText = regexp.MustCompile(`\pL.*\s+\S|\S\s+.*\pL`)

func (v *Veil) walkMap(at place, value gjson.Result) model.Value {
	at.isConfigMap = at.isConfigMap || value.Get("kind").Str == "ConfigMap"
	var members []string
	value.ForEach(func(key, member gjson.Result) bool {
		inner := at.field(key.Str)
		if key.Str == "value" {
			inner = at.valueOfEntry(value)
		}
		members = append(members, key.Raw+":"+string(v.walk(inner, member)))
		return true
	})
	return model.Value("{" + strings.Join(members, ",") + "}")
}

func (v *Veil) walkList(at place, value gjson.Result) model.Value {
	var items []string
	previous := ""
	for _, item := range value.Array() {
		hidden := v.walk(at, item)
		if item.Type == gjson.String && announcesCredential(previous, item.Str) {
			hidden = v.Whole(model.Value(item.Raw))
		}
		items = append(items, string(hidden))
		previous = item.Str
	}
	return model.Value("[" + strings.Join(items, ",") + "]")
}

func quote(text string) model.Value {
	var quoted strings.Builder
	encoder := json.NewEncoder(&quoted)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(text) // a string always encodes
	return model.Value(strings.TrimSuffix(quoted.String(), "\n"))
}
