package prose

import (
	"flag"
	"os"
	"strings"
	"testing"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/text"
	"pgregory.net/rapid"
)

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1")
	_ = flag.Set("rapid.checks", "2000")
	os.Exit(m.Run())
}

// markup draws text from the pieces that mean something to Markdown or Slack.
var markup = rapid.Custom(func(t *rapid.T) string {
	return strings.Join(rapid.SliceOfN(rapid.SampledFrom([]string{
		"`", "``", "*", "**", "_", "~~", "[", "]", "(", ")", "![", "](", "<", ">", "<b>", "&amp;", "&", "#", "|", `\`, "-", "+", "1.", "2)", "=",
		" ", " ", "    ", "\n", "\n\n", "\t", ":", ".", `"`, "word", "7", "https://example.com", "www.example.com", "oncall@example.com", "@here", "<!channel>",
	}), 1, 6).Draw(t, "pieces"), "")
})

func drawPhrase(t *rapid.T) Phrase {
	var phrase Phrase
	for range rapid.IntRange(1, 3).Draw(t, "spans") {
		style := rapid.SampledFrom([]Style{StylePlain, StyleCode, StyleName}).Draw(t, "style")
		phrase = phrase.Then(Styled(style, markup.Draw(t, "text")))
	}
	return phrase
}

func TestAnyTextStaysTextInMarkdown(t *testing.T) {
	parser := goldmark.New(goldmark.WithExtensions(extension.GFM)).Parser()
	rapid.Check(t, func(t *rapid.T) {
		phrase := drawPhrase(t)
		source := []byte(phrase.markdown())
		var read strings.Builder
		_ = ast.Walk(parser.Parse(text.NewReader(source)), func(node ast.Node, entering bool) (ast.WalkStatus, error) {
			switch node := node.(type) {
			case *ast.Document, *ast.Paragraph, *ast.CodeSpan:
			case *ast.Text:
				value := node.Value(source)
				if node.Parent().Kind() != ast.KindCodeSpan {
					value = []byte(strings.ReplaceAll(string(value), `\`, ""))
					if strings.ContainsAny(string(value), "@#") {
						t.Fatalf("%s has a mention or a reference outside code", source)
					}
				}
				if entering {
					read.Write(value)
				}
			default:
				t.Fatalf("%s holds a %s", source, node.Kind())
			}
			return ast.WalkContinue, nil
		})
		if got, want := strings.ReplaceAll(read.String(), " ", ""), strings.ReplaceAll(phrase.String(), " ", ""); got != want {
			t.Fatalf("%s reads as %s, want %s", source, got, want)
		}
	})
}

func TestAnyTextStaysTextInSlack(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		line := drawPhrase(t).slack()
		parts := strings.Split(line, "`")
		if strings.ContainsAny(line, "<>\n") || len(parts)%2 == 0 {
			t.Fatalf("%q could hold a link or a mention, or leaves a code span open", line)
		}
		for i := 0; i < len(parts); i += 2 {
			if strings.ContainsAny(parts[i], "*_~@&") || strings.Contains(parts[i], "example.com") {
				t.Fatalf("%q has markup outside code", line)
			}
		}
	})
}

func TestOrdinaryWordsAreLeftAlone(t *testing.T) {
	phrase := Say("At 09:49:01.250 UTC, the autoscaler's count (5) was undone after 1.5s: {} → 100%.", Code("3"))
	if got, want := phrase.markdown(), "At 09:49:01.250 UTC, the autoscaler's count (5) was undone after 1.5s: `3` → 100%."; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestSlackMessageKeepsToSlacksLimits(t *testing.T) {
	item := Item{Text: Plain("fight"), Details: []Phrase{Code(strings.Repeat("<", 700)), Code(strings.Repeat("<", 700))}}
	var section Section
	for range 2 * slackMaxBlocks {
		section.Items = append(section.Items, item)
	}
	blocks := Outline{Title: Plain("title"), Sections: []Section{section}}.Slack().Blocks
	if len(blocks) != slackMaxBlocks {
		t.Errorf("got %d blocks, want %d", len(blocks), slackMaxBlocks)
	}
	if text := blocks[1].Text.Text; len(text) > slackMaxBlockBytes || !strings.HasSuffix(text, "`\n…") {
		t.Errorf("a block of %d bytes ends in %q", len(text), text[len(text)-10:])
	}
}
