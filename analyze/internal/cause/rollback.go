package cause

import (
	"slices"
	"time"

	"github.com/fieldtrail/fieldtrail/internal/model"
)

// nameRollbacks gives a revision that its workload never named the name of the earlier one whose pods came back with it.
// Under the strategy Recreate, a Deployment's status goes on naming the ReplicaSet from before a rollback.
func nameRollbacks(workload *thing, pods []pod) {
	birthOf := func(p pod) time.Time { return p.From }
	var names []string
	for i, revision := range workload.revisions {
		if revision.Name != "" {
			names = append(names, revision.Name)
			continue
		}
		born := pods
		if i+1 < len(workload.revisions) {
			born = born[:countUntil(born, workload.revisions[i+1].At, birthOf)]
		}
		born = born[countUntil(born, revision.At, birthOf):]
		cameBack := slices.IndexFunc(born, func(p pod) bool {
			return slices.Contains(names, p.Pod.Revision) && p.Pod.Revision != names[len(names)-1]
		})
		if cameBack >= 0 {
			name := born[cameBack].Pod.Revision
			workload.revisions[i] = &model.Revision{At: revision.At, AuditID: revision.AuditID, Name: name}
			names = append(names, name)
		}
	}
}
