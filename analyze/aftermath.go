package analyze

import (
	"github.com/fieldtrail/fieldtrail/analyze/internal/cause"
	"github.com/fieldtrail/fieldtrail/analyze/internal/reference"
	"github.com/fieldtrail/fieldtrail/internal/model"
)

// Aftermaths tells what each object that a deploy deletes takes with it, and what still refers to it once the trials are deployed.
// It looks in those objects' namespaces, and in the further ones given.
func Aftermaths(source FactSource, deleted []Object, trials []Trial, namespaces []string) (map[Object]model.Aftermath, error) {
	plan := cause.Plan{Deletes: deleted, Writes: map[Object]model.Links{}, Namespaces: namespaces}
	for _, trial := range trials {
		plan.Writes[trial.Object] = reference.LinksOf(trial.Object, trial.Manifest)
	}
	return cause.Foresee(source, deleted[0].Cluster, plan)
}
