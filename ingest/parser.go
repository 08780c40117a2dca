package ingest

import (
	"cmp"
	"hash/maphash"
	"maps"
	"slices"
	"time"

	"github.com/fieldtrail/fieldtrail/ingest/internal/envelope"
	"github.com/fieldtrail/fieldtrail/ingest/internal/helm"
	"github.com/fieldtrail/fieldtrail/ingest/internal/rawjson"
	"github.com/fieldtrail/fieldtrail/ingest/internal/redact"
	"github.com/fieldtrail/fieldtrail/ingest/internal/reject"
	"github.com/fieldtrail/fieldtrail/internal/clock"
	"github.com/fieldtrail/fieldtrail/internal/model"
)

// yield is what a chunk held. Nothing in it points into the chunk's text.
type yield struct {
	requests  []Observation
	snapshots []snapshot
	rejects   []model.Reject
	activity  activity
	warnings  []string
	// named holds the requests and the activity of the clusters that the export names, by their ids.
	named        map[string]*clusterEvents
	parts        []envelope.Part
	undiscovered []model.Shortfall
	// partial is why the export says that it is not whole, and whole is set if it says that it is.
	partial string
	whole   bool

	lost losses
	// lastEvent is the time of the last event, and awaitsEvent is set if a record was lost since.
	lastEvent   time.Time
	awaitsEvent bool

	events, foreign, emptyLists int
}

// activity holds the first and last event of each cluster in each minute of the clock.
type activity map[minute]model.Activity

type minute struct {
	cluster string
	number  int64
}

// spans lists the minutes in order.
func (a activity) spans() []model.Activity {
	return slices.SortedFunc(maps.Values(a), func(x, y model.Activity) int {
		return cmp.Or(x.First.Compare(y.First), cmp.Compare(x.Cluster, y.Cluster))
	})
}

func (a activity) add(span model.Activity) {
	key := minute{span.Cluster, span.First.Unix() / 60}
	if known, ok := a[key]; ok {
		if known.First.Before(span.First) {
			span.First = known.First
		}
		span.Last = clock.Later(span.Last, known.Last)
	}
	a[key] = span
}

// parser turns chunks into yields. It is the sink of its own walker.
type parser struct {
	opts     *Options
	redactor redact.Redactor
	releases *helm.Memo
	walker   envelope.Walker
	input    *input
	yield    *yield
	// words caches usernames, resources and the like, so that observations share them.
	words [1024]string
	users map[string]user
	// inNamed is set during an event whose cluster the export names.
	inNamed bool
	// expected is how many requests the last chunk held.
	expected int
}

func newParser(opts *Options, releases *helm.Memo) *parser {
	p := &parser{opts: opts, releases: releases, redactor: redact.Redactor{Key: opts.SecretKey}, users: map[string]user{}}
	p.walker.Sink = p
	_, p.walker.Format = opts.format()
	return p
}

func (p *parser) parse(c *chunk) {
	p.begin(c.input, &c.yield)
	p.walker.File = c.input.name
	c.yield.requests = make([]Observation, 0, min(p.expected*5/4, 2*len(c.pieces)))
	for _, piece := range c.pieces {
		p.walker.Walk(piece)
	}
	p.expected = len(c.yield.requests)
	c.release()
}

func (p *parser) begin(in *input, y *yield) {
	*y = yield{activity: activity{}, named: map[string]*clusterEvents{}}
	p.input, p.yield = in, y
}

// count notes an event of any verb, in the cluster that the export names if it does.
func (p *parser) count(id string, at time.Time) {
	p.yield.events++
	if p.yield.awaitsEvent {
		p.yield.lost.widen(at)
	}
	p.yield.lastEvent, p.yield.awaitsEvent = at, false
	minutes := p.yield.activity
	if id != "" {
		if p.yield.named[id] == nil {
			p.yield.named[id] = &clusterEvents{activity: activity{}}
		}
		minutes = p.yield.named[id].activity
	}
	minutes.add(model.Activity{Cluster: p.opts.Cluster, First: at, Last: at})
}

// setApart moves the requests from start on to the cluster that the export names.
func (p *parser) setApart(id string, start int) {
	y := p.yield
	y.named[id].requests, y.requests = append(y.named[id].requests, y.requests[start:]...), y.requests[:start]
	p.inNamed = false
}

// word returns the content of a string that many events repeat.
func (p *parser) word(value rawjson.Value) string { return p.intern(value.Text()) }

func (p *parser) intern(text []byte) string {
	const longestWord = 512
	if len(text) == 0 || len(text) > longestWord {
		return string(text)
	}
	word := &p.words[maphash.Bytes(wordSeed, text)%uint64(len(p.words))]
	if *word != string(text) {
		*word = string(text)
	}
	return *word
}

var wordSeed = maphash.MakeSeed()

func (p *parser) source(line int64) model.Source { return model.Source{File: p.input.name, Line: line} }

// keeps leaves it to the collector where an object's cluster, and so its shard, is not yet known.
func (p *parser) keeps(object model.Object) bool { return p.inNamed || p.opts.keeps(object) }

func (p *parser) Reject(line int64, reason reject.Reason) {
	rejected := model.Reject{Source: p.source(line), Reason: string(reason)}
	p.yield.rejects = append(p.yield.rejects, rejected)
	p.noteLoss(rejected)
}

func (p *parser) Part(part envelope.Part) { p.yield.parts = append(p.yield.parts, part) }

func (p *parser) Extent(cause string) {
	p.yield.partial, p.yield.whole = cmp.Or(p.yield.partial, cause), p.yield.whole || cause == ""
}

func (p *parser) Foreign() { p.yield.foreign++ }

func (p *parser) EmptyList() { p.yield.emptyLists++ }

func (p *parser) Warn(clause string) {
	if !slices.Contains(p.yield.warnings, clause) {
		p.yield.warnings = append(p.yield.warnings, clause)
	}
}
