// Package link spells the addresses of the explorer's pages. Each is relative to the
// explorer's own, so that it holds behind a proxy that adds a prefix.
package link

import (
	"net/url"
	"strings"

	"github.com/fieldtrail/fieldtrail/internal/model"
)

// Scope narrows the first page. Its zero value is everything.
type Scope struct {
	Cluster, Namespace, Actor, Team string
	// Namespaces takes the place of Namespace if there are several.
	Namespaces []string
}

// Home is the page of what is open.
func Home(scope Scope) string {
	return To("./", url.Values{
		"cluster": {scope.Cluster}, "namespace": append([]string{scope.Namespace}, scope.Namespaces...),
		"actor": {scope.Actor}, "team": {scope.Team},
	})
}

// Finding is a finding's page, with its damage and its fix.
func Finding[ID ~string](id ID) string { return To("finding", url.Values{"id": {string(id)}}) }

// Fight is the page of a fight in a report. Its id stands for the same on any object, so the example says where to look.
func Fight(id string, example model.Object) string {
	return To("finding", url.Values{"id": {id}, "cluster": {example.Cluster}, "namespace": {example.Namespace}})
}

// Write is the page of the request with an audit id.
func Write[ID ~string](id ID) string { return To("write", url.Values{"id": {string(id)}}) }

// Deploy is the page of one run of a deploy tool.
func Deploy[ID ~string](id ID) string { return To("deploy", url.Values{"id": {string(id)}}) }

// Release lists the deploys of a release or application.
func Release(scope Scope, name string) string {
	return To("deploys", url.Values{"cluster": {scope.Cluster}, "namespace": {scope.Namespace}, "release": {name}})
}

// Object is an object's page. Without paths it has lanes for the fields that matter most.
func Object(object model.Object, paths ...string) string {
	params := ObjectParams(object)
	params["field"] = paths
	return To("object", params)
}

// ObjectParams are the parameters that name an object.
func ObjectParams(object model.Object) url.Values {
	return url.Values{
		"cluster": {object.Cluster}, "namespace": {object.Namespace},
		"type": {strings.TrimSuffix(object.Resource+"."+object.Group, ".")}, "name": {object.Name},
	}
}

// To is a page with those of the parameters that are not empty.
func To(page string, params url.Values) string {
	given := url.Values{}
	for name, values := range params {
		for _, value := range values {
			if value != "" {
				given.Add(name, value)
			}
		}
	}
	return strings.TrimSuffix(page+"?"+given.Encode(), "?")
}
