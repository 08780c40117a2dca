// Package chart draws who held each field through a period, for the postmortem and the explorer.
// A lane has a track for each writer of its field, so that a fight zigzags between two named
// tracks, whether or not colours can be told apart.
package chart

import (
	"cmp"
	_ "embed"
	"fmt"
	"html/template"
	"slices"
	"strings"
	"time"

	"github.com/fieldtrail/fieldtrail/internal/model"
	"github.com/fieldtrail/fieldtrail/internal/spell"
	"github.com/fieldtrail/fieldtrail/query"
	"github.com/fieldtrail/fieldtrail/reports/internal/document"
	"github.com/fieldtrail/fieldtrail/reports/internal/say"
)

var (
	// Style is what a page with a chart must include.
	//go:embed chart.css
	Style string
	// Script defines the class Chart, which zooms and pans. A page's own script starts it.
	//go:embed chart.js
	Script string
	//go:embed chart.html
	markup string
)

// Contents is what a chart shows.
type Contents struct {
	// Words holds the period, and the gaps in its logs.
	Words   say.Setting
	Fields  []query.Lane
	Entries []query.Entry
	Effects []query.Effect
	// Contests and Findings give the lanes their tags.
	Contests []query.Contest
	Findings []query.FoldedFinding
	// Link is where a mark leads.
	Link func(Touch) string
	// Terms, if set, gives what the page's filters find the lane of a workload's damage by.
	Terms func(workload model.Object, damage []query.Effect) string
}

// Chart is contents laid out. A page may change its exported fields before it calls HTML.
type Chart struct {
	// First and Last are how far the view can be widened.
	First, Last time.Time
	// Partial says that another view needs another chart.
	Partial bool
	Cursors []time.Time
	Lanes   []Lane
	Bands   []band
	Palette document.Palette

	axis axis
}

// stretch is a span of time.
type stretch struct{ From, To time.Time }

// band runs across every lane.
type band struct {
	stretch
	Look, Text string
}

// New is nil if there is nothing to draw.
func New(contents Contents) *Chart {
	c := &Chart{Lanes: contents.availabilities()}
	for _, field := range contents.Fields {
		c.Lanes = append(c.Lanes, contents.lane(field))
	}
	var moments, captioned []time.Time
	for _, lane := range c.Lanes {
		moments, captioned = append(moments, lane.moments()...), append(captioned, lane.captioned...)
	}
	if len(moments) == 0 {
		return nil
	}
	for _, gap := range contents.gaps() {
		moments, captioned = append(moments, gap.After, gap.Before), append(captioned, gap.After)
		c.Bands = append(c.Bands, band{stretch{gap.After, gap.Before}, "gap", "no log"})
	}
	since, until := contents.Words.Since, contents.Words.Until
	for i, moment := range moments {
		if moment.Before(since) {
			moments[i] = since
		} else if moment.After(until) {
			moments[i] = until
		}
	}
	c.axis, c.Palette = newAxis(append(moments, until), captioned), paletteOf(c.Lanes)
	c.First, c.Last = c.axis.moments[0], c.axis.moments[len(c.axis.moments)-1]
	c.Bands = append(c.Bands, c.pauses()...)
	return c
}

// gaps are the longest in the logs of the clusters that have a lane.
func (c Contents) gaps() []query.LogGap {
	const mostGaps = 100
	var gaps []query.LogGap
	for _, log := range c.Words.Logs {
		if slices.ContainsFunc(c.Fields, func(l query.Lane) bool { return l.Cluster == log.Cluster }) {
			gaps = append(gaps, log.Gaps...)
		}
	}
	slices.SortStableFunc(gaps, func(a, b query.LogGap) int { return cmp.Compare(b.Before.Sub(b.After), a.Before.Sub(a.After)) })
	return gaps[:min(len(gaps), mostGaps)]
}

// end is when something ended, or else the end of the period.
func (c Contents) end(at *time.Time) time.Time { return *cmp.Or(at, &c.Words.Until) }

// pauses say how long the waits were that the axis shortens, where there is room to.
func (c *Chart) pauses() []band {
	const labelRoom = 5 // percent
	var pauses []band
	for _, i := range c.axis.pauses {
		from, to := c.axis.moments[i], c.axis.moments[i+1]
		inGap := slices.ContainsFunc(c.Bands, func(gap band) bool { return !from.Before(gap.From) && from.Before(gap.To) })
		if !inGap && c.axis.places[i+1]-c.axis.places[i] >= labelRoom {
			pauses = append(pauses, band{stretch{from, to}, "pause", spell.Duration(to.Sub(from))})
		}
	}
	return pauses
}

// trackHeight is in pixels, as chart.css and chart.html have it.
const trackHeight = 36

var drawing = template.Must(template.New("chart").Funcs(template.FuncMap{
	"millis": millis,
	"top":    func(track int) int { return track * trackHeight },
	"middle": func(track int) int { return track*trackHeight + trackHeight/2 },
}).Parse(markup))

// HTML draws the chart.
func (c *Chart) HTML() (template.HTML, error) {
	var html strings.Builder
	err := drawing.Execute(&html, canvas{c})
	return template.HTML(html.String()), err
}

// canvas is a chart with the methods that its template calls.
type canvas struct{ *Chart }

func (c canvas) Knots() string { return c.axis.knots() }
func (c canvas) Ticks() []tick { return c.axis.ticks() }
func (c canvas) NoTick() tick  { return tick{X: "0"} }
func (c canvas) Date() string  { return c.axis.date(c.axis.moments[0]) }
func (c canvas) Zone() string  { return spell.Zone(c.axis.moments[0]) }

// Offset is that of Zone, in seconds.
func (c canvas) Offset() int {
	_, offset := c.axis.local(c.First).Zone()
	return offset
}

func (c canvas) Colour(t track) string { return cmp.Or(c.Palette.Class(t.Name), "nobody") }

// At is the attributes that put a shape at a moment.
func (c canvas) At(moment time.Time) template.HTMLAttr {
	return template.HTMLAttr(fmt.Sprintf(`x="%s" data-from="%s"`, percent(c.axis.place(moment)), millis(moment)))
}

// Across is the attributes that stretch a shape from one moment to another.
func (c canvas) Across(from, to time.Time) template.HTMLAttr {
	if to.Before(from) { // servers' clocks differ
		to = from
	}
	return c.At(from) + template.HTMLAttr(fmt.Sprintf(` width="%s" data-to="%s"`, percent(c.axis.place(to)-c.axis.place(from)), millis(to)))
}

type legendEntry struct{ Icon, Look, Meaning string }

// Legend explains what the chart uses, and nothing else.
func (c canvas) Legend() []legendEntry {
	used := map[string]bool{}
	for _, band := range c.Bands {
		used[band.Look] = true
	}
	for _, lane := range c.Lanes {
		used["gap"] = used["gap"] || len(lane.Unsure) > 0
		for _, span := range lane.Spans {
			used[span.Look] = true
		}
		for _, mark := range lane.Marks {
			used[mark.Icon] = true
		}
	}
	return slices.DeleteFunc([]legendEntry{
		{Icon: "revert", Meaning: "put an earlier value back"},
		{Icon: "override", Meaning: "overrode another writer"},
		{Icon: "conflict", Meaning: "refused with a conflict"},
		{Icon: "mutation", Meaning: "changed by admission"},
		{Icon: "finding", Meaning: "other finding"},
		{Icon: "change", Meaning: "ordinary write"},
		{Look: "replayed", Meaning: "replayed"},
		{Look: "inferred", Meaning: "inferred"},
		{Look: "gap", Meaning: "gap in the log, or moment unknown"},
	}, func(entry legendEntry) bool { return !used[entry.Icon+entry.Look] })
}
