package explorer

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"time"

	"github.com/fieldtrail/fieldtrail/internal/model"
	"github.com/fieldtrail/fieldtrail/internal/spell"
	"github.com/fieldtrail/fieldtrail/query"
	"github.com/fieldtrail/fieldtrail/query/lookup"
	"github.com/fieldtrail/fieldtrail/reports/internal/link"
	"github.com/fieldtrail/fieldtrail/reports/internal/prose"
	"github.com/fieldtrail/fieldtrail/reports/internal/say"
)

const (
	// Unasked, an object gets up to troubledLanes for fields with findings, and is filled up to fewLanes with those that merely changed.
	troubledLanes, fewLanes = 6, 3
	mostLanes               = 20
)

type objectPage struct {
	frame
	Name, Postmortem string
	Trail            []choice
	Scope            prose.Phrase
	Figure           *figure
	// Fields are those that can be given a lane, and Lanes the parameters that keep the present ones.
	Fields []string
	Lanes  url.Values
	// LaneProblem says why a field that was asked for has no lane.
	LaneProblem string

	Tabs     []choice
	Tab      string
	Findings []findingRow
	Writes   []writeRow
	Omitted  int
	More     string
	State    *stateView
}

func (v *visit) object(ctx context.Context) error {
	if v.param("type") == "" || v.param("name") == "" {
		return notFound("name an object, as in object?type=deploy&name=web&namespace=shop")
	}
	if err := v.narrow(ctx); err != nil {
		return err
	}
	object := v.filter.Object
	h, err := v.surveyWithFindings(ctx)
	if err != nil {
		return err
	}
	page := objectPage{
		frame: frame{Title: objectName(object)}, Name: spell.Object(object), Trail: trail(object.Cluster, object.Namespace),
		Postmortem: link.To("postmortem", v.hidden("field", "tab", "at", "base", "scale", "top")),
	}
	paths, problem := v.lanes(ctx, h)
	if problem != nil {
		page.LaneProblem = problem.Error()
	}
	lanes := make([]query.Lane, len(paths))
	for i, path := range paths {
		lanes[i] = query.LaneOf(object, path)
	}
	if err := v.follow(ctx, h, lanes); err != nil {
		return err
	}
	words := say.Setting{PeriodCoverage: h.whole}
	page.Scope, page.Warning = prose.Plain(spell.Span(h.whole.Since, h.whole.Until)), words.Warning()
	for _, field := range h.fields {
		page.Fields = append(page.Fields, field.Path.String())
	}
	page.Lanes = v.withLanes(paths)

	entries := slices.DeleteFunc(slices.Clone(h.Entries), func(e query.Entry) bool { return !v.inView(e.At, e.At) })
	findings := slices.DeleteFunc(slices.Clone(h.Findings), func(f query.FoldedFinding) bool { return !v.inView(f.FirstSeen, f.LastSeen) })
	page.Tab = v.tab()
	page.Tabs = []choice{
		{Text: "Writes", Note: strconv.Itoa(len(entries) + h.omitted), Href: v.with("object", "tab", "writes"), Current: page.Tab == "writes"},
		{Text: "Findings", Note: strconv.Itoa(len(findings)), Href: v.with("object", "tab", "findings"), Current: page.Tab == "findings"},
		{Text: "YAML", Href: v.with("object", "tab", "yaml"), Current: page.Tab == "yaml"},
		{Text: "Diff", Href: v.with("object", "tab", "diff"), Current: page.Tab == "diff"},
	}
	var cursors []time.Time
	switch page.Tab {
	case "findings":
		for _, f := range findings {
			page.Findings = append(page.Findings, foldedRow(words, f))
		}
	case "yaml", "diff":
		if page.State, err = v.state(ctx, words, paths, page.Tab == "diff"); err != nil {
			return err
		}
		cursors = page.State.moments
	default:
		slices.Reverse(entries)
		if page.Omitted = h.omitted; len(entries) > v.top() {
			entries, page.More = entries[:v.top()], v.with("object", "top", strconv.Itoa(4*v.top()))
		}
		page.Writes = writeRows(words, entries)
		for i, entry := range entries {
			page.Writes[i].YAML = v.with("object", "tab", "yaml", "at", instant(entry.At))
		}
	}

	c := h.chart()
	if c != nil {
		page.colours, c.Cursors = c.Palette, cursors
		for i, lane := range c.Lanes {
			if others := slices.DeleteFunc(slices.Clone(paths), func(path model.Path) bool { return path == lane.Field }); len(others) > 0 && lane.Field != "" {
				c.Lanes[i].Remove = link.To("object", v.withLanes(others))
			}
		}
	}
	if page.Figure, err = v.figureOf(c); err != nil {
		return err
	}
	return show(v, "object.html", page)
}

// tab is what is shown beneath the chart. A link that names moments need not say.
func (v *visit) tab() string {
	switch {
	case slices.Contains([]string{"writes", "findings", "yaml", "diff"}, v.param("tab")):
		return v.param("tab")
	case v.param("base") != "":
		return "diff"
	case v.param("at") != "":
		return "yaml"
	}
	return "writes"
}

func (v *visit) inView(from, to time.Time) bool {
	return !to.Before(v.filter.Since) && !from.After(cmp.Or(v.filter.Until, from))
}

// withLanes is the present parameters with exactly these lanes.
func (v *visit) withLanes(paths []model.Path) url.Values {
	params := maps.Clone(v.params)
	params.Del("field")
	for _, path := range paths {
		params.Add("field", path.String())
	}
	return params
}

// lanes are the fields that the address asks for, in any form that the commands take, or else those that
// matter most. An error about one of them comes with the others.
func (v *visit) lanes(ctx context.Context, h *history) (paths []model.Path, problem error) {
	add := func(path model.Path) {
		if path != "" && !slices.Contains(paths, path) {
			paths = append(paths, path)
		}
	}
	asked := slices.DeleteFunc(slices.Clone(v.params["field"]), func(text string) bool { return text == "" })
	for _, text := range asked[:min(len(asked), mostLanes+1)] {
		leaves, err := v.leaves(ctx, h, text)
		problem = cmp.Or(problem, err)
		for _, leaf := range leaves[:min(len(leaves), mostLanes+1)] {
			add(leaf)
		}
	}
	if len(paths) > mostLanes {
		return paths[:mostLanes], fmt.Errorf("a chart has room for %d lanes; remove some to see the rest", mostLanes)
	}
	if len(paths) > 0 {
		return paths, problem
	}
	for _, finding := range h.Findings {
		add(finding.Parsed)
	}
	for _, field := range h.fields {
		if field.Notable > 0 && len(paths) < fewLanes {
			add(field.Path)
		}
	}
	return paths[:min(len(paths), troubledLanes)], problem
}

// leaves are the fields at or beneath the one that a text means.
func (v *visit) leaves(ctx context.Context, h *history, text string) ([]model.Path, error) {
	if at := slices.IndexFunc(h.fields, func(f query.FieldActivity) bool { return f.Path.String() == text }); at >= 0 {
		return []model.Path{h.fields[at].Path}, nil
	}
	path, _, err := lookup.Field(ctx, v.Source, v.filter.Object, text)
	if err != nil {
		return nil, err
	}
	all, err := query.FieldPaths(ctx, v.Source, v.filter.Object)
	if beneath := slices.DeleteFunc(all, func(leaf model.Path) bool { return !leaf.Within(path) || leaf.IsItemKey() }); len(beneath) > 0 {
		return beneath, err
	}
	return []model.Path{path}, err
}
