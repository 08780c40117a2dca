package explorer

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"strconv"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/fieldtrail/fieldtrail/internal/model"
	"github.com/fieldtrail/fieldtrail/internal/prose"
	"github.com/fieldtrail/fieldtrail/internal/spell"
	"github.com/fieldtrail/fieldtrail/query"
	"github.com/fieldtrail/fieldtrail/reports/damage"
	"github.com/fieldtrail/fieldtrail/reports/internal/say"
)

// How many rows a list has before it offers more.
const listLength, asideLength = 30, 12

type homePage struct {
	frame
	Story            story
	Scope, Quieted   prose.Phrase
	Postmortem, More string
	Period           periodForm
	Tabs             []choice
	Findings         []findingRow

	// A page has one of Places, Objects and Writes. MoreAside leads to more of that.
	Places, Objects []choice
	WriteTabs       []choice
	Writes          []writeRow
	MoreAside       string
}

// stateTabs are the lists of the first page. What is not known to be fixed counts as open.
var stateTabs = map[string]struct {
	title  string
	states []model.FindingState
}{
	"open":  {"Open findings", []model.FindingState{model.StateOpen, model.StateUnknown}},
	"fixed": {"Fixed findings", []model.FindingState{model.StateFixed}},
	"all":   {"Findings", nil},
}

// length is how many rows a parameter asks for.
func (v *visit) length(name string, least int) int {
	const most = 100_000
	asked, _ := strconv.Atoi(v.param(name))
	return min(max(asked, least), most)
}

func (v *visit) top() int { return v.length("top", listLength) }

// cut keeps as many rows as a parameter asks for. If there are more, it gives the address of the page with more.
func cut[Row any](v *visit, rows []Row, page, name string, least int) (_ []Row, more string) {
	length := v.length(name, least)
	if len(rows) <= length {
		return rows, ""
	}
	return rows[:length], v.with(page, name, strconv.Itoa(4*length))
}

// stateTab is the list that is shown. Whoever names a period asks what happened in it, fixed or not.
func (v *visit) stateTab() string {
	if v.hasPeriod() {
		return cmp.Or(v.param("state"), "all")
	}
	return cmp.Or(v.param("state"), "open")
}

func (v *visit) home(ctx context.Context) error {
	tab, known := stateTabs[v.stateTab()]
	if !known {
		return refusal{fmt.Errorf("state=%q is none of open, fixed and all", v.stateTab()), http.StatusBadRequest}
	}
	if err := v.narrow(ctx); err != nil {
		return err
	}
	var (
		page   = homePage{Period: v.periodForm("./"), Postmortem: v.with("postmortem", "top", "", "aside", "", "state", "", "by", "")}
		words  say.Setting
		tally  query.Tally
		groups []query.FindingGroup
		writes []query.Entry
	)
	list := v.filter
	list.States, list.Top = tab.states, v.top()+1
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() (err error) {
		if words.PeriodCoverage, err = query.CoverageOf(ctx, v.Source, v.asked()); err == nil {
			page.Story, err = v.homeStory(ctx, words)
		}
		return err
	})
	group.Go(func() (err error) {
		tally, err = query.TallyFindings(ctx, v.Source, v.filter)
		return err
	})
	group.Go(func() (err error) {
		groups, err = v.groupsOf(ctx, list)
		return err
	})
	group.Go(func() (err error) {
		writes, err = v.addAside(ctx, &page, list)
		return err
	})
	if err := group.Wait(); err != nil {
		return err
	}

	words.Tally = tally
	page.frame = frame{Title: tab.title + v.about(), Warning: words.Warning()}
	page.Scope, page.Quieted, page.Writes = words.Scope(), words.Quieted(), writeRows(words, writes)
	groups, page.More = cut(v, groups, "./", "top", listLength)
	for _, found := range groups {
		page.Findings = append(page.Findings, groupRow(words, found))
	}
	for _, name := range []string{"Open", "Fixed", "All"} {
		state := strings.ToLower(name)
		page.Tabs = append(page.Tabs, choice{Text: name, Href: v.with("./", "state", state, "top", ""), Current: state == v.stateTab()})
	}
	return show(v, "home.html", page)
}

// about ends the title of a list.
func (v *visit) about() (words string) {
	if v.param("team") != "" {
		words += " of the team " + v.param("team")
	}
	if v.filter.Actor != "" {
		words += " about " + v.filter.Actor
	}
	if namespaces := v.filter.NamespaceList(); len(namespaces) > 0 {
		words += " in " + strings.Join(namespaces, ", ")
	}
	return words
}

// homeStory tells the damage of a period or a namespace. Of all time and everywhere, it tells only what still lasts.
func (v *visit) homeStory(ctx context.Context, words say.Setting) (story, error) {
	filter := v.asked()
	if !v.hasPeriod() && len(filter.NamespaceList()) == 0 {
		filter.Since = words.Until
	}
	account, err := damage.Gather(ctx, v.Source, filter, words)
	if err != nil {
		return story{}, err
	}
	return storyOf(account), nil
}

// addAside gives a page the places or the objects that it leads on to. On an actor's page it returns the latest writes instead.
func (v *visit) addAside(ctx context.Context, page *homePage, filter query.Filter) (writes []query.Entry, err error) {
	filter.Top = v.length("aside", asideLength) + 1
	switch {
	case filter.Actor != "":
		byHand := v.param("by") == "hand"
		page.WriteTabs = []choice{
			{Text: "Latest writes", Href: v.with("./", "by", "", "aside", ""), Current: !byHand},
			{Text: "By hand", Href: v.with("./", "by", "hand", "aside", ""), Current: byHand},
		}
		writes, err = query.LatestWrites(ctx, v.Source, filter, byHand)
		writes, page.MoreAside = cut(v, writes, "./", "aside", asideLength)
	case filter.Namespace != "":
		var objects []query.KnownObject
		objects, err = query.SearchObjects(ctx, v.Source, filter, "", nil)
		page.Objects, page.MoreAside = cut(v, objectChoices(objects), "./", "aside", asideLength)
	default:
		var places []query.Place
		places, err = query.Places(ctx, v.Source, filter)
		page.Places, page.MoreAside = cut(v, v.placeChoices(places), "./", "aside", asideLength)
	}
	return writes, err
}

func (v *visit) placeChoices(places []query.Place) (choices []choice) {
	for _, place := range places {
		choices = append(choices, choice{
			Text: place.Namespace, Note: cmp.Or(place.Cluster, spell.Count(place.Objects, "object")),
			Href: v.with("./", "cluster", place.Cluster, "namespace", place.Namespace, "top", "", "aside", ""),
		})
	}
	return choices
}
