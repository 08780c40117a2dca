// Package finding is the catalogue of the kinds of finding: what each is called, how a row of it is told,
// and what to do about it. Every output takes its words from here, and spells their parts in its own style.
package finding

import (
	"github.com/fieldtrail/fieldtrail/internal/model"
	"github.com/fieldtrail/fieldtrail/internal/prose"
)

// Row is a finding with its object.
type Row struct {
	Object model.Object
	model.Finding
}

// entry words one kind of finding.
type entry struct {
	name               string
	headline, sentence wording
	remedy             func(Row) remedy
}

type wording func(Row) prose.Phrase

func always(template string) wording { return func(r Row) prose.Phrase { return r.say(template) } }

var catalogue = map[model.FindingKind]entry{
	model.KindOverride:       override,
	model.KindComeback:       comeback,
	model.KindConflict:       conflict,
	model.KindMutation:       mutation,
	model.KindReset:          reset,
	model.KindIgnored:        ignored,
	model.KindOrphan:         orphan,
	model.KindBlocked:        blocked,
	model.KindLatentConflict: latentConflict,
	model.KindDrift:          drift,
	model.KindMixedApply:     mixedApply,
	model.KindOwnershipEdit:  ownershipEdit,
	model.KindDeleted:        deleted,
	model.KindStuck:          stuck,
	model.KindLoop:           loop,
	model.KindRegenerated:    regenerated,
}

// lookUp allows for a kind that a later release wrote, of which only the stored words are known.
func lookUp(kind model.FindingKind) entry {
	if known, ok := catalogue[kind]; ok {
		return known
	}
	return entry{
		name:     string(kind),
		headline: func(r Row) prose.Phrase { return r.say("{} on {field}", string(kind)) },
		sentence: func(r Row) prose.Phrase { return r.say("{}", r.Summary) },
		remedy:   regardless("{advice}", NoCure),
	}
}

// Name is what a heading calls a kind.
func Name(kind model.FindingKind) string { return lookUp(kind).name }

// Headline is the finding in a few words, without a full stop.
func (r Row) Headline() prose.Phrase { return lookUp(r.Kind).headline(r) }

// Sentence says who did what to whom.
func (r Row) Sentence() prose.Phrase { return lookUp(r.Kind).sentence(r) }

// Advice says what ends the finding.
func (r Row) Advice() prose.Phrase { return r.say(lookUp(r.Kind).remedy(r).advice) }
