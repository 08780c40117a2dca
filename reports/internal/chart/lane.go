package chart

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/fieldtrail/fieldtrail/internal/model"
	"github.com/fieldtrail/fieldtrail/internal/prose"
	"github.com/fieldtrail/fieldtrail/internal/spell"
	"github.com/fieldtrail/fieldtrail/query"
	"github.com/fieldtrail/fieldtrail/reports/internal/say"
)

// Lane is one field, or the availability of what the fields belong to.
type Lane struct {
	// Field is empty for the lane of availability.
	Field                model.Path
	Title, Path, Subject string
	// Remove, if set, is the address of the same page without this lane.
	Remove string
	// Terms are what a page's filters find a lane of availability by.
	Terms string

	Tags      []tag
	Tracks    []track
	Spans     []span
	Handovers []handover
	// Unsure are the stretches in which a change was made at an unknown moment.
	Unsure []stretch
	Marks  []mark

	// captioned are the starts of the stretches that need room for words.
	captioned []time.Time
}

type tag struct{ Class, Text string }

type track struct {
	Name, FullName, Detail string
	// Writer is set if Name is somebody's, and so has a colour.
	Writer bool
}

type span struct {
	stretch
	Track             int
	Look, Text, Title string
}

// handover joins two tracks where a value passed from one to the other.
type handover struct {
	At          time.Time
	Upper, Drop int
}

type mark struct {
	At                time.Time
	Track             int
	Icon, Href, Label string
}

// Crowded reports whether the marks would hide each other at full size.
func (l Lane) Crowded() bool { return len(l.Marks) > 50 }

func (l Lane) moments() []time.Time {
	var moments []time.Time
	for _, span := range l.Spans {
		moments = append(moments, span.From, span.To)
	}
	for _, unsure := range l.Unsure {
		moments = append(moments, unsure.From)
	}
	for _, mark := range l.Marks {
		moments = append(moments, mark.At)
	}
	return moments
}

// Touch is an entry as it concerns one field.
type Touch struct {
	query.Entry
	// Index is the entry's place in its list.
	Index int
	// OnField are those of its findings that are about the field.
	OnField []query.Finding
	// span is the one that the entry began, or -1.
	span int
}

// Touches are the entries that get a mark in a field's lane.
func Touches(field query.Lane, entries []query.Entry) []Touch {
	var touches []Touch
	for i, entry := range entries {
		if entry.Object != field.Object {
			continue
		}
		t := Touch{Entry: entry, Index: i}
		t.span = slices.IndexFunc(field.Spans, func(s query.LaneSpan) bool { return s.Seq == entry.Seq && s.Op != model.OpBaseline })
		for _, finding := range entry.Findings {
			if finding.Path == field.Path {
				t.OnField = append(t.OnField, finding)
			}
		}
		next := slices.IndexFunc(field.Spans, func(s query.LaneSpan) bool { return s.Seq > entry.Seq })
		skipped := next >= 0 && field.Spans[next].Skipped > 0
		if t.span >= 0 || len(t.OnField) > 0 && !skipped {
			touches = append(touches, t)
		}
	}
	return touches
}

func (c Contents) lane(field query.Lane) Lane {
	l := Lane{
		Field: field.Parsed, Title: spell.Sanitize(cmp.Or(say.ShortPath(field.Parsed), "the whole object")),
		Path: spell.Sanitize(say.Clip(field.Path, 2*say.LongestName)), Tags: c.tags(field.FieldKey),
	}
	if c.Words.Object == nil || *c.Words.Object != field.Object {
		l.Subject = c.Words.Subject(field.Object).String()
	}
	touches := Touches(field, c.Entries)
	troubled := len(l.Tags) > 0 || slices.ContainsFunc(touches, func(t Touch) bool { return len(t.OnField) > 0 })
	rows, skip := make([]int, len(field.Spans)), sharedStart(field.Spans)
	for i, held := range field.Spans {
		rows[i] = l.trackOf(holderOf(held))
		bar := c.span(held, rows[i], troubled)
		if held.Value != model.Absent && skip > 0 {
			bar.Text = say.Value("…" + model.Value(strings.TrimSuffix(string(held.Value[skip:]), `"`))).String()
		}
		l.Spans = append(l.Spans, bar)
		if i == 0 {
			continue
		}
		switch before := c.end(field.Spans[i-1].To); {
		case held.Skipped > 0:
			text := spell.Count(held.Skipped, "change") + " not drawn"
			l.Spans = append(l.Spans, span{stretch{before, held.From}, 0, "skipped", text, text})
			l.captioned = append(l.captioned, before)
		case rows[i] != rows[i-1] && before.Equal(held.From):
			upper, lower := min(rows[i], rows[i-1]), max(rows[i], rows[i-1])
			l.Handovers = append(l.Handovers, handover{held.From, upper, lower - upper})
		}
	}
	for _, t := range touches {
		m := mark{At: t.At, Icon: iconOf(t, field), Href: c.Link(t), Label: c.label(t)}
		if t.span >= 0 {
			m.Track = rows[t.span]
		} else {
			m.Track = l.trackOf(trackOf(t.Actor()))
		}
		if t.NotBefore != nil {
			l.Unsure = append(l.Unsure, stretch{*t.NotBefore, t.At})
		}
		l.Marks = append(l.Marks, m)
	}
	return l
}

func (c Contents) label(t Touch) string {
	what := c.Words.Action(t.Entry)
	if len(t.OnField) > 0 {
		what = c.Words.Gist(t.OnField[0])
	}
	return c.Words.Clock(t.At, say.Milliseconds) + " " + what.String()
}

// sharedStart is how many bytes of a lane's values to skip, because they all start alike and
// the bars are too short to get past that, as with an image's registry. It ends at a separator.
func sharedStart(spans []query.LaneSpan) int {
	const crowded, worthSkipping = 6, 8
	var values []model.Value
	for _, span := range spans {
		if span.Value != model.Absent {
			values = append(values, span.Value)
		}
	}
	if len(values) < 2 {
		return 0
	}
	first, last := slices.Min(values), slices.Max(values)
	same := 0
	for same < len(first) && first[same] == last[same] {
		same++
	}
	skip := strings.LastIndexAny(string(first[:same]), "/:, ")
	if first == last || skip < worthSkipping || len(spans) < crowded && same < say.LongestValue/2 {
		return 0
	}
	return skip
}

func (c Contents) tags(field query.FieldKey) []tag {
	for _, contest := range c.Contests {
		if contest.Field() == field {
			return []tag{{string(model.High), "fight, " + spell.Count(contest.Rounds, "round")}}
		}
	}
	var tags []tag
	for _, f := range c.Findings {
		if f.Field() == field && !slices.ContainsFunc(tags, func(t tag) bool { return t.Text == say.Kind(f.Finding) }) {
			tags = append(tags, tag{string(f.Severity), say.Kind(f.Finding)})
		}
	}
	return tags
}

func iconOf(t Touch, field query.Lane) string {
	for _, icon := range []string{"revert", "override", "conflict", "mutation"} {
		if slices.ContainsFunc(t.OnField, func(f query.Finding) bool { return say.Kind(f) == icon }) {
			return icon
		}
	}
	switch {
	case len(t.OnField) > 0:
		return "finding"
	case field.Spans[t.span].Origin == model.OriginWebhook:
		return "mutation"
	}
	return "change"
}

// writer is the track of a name, which say has spelt as one span.
func writer(name prose.Phrase, detail string) track {
	return track{Name: name[0].Text, FullName: name[0].Of, Detail: spell.Sanitize(say.Clip(detail, say.LongestName)), Writer: true}
}

func trackOf(actor model.Actor) track {
	switch {
	case !actor.Known():
		return track{Name: "unknown writer"}
	case actor.Username == "":
		return writer(say.Name(actor), "user unknown")
	}
	return writer(say.Name(actor), actor.Manager)
}

// holderOf is who set a span's value or, if the evidence begins later than that, who owned it.
func holderOf(span query.LaneSpan) track {
	switch {
	case span.Webhook != "":
		return writer(say.WebhookName(span.Webhook), "admission webhook")
	case span.Origin == model.OriginWebhook:
		return track{Name: "admission"}
	case span.Origin == model.OriginServer:
		return track{Name: "API server", Detail: "default"}
	case span.Op == model.OpBaseline && len(span.Owners) > 0:
		return writer(say.Name(model.Actor{Manager: strings.Join(span.Owners, ", ")}), "owner when the evidence begins")
	}
	return trackOf(span.Actor())
}

// trackOf finds or adds a track. Past a few, the rest share one.
func (l *Lane) trackOf(wanted track) int {
	const mostTracks = 6
	if at := slices.IndexFunc(l.Tracks, func(t track) bool { return t.Name == wanted.Name && t.FullName == wanted.FullName }); at >= 0 {
		return at
	}
	switch {
	case len(l.Tracks) < mostTracks:
		l.Tracks = append(l.Tracks, wanted)
	case len(l.Tracks) == mostTracks:
		l.Tracks = append(l.Tracks, track{Name: "others"})
	}
	return len(l.Tracks) - 1
}

func (c Contents) span(held query.LaneSpan, row int, troubled bool) span {
	look := string(held.Evidence)
	switch {
	case held.Value == model.Absent && held.Evidence != model.Inferred:
		look = "absent"
	case held.Evidence == model.Observed && !troubled:
		look = "context"
	}
	title := prose.Say("{}, from {}", say.Value(held.Value), c.Words.Clock(held.From, say.Milliseconds))
	if held.To != nil {
		title = prose.Say("{} for {}", title, spell.Duration(held.To.Sub(held.From)))
	}
	if len(held.Owners) > 0 {
		title = prose.Say("{}; owned by {}", title, say.Clip(strings.Join(held.Owners, ", "), say.LongestName))
	}
	return span{stretch{held.From, c.end(held.To)}, row, look, say.Value(held.Value).String(), title.String() + "; " + string(held.Evidence)}
}
