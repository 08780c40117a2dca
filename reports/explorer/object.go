package explorer

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/fieldtrail/fieldtrail/internal/model"
	"github.com/fieldtrail/fieldtrail/internal/prose"
	"github.com/fieldtrail/fieldtrail/internal/spell"
	"github.com/fieldtrail/fieldtrail/query"
	"github.com/fieldtrail/fieldtrail/query/lookup"
	"github.com/fieldtrail/fieldtrail/reports/damage"
	"github.com/fieldtrail/fieldtrail/reports/internal/link"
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
	Story            story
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
	// Routine is the command that also lists what Writes leaves out.
	Routine string
	State   *stateView
}

// surroundings are what the commands tell of an object and all that it brings.
type surroundings struct {
	// inView is the damage of the period, and ever all of it, which the chart draws.
	inView, ever *damage.Account
	groups       []query.FindingGroup
}

func (v *visit) surroundings(ctx context.Context) (s surroundings, _ error) {
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() (err error) {
		s.groups, err = v.groupsOf(ctx, v.filter)
		return err
	})
	group.Go(func() error {
		coverage, err := query.CoverageOf(ctx, v.Source, v.asked())
		if err != nil {
			return err
		}
		words := say.Setting{PeriodCoverage: coverage}
		s.inView, err = damage.Gather(ctx, v.Source, v.asked(), words)
		if err != nil || !v.hasPeriod() {
			s.ever = s.inView
			return err
		}
		ever := v.filter
		ever.Since, ever.Until = time.Time{}, time.Time{}
		s.ever, err = damage.Gather(ctx, v.Source, ever, words)
		return err
	})
	return s, group.Wait()
}

func (v *visit) object(ctx context.Context) error {
	if v.param("type") == "" || v.param("name") == "" {
		return notFound("name an object, as in object?type=deploy&name=web&namespace=shop")
	}
	if err := v.narrow(ctx); err != nil {
		return err
	}
	object := v.filter.Object
	if object.Name == "" {
		return notFound("several objects have that name; give one namespace")
	}
	var (
		around surroundings
		h      *history
		paths  []model.Path
		page   = objectPage{
			frame: frame{Title: objectName(object)}, Name: spell.Object(object), Trail: trail(object.Cluster, object.Namespace),
			Postmortem: link.To("postmortem", v.hidden("field", "tab", "at", "base", "scale", "top")),
		}
	)
	group, asking := errgroup.WithContext(ctx)
	group.Go(func() (err error) {
		around, err = v.surroundings(asking)
		return err
	})
	group.Go(func() (err error) {
		h, paths, err = v.addLanes(asking, &page)
		return err
	})
	if err := group.Wait(); err != nil {
		return err
	}
	page.Story, h.Effects = storyOf(around.inView), fatesIn(around.ever)
	page.Scope = prose.Plain(spell.Span(h.whole.Since, h.whole.Until))
	page.Warning = say.Setting{PeriodCoverage: h.whole}.Warning()
	if err := v.addTab(ctx, &page, h, paths, around.groups); err != nil {
		return err
	}
	if err := v.addChart(&page, h, paths); err != nil {
		return err
	}
	return show(v, "object.html", page)
}

// addLanes chooses the page's lanes and loads them.
func (v *visit) addLanes(ctx context.Context, page *objectPage) (*history, []model.Path, error) {
	h, err := v.surveyWithFindings(ctx)
	if err != nil {
		return nil, nil, err
	}
	paths, problem := v.lanes(ctx, h)
	if problem != nil {
		page.LaneProblem = problem.Error()
	}
	for _, field := range h.fields {
		page.Fields = append(page.Fields, field.Path.String())
	}
	page.Lanes = v.withLanes(paths)
	lanes := make([]query.Lane, len(paths))
	for i, path := range paths {
		lanes[i] = query.LaneOf(v.filter.Object, path)
	}
	return h, paths, v.follow(ctx, h, lanes)
}

// addTab fills in what is shown beneath the chart.
func (v *visit) addTab(ctx context.Context, page *objectPage, h *history, paths []model.Path, groups []query.FindingGroup) (err error) {
	words := say.Setting{PeriodCoverage: h.whole}
	entries := slices.DeleteFunc(slices.Clone(h.Entries), func(e query.Entry) bool { return !v.inView(e.At) })
	page.Tab = v.tab()
	tab := func(title, count string) choice {
		name := strings.ToLower(title)
		return choice{Text: title, Note: count, Href: v.with("object", "tab", name), Current: page.Tab == name}
	}
	page.Tabs = []choice{
		tab("Writes", strconv.Itoa(len(entries)+h.omitted)), tab("Findings", strconv.Itoa(len(groups))), tab("YAML", ""), tab("Diff", ""),
	}
	switch page.Tab {
	case "findings":
		for _, group := range groups {
			page.Findings = append(page.Findings, groupRow(words, group))
		}
	case "yaml":
		page.State, err = v.yaml(ctx, words, paths)
	case "diff":
		page.State, err = v.diff(ctx, words)
	default:
		page.Routine = words.CommandOn("history", query.FieldKey{Object: v.filter.Object}) + " --routine"
		slices.Reverse(entries)
		entries, page.More = cut(v, entries, "object", "top", listLength)
		page.Writes, page.Omitted = writeRows(words, entries), h.omitted
		for i, entry := range entries {
			page.Writes[i].YAML = v.with("object", "tab", "yaml", "at", instant(entry.At))
		}
	}
	return err
}

func (v *visit) addChart(page *objectPage, h *history, paths []model.Path) (err error) {
	c := h.chart()
	if c == nil {
		return nil
	}
	page.colours = c.Palette
	if page.State != nil {
		c.Cursors = page.State.moments
	}
	for i, lane := range c.Lanes {
		others := slices.DeleteFunc(slices.Clone(paths), func(path model.Path) bool { return path == lane.Field })
		if len(others) > 0 && lane.Field != "" {
			c.Lanes[i].Remove = link.To("object", v.withLanes(others))
		}
	}
	page.Figure, err = v.figureOf(c)
	return err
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

func (v *visit) inView(at time.Time) bool {
	return !at.Before(v.filter.Since) && !at.After(cmp.Or(v.filter.Until, at))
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
	beneath := slices.DeleteFunc(all, func(leaf model.Path) bool { return !leaf.Within(path) || leaf.IsItemKey() })
	if len(beneath) > 0 {
		return beneath, err
	}
	return []model.Path{path}, err
}
