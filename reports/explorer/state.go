package explorer

import (
	"cmp"
	"context"
	"errors"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/fieldtrail/fieldtrail/internal/model"
	"github.com/fieldtrail/fieldtrail/internal/prose"
	"github.com/fieldtrail/fieldtrail/internal/spell"
	"github.com/fieldtrail/fieldtrail/query"
	"github.com/fieldtrail/fieldtrail/reports/internal/link"
	"github.com/fieldtrail/fieldtrail/reports/internal/say"
	"github.com/fieldtrail/fieldtrail/reports/internal/yamltext"
)

// stateView is an object at a moment, or how it differs between two.
type stateView struct {
	// At and Base fill the form, which carries Hidden on.
	At, Base string
	Hidden   url.Values
	Caveats  []prose.Phrase
	Lines    []yamlLine
	Changes  []changeRow
	// Routine are the further changes that diff lists with --routine.
	Routine []changeRow
	// Known is false if the evidence does not show the object at a moment that was asked for.
	Known bool

	moments []time.Time
}

type yamlLine struct {
	Text string
	// Href shows the field's lane, and AuthorHref the write that set its value.
	Href, AuthorHref, When, Owners string
	Author                         prose.Phrase
	// Repeats says that the line above has the same hands.
	Repeats bool
}

// newStateView is a view of the moment "at", which is by default the end of the period.
func (v *visit) newStateView(ctx context.Context, words say.Setting) (view *stateView, at time.Time, _ error) {
	view = &stateView{Known: true, Hidden: v.hidden("at", "base")}
	view.Hidden.Set("tab", v.tab())
	err := errors.Join(
		v.times["at"].SettleDay(ctx, v.Source, v.filter.Cluster),
		v.times["base"].SettleDay(ctx, v.Source, v.filter.Cluster))
	at = cmp.Or(v.times["at"].End(), v.filter.Until, words.Until)
	view.At = exactly(at)
	return view, at, err
}

func (v *visit) yaml(ctx context.Context, words say.Setting, lanes []model.Path) (*stateView, error) {
	view, at, err := v.newStateView(ctx, words)
	if err != nil {
		return nil, err
	}
	state, err := view.load(ctx, v, at)
	view.Lines = v.yamlLines(words, lanes, state)
	return view, err
}

// diff is what the command diff gives with "base" as --since and "at" as --until. So a write at either time is part of it.
func (v *visit) diff(ctx context.Context, words say.Setting) (*stateView, error) {
	view, at, err := v.newStateView(ctx, words)
	if err != nil {
		return nil, err
	}
	filter := v.alone()
	filter.Since, filter.Until = cmp.Or(v.times["base"].Time, filter.Since), at
	if filter.Since.IsZero() { // the object as it first stood
		first, err := query.FirstSeen(ctx, v.Source, filter.Object)
		if err != nil {
			return nil, err
		}
		filter.Since = first.Truncate(time.Millisecond).Add(time.Millisecond)
	}
	if !v.times["base"].IsZero() && filter.Until.Before(filter.Since) {
		filter.Since, filter.Until = cmp.Or(v.times["at"].Time, at), v.times["base"].End()
	}
	view.Base, view.At, view.moments = exactly(filter.Since), exactly(filter.Until), []time.Time{filter.Since}
	if _, err := view.load(ctx, v, filter.Until); err != nil {
		return nil, err
	}
	listed := map[query.Text]bool{}
	for change, err := range query.Diff(ctx, v.Source, filter, false) {
		if err != nil {
			return nil, err
		}
		listed[change.Path] = true
		view.Changes = append(view.Changes, netChangeRow(words, change))
	}
	for change, err := range query.Diff(ctx, v.Source, filter, true) {
		if err != nil {
			return nil, err
		}
		if !listed[change.Path] {
			view.Routine = append(view.Routine, netChangeRow(words, change))
		}
	}
	return view, nil
}

// load fetches the object at a moment, and notes what the reader must know about it.
func (s *stateView) load(ctx context.Context, v *visit, at time.Time) (model.ObjectState, error) {
	state, err := v.Source.StateAt(ctx, v.filter.Object, at)
	s.moments, s.Known = append(s.moments, at), state.Document != model.Absent
	caveats := say.Doubts(state)
	switch {
	case state.AsOf.IsZero():
		caveats = []string{"The evidence of this object has not begun."}
	case !s.Known:
		caveats = []string{"The log has writes to this object, but no body that shows its fields."}
	case state.Evidence != model.Observed:
		caveats = append(caveats, "The object is "+string(state.Evidence)+": the log does not hold it as it was stored.")
	}
	for _, caveat := range caveats {
		s.Caveats = append(s.Caveats, prose.Say("At {}: {}", spell.Moment(at), caveat))
	}
	return state, err
}

func (v *visit) yamlLines(words say.Setting, lanes []model.Path, state model.ObjectState) []yamlLine {
	var (
		lines []yamlLine
		above yamlLine
	)
	for _, written := range yamltext.Lines(state.Root, true) {
		line := yamlLine{Text: spell.Sanitize(say.Clip(written.Text, longestCell))}
		if field := written.Field; field.Author != nil || len(field.Owners) > 0 {
			leaf := query.LeafOf(state, field)
			line.Href = link.To("object", v.withLanes(append(slices.Clip(lanes), field.Path)))
			line.Author, line.AuthorHref = author(leaf)
			if leaf.At != nil {
				line.When = words.Clock(*leaf.At, time.TimeOnly)
			}
			var owners []string
			for _, owner := range field.Owners {
				owners = append(owners, owner.Manager)
			}
			line.Owners = spell.Sanitize(cmp.Or(strings.Join(slices.Compact(owners), ", "), "no owner"))
			line.Repeats = line.AuthorHref == above.AuthorHref && line.Owners == above.Owners && slices.Equal(line.Author, above.Author)
			above = line
		}
		lines = append(lines, line)
	}
	return lines
}

// author is who set a leaf's value, and the address of that write if the log has it.
func author(leaf query.Leaf) (who prose.Phrase, href string) {
	switch {
	case model.Origin(leaf.Origin) == model.OriginServer:
		who = prose.Plain("server default")
	case model.Origin(leaf.Origin) == model.OriginConversion:
		who = prose.Say("conversion, on a write by {}", say.Name(leaf.Actor()))
	case leaf.Webhook != "":
		who = prose.Say("webhook {}", say.WebhookName(leaf.Webhook))
	case model.Origin(leaf.Origin) == model.OriginWebhook:
		who = prose.Plain("admission")
	case leaf.Username == "":
		who = prose.Plain("unknown user")
	default:
		who = say.Name(leaf.Actor())
	}
	if leaf.Evidence != model.Observed {
		who = prose.Say("{} ({})", who, leaf.Evidence)
	}
	if leaf.AuditID != "" {
		href = link.Write(leaf.AuditID)
	}
	return who, href
}

// wholeChanges say what became of a whole object.
var wholeChanges = map[model.Op]string{
	query.OpCreate: "(created)", query.OpDelete: "(deleted)", query.OpUnknown: "(changed in a way that the log does not show)",
}

// netChangeRow names whoever made a value what it is in the end.
func netChangeRow(words say.Setting, c query.Change) changeRow {
	row := changeRowOf(c.Object, c.Parsed, c.Old, c.New)
	if c.Parsed == "" {
		row = changeRow{Href: link.Object(c.Object), Field: spell.Sanitize(spell.Object(c.Object)), New: []string{wholeChanges[c.Op]}}
	}
	switch c.Op {
	case model.OpSet, query.OpUnknown:
		row.Old = []string{"(unknown)"}
	case query.OpDelete:
		row.Old = []string{"(there)"}
	case model.OpAdd, model.OpChange, model.OpRemove, model.OpReorder, model.OpBaseline:
	}
	row.By, row.AuthorHref = author(query.Leaf{
		Manager: c.Manager, Username: c.Username, Principal: c.Principal,
		Origin: c.Origin, Webhook: c.Webhook, AuditID: c.AuditID, Evidence: c.Evidence,
	})
	row.By = prose.Say("{} at {}", row.By, words.Clock(c.At, time.TimeOnly))
	return row
}
