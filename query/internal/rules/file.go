package rules

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	yamlnode "go.yaml.in/yaml/v3"
	"sigs.k8s.io/yaml"
)

// contents is what a rules file holds, in all of its YAML documents together.
type contents struct {
	Rules  []Rule  `json:"rules"`
	Actors []actor `json:"actors"`
	Teams  []Team  `json:"teams"`
}

// document is a part of a file. All but the first begin with a marker.
type document struct{ marker, body []byte }

// documentMarker starts or ends a YAML document. At the start of a line it can be nothing else.
var documentMarker = regexp.MustCompile(`(?m)^(---|\.\.\.)([ \t\r]|$)`)

// documentsOf parts a file, so that the markers and bodies together are its text.
func documentsOf(text []byte) []document {
	const markerLength = len("---")
	documents, start := []document{{}}, 0
	for _, at := range documentMarker.FindAllIndex(text, -1) {
		documents[len(documents)-1].body = text[start:at[0]]
		start = at[0] + markerLength
		documents = append(documents, document{marker: text[at[0]:start]})
	}
	documents[len(documents)-1].body = text[start:]
	return documents
}

func decode(text []byte) (file contents, _ error) {
	linesBefore := 0
	for _, d := range documentsOf(text) {
		var part contents
		// The empty lines make an error's line number that of the file.
		padded := append(bytes.Repeat([]byte("\n"), linesBefore), d.body...)
		if err := yaml.UnmarshalStrict(padded, &part); err != nil {
			return file, explainMistake(err)
		}
		file.Rules = append(file.Rules, part.Rules...)
		file.Actors = append(file.Actors, part.Actors...)
		file.Teams = append(file.Teams, part.Teams...)
		linesBefore += bytes.Count(d.body, []byte("\n"))
	}
	return file, checkTeams(file.Teams)
}

func explainMistake(err error) error {
	for errors.Unwrap(err) != nil {
		err = errors.Unwrap(err)
	}
	return fmt.Errorf("%s; want `rules:` and a list of action, reason, expires, "+
		"kind, actor, other, cluster, namespace, object, podsOf and path, "+
		"`actors:` and a list of user, name and class, or `teams:` and a list of name, namespaces, labels, notifyEnv and notifyFile",
		strings.TrimPrefix(err.Error(), "json: "))
}

// Add returns a file's text with some rules. One that the file has with another reason or end takes that one's place.
// The rest go to the last document that has the key rules, or else to the last of all. Other documents stay byte for byte.
func Add(text []byte, added []Rule) ([]byte, error) {
	before, err := decode(text)
	if err != nil {
		return nil, err
	}
	renewed := map[Rule]Rule{}
	for _, rule := range added {
		renewed[rule.patterns()] = rule
	}
	wanted := slices.Clone(before.Rules)
	for i, rule := range wanted {
		wanted[i] = cmp.Or(renewed[rule.patterns()], rule)
	}
	added = slices.DeleteFunc(slices.Clone(added), func(r Rule) bool { return slices.Contains(wanted, r) })

	documents := documentsOf(text)
	chosen := len(documents) - 1
	for i, d := range documents {
		var part contents
		if yaml.Unmarshal(d.body, &part) == nil && part.Rules != nil {
			chosen = i
		}
	}
	var edited []byte
	for i, d := range documents {
		var own []Rule
		if i == chosen {
			own = added
		}
		if err := d.edit(own, renewed); err != nil {
			return nil, err
		}
		edited = slices.Concat(edited, d.marker, d.body)
	}
	after, err := decode(edited)
	if err != nil || !slices.Equal(after.Rules, slices.Concat(wanted, added)) {
		return nil, errors.New("cannot add to its rules without changing the others; write `rules:` as a plain list")
	}
	return edited, nil
}

// patterns is what makes two rules the same one.
func (r Rule) patterns() Rule {
	r.Reason, r.Expires = "", ""
	return r
}

// renew replaces the items of a list that have new versions, by their patterns.
func renew(list *yamlnode.Node, renewed map[Rule]Rule) error {
	for _, item := range list.Content {
		var old Rule
		if item.Decode(&old) != nil {
			continue
		}
		if rule, found := renewed[old.patterns()]; found && rule != old {
			comment := item.HeadComment
			if err := item.Encode(rule); err != nil {
				return err
			}
			item.HeadComment = comment
		}
	}
	return nil
}

func (d *document) hasRule(matches func(Rule) bool) bool {
	var part contents
	return yaml.Unmarshal(d.body, &part) == nil && slices.ContainsFunc(part.Rules, matches)
}

// edit adds some rules and renews others. It keeps the document's comments.
func (d *document) edit(rules []Rule, renewed map[Rule]Rule) error {
	isOutdated := func(rule Rule) bool { return cmp.Or(renewed[rule.patterns()], rule) != rule }
	if len(rules) == 0 && !d.hasRule(isOutdated) {
		return nil
	}
	var root, added yamlnode.Node
	if err := errors.Join(yamlnode.Unmarshal(d.body, &root), added.Encode(rules)); err != nil {
		return err
	}
	top := &yamlnode.Node{Kind: yamlnode.MappingNode}
	if len(root.Content) > 0 && root.Content[0].Kind == yamlnode.MappingNode {
		top = root.Content[0]
	}
	newList := []*yamlnode.Node{{Kind: yamlnode.ScalarNode, Value: "rules"}, &added}

	var out bytes.Buffer
	key := slices.IndexFunc(top.Content, func(n *yamlnode.Node) bool { return n.Value == "rules" })
	switch {
	case key >= 0:
		list := top.Content[key+1]
		list.Kind, list.Tag, list.Style = yamlnode.SequenceNode, "", 0
		if err := renew(list, renewed); err != nil {
			return err
		}
		list.Content = append(list.Content, added.Content...)
		if name := top.Content[key]; key > 0 && key+2 == len(top.Content) && name.Column == 1 && top.Style != yamlnode.FlowStyle {
			// The rules come last, so the text above them can stay as it was typed.
			lines := bytes.Split(d.body, []byte("\n"))
			out.Write(bytes.Join(lines[:min(name.Line-1, len(lines))], []byte("\n")))
			name.HeadComment, top.HeadComment, root.HeadComment = "", "", ""
			top.Content = top.Content[key:]
		}
	case top.Style == yamlnode.FlowStyle:
		top.Content = append(top.Content, newList...)
	default:
		// The first rules go after the text as it was typed.
		out.Write(bytes.TrimRight(d.body, "\n"))
		root = yamlnode.Node{Kind: yamlnode.MappingNode, Content: newList}
	}
	if out.Len() > 0 || d.marker != nil {
		out.WriteString("\n")
	}
	encoder := yamlnode.NewEncoder(&out)
	encoder.SetIndent(2)
	if err := errors.Join(encoder.Encode(&root), encoder.Close()); err != nil {
		return err
	}
	d.body = out.Bytes()
	return nil
}
