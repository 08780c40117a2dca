package model

import (
	"cmp"
	"fmt"
	"time"
)

// ShortfallKind is a way in which answers can be incomplete.
type ShortfallKind string

const (
	// ShortfallUnanalyzed is evidence on Count objects that the rows do not reflect yet.
	ShortfallUnanalyzed ShortfallKind = "unanalyzed"
	// ShortfallOutdated is rows that an earlier version derived. They hold all that it found, but lack the newer columns.
	ShortfallOutdated ShortfallKind = "outdated"
	// ShortfallPartialExport is a file, the Source, which says that it lacks records.
	ShortfallPartialExport ShortfallKind = "partial-export"
	// ShortfallUndiscovered is an API group, the Source, that a snapshot could not list.
	ShortfallUndiscovered ShortfallKind = "undiscovered"
	// ShortfallUnfetched is a period that could not be read whole from a log service, the Source.
	ShortfallUnfetched ShortfallKind = "unfetched"
	// ShortfallUnreadable is a log, the Source, with damaged records that may have been writes.
	ShortfallUnreadable ShortfallKind = "unreadable"
	// ShortfallUnlisted is a resource, the Source, that could not be read for a question to a live cluster.
	ShortfallUnlisted ShortfallKind = "unlisted"
	// ShortfallShards is Count shards that a database or an export lacks.
	ShortfallShards ShortfallKind = "shards"
)

// Shortfall is one known reason why answers may be incomplete.
type Shortfall struct {
	Kind    ShortfallKind `json:"kind"`
	Cluster string        `json:"cluster"`
	Source  string        `json:"source,omitempty"`
	// From and To bound the period that it touches. A zero time is no bound.
	From  time.Time `json:"from,omitzero"`
	To    time.Time `json:"to,omitzero"`
	Count int       `json:"count,omitempty"`
	// Detail is the cause, as a short phrase.
	Detail string `json:"detail,omitempty"`
}

// String says in whole sentences what is missing, and what to do.
func (s Shortfall) String() string {
	cause, cluster := "", ""
	if s.Detail != "" {
		cause = " (" + s.Detail + ")"
	}
	if s.Cluster != "" {
		cluster = " of cluster " + s.Cluster
	}
	switch s.Kind {
	case ShortfallUnanalyzed:
		return fmt.Sprintf("The evidence on %d of the objects%s is not yet analyzed. "+
			"Run 'fieldtrail rebuild --pending', or if serve is running, see its log.", s.Count, cluster)
	case ShortfallOutdated:
		return "An earlier fieldtrail analyzed this evidence, so the newer details are missing. Run 'fieldtrail rebuild', and repeat any export."
	case ShortfallPartialExport:
		return fmt.Sprintf("The export %s says that it is partial%s. Export%s again in smaller pieces, and ingest them.",
			s.Source, cause, cmp.Or(s.period(), " it"))
	case ShortfallUndiscovered:
		return fmt.Sprintf("A snapshot%s lacks the API group %s%s. Take another when that group answers.", cluster, s.Source, cause)
	case ShortfallUnfetched:
		return fmt.Sprintf("The log%s%s was not fetched whole from %s%s. Ingest that source again.", cluster, s.period(), s.Source, cause)
	case ShortfallUnreadable:
		return fmt.Sprintf("Writes%s may be lost: a part of %s cannot be read%s. "+
			"Ingest it whole under the same name, or ask about a later period.", s.period(), s.Source, cause)
	case ShortfallUnlisted:
		return fmt.Sprintf("The cluster would not list %s%s. Get the right to list them, or ask about other types.", s.Source, cause)
	case ShortfallShards:
		return fmt.Sprintf("The objects in %d of the shards%s are missing%s. Export every shard into one folder, and ask that.",
			s.Count, cluster, cause)
	}
	return fmt.Sprintf("The evidence is incomplete: %s%s.", s.Kind, cause)
}

func (s Shortfall) period() (phrase string) {
	if !s.From.IsZero() {
		phrase += " from " + s.From.UTC().Format(time.RFC3339)
	}
	if !s.To.IsZero() {
		phrase += " until " + s.To.UTC().Format(time.RFC3339)
	}
	return phrase
}

// Mends reports whether reading whole what s describes makes good another shortfall. An empty Source stands for any.
func (s Shortfall) Mends(other Shortfall) bool {
	return s.Kind == other.Kind && s.Cluster == other.Cluster && (s.Source == "" || s.Source == other.Source) &&
		(s.From.IsZero() || !other.From.Before(s.From)) && (s.To.IsZero() || !other.To.IsZero() && !other.To.After(s.To))
}

// Cursor is how far a log service has been read.
type Cursor struct {
	Source, Position string
}
