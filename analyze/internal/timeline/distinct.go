package timeline

import (
	"cmp"
	"slices"
	"strconv"
	"time"

	"github.com/fieldtrail/fieldtrail/internal/model"
)

// distinct returns one event for each request or snapshot, however often it was logged.
func distinct(observations []model.Observation) []event {
	events := make([]event, 0, len(observations))
	snapshots, named := map[int64]bool{}, map[string]bool{}
	for i := range observations {
		o := &observations[i]
		if o.Kind == model.Named {
			named[o.AuditID] = true
		}
		if o.Kind == model.Snapshot {
			snapshots[o.Received.UnixMicro()] = true
		}
		events = append(events, event{Observation: o, at: o.Time(), lastReceived: o.Received})
	}
	events = slices.DeleteFunc(events, func(e event) bool {
		return e.Kind == model.Listing && snapshots[e.Received.UnixMicro()] || named[e.AuditID]
	})
	slices.SortFunc(events, func(a, b event) int {
		if a.AuditID != b.AuditID {
			return cmp.Compare(a.AuditID, b.AuditID)
		}
		return cmp.Or(cmp.Compare(a.Verb, b.Verb), a.Received.Compare(b.Received), byTime(a, b))
	})
	kept := events[:0]
	for _, e := range events {
		if len(kept) == 0 || !sameEvent(kept[len(kept)-1].Observation, e.Observation) {
			kept = append(kept, e)
			continue
		}
		last := &kept[len(kept)-1]
		if compareDetail(e.Observation, last.Observation) > 0 {
			*last = e
		}
		last.lastReceived = e.lastReceived
	}
	return kept
}

// sameEvent does not trust the audit id alone, which a client can choose, nor the
// times, which some envelopes round or replace.
func sameEvent(a, b *model.Observation) bool {
	if a.AuditID != b.AuditID || a.Verb != b.Verb {
		return false
	}
	if a.ResourceVersion != b.ResourceVersion && a.ResourceVersion != 0 && b.ResourceVersion != 0 {
		return false
	}
	if a.AuditID == "" {
		return a.Kind == b.Kind && a.Received.Equal(b.Received) && a.Username == b.Username
	}
	if a.Completed.IsZero() || b.Completed.IsZero() {
		return b.Received.Sub(a.Received).Abs() <= requestTimeout
	}
	return b.Completed.Sub(a.Completed).Abs() <= time.Second && (a.Username == b.Username || a.QueryLost != b.QueryLost)
}

// compareDetail ranks two copies of one event by how much they tell.
func compareDetail(a, b *model.Observation) int {
	byStage := cmp.Or(
		compareBool(!a.Completed.IsZero(), !b.Completed.IsZero()),
		compareBool(a.Kind == model.Member, b.Kind == model.Member),
	)
	if byStage != 0 {
		return byStage
	}
	a, b = a.Loaded(), b.Loaded()
	return cmp.Or(
		compareBool(a.Response != model.Absent, b.Response != model.Absent),
		compareBool(a.Request != model.Absent, b.Request != model.Absent),
		compareBool(a.Impersonator != "", b.Impersonator != ""),
		cmp.Compare(len(a.Groups)+len(a.Extra), len(b.Groups)+len(b.Extra)),
		compareBool(a.Release != nil, b.Release != nil),
		compareBool(!a.QueryLost, !b.QueryLost),
		cmp.Compare(len(a.Response), len(b.Response)),
		cmp.Compare(len(a.Request), len(b.Request)),
		// The rest only make the choice the same in every order of ingest.
		cmp.Compare(a.Response, b.Response),
		cmp.Compare(a.Request, b.Request),
		cmp.Compare(a.Level, b.Level),
		cmp.Compare(a.Message, b.Message),
	)
}

// compareBool puts false before true.
func compareBool(a, b bool) int { return cmp.Compare(strconv.FormatBool(a), strconv.FormatBool(b)) }
