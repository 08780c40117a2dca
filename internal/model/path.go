package model

import (
	"regexp"
	"strconv"
	"strings"
)

// Path addresses a field. It keeps the boundaries between its elements, which
// the server's spelling loses when a key holds a dot. The zero Path is the root.
type Path string

// separator precedes each element. The SQL views split and strip it as chr(31).
const separator = "\x1f"

// FieldPath builds a path of map keys.
func FieldPath(names ...string) Path {
	var path Path
	for _, name := range names {
		path = path.Field(name)
	}
	return path
}

// PathOf joins elements as Elements returns them.
func PathOf(elements []string) Path {
	var path Path
	for _, element := range elements {
		path = path.Item(element)
	}
	return path
}

// Field descends into a map key.
func (p Path) Field(name string) Path {
	return p + separator + "." + Path(strings.ReplaceAll(name, separator, `\x1f`))
}

// Item descends into a list item, given as the server spells it: `[name="app"]`.
func (p Path) Item(element string) Path { return p + separator + Path(element) }

// Elements returns the steps of the path, each as the server spells it.
func (p Path) Elements() []string { return strings.Split(string(p), separator)[1:] }

// Parent drops the last element.
func (p Path) Parent() Path { return p[:max(strings.LastIndex(string(p), separator), 0)] }

// Below returns the child of ancestor that leads to p, which must lie beneath it.
func (p Path) Below(ancestor Path) Path {
	if i := strings.Index(string(p[len(ancestor)+1:]), separator); i >= 0 {
		return p[:len(ancestor)+1+i]
	}
	return p
}

// Last returns the last element.
func (p Path) Last() string { return string(p[strings.LastIndex(string(p), separator)+1:]) }

// Key returns the map key that the path ends in, or "" if it ends in a list item.
func (p Path) Key() string {
	if key, isField := strings.CutPrefix(p.Last(), "."); isField {
		return key
	}
	return ""
}

// Keys returns the Key of each step. It undoes FieldPath.
func (p Path) Keys() []string {
	if p == "" {
		return nil
	}
	return append(p.Parent().Keys(), p.Key())
}

// EndsWith reports whether the last elements of p are those of end.
func (p Path) EndsWith(end Path) bool { return strings.HasSuffix(string(p), string(end)) }

// Rebase moves a path that is within one ancestor to another.
func (p Path) Rebase(from, to Path) Path { return to + p[len(from):] }

// HasItemBelow reports whether the way from an ancestor down to p enters a list.
func (p Path) HasItemBelow(ancestor Path) bool {
	return strings.Contains(string(p[len(ancestor):]), separator+"[")
}

// OutermostList returns the first list that the way down to p enters.
func (p Path) OutermostList() (list Path, found bool) {
	before, _, found := strings.Cut(string(p), separator+"[")
	return Path(before), found
}

// Within reports whether p is ancestor or lies beneath it.
func (p Path) Within(ancestor Path) bool {
	rest, ok := strings.CutPrefix(string(p), string(ancestor))
	return ok && (rest == "" || strings.HasPrefix(rest, separator))
}

// String spells the path as the server's conflict messages do.
func (p Path) String() string { return strings.ReplaceAll(string(p), separator, "") }

// IsItemKey reports whether the path is a field that identifies its list item, as in `[name="app"].name`.
func (p Path) IsItemKey() bool {
	name, isField := strings.CutPrefix(p.Last(), ".")
	item := p.Parent().Last()
	return isField && strings.HasPrefix(item, "[") && (strings.HasPrefix(item[1:], name+"=") || strings.Contains(item, ","+name+"="))
}

// ItemKey is a field that identifies a list item. An item of a set has one without a name.
type ItemKey struct {
	Name  string
	Value Value
}

var keyInItem = regexp.MustCompile(`[\[,]([^=,\[]*)=("(?:[^"\\]|\\.)*"|[^,\]]*)`)

// ItemKeys reads the keys of the list item that the path ends in.
func (p Path) ItemKeys() (keys []ItemKey) {
	for _, match := range keyInItem.FindAllStringSubmatch(p.Last(), -1) {
		key := ItemKey{match[1], Value(match[2])}
		if plain, err := strconv.Unquote(match[2]); err == nil {
			key.Value = Quote(plain)
		}
		keys = append(keys, key)
	}
	return keys
}
