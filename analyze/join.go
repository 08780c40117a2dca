package analyze

import "github.com/fieldtrail/fieldtrail/analyze/internal/cause"

// The vocabulary of the stage that joins objects.
type (
	// FactSource holds the facts that the folds of one cluster's objects have emitted, and those objects' edits.
	FactSource = cause.Source
	// Joined is what befell the objects of one namespace.
	Joined = cause.Joined
	// Scope is some objects of a namespace over a period.
	Scope = cause.Scope
	// Leads is what a scope depends on, and the writes to that.
	Leads = cause.Leads
)

// Join tells the symptoms in some namespaces, each with its suspects, its cause if evidence singles one out, and its repair.
func Join(source FactSource, cluster string, namespaces []string) ([]Joined, error) {
	return cause.Join(source, cluster, namespaces)
}

// LeadsIn ranks the writes that can bear on a scope, for trouble of which no symptom is logged.
func LeadsIn(source FactSource, cluster string, scope Scope) (Leads, error) {
	return cause.LeadsIn(source, cluster, scope)
}
