package explorer

import (
	"context"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/fieldtrail/fieldtrail/internal/model"
	"github.com/fieldtrail/fieldtrail/internal/prose"
	"github.com/fieldtrail/fieldtrail/query"
	"github.com/fieldtrail/fieldtrail/query/lookup"
	"github.com/fieldtrail/fieldtrail/reports/internal/link"
	"github.com/fieldtrail/fieldtrail/reports/internal/say"
)

type findingPage struct {
	frame
	outcome
	Deploy         *choice
	Row            findingRow
	Trail, Links   []choice
	ID, Postmortem string
	Sentence       prose.Phrase
	Figure         *figure
	// SetUp are the writes that switched on a mutation's webhook or LimitRange, and that deployed its pod.
	SetUp []writeRow
	// Others are the other objects that the id stands for, and MoreOthers leads to more of them.
	Others     []choice
	MoreOthers string
}

func (v *visit) finding(ctx context.Context) error {
	row, err := lookup.Row(ctx, v.Source, v.filter, v.param("id"))
	if err != nil {
		return notFound("%w", err)
	}
	f := row[0].Finding
	v.filter.Object, v.filter.Namespace, v.filter.Namespaces = f.Object, "", nil
	var (
		h    *history
		page = findingPage{Trail: trailTo(f.Object), ID: f.FindingID, Links: linksOf(f), Deploy: deployChoice(f.Deploy)}
	)
	group, asking := errgroup.WithContext(ctx)
	group.Go(func() error {
		setUp, err := query.AdmissionSetUp(asking, v.Source, v.always(), row[0])
		page.SetUp = setUpRows(wordsAbout(f.Object, f.At), setUp)
		return err
	})
	group.Go(func() (err error) {
		write := query.Entry{Object: f.Object, AuditID: f.AuditID, Findings: []query.Finding{f}}
		page.outcome, err = v.outcomeOf(asking, wordsAbout(f.Object, f.At), []query.Entry{write})
		return err
	})
	group.Go(func() (err error) {
		h, err = v.historyOf(asking, f)
		return err
	})
	if err := group.Wait(); err != nil {
		return err
	}
	words := say.Setting{PeriodCoverage: h.whole}
	view := link.ObjectParams(row[0].Subject())
	view["since"], view["until"] = v.params["since"], v.params["until"]
	page.frame = frame{Title: words.Gist(f).String(), Warning: words.Warning()}
	f.Deploy = nil // the heading names it
	page.Row, page.Sentence = findingRowOf(words, f), prose.Join(" ", words.Summary(f), say.StateInFull(f))
	page.Row.When, page.Postmortem = exactly(f.At), link.To("postmortem", view)
	page.Others, page.MoreOthers = cut(v, othersOf(row), "finding", "top", asideLength)
	c := h.chart()
	if c != nil {
		page.colours, c.Cursors = c.Palette, []time.Time{f.At}
	}
	if page.Figure, err = v.figureOf(c); err != nil {
		return err
	}
	return show(v, "finding.html", page)
}

// historyOf is the lane of a finding's field, below what the writes to it did.
func (v *visit) historyOf(ctx context.Context, f query.Finding) (*history, error) {
	h, err := v.survey(ctx)
	if err != nil {
		return nil, err
	}
	h.Findings = []query.FoldedFinding{{Finding: f}}
	if err := v.follow(ctx, h, []query.Lane{query.LaneOf(f.Object, f.Parsed)}); err != nil {
		return nil, err
	}
	h.Effects, err = query.EffectsOf(ctx, v.Source, h.Entries)
	return h, err
}

// setUpRows leave a long list of changes to the write's own page.
func setUpRows(words say.Setting, entries []query.Entry) []writeRow {
	const fewChanges = 2
	rows := writeRows(words, entries)
	for i := range rows {
		if len(rows[i].Changes) > fewChanges {
			rows[i].Changes = nil
		}
	}
	return rows
}

// othersOf leads to the row's finding on each of its other objects.
func othersOf(row query.Row) (others []choice) {
	listed := map[model.Object]bool{row[0].Object: true}
	for _, f := range row {
		if !listed[f.Object] {
			listed[f.Object] = true
			others = append(others, choice{Text: objectName(f.Object), Href: link.Finding(f.FindingID), Note: f.Cluster})
		}
	}
	return others
}

func linksOf(f query.Finding) (links []choice) {
	add := func(text string, auditID query.Text) {
		if auditID != "" {
			links = append(links, choice{Text: text, Href: link.Write(auditID)})
		}
	}
	add("The write", f.AuditID)
	add("The write of "+say.Name(f.Other()).String(), f.OtherAuditID)
	add("The write that fixed it", f.FixedBy)
	return append(links, momentsAround(f.Object, f.At)...)
}
