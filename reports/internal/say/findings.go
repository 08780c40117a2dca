package say

import (
	"strings"

	"github.com/fieldtrail/fieldtrail/internal/model"
	"github.com/fieldtrail/fieldtrail/internal/prose"
	"github.com/fieldtrail/fieldtrail/query"
)

// Sentence is the catalogue's sentence, or the stored one if the row lacks the facts to give it again,
// as one does that an older release derived.
func Sentence(f query.Finding) prose.Phrase {
	renamed := func(a model.Actor) bool { return !strings.Contains(f.Summary, a.Principal) } // by the user's rules
	if sentence := f.Row().Sentence(); sentence.String() == f.Summary || renamed(f.Actor()) || renamed(f.Other()) {
		return sentence
	}
	return prose.Plain(f.Summary)
}

// Kind sets reverts apart from other overrides.
func Kind(f query.Finding) string {
	if f.Kind == model.KindOverride && f.Reverts {
		return "revert"
	}
	return string(f.Kind)
}

// Gist is a finding in a few words, without a full stop.
func (s Setting) Gist(f query.Finding) prose.Phrase { return s.set(f.Row().Headline(), f, Name) }

// Summary is a finding's sentence, with what qualifies it.
func (s Setting) Summary(f query.Finding) prose.Phrase {
	return prose.Join(" ", s.set(Sentence(f), f, Who), PartOf(f.Deploy), Caveat(f.Evidence), Acknowledgement(f.Acknowledged))
}

// set spells the spans of the catalogue's words as they are spelt elsewhere in a document.
func (s Setting) set(words prose.Phrase, f query.Finding, writer func(model.Actor) prose.Phrase) prose.Phrase {
	return words.Respell(func(span prose.Span) prose.Phrase {
		switch span.Role {
		case prose.RoleCommand:
			return prose.Code(strings.Trim(span.Text, "`"))
		case prose.RoleValue:
			return prose.Code(span.Text)
		case prose.RoleActor:
			return writer(span.Actor)
		case prose.RoleWebhook:
			return WebhookName(f.Webhook)
		case prose.RoleObject:
			return s.Subject(f.Object)
		case prose.RoleField:
			return s.Field(f.Object, f.Parsed)
		case prose.RoleList:
			return prose.Say("list {}", s.Field(f.Object, f.Parsed))
		case prose.RoleWords:
		}
		return prose.Plain(Clip(span.Text, LongestSentence))
	})
}

// WebhookName names a webhook as a writer.
func WebhookName(webhook query.Text) prose.Phrase {
	return prose.Name(Clip(webhook, LongestName), "webhook "+Clip(webhook, LongestName))
}

// PartOf names the deploy that a write was part of, if any.
func PartOf(deploy *query.Deploy) prose.Phrase {
	if deploy == nil {
		return nil
	}
	return prose.Say("That was {}.", Clip(deploy.String(), LongestSentence))
}

// Caveat says how a claim is known, unless it was observed.
func Caveat(evidence model.Evidence) prose.Phrase {
	return prose.Plain(map[model.Evidence]string{
		model.Replayed: "(Replayed from requests.)",
		model.Inferred: "(Inferred, not observed.)",
	}[evidence])
}

// Acknowledgement gives a rule's reason, if there is one.
func Acknowledgement(reason query.Text) prose.Phrase {
	if reason == "" {
		return nil
	}
	return prose.Say("Acknowledged: {}.", strings.TrimSuffix(Clip(reason, LongestSentence), "."))
}

// Advice sets what it has between backticks as code.
func Advice(text query.Text) prose.Phrase {
	parts := strings.Split(Clip(text, LongestSentence), "`")
	if len(parts)%2 == 0 {
		return prose.Plain(strings.Join(parts, "`"))
	}
	var phrase prose.Phrase
	for i, part := range parts {
		if i%2 == 0 {
			phrase = phrase.Then(prose.Plain(part))
		} else {
			phrase = phrase.Then(prose.Code(part))
		}
	}
	return phrase
}
