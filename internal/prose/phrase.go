// Package prose holds words apart from their layout, so that each sentence is written once, for
// a terminal, a page and a message, and each format escapes in one place.
package prose

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/fieldtrail/fieldtrail/internal/model"
	"github.com/fieldtrail/fieldtrail/internal/spell"
)

// Style says how a span of text is set. A format that lacks a style sets it plain.
type Style string

// The styles.
const (
	StylePlain   Style = ""
	StyleCode    Style = "code"
	StyleStrong  Style = "strong"
	StyleName    Style = "name"
	StyleFaint   Style = "faint"
	StyleGood    Style = "good"
	StyleCaution Style = "caution"
	StyleAlarm   Style = "alarm"
)

// Role says what a span stands for in a sentence about a row, so that a layout can spell it in its own way.
type Role int

// The roles.
const (
	RoleWords   Role = iota
	RoleCommand      // a command, a flag or a setting, between backticks
	RoleActor
	RoleWebhook
	RoleValue
	RoleObject // the row's object
	RoleField  // the row's field of its object
	RoleList   // that field, introduced as a list
)

// Span is a run of text in one style. It holds no control characters.
type Span struct {
	Style Style
	Role  Role
	Text  string
	// Of is the full name that a span of StyleName stands for.
	Of string
	// Actor is whom a span of RoleActor names.
	Actor model.Actor
}

// Phrase is a line of text. Any part of it may come from a cluster.
type Phrase []Span

// Plain is running text.
func Plain(text string) Phrase { return Styled(StylePlain, text) }

// Code is a path, a value or a command.
func Code(text string) Phrase { return Styled(StyleCode, text) }

// Strong is text that stands out.
func Strong(text string) Phrase { return Styled(StyleStrong, text) }

// Faint is a detail that most readers skip.
func Faint(text string) Phrase { return Styled(StyleFaint, text) }

// Good tells that something is dealt with.
func Good(text string) Phrase { return Styled(StyleGood, text) }

// Caution tells of a doubt.
func Caution(text string) Phrase { return Styled(StyleCaution, text) }

// Alarm tells of a loss or of damage.
func Alarm(text string) Phrase { return Styled(StyleAlarm, text) }

// Name is a writer's name, as shown and in full.
func Name(shown, full string) Phrase {
	return Phrase{{Style: StyleName, Text: spell.Sanitize(shown), Of: spell.Sanitize(full)}}
}

// Styled is text in a style that is chosen by the data.
func Styled(style Style, text string) Phrase {
	if text == "" {
		return nil
	}
	return Phrase{{Style: style, Text: spell.Sanitize(text)}}
}

// Say fills each {} in the pattern with an argument: a Phrase as it is, anything else as plain text.
func Say(pattern string, args ...any) Phrase {
	var phrase Phrase
	for _, arg := range args {
		var before string
		before, pattern, _ = strings.Cut(pattern, "{}")
		part, ok := arg.(Phrase)
		if !ok {
			part = Plain(fmt.Sprint(arg))
		}
		phrase = phrase.Then(Plain(before)).Then(part)
	}
	return phrase.Then(Plain(pattern))
}

// Then returns p followed by next.
func (p Phrase) Then(next Phrase) Phrase {
	joined := append(make(Phrase, 0, len(p)+len(next)), p...)
	for _, span := range next {
		last := len(joined) - 1
		if last >= 0 && span.isWords() && joined[last].isWords() {
			joined[last].Text += span.Text
		} else {
			joined = append(joined, span)
		}
	}
	return joined
}

func (s Span) isWords() bool { return s.Style == StylePlain && s.Role == RoleWords }

// MidSentence is the phrase without the capital of its first word, unless that is a name or a value.
func (p Phrase) MidSentence() Phrase {
	if len(p) == 0 || !p[0].isWords() {
		return p
	}
	first := p[0]
	_, size := utf8.DecodeRuneInString(first.Text)
	first.Text = strings.ToLower(first.Text[:size]) + first.Text[size:]
	return append(Phrase{first}, p[1:]...)
}

// Respell puts in the place of each span what a layout makes of it.
func (p Phrase) Respell(layout func(Span) Phrase) Phrase {
	var respelt Phrase
	for _, span := range p {
		respelt = respelt.Then(layout(span))
	}
	return respelt
}

// Join puts a separator between the phrases that are not empty.
func Join(separator string, phrases ...Phrase) Phrase {
	var joined Phrase
	for _, phrase := range phrases {
		if len(joined) > 0 && len(phrase) > 0 {
			joined = joined.Then(Plain(separator))
		}
		joined = joined.Then(phrase)
	}
	return joined
}

// List joins phrases as "a, b and c".
func List(phrases ...Phrase) Phrase {
	if len(phrases) < 2 {
		return Join("", phrases...)
	}
	last := len(phrases) - 1
	return Join(" and ", Join(", ", phrases[:last]...), phrases[last])
}

// Style is that of the first span, for a layout that sets a whole phrase in one.
func (p Phrase) Style() Style {
	if len(p) == 0 {
		return StylePlain
	}
	return p[0].Style
}

// String is the text without its styles.
func (p Phrase) String() string {
	var text strings.Builder
	for _, span := range p {
		text.WriteString(span.Text)
	}
	return text.String()
}
