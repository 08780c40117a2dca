package ingest

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
)

// clusterEvents are the events of one cluster that an export names.
type clusterEvents struct {
	requests []Observation
	activity activity
}

// clusterNames decides under which name each cluster of an export is kept.
//
// A lone cluster takes the name that the user gave, or none, so that it meets its
// snapshots. Several take their own. Only the end of the input shows that one is
// alone, so a new cluster is undecided until then, or until a second appears.
type clusterNames struct {
	given string
	// known holds the names from earlier input, and decided those of this one, by id.
	known, decided map[string]string
	undecided      string
}

// meet decides what it can on seeing an id.
func (n *clusterNames) meet(id string) {
	_, ok := n.decided[id]
	if ok || id == n.undecided {
		return
	}
	several := n.undecided != "" || len(n.decided) > 0
	if n.undecided != "" {
		n.decide(n.ownName(n.undecided))
	}
	n.undecided = id
	switch name := n.ownName(id); {
	case n.given != "" && strings.EqualFold(name, n.given):
		n.decide(n.given)
	case several, n.given == "" && len(n.known) > 0:
		n.decide(name)
	}
}

func (n *clusterNames) decide(name string) { n.decided[n.undecided], n.undecided = name, "" }

// ownName is the export's name for a cluster, or its whole id if a namesake came first.
func (n *clusterNames) ownName(id string) string {
	if name, ok := n.known[id]; ok {
		return name
	}
	for _, names := range []map[string]string{n.known, n.decided} {
		for other, name := range names {
			if name == path.Base(id) || path.Base(other) == path.Base(id) && name == "" {
				return id
			}
		}
	}
	return path.Base(id)
}

// remark says which clusters were kept apart, if any were.
func (n *clusterNames) remark() string {
	var names []string
	for _, id := range slices.Sorted(maps.Keys(n.decided)) {
		if name := n.decided[id]; name != "" {
			names = append(names, name)
		} else {
			names = append(names, path.Base(id)+" (the database's unnamed cluster)")
		}
		if len(n.decided) == 1 && n.decided[id] == n.given {
			return ""
		}
	}
	const advice = "name one with --cluster to ask about it, or to ingest its snapshots."
	switch len(names) {
	case 0:
		return ""
	case 1:
		return fmt.Sprintf("The input is of the cluster %s, which is kept apart from the database's others; %s", names[0], advice)
	default:
		return fmt.Sprintf("The input holds %d clusters, which are kept apart: %s; %s", len(names), abridge(names, ", "), advice)
	}
}

// waitingRequest is a request of the undecided cluster. Its fields are exported for the spool.
type waitingRequest struct {
	Observation Observation
	// Unforced stands for a Force that points at false, which gob would drop.
	Unforced bool
}

func (c *collector) collectNamed(named map[string]*clusterEvents) error {
	for _, id := range slices.Sorted(maps.Keys(named)) {
		earlier := c.clusters.undecided
		c.clusters.meet(id)
		if earlier != "" && earlier != c.clusters.undecided {
			if err := c.releaseWaiting(earlier); err != nil {
				return err
			}
		}
		if id != c.clusters.undecided {
			c.addNamed(id, named[id])
			continue
		}
		for _, span := range named[id].activity {
			c.waitingActivity.add(span)
		}
		for _, o := range named[id].requests {
			if err := c.waiting.add(waitingRequest{o, o.Force != nil && !*o.Force}, weigh(&o)); err != nil {
				return err
			}
		}
	}
	return nil
}

// releaseWaiting emits what waited for a cluster's name.
func (c *collector) releaseWaiting(id string) error {
	c.addNamed(id, &clusterEvents{activity: c.waitingActivity})
	return c.waiting.drain(func(w waitingRequest) error {
		if w.Unforced {
			w.Observation.Force = new(false)
		}
		c.addNamed(id, &clusterEvents{requests: []Observation{w.Observation}})
		return c.flushIfFull()
	})
}

func (c *collector) addNamed(id string, events *clusterEvents) {
	name := c.clusters.decided[id]
	if _, ok := c.clusters.known[id]; !ok {
		if c.batch.Clusters == nil {
			c.batch.Clusters = map[string]string{}
		}
		c.batch.Clusters[id], c.clusters.known[id] = name, name
	}
	for _, span := range events.activity {
		span.Cluster = name
		c.activity.add(span)
	}
	for _, o := range events.requests {
		o.Object.Cluster = name
		if c.opts.keeps(o.Object) {
			c.plurals.learn(&o)
			c.batch.Observations = append(c.batch.Observations, o)
			c.size += weigh(&o)
		}
	}
}

// finishClusters names a cluster that stayed alone.
func (c *collector) finishClusters() error {
	if lone := c.clusters.undecided; lone != "" {
		c.clusters.decide(c.clusters.given)
		return c.releaseWaiting(lone)
	}
	if remark := c.clusters.remark(); remark != "" {
		c.remarks.add("clusters", remark)
	}
	return nil
}
