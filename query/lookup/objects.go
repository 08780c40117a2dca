package lookup

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/fieldtrail/fieldtrail/internal/model"
	"github.com/fieldtrail/fieldtrail/internal/spell"
	"github.com/fieldtrail/fieldtrail/query"
	"github.com/fieldtrail/fieldtrail/query/internal/clause"
)

// objectCondition keeps the objects of a type in the filter's place. Without a type it keeps those that a bare name can mean.
func objectCondition(params query.Params, filter query.Filter, typeName string) string {
	if typeName == "" {
		return placeCondition(params, filter) + " AND " + bareName
	}
	return placeCondition(params, filter) + " AND " + isType(params, typeName)
}

// placeCondition keeps the filter's cluster and namespaces. As in kubectl, a namespace does not hide what is cluster-scoped.
func placeCondition(params query.Params, filter query.Filter) string {
	condition := query.Filter{Cluster: filter.Cluster}.Where(params, "")
	if namespaces := filter.NamespaceList(); len(namespaces) > 0 {
		condition += " AND " + query.Filter{Namespaces: append([]string{""}, namespaces...)}.Where(params, "")
	}
	return condition
}

// IsKnownType reports whether a word names a type of which the database has objects.
func IsKnownType(ctx context.Context, source query.Source, typeName string) (bool, error) {
	params := query.Params{}
	found, err := query.Names(ctx, source, query.Statement{SQL: `
		SELECT resource AS name FROM (SELECT DISTINCT api_group, resource FROM steps) WHERE ` + isType(params, typeName), Params: params})
	return len(found) > 0, err
}

func isType(params query.Params, typeName string) string {
	return clause.IsType(typeName, func(field, value string) string {
		params[field] = value
		return "$" + field + "::VARCHAR"
	})
}

// findObject finds the one object that a type and a name mean, in the filter's cluster and namespace.
func findObject(ctx context.Context, source query.Source, filter query.Filter, typeName, name string) (model.Object, error) {
	params := query.Params{"name": name}
	found, err := query.Select[model.Object](ctx, source, query.Statement{SQL: `
		SELECT cluster, api_group, resource, namespace, name FROM objects
		WHERE name = $name AND ` + objectCondition(params, filter, typeName) + `
		ORDER BY cluster, namespace, api_group, resource`, Params: params})
	// No flag can name the cluster that was ingested without one, so its objects come first.
	if len(found) > 0 && found[0].Cluster == "" {
		found = slices.DeleteFunc(found, func(o model.Object) bool { return o.Cluster != "" })
	}
	// Of the objects that share a workload's name, people mean the workload.
	if typeName == "" && slices.ContainsFunc(found, isWorkload) {
		found = workloadsAmong(found)
	}
	switch {
	case err != nil:
		return model.Object{}, err
	case len(found) == 1:
		return found[0], nil
	case len(found) > 1:
		problem := fmt.Sprintf("%s fits %d objects; name one:", strings.TrimPrefix(typeName+"/"+name, "/"), len(found))
		return model.Object{}, &nameError{problem, arguments(found)}
	case typeName == "":
		return model.Object{}, unknownWord(ctx, source, filter, name)
	}
	if err := checkScope(ctx, source, query.Filter{Cluster: filter.Cluster}); err != nil {
		return model.Object{}, err
	}
	near, err := nearObjects(ctx, source, filter, typeName, name)
	if err != nil {
		return model.Object{}, err
	}
	problem := fmt.Sprintf("the database has no %s/%s", typeName, name)
	if namespaces := filter.NamespaceList(); len(namespaces) > 0 {
		problem += " in namespace " + strings.Join(namespaces, " or ")
	}
	return model.Object{}, notFound(problem, arguments(near), "`fieldtrail query 'FROM objects'` lists what it has")
}

// namesakes lists the other clusters that have an object of the same type and name, in the filter's namespace.
func namesakes(ctx context.Context, source query.Source, filter query.Filter, object model.Object) ([]string, error) {
	params := query.Params{"cluster": object.Cluster, "api_group": object.Group, "resource": object.Resource, "name": object.Name}
	where := query.Filter{Namespaces: filter.NamespaceList()}.Where(params, "")
	return query.Names(ctx, source, query.Statement{SQL: `
		SELECT DISTINCT cluster AS name FROM steps
		WHERE cluster <> $cluster AND api_group = $api_group AND resource = $resource AND steps.name = $name
			AND (namespace = '' OR ` + where + `) ORDER BY 1`, Params: params})
}

// nearObjects ranks objects by how little of the name, type and namespace would have to change.
func nearObjects(ctx context.Context, source query.Source, filter query.Filter, typeName, name string) ([]model.Object, error) {
	params := query.Params{"name": name, "wanted_namespace": filter.Namespace}
	return query.Select[model.Object](ctx, source, query.Statement{SQL: `
		SELECT cluster, api_group, resource, namespace, name FROM (
			SELECT *, (` + isType(params, typeName) + `) AS same_type,
				if($wanted_namespace = '' OR namespace = '', 1, jaro_winkler_similarity(namespace, $wanted_namespace)) AS place,
				greatest(jaro_winkler_similarity(lower(name), lower($name)), if(contains(name, $name), 0.8, 0),
					if(damerau_levenshtein(name, $name) <= 1, 0.9, 0)) AS likeness
			FROM objects WHERE ` + query.Filter{Cluster: filter.Cluster}.Where(params, "") + `)
		WHERE likeness >= 0.8 OR same_type AND namespace = $wanted_namespace
		ORDER BY likeness + place + if(same_type, 0.5, 0) DESC, cluster, namespace, resource, name, api_group
		LIMIT 5`, Params: params})
}

// findResource finds the one resource that a type means. The Object that it returns has only a Group and a Resource.
func findResource(ctx context.Context, source query.Source, filter query.Filter, typeName string) (model.Object, error) {
	params := query.Params{}
	found, err := query.Select[model.Object](ctx, source, query.Statement{SQL: `
		SELECT DISTINCT api_group, resource FROM steps WHERE ` + isType(params, typeName) + ` ORDER BY ALL`, Params: params})
	switch {
	case err != nil:
		return model.Object{}, err
	case len(found) == 1, len(found) > 1 && found[0].Group == "": // kubectl prefers the core group too
		return found[0], nil
	case len(found) > 1:
		return model.Object{}, &nameError{fmt.Sprintf("%s fits %d resources; name one:", typeName, len(found)), arguments(found)}
	}
	return model.Object{}, unknownWord(ctx, source, filter, typeName)
}

// unknownWord is the error for a word that is no type and no name.
func unknownWord(ctx context.Context, source query.Source, filter query.Filter, word string) error {
	near, err := nearObjects(ctx, source, filter, word, word)
	if err != nil {
		return err
	}
	choices := arguments(near)
	if !slices.ContainsFunc(near, func(o model.Object) bool { return o.Name == word }) {
		types, err := nearTypes(ctx, source, word)
		if err != nil {
			return err
		}
		choices = append(types, choices...)
	}
	return notFound(fmt.Sprintf("the database has no type, name or id %q here", word), choices,
		"name an object as TYPE/NAME; `fieldtrail coverage` lists the types")
}

func nearTypes(ctx context.Context, source query.Source, typo string) ([]string, error) {
	resources, err := query.Select[model.Object](ctx, source, query.Statement{SQL: `SELECT DISTINCT api_group, resource FROM steps`})
	var known []string
	for _, resource := range resources {
		known = append(known, resource.Resource, spell.Object(resource))
	}
	slices.Sort(known)
	return nearest(typo, slices.Compact(known)), err
}

// arguments spells objects as the command line takes them, with what it takes to tell them apart.
func arguments(objects []model.Object) []string {
	spelt := make([]string, len(objects))
	for i, object := range objects {
		spelt[i] = spell.Object(object)
		isOfOtherGroup := func(o model.Object) bool { return o.Resource == object.Resource && o.Group != object.Group }
		if object.Group != "" && slices.ContainsFunc(objects, isOfOtherGroup) {
			spelt[i] = model.Object{Resource: object.Resource + "." + object.Group, Name: object.Name}.String()
		}
		if object.Namespace != "" {
			spelt[i] += " -n " + object.Namespace
		}
		if slices.ContainsFunc(objects, func(o model.Object) bool { return o.Cluster != object.Cluster }) && object.Cluster != "" {
			spelt[i] += " --cluster " + object.Cluster
		}
	}
	return spelt
}
