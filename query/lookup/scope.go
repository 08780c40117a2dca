package lookup

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/fieldtrail/fieldtrail/query"
)

// withActor checks the filter's actor. A user's whole name means that user alone, so that ben@example.com is not reuben@example.com.
func withActor(ctx context.Context, source query.Source, filter query.Filter) (query.Filter, error) {
	if filter.Actor == "" {
		return filter, nil
	}
	users, err := query.Names(ctx, source, query.Statement{Params: query.Params{"actor": filter.Actor}, SQL: `
		SELECT username AS name FROM steps WHERE lower(username) = lower($actor) OR lower(principal) = lower($actor) LIMIT 1`})
	isNamed := func(rule query.Rule) bool { return strings.EqualFold(rule.Name, filter.Actor) }
	filter.WholeActor = len(users) > 0 || slices.ContainsFunc(filter.Rules, isNamed)
	if err != nil || filter.WholeActor {
		return filter, err
	}
	return filter, checkActor(ctx, source, filter.Actor, filter.Rules)
}

// checkActor fails if no user, manager or webhook in the database contains text, so that a typo does not read as an acquittal.
func checkActor(ctx context.Context, source query.Source, text string, rules []query.Rule) error {
	actors, err := query.Names(ctx, source, query.Statement{SQL: `
		FROM (
			SELECT unnest([username, principal, manager]) AS name FROM (SELECT DISTINCT username, principal, manager FROM steps)
			UNION SELECT unnest([username, manager, other_username, other_manager, webhook])
			FROM (SELECT DISTINCT username, manager, other_username, other_manager, webhook FROM findings)
		) WHERE name IS NOT NULL ORDER BY name`})
	for _, rule := range rules {
		if rule.Name != "" {
			actors = append(actors, rule.Name)
		}
	}
	fits := func(name string) bool { return strings.Contains(strings.ToLower(name), strings.ToLower(text)) }
	if err != nil || slices.ContainsFunc(actors, fits) {
		return err
	}
	var parts []string
	for _, name := range actors {
		parts = append(append(parts, name), strings.FieldsFunc(name, func(r rune) bool { return r == ':' || r == '@' })...)
	}
	slices.Sort(parts)
	return notFound(fmt.Sprintf("the database has no user or manager whose name contains %q", text), nearest(text, slices.Compact(parts)),
		"`fieldtrail managers` lists those it has")
}

// checkScope fails if the database has never seen the filter's cluster or namespace, so that a typo does not read as all clear.
func checkScope(ctx context.Context, source query.Source, filter query.Filter) error {
	if filter.Cluster != "" {
		clusters, err := query.Clusters(ctx, source)
		if err != nil {
			return err
		}
		clusters = slices.DeleteFunc(clusters, func(name string) bool { return name == "" })
		if !slices.Contains(clusters, filter.Cluster) {
			return notFound(fmt.Sprintf("the database has no cluster %q", filter.Cluster), clusters,
				"its evidence was ingested without a cluster's name, so leave --cluster out")
		}
	}
	if len(filter.NamespaceList()) == 0 {
		return nil
	}
	known, err := query.Namespaces(ctx, source, filter.Cluster)
	for _, namespace := range filter.NamespaceList() {
		if err == nil && !slices.Contains(known, namespace) {
			return notFound(fmt.Sprintf("the database has nothing in namespace %q", namespace), nearest(namespace, known),
				"`fieldtrail query 'SELECT DISTINCT namespace FROM objects'` lists those it has")
		}
	}
	return err
}
