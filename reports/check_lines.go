package reports

import (
	"cmp"
	"slices"
	"strings"

	"github.com/fieldtrail/fieldtrail/internal/model"
	"github.com/fieldtrail/fieldtrail/internal/prose"
	"github.com/fieldtrail/fieldtrail/internal/spell"
	"github.com/fieldtrail/fieldtrail/internal/tool"
	"github.com/fieldtrail/fieldtrail/query"
	"github.com/fieldtrail/fieldtrail/reports/internal/say"
)

// plainChanges is how many changes that harm nobody are listed for an object. A new image is listed in any case.
const plainChanges = 5

// checkLine is one thing that a deploy does to an object. Only findings have a severity.
type checkLine struct {
	severity model.Severity
	text     prose.Phrase
}

// checkLines tells what a deploy does to one object. With all, nothing is folded or cut short.
func checkLines(o query.Checked, all bool) (lines []checkLine) {
	add := func(text prose.Phrase) { lines = append(lines, checkLine{text: text}) }
	if o.Reason != "" {
		add(prose.Say("{}.", capitalised(string(o.Reason))))
	}
	for _, f := range o.Findings {
		text := forewarning(f)
		if f.Acknowledged != "" {
			text = prose.Say("{} (acknowledged: {})", text, spell.Sanitize(string(f.Acknowledged)))
		}
		lines = append(lines, checkLine{f.Severity, text})
	}
	if len(o.Takes) > 0 {
		add(prose.Say("takes with it {}", objectList(o.Takes, o.Namespace, all)))
	}
	if len(o.UsedBy) > 0 {
		add(prose.Say("is still referred to by {}", objectList(o.UsedBy, o.Namespace, all)))
	}
	plain := plainChangesOf(o, all)
	for i, c := range plain {
		if i >= plainChanges && !all && len(plain) > i+1 && !isImage(c) {
			add(prose.Say("and {}", spell.Count(len(plain)-i, "more change")))
			break
		}
		add(changeLine(c))
	}
	for _, caveat := range o.Caveats {
		add(prose.Plain(caveat))
	}
	return lines
}

// plainChangesOf lists the changes that no finding tells of: images first, and labels and annotations last.
func plainChangesOf(o query.Checked, all bool) []query.CheckedChange {
	told := map[model.Path]bool{}
	for _, f := range o.Findings {
		told[f.Parsed] = true
	}
	plain := slices.DeleteFunc(slices.Concat(o.Changes, o.Reorders), func(c query.CheckedChange) bool {
		return c.Routine || told[c.Parsed] || !all && (o.Result == model.VerdictCreated || isBookkeeping(c))
	})
	// A version on a pod template replaces the pods, which is worth a line only if nothing else there does.
	inTemplate := func(c query.CheckedChange) bool {
		return c.Parsed.Within(model.FieldPath("spec", "template")) && !namesVersion(c)
	}
	if !all && slices.ContainsFunc(plain, inTemplate) {
		plain = slices.DeleteFunc(plain, namesVersion)
	}
	rank := func(c query.CheckedChange) int {
		switch {
		case isImage(c):
			return 0
		case c.Parsed.Parent().Parent().Key() == "metadata":
			return 2
		}
		return 1
	}
	slices.SortStableFunc(plain, func(a, b query.CheckedChange) int { return cmp.Compare(rank(a), rank(b)) })
	return plain
}

func isImage(c query.CheckedChange) bool { return c.Parsed.Key() == "image" }

// namesVersion recognises the labels and annotations that only say which release an object is of, on it or on a template.
func namesVersion(c query.CheckedChange) bool {
	keys := []string{"app.kubernetes.io/version", "chart"}
	for _, note := range tool.Gather(func(t *tool.Tool) []model.Path { return t.Marks.Notes }) {
		keys = append(keys, note.Key())
	}
	return c.OtherManager == "" && c.Parsed.Parent().Parent().Key() == "metadata" && slices.Contains(keys, c.Parsed.Key())
}

func isBookkeeping(c query.CheckedChange) bool {
	return c.Parsed.Within(model.FieldPath("metadata")) && namesVersion(c)
}

func changeLine(c query.CheckedChange) prose.Phrase {
	text := prose.Say("{}: {}", prose.Code(say.ShortPath(c.Parsed)), say.Contrast(c.Old, c.New))
	if other := (model.Actor{Manager: string(c.OtherManager), Username: string(c.OtherUsername)}); other.Known() {
		return prose.Say("{}, set by {}", text, writerName(other))
	}
	return text
}

// objectList names the first few of some objects, with their namespaces where those differ from the one given.
func objectList(objects []model.Object, namespace string, all bool) prose.Phrase {
	const mostNamed = 5
	var names []prose.Phrase
	for i, object := range objects {
		if i == mostNamed && !all {
			return prose.Say("{} and {} more", prose.Join(", ", names...), len(objects)-i)
		}
		if object.Namespace == namespace {
			object.Namespace = ""
		}
		names = append(names, prose.Code(Terminal{}.objectName(object)))
	}
	return prose.Join(", ", names...)
}

// bookkeeping tells, in one line, of the changes that checkLines leaves out. It is empty if there are none.
func (c Check) bookkeeping() prose.Phrase {
	const mostTold = 3
	var (
		changes []prose.Phrase
		told    []string
		only    int
	)
	for _, o := range c.Objects {
		if o.Result != model.VerdictChanged {
			continue
		}
		if len(checkLines(o, false)) == 0 {
			only++
		}
		for _, change := range o.Changes {
			key := change.Parsed.Key()
			if isBookkeeping(change) && !slices.Contains(told, key) && len(told) < mostTold {
				told, changes = append(told, key), append(changes, prose.Say("{} {}", prose.Code(key), say.Contrast(change.Old, change.New)))
			}
		}
	}
	switch {
	case only > 0 && len(changes) > 0:
		return prose.Say("Only bookkeeping changes on {}: {}.", spell.Count(only, "object"), prose.Join(", ", changes...))
	case only > 0:
		return prose.Say("Only bookkeeping changes on {}.", spell.Count(only, "object"))
	case len(changes) > 0:
		return prose.Say("Bookkeeping: {}.", prose.Join(", ", changes...))
	}
	return nil
}

func capitalised(text string) string { return strings.ToUpper(text[:1]) + text[1:] }
