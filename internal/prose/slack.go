package prose

import "strings"

// SlackMessage is the JSON that Slack's incoming webhooks take.
type SlackMessage struct {
	// Text is shown in notifications, and by receivers that know no blocks.
	Text        string       `json:"text"`
	Blocks      []slackBlock `json:"blocks"`
	UnfurlLinks bool         `json:"unfurl_links"`
	UnfurlMedia bool         `json:"unfurl_media"`
}

type slackBlock struct {
	Type string    `json:"type"`
	Text slackText `json:"text"`
}

type slackText struct {
	Type string `json:"type"`
	Text string `json:"text"`
	// Verbatim keeps Slack from looking for links and mentions.
	Verbatim bool `json:"verbatim"`
}

// Slack refuses a message that passes either limit.
const (
	slackMaxBlocks     = 50
	slackMaxBlockBytes = 3000
)

// Slack has no escape for a backtick, so one that looks like it stands in.
var slackEscaper = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;", "`", "ˋ")

func (p Phrase) slack() string {
	return p.markup(dialect{strong: "*", code: func(text string) string { return "`" + slackEscaper.Replace(text) + "`" }})
}

// Slack writes the outline as a message, with a block for each paragraph and item.
func (o Outline) Slack() SlackMessage {
	message := SlackMessage{Text: o.Title.slack()}
	add := func(lines ...string) {
		if len(message.Blocks) < slackMaxBlocks {
			message.Blocks = append(message.Blocks, slackBlock{"section", slackText{"mrkdwn", fitBlock(lines), true}})
		}
	}
	add("*" + message.Text + "*")
	for _, section := range o.Sections {
		if section.Title != "" && !section.Empty() {
			add(Strong(section.Title).slack())
		}
		for _, paragraph := range section.Paragraphs {
			add(paragraph.slack())
		}
		for _, item := range section.Items {
			lines := []string{"• " + item.Text.slack()}
			if item.Link != "" {
				lines[0] += " <" + slackEscaper.Replace(item.Link) + "|Open>"
			}
			for _, detail := range item.Details {
				lines = append(lines, detail.slack())
			}
			add(append(lines, Code(item.Command).slack())...)
		}
	}
	return message
}

// fitBlock drops whole lines, since a cut could leave a code span open.
func fitBlock(lines []string) string {
	const more = "…"
	var text string
	for _, line := range lines {
		if len(text)+len(line)+len("\n"+more) > slackMaxBlockBytes {
			return text + more
		}
		text += line + "\n"
	}
	return strings.TrimRight(text, "\n")
}
