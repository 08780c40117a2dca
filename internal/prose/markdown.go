package prose

import (
	"regexp"
	"strings"
)

// Markdown writes the outline as CommonMark that is also inert on GitHub: no
// text becomes a link, a mention, an image or HTML.
func (o Outline) Markdown() string {
	blocks := []string{"# " + o.Title.markdown()}
	for _, section := range o.Sections {
		if section.Empty() {
			continue
		}
		if section.Title != "" {
			blocks = append(blocks, "## "+Plain(section.Title).markdown())
		}
		for _, paragraph := range section.Paragraphs {
			blocks = append(blocks, paragraph.markdown())
		}
		var list []string
		for _, item := range section.Items {
			list = append(list, "- "+item.Text.markdown())
			for _, detail := range item.Details {
				list = append(list, "  - "+detail.markdown())
			}
			if item.Command != "" {
				list = append(list, "  - "+Code(item.Command).markdown())
			}
		}
		if len(list) > 0 {
			blocks = append(blocks, strings.Join(list, "\n"))
		}
	}
	return strings.Join(blocks, "\n\n") + "\n"
}

var listMarker = regexp.MustCompile(`^(\d+)([.)])( |$)`)

func (p Phrase) markdown() string {
	line := p.markup(dialect{strong: "**", code: markdownCode})
	return listMarker.ReplaceAllString(strings.TrimLeft(line, " "), `$1\$2$3`)
}

// markdownCode fences text with more backticks than it holds in a row.
func markdownCode(text string) string {
	fence := "`"
	for strings.Contains(text, fence) {
		fence += "`"
	}
	if fence != "`" || strings.TrimSpace(text) != text {
		text = " " + text + " "
	}
	return fence + text + fence
}

// dialect is how a markup language marks spans.
type dialect struct {
	strong string
	code   func(string) string
}

// markup writes the phrase with every word that could mean something to the
// dialect inside a code span. Backslashes would not do: GitHub and Slack look
// for links and mentions after they have read the escapes.
func (p Phrase) markup(d dialect) string {
	var line string
	add := func(text string) {
		if strings.HasSuffix(line, "`") && strings.HasPrefix(text, "`") {
			line += " " // two fences that touch would read as one
		}
		line += text
	}
	for _, span := range p {
		switch span.Style {
		case StylePlain, StyleFaint, StyleGood, StyleCaution, StyleAlarm:
			add(d.words(span.Text))
		case StyleStrong:
			add(d.strong + d.words(span.Text) + d.strong)
		case StyleCode, StyleName:
			add(d.code(span.Text))
		}
	}
	return line
}

var (
	wordParts = regexp.MustCompile(`^([("]*)(.*?)([)".,;:?]*)$`)
	inertWord = regexp.MustCompile(`^(?:['’]?[\pL\pN]+(?:[-'’/,][\pL\pN]+)*…?|\d[\d.:-]*\pL{0,3}%?|[→·×–—…]|)$`)
)

func (d dialect) words(text string) string {
	words := strings.Split(text, " ")
	for i, word := range words {
		if parts := wordParts.FindStringSubmatch(word); !inertWord.MatchString(parts[2]) {
			words[i] = parts[1] + d.code(parts[2]) + parts[3]
		}
	}
	return strings.Join(words, " ")
}
