package explorer

import (
	"context"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/fieldtrail/fieldtrail/internal/model"
	"github.com/fieldtrail/fieldtrail/query"
	"github.com/fieldtrail/fieldtrail/reports/internal/link"
	"github.com/fieldtrail/fieldtrail/reports/internal/prose"
	"github.com/fieldtrail/fieldtrail/reports/internal/say"
)

type findingPage struct {
	frame
	outcome
	Deploy                *choice
	Row                   findingRow
	Trail, Links          []choice
	ID, State, Postmortem string
	Sentence              prose.Phrase
	Figure                *figure
}

func (v *visit) finding(ctx context.Context) error {
	found, err := query.FindingByID(ctx, v.Source, v.always(), v.param("id"))
	if err != nil {
		return err
	}
	if len(found) == 0 {
		return notFound("the database has no finding %q; later evidence may have withdrawn it, or it may have been pruned", v.param("id"))
	}
	f := found[0]
	v.filter.Object = f.Object
	var (
		h    *history
		page = findingPage{Trail: trailTo(f.Object), ID: f.FindingID, State: stateOf(f), Links: linksOf(f)}
	)
	group, asking := errgroup.WithContext(ctx)
	group.Go(func() (err error) {
		page.Deploy, err = v.deployOf(asking, f.AuditID)
		return err
	})
	group.Go(func() (err error) {
		page.outcome, err = v.outcomeOf(asking, wordsAbout(f.Object, f.At), []query.Entry{{Object: f.Object, AuditID: f.AuditID, Findings: found}})
		return err
	})
	group.Go(func() (err error) {
		if h, err = v.survey(asking); err != nil {
			return err
		}
		h.Findings = []query.FoldedFinding{{Finding: f}}
		return v.follow(asking, h, []query.Lane{query.LaneOf(f.Object, f.Parsed)})
	})
	if err := group.Wait(); err != nil {
		return err
	}
	words := say.Setting{PeriodCoverage: h.whole}
	view := link.ObjectParams(f.Object)
	view["since"], view["until"] = v.params["since"], v.params["until"]
	page.frame = frame{Title: words.Gist(f).String(), Warning: words.Warning()}
	page.Row, page.Sentence, page.Postmortem = findingRowOf(words, f), words.Summary(f), link.To("postmortem", view)
	page.Row.When = exactly(f.At)
	c := h.chart()
	if c != nil {
		page.colours, c.Cursors = c.Palette, []time.Time{f.At}
	}
	if page.Figure, err = v.figureOf(c); err != nil {
		return err
	}
	return show(v, "finding.html", page)
}

func stateOf(f query.Finding) string {
	if f.Severity == model.Info {
		return ""
	}
	return map[model.FindingState]string{
		model.StateOpen:    "It is open: the loss stands, or the next deploy would bring it about again.",
		model.StateFixed:   "It has been fixed.",
		model.StateUnknown: "The evidence cannot tell whether it has been fixed.",
	}[f.State]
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
	return append(links, choice{Text: "YAML at that moment", Href: objectAt(f.Object, f.At)})
}
