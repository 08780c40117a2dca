package query

import (
	"context"
	"slices"
	"time"

	"github.com/fieldtrail/fieldtrail/internal/model"
)

func namespaceOf(object model.Object) model.Object {
	return model.Object{Cluster: object.Cluster, Resource: "namespaces", Name: object.Namespace}
}

// emptyNamespaces gives the last moment at which each namespace is known to have held nothing, so that the evidence
// since would show any object in it. That is known of a namespace whose creation is logged, and of one that the trials are to create.
func emptyNamespaces(ctx context.Context, source Source, trials []model.Trial) (map[model.Object]time.Time, error) {
	born, err := Select[struct {
		model.Object
		At time.Time `json:"ts"`
	}](ctx, source, Statement{SQL: `
		SELECT cluster, resource, name, max(ts) AS ts FROM steps
		WHERE resource = 'namespaces' AND api_group = '' AND kind = 'write' AND created GROUP BY ALL`})
	if err != nil {
		return nil, err
	}
	emptyAt := map[model.Object]time.Time{}
	for _, namespace := range born {
		emptyAt[namespace.Object] = namespace.At
	}
	isOther := func(trial model.Trial) bool { return !Checked{Object: trial.Object}.isNamespace() }
	namespaces, err := tryEach(ctx, source, slices.DeleteFunc(slices.Clone(trials), isOther))
	for _, namespace := range namespaces {
		if namespace.Result == model.VerdictCreated {
			emptyAt[namespace.Object] = namespace.knownAt
		}
	}
	return emptyAt, err
}
