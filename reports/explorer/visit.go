package explorer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/fieldtrail/fieldtrail/internal/model"
	"github.com/fieldtrail/fieldtrail/internal/prose"
	"github.com/fieldtrail/fieldtrail/internal/spell"
	"github.com/fieldtrail/fieldtrail/query"
	"github.com/fieldtrail/fieldtrail/query/lookup"
	"github.com/fieldtrail/fieldtrail/reports/internal/link"
	"github.com/fieldtrail/fieldtrail/reports/internal/say"
)

// visit is one request for a page.
type visit struct {
	Handler
	w      http.ResponseWriter
	params url.Values
	// filter is what the parameters that all pages share narrow a question to.
	filter query.Filter
	// times has a moment for each of timeParams, which is zero if the address lacks it.
	times map[string]*lookup.Moment
}

func (v *visit) param(name string) string { return strings.TrimSpace(v.params.Get(name)) }

// timeParams are the parameters that take what the time flags do.
var timeParams = []string{"since", "until", "around", "base", "at"}

// read takes in the address's parameters. One that is damaged is refused, because without it the page would show something else.
func (v *visit) read(ctx context.Context, rawQuery string) (err error) {
	if v.params, err = url.ParseQuery(rawQuery); err != nil {
		return refusal{fmt.Errorf("cannot read the address: %w; check that the link was copied whole", err), http.StatusBadRequest}
	}
	v.filter = query.Filter{Cluster: cmp.Or(v.param("cluster"), v.Cluster), Actor: v.param("actor"), MinSeverity: model.Low}
	v.params["namespace"] = slices.DeleteFunc(v.params["namespace"], func(name string) bool { return name == "" })
	if namespaces := v.params["namespace"]; len(namespaces) > 1 {
		v.filter.Namespaces = namespaces
	} else {
		v.filter.Namespace = v.param("namespace")
	}
	if v.filter.Rules, err = v.Rules(); err != nil {
		return err
	}
	v.times = map[string]*lookup.Moment{}
	for _, name := range timeParams {
		v.times[name] = &lookup.Moment{Now: v.Now, Zone: spell.Local(v.Now()).Location()}
		if v.param(name) == "" {
			continue
		}
		if err := v.times[name].Set(v.param(name)); err != nil {
			return badTime{fmt.Errorf("cannot read %s=%q: %w", name, v.param(name), err)}
		}
	}
	period := lookup.Period{Since: v.times["since"], Until: v.times["until"], Around: v.times["around"]}
	v.filter, err = period.Narrow(ctx, v.Source, v.filter)
	if errors.Is(err, lookup.ErrBackwards) {
		return badTime{errors.New("the period ends before it starts; swap since and until")}
	}
	return err
}

func (v *visit) hasPeriod() bool { return !v.filter.Since.IsZero() || !v.filter.Until.IsZero() }

// narrow puts into the filter what the address selects, which is what a command would select by the same words.
// It fails on a name that the database does not have, so that a typo does not read as all clear.
func (v *visit) narrow(ctx context.Context) (err error) {
	var words lookup.Words
	if named := strings.Trim(v.param("type")+"/"+v.params.Get("name"), "/"); named != "" {
		words.Args = []string{named}
	}
	if v.filter, _, err = lookup.Select(ctx, v.Source, v.filter, words); err != nil {
		return notFound("%w", err)
	}
	if v.param("team") == "" {
		return nil
	}
	teams, err := v.Teams()
	at := slices.IndexFunc(teams, func(team query.Team) bool { return team.Name == v.param("team") })
	if at < 0 {
		return cmp.Or(err, notFound("the explorer's rules file has no team %q", v.param("team")))
	}
	v.filter, err = query.OfTeam(ctx, v.Source, v.filter, teams[at])
	return err
}

// asked is the filter with the end that a command gives a period that has only a start.
func (v *visit) asked() query.Filter { return query.UntilNow(v.filter, v.Now()) }

// shortfalls is the warning of a page that has no period: what the database is known to lack.
func (v *visit) shortfalls(ctx context.Context) (prose.Phrase, error) {
	shortfalls, err := query.Shortfalls(ctx, v.Source, query.Filter{Cluster: v.filter.Cluster})
	sentences := make([]prose.Phrase, len(shortfalls))
	for i, shortfall := range shortfalls {
		sentences[i] = say.Advice(query.Text(shortfall.String()))
	}
	return prose.Join(" ", say.Abridged(sentences, 3)...), err
}

// with is the present parameters on some page, with others put in their place. They come in pairs, and an empty value removes one.
func (v *visit) with(page string, pairs ...string) string {
	params := maps.Clone(v.params)
	for i := 0; i < len(pairs); i += 2 {
		params.Set(pairs[i], pairs[i+1])
	}
	return link.To(page, params)
}

// hidden are the present parameters that a form must carry on, which are all but those that it has fields for.
func (v *visit) hidden(own ...string) url.Values {
	params := maps.Clone(v.params)
	for _, name := range own {
		params.Del(name)
	}
	return params
}

// redirect keeps the address relative, which http.Redirect does not.
func (v *visit) redirect(address string) error {
	v.w.Header().Set("Location", address)
	v.w.WriteHeader(http.StatusSeeOther)
	return nil
}

// instant spells a time for an address, exactly.
func instant(at time.Time) string { return at.UTC().Format("2006-01-02T15:04:05.000000Z") }

// exactly spells a time to the millisecond, in a form that the forms take.
func exactly(at time.Time) string {
	return spell.Local(at).Format(time.DateOnly+" "+say.Milliseconds) + " " + spell.Zone(at)
}

// periodForm chooses the period and the namespace of a list.
type periodForm struct {
	Page, Since, Until, Namespace string
	Hidden                        url.Values
}

func (v *visit) periodForm(page string) periodForm {
	form := periodForm{Page: page, Since: v.param("since"), Until: v.param("until"), Namespace: v.filter.Namespace}
	form.Hidden = v.hidden("since", "until", "around", "namespace")
	if v.param("around") != "" {
		form.Since, form.Until = spell.Moment(v.filter.Since), spell.Moment(v.filter.Until)
	}
	form.Hidden["namespace"] = v.filter.Namespaces
	return form
}

// choice is one of a row of tabs or links.
type choice struct {
	Text, Href, Note string
	Current          bool
}
