package explorer

import (
	"cmp"
	"context"
	"html/template"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/fieldtrail/fieldtrail/query"
	"github.com/fieldtrail/fieldtrail/reports/internal/chart"
	"github.com/fieldtrail/fieldtrail/reports/internal/link"
)

// history is what the chart of one object draws.
type history struct {
	chart.Contents
	// whole is the coverage of all the evidence. Words has only that of the view, if the history is partial.
	whole query.PeriodCoverage
	// partial says that there is too much to draw at once, so that only the view is loaded.
	partial bool
	// omitted counts the writes that Entries has no room for.
	omitted int
	// fields are all that the object has.
	fields []query.FieldActivity
}

// survey loads what any chart of the filter's object needs, whichever its lanes.
func (v *visit) survey(ctx context.Context) (*history, error) {
	h, always := &history{}, v.always()
	h.Link = markLink
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() (err error) {
		h.whole, err = query.CoverageOf(ctx, v.Source, always)
		return err
	})
	group.Go(func() (err error) {
		h.Contests, err = query.Contested(ctx, v.Source, always)
		return err
	})
	group.Go(func() (err error) {
		h.fields, err = query.Activity(ctx, v.Source, always)
		return err
	})
	return h, group.Wait()
}

// surveyWithFindings adds what it takes to choose the lanes.
func (v *visit) surveyWithFindings(ctx context.Context) (h *history, _ error) {
	var findings []query.FoldedFinding
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() (err error) {
		h, err = v.survey(ctx)
		return err
	})
	group.Go(func() (err error) {
		findings, err = query.Findings(ctx, v.Source, v.always())
		return err
	})
	err := group.Wait()
	h.Findings = findings
	return h, err
}

// alone is the filter for its one object, without what that brings.
func (v *visit) alone() query.Filter {
	filter := v.filter
	filter.Objects, filter.Causes = nil, nil
	return filter
}

// always is alone without its period.
func (v *visit) always() query.Filter {
	filter := v.alone()
	filter.Since, filter.Until = time.Time{}, time.Time{}
	return filter
}

// follow loads the lanes of some fields, with the writes.
func (v *visit) follow(ctx context.Context, h *history, lanes []query.Lane) (err error) {
	notable := 0
	for _, field := range h.fields {
		notable += field.Notable
		hasLane := slices.ContainsFunc(lanes, func(l query.Lane) bool { return l.Parsed == field.Path })
		if hasLane && field.Changes >= query.SpansPerLane(len(lanes)) {
			h.partial = true
		}
	}
	h.partial = h.partial || notable > query.MostEntries
	filter := v.always()
	h.Words.PeriodCoverage = h.whole
	if h.partial {
		filter = v.alone()
		h.Words.Since, h.Words.Until = cmp.Or(filter.Since, h.whole.Since), cmp.Or(filter.Until, h.whole.Until)
	}
	if h.Fields, err = query.Lanes(ctx, v.Source, filter, lanes); err != nil {
		return err
	}
	h.Entries, h.omitted, err = query.Entries(ctx, v.Source, filter, h.Fields)
	return err
}

// chart is nil if there is nothing to draw.
func (h *history) chart() *chart.Chart {
	c := chart.New(h.Contents)
	if c != nil && h.partial {
		c.Partial, c.First, c.Last = true, h.whole.Since, h.whole.Until
	}
	return c
}

func auditIDs(entries []query.Entry) []query.Text {
	ids := make([]query.Text, len(entries))
	for i, entry := range entries {
		ids[i] = entry.AuditID
	}
	return slices.DeleteFunc(ids, func(id query.Text) bool { return id == "" })
}

func markLink(t chart.Touch) string {
	switch {
	case len(t.OnField) > 0:
		return link.Finding(t.OnField[0].FindingID)
	case t.AuditID != "":
		return link.Write(t.AuditID)
	}
	return objectAt(t.Object, t.At)
}

// figure is a chart on a page, and the view that the script is to give it.
type figure struct {
	HTML         template.HTML
	Since, Until string
}

// figureOf is nil if the chart is.
func (v *visit) figureOf(c *chart.Chart) (*figure, error) {
	if c == nil {
		return nil, nil
	}
	html, err := c.HTML()
	f := &figure{HTML: html}
	if !v.filter.Since.IsZero() {
		f.Since = instant(v.filter.Since)
	}
	if !v.filter.Until.IsZero() {
		f.Until = instant(v.filter.Until)
	}
	return f, err
}
