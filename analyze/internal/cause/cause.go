// Package cause is the stage that joins objects. From the facts that each fold emits and from the edits of the
// objects concerned, it tells each symptom's suspects, its cause where evidence singles one out, and its repair.
//
// The steps, a file each:
//
//	symptoms   gathers a namespace's symptoms (with outage, removal, refusal, eviction, deletion, backend and scaledown)
//	reach      follows references from what was hit (with upkeep and rivals)
//	suspects   lists the edits to those objects that stood when the symptom began
//	evidence   finds what points at each suspect
//	verdict    names the cause, if one suspect stands out (with callee and asker)
//	trigger    finds the write that only set off what the cause had prepared
//	recovery   finds the write that ended it
//	ordinary   leaves out what a healthy application also goes through (with sleep)
//
// Beside that, cascade follows each deletion to the write that set it off, and loss and stuck complete the findings about deletions.
//
// The result depends on the facts and the edits alone, whatever their order.
package cause

import (
	"time"

	"github.com/fieldtrail/fieldtrail/internal/model"
)

const (
	// skew is how far the clocks of two servers, or a timestamp of whole seconds, may be out.
	skew = 2 * time.Second
	// dismantling is how long the objects of one application take to go when it is removed.
	dismantling = 10 * time.Second
	// patience is how long a pod may wait for a node, an image or its probe, and then start, without harm done.
	patience = 5 * time.Minute
	// longestBackOff covers the five minutes that a kubelet may wait before it tries a container again.
	longestBackOff = 6 * time.Minute
	// aftermath is how long a controller may still be acting on a write.
	aftermath = 10 * time.Minute
)

// Source holds the facts and the edits of one cluster.
type Source interface {
	// Facts returns those of the objects in some namespaces. The empty namespace holds the objects that are in none.
	Facts(namespaces []string) ([]model.Fact, error)
	Edits(objects []model.Object) ([]model.Edit, error)
}

// Joined is what befell the objects of one namespace.
type Joined struct {
	Namespace  string
	Damage     []model.Damage
	Judgements []model.Judgement
	// Findings are those that no one object's evidence tells whole.
	Findings  []model.ObjectFinding
	Deletions []model.Deletion
	// Read lists the namespaces whose facts it depends on, its own among them.
	Read []string
}

// Join tells the damage in some namespaces. It asks the source in few, large requests, and only for what symptoms lead to.
func Join(source Source, cluster string, namespaces []string) ([]Joined, error) {
	return inquire(source, cluster, namespaces, func(q *inquiry, namespace string) Joined {
		joined := Joined{Namespace: namespace}
		joined.Damage, joined.Judgements = q.report(namespace)
		joined.Findings, joined.Deletions = q.findingsIn(namespace), q.deletionsIn(namespace)
		joined.Read = q.namespacesRead()
		return joined
	})
}
