package explorer

import (
	"context"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/fieldtrail/fieldtrail/query"
	"github.com/fieldtrail/fieldtrail/query/lookup"
	"github.com/fieldtrail/fieldtrail/reports/internal/link"
)

type searchPage struct {
	frame
	Groups []matchGroup
}

type matchGroup struct {
	Title   string
	Matches []choice
	// Cut says that there are more.
	Cut bool
}

// readSearch takes -n and --cluster out of a search and into the filter, so that an object can be pasted as the commands print it.
func readSearch(text string, filter *query.Filter) (words []string) {
	flags := map[string]*string{"-n": &filter.Namespace, "--namespace": &filter.Namespace, "--cluster": &filter.Cluster}
	given := strings.Fields(text)
	for i := 0; i < len(given); i++ {
		switch flag, value, joined := strings.Cut(given[i], "="); {
		case flags[flag] != nil && joined:
			*flags[flag] = value
		case flags[flag] != nil && i+1 < len(given):
			i++
			*flags[flag] = given[i]
		default:
			words = append(words, given[i])
		}
	}
	return words
}

// cutType takes a type from the start of a search, as in deploy/web or deploy web.
// What stands before a slash and is no type stays a word, such as a namespace.
func (v *visit) cutType(ctx context.Context, words []string) (typeName string, rest []string, _ error) {
	first, after, hasSlash := strings.Cut(words[0], "/")
	if hasSlash {
		words = slices.Concat([]string{first}, strings.Split(after, "/"), words[1:])
	}
	if len(words) == 1 {
		return "", words, nil
	}
	isType, err := lookup.IsKnownType(ctx, v.Source, first)
	if isType {
		return first, words[1:], err
	}
	return "", words, err
}

func (v *visit) search(ctx context.Context) error {
	filter := v.filter
	filter.Top = listLength + 1
	words := readSearch(v.param("q"), &filter)
	if len(words) == 0 {
		return v.redirect(link.Home(link.Scope{Cluster: filter.Cluster, Namespace: filter.Namespace}))
	}
	text := strings.Join(words, " ")
	typeName, words, err := v.cutType(ctx, words)
	if err != nil {
		return err
	}

	var (
		objects []query.KnownObject
		names   []query.Name
	)
	group, asking := errgroup.WithContext(ctx)
	group.Go(func() (err error) {
		objects, err = query.SearchObjects(asking, v.Source, filter, typeName, words)
		return err
	})
	group.Go(func() (err error) {
		names, err = query.SearchNames(asking, v.Source, filter, text)
		return err
	})
	if err := group.Wait(); err != nil {
		return err
	}
	// After a type, or as NAMESPACE/NAME, a whole name means one object.
	name := words[len(words)-1]
	exact := slices.DeleteFunc(slices.Clone(objects), func(o query.KnownObject) bool { return o.Name != name })
	if len(exact) == 1 && (typeName != "" || strings.Contains(text, "/")) {
		return v.redirect(link.Object(exact[0].Object))
	}
	if len(objects)+len(names) == 0 {
		if _, err := lookup.Row(ctx, v.Source, filter, text); err == nil { // the id of an entry in a report
			return v.redirect(link.Finding(text))
		}
	}

	page := searchPage{frame: frame{Title: "Search: " + v.param("q"), Search: v.param("q")}}
	add := func(title string, matches []choice) {
		if len(matches) > 0 {
			page.Groups = append(page.Groups, matchGroup{title, matches[:min(len(matches), listLength)], len(matches) > listLength})
		}
	}
	named := func(kind query.NameKind, href func(string) string) (matches []choice) {
		for _, name := range names {
			if name.Kind == kind {
				matches = append(matches, choice{Text: name.Name, Href: href(name.Name)})
			}
		}
		return matches
	}
	scope := link.Scope{Cluster: filter.Cluster, Namespace: filter.Namespace}
	add("Writes", named(query.NameOfWrite, link.Write))
	add("Findings", named(query.NameOfFinding, link.Finding))
	add("Namespaces", named(query.NameOfNamespace, func(name string) string {
		return link.Home(link.Scope{Cluster: filter.Cluster, Namespace: name})
	}))
	add("Actors and webhooks", named(query.NameOfActor, func(name string) string {
		return link.Home(link.Scope{Cluster: filter.Cluster, Namespace: filter.Namespace, Actor: name})
	}))
	add("Releases", named(query.NameOfRelease, func(name string) string { return link.Release(scope, name) }))
	add("Objects", objectChoices(objects))
	if len(page.Groups) == 1 && len(page.Groups[0].Matches) == 1 {
		return v.redirect(page.Groups[0].Matches[0].Href)
	}
	if page.Warning, err = v.shortfalls(ctx); err != nil {
		return err
	}
	return show(v, "search.html", page)
}
