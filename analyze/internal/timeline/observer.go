package timeline

import (
	"time"

	"github.com/fieldtrail/fieldtrail/analyze/internal/intent"
	"github.com/fieldtrail/fieldtrail/analyze/internal/object"
	"github.com/fieldtrail/fieldtrail/internal/model"
)

// Observer draws conclusions from a fold. It changes nothing that it is shown.
type Observer interface {
	// Routine names the rule under which a change is noise, or is empty.
	Routine(v View, by *Write, c Change) string
	// Wrote and Refused come while the view still shows the object as it was before the write.
	Wrote(View, Result)
	Refused(View, Request)
	// Answered comes after each request, whatever came of it.
	Answered(View, *Request)
	// Stored comes once the view shows a new revision.
	Stored(v View, at time.Time)
	// Finished comes at the end of the evidence, before the last Ended.
	Finished(View)
	// Ended closes an incarnation: by a deletion, or without one until more evidence arrives.
	Ended(v View, deletion *Write)
	// Join returns what a checkpoint encodes as JSON: the fold's state together with the observer's own.
	Join(*Saved) any
}

// Result is what one step did to the object. Its values are graded by By.Evidence, and its moves by Owners.
type Result struct {
	By *Write
	// Request is nil where the result was attributed afterwards.
	Request *Request
	// After is absent where the log does not show the result, or the write let a deleted object go.
	After model.Value
	Difference
	Owners model.Evidence
	// Blind is set when the values before the write are unknown.
	Blind bool
	// Leaves are the deltas that are recorded as changes.
	Leaves []Change
	// Asked is the intent that the write states, and AskedBefore the one that it replaces.
	Asked, AskedBefore *intent.Intent
	Unmet              []Unmet

	// baseline is set when the object was merely seen for the first time, and corrects when a wrong
	// replay is undone. Nobody did either, so the observer sees neither.
	baseline, corrects bool
}

// Change is a delta with what is known of its cause.
type Change struct {
	object.Delta
	Op        model.Op
	Origin    model.Origin
	Webhook   string
	QuietedBy string
	// LostThrough is the API version that had no place for the value, if its Origin is a conversion.
	LostThrough string
}

// Unmet is a leaf that was sent and is not stored, with the sent value as Old.
type Unmet struct {
	object.Delta
	// Webhook is to blame, if one is. Ignored is set when the server dropped the field by itself.
	Webhook *model.Webhook
	Ignored bool
}
