package explorer

import (
	"context"
	"net/url"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/fieldtrail/fieldtrail/internal/model"
	"github.com/fieldtrail/fieldtrail/internal/prose"
	"github.com/fieldtrail/fieldtrail/internal/spell"
	"github.com/fieldtrail/fieldtrail/query"
	"github.com/fieldtrail/fieldtrail/query/lookup"
	"github.com/fieldtrail/fieldtrail/reports/internal/link"
	"github.com/fieldtrail/fieldtrail/reports/internal/say"
)

type writePage struct {
	frame
	outcome
	Deploy       *choice
	Trail, Links []choice
	Action       prose.Phrase
	When         string
	Facts        []say.Fact
	Changes      []changeRow
	Omitted      int
	// Others are the objects that a delete of a collection took.
	Others []writeRow
	// AllOthers leads to the whole list, if Others may be cut short.
	AllOthers string
}

// wordsAbout leaves out what a page about one object at one time says once.
func wordsAbout(object model.Object, at time.Time) say.Setting {
	return say.Setting{PeriodCoverage: query.PeriodCoverage{Object: &object, Since: at, Until: at}}
}

func (v *visit) write(ctx context.Context) error {
	auditID, err := lookup.Write(ctx, v.Source, v.filter, v.param("id"))
	if err != nil {
		return notFound("%w", err)
	}
	entries, err := query.Request(ctx, v.Source, v.always(), auditID)
	if err != nil {
		return err
	}
	if len(entries) == 0 {
		return notFound("the write %s lies outside what the address names", auditID)
	}
	entry := entries[0]
	words := wordsAbout(entry.Object, entry.At)
	page := writePage{
		frame: frame{Title: "Write to " + objectName(entry.Object)}, Trail: trailTo(entry.Object), Action: words.Action(entry),
		When: exactly(entry.At), Facts: say.Facts(entry),
		Omitted: entry.OmittedChanges, Others: writeRows(words, entries[1:]),
	}
	if len(entries) == query.MostSteps {
		everyObject := "SELECT * FROM steps WHERE name <> '' AND audit_id = '" + strings.ReplaceAll(auditID, "'", "''") + "'"
		page.AllOthers = link.To("sql", url.Values{"q": {everyObject}})
	}
	if entry.Name != "" {
		page.Links = momentsAround(entry.Object, entry.At)
	}
	if entry.Username != "" {
		user := string(entry.Username)
		byUser := link.Home(link.Scope{Cluster: entry.Cluster, Actor: user})
		page.Links = append(page.Links, choice{Text: "More by " + spell.User(user), Href: byUser})
	}
	for _, change := range entry.Changes {
		if change.Parsed.IsItemKey() && len(entry.Changes) > 1 {
			continue
		}
		row := changeRowOf(entry.Object, change.Parsed, change.Old, change.New)
		row.By = say.Source(change, entry.Evidence)
		if change.Op == model.OpSet {
			row.Old = []string{"(unknown)"}
		}
		page.Changes = append(page.Changes, row)
	}
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() (err error) {
		page.Deploy, err = v.deployOf(ctx, entry.AuditID)
		return err
	})
	group.Go(func() (err error) {
		if page.outcome, err = v.outcomeOf(ctx, words, entries); err == nil {
			page.Warning, err = v.shortfalls(ctx)
		}
		return err
	})
	if err := group.Wait(); err != nil {
		return err
	}
	return show(v, "write.html", page)
}
