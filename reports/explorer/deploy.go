package explorer

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/fieldtrail/fieldtrail/internal/prose"
	"github.com/fieldtrail/fieldtrail/internal/spell"
	"github.com/fieldtrail/fieldtrail/query"
	"github.com/fieldtrail/fieldtrail/reports/internal/link"
	"github.com/fieldtrail/fieldtrail/reports/internal/say"
)

type deployPage struct {
	frame
	outcome
	Trail, Links []choice
	When         string
	Facts        []say.Fact
	Writes       []writeRow
	Omitted      int
}

func (v *visit) deploy(ctx context.Context) error {
	found, err := query.DeployByID(ctx, v.Source, v.param("id"))
	if err != nil {
		return err
	}
	if len(found) == 0 {
		return notFound("the database has no deploy %q; it may have been pruned, or not be ingested yet", v.param("id"))
	}
	if len(found) > 1 {
		return notFound("%q starts several deploys' ids; give more of one", v.param("id"))
	}
	d := found[0]
	entries, err := query.WritesOf(ctx, v.Source, v.always(), d)
	if err != nil {
		return err
	}
	words := say.Setting{PeriodCoverage: query.PeriodCoverage{Since: d.StartedAt, Until: d.StartedAt}}
	if !slices.ContainsFunc(entries, func(e query.Entry) bool { return e.Namespace != d.Namespace && e.Namespace != "" }) {
		words.Namespace = query.Text(d.Namespace)
	}
	page := deployPage{
		frame: frame{Title: d.String()}, Trail: trail(d.Cluster, d.Namespace), When: spell.Span(d.StartedAt, *cmp.Or(d.EndedAt, &d.StartedAt)),
		Facts: deployFacts(d), Writes: writeRows(words, entries), Omitted: max(d.Writes-len(entries), 0),
	}
	if d.Name != "" {
		every := link.Release(link.Scope{Cluster: d.Cluster, Namespace: d.Namespace}, string(d.Name))
		page.Links = []choice{{Text: "Every deploy of " + string(d.Name), Href: every}}
	}
	if page.outcome, err = v.outcomeOf(ctx, words, entries); err != nil {
		return err
	}
	if page.Warning, err = v.shortfalls(ctx); err != nil {
		return err
	}
	return show(v, "deploy.html", page)
}

func deployFacts(d query.Deploy) (facts []say.Fact) {
	add := func(label string, value query.Text) {
		if value != "" {
			facts = append(facts, say.Fact{Label: label, Value: spell.Sanitize(say.Clip(value, say.LongestSentence))})
		}
	}
	add("Tool", query.Text(d.Tool))
	add("Action", d.Action)
	add("Status", d.Status)
	add("Revision", d.Revision)
	add("Chart", d.Chart)
	add("Change cause", d.ChangeCause)
	add("User", d.Username)
	add("Started by, says the tool", d.InitiatedBy)
	add("Requested by", d.RequestedBy)
	add("Deploy id", query.Text(d.ID))
	add("Evidence", query.Text(d.Evidence))
	return facts
}

// deployOf leads to the deploy that a write was part of. It is nil if there is none worth naming.
func (v *visit) deployOf(ctx context.Context, auditID query.Text) (*choice, error) {
	deploys, err := query.DeploysOf(ctx, v.Source, []query.Text{auditID})
	return deployChoice(new(deploys[auditID])), err
}

func deployChoice(d *query.Deploy) *choice {
	if d == nil || !d.Notable() {
		return nil
	}
	return &choice{Text: d.String(), Href: link.Deploy(d.ID)}
}

type deploysPage struct {
	frame
	Scope   prose.Phrase
	Period  periodForm
	Deploys []deployRow
	More    string
}

type deployRow struct {
	Href, When, Name string
	// Harm is what its writes led to.
	Harm   string
	Detail prose.Phrase
}

func (v *visit) deploys(ctx context.Context) error {
	if err := v.narrow(ctx); err != nil {
		return err
	}
	coverage, err := query.CoverageOf(ctx, v.Source, v.asked())
	if err != nil {
		return err
	}
	list := v.filter
	list.Top = v.top() + 1
	deploys, err := query.LatestDeploys(ctx, v.Source, list, v.param("release"))
	if err != nil {
		return err
	}
	harms, err := query.HarmsOf(ctx, v.Source, v.filter)
	if err != nil {
		return err
	}
	words := say.Setting{PeriodCoverage: coverage}
	page := deploysPage{frame: frame{Title: "Deploys", Warning: words.Warning()}, Scope: words.Scope(), Period: v.periodForm("deploys")}
	if v.param("release") != "" {
		page.Title += " of " + v.param("release")
	}
	deploys, page.More = cut(v, deploys, "deploys", "top", listLength)
	for _, d := range deploys {
		facts := []string{d.Cluster, d.Namespace, spell.User(string(d.Principal)), spell.Count(d.Writes, "write")}
		page.Deploys = append(page.Deploys, deployRow{
			Href: link.Deploy(d.ID), When: words.Clock(d.StartedAt, time.TimeOnly), Name: d.String(), Harm: say.Harms(harms[d.ID], true),
			Detail: prose.Plain(strings.Join(slices.DeleteFunc(facts, func(fact string) bool { return fact == "" }), " · ")),
		})
	}
	return show(v, "deploys.html", page)
}
