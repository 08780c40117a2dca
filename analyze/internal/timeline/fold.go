package timeline

import (
	"net/http"
	"slices"
	"time"

	"github.com/fieldtrail/fieldtrail/analyze/internal/intent"
	"github.com/fieldtrail/fieldtrail/internal/clock"
	"github.com/fieldtrail/fieldtrail/internal/model"
)

// fold walks one object's events in the order of storage. Its methods each take one sort of event, and ask its parts for the rest.
type fold struct {
	*knowledge
	*queue
	rows     *recorder
	placer   placer
	replayer *replayer
	observer Observer

	bodyBytes int // of the observations behind the rows
}

func newFold(job Job, observer Observer) (*fold, error) {
	known := &knowledge{job: job}
	events := &queue{events: order(job.Observations), reach: &known.bounds}
	if job.Object.Name == "" {
		events.events = slices.DeleteFunc(events.events, func(e event) bool {
			return e.Kind != model.Request || e.Object.Namespace != job.Object.Namespace
		})
	}
	f := &fold{
		knowledge: known, queue: events, observer: observer,
		rows:     &recorder{knowledge: known, out: model.NewHistory()},
		placer:   placer{known, events},
		replayer: &replayer{knowledge: known, queue: events},
	}
	f.deployers = intent.Follow(View{f}, &known.Memory, job.Context)
	f.rows.out.Steps = slices.Grow(f.rows.out.Steps, min(len(f.events), rowsPerPiece/8))
	if job.Resume != nil {
		return f, f.restore(job.Resume)
	}
	return f, nil
}

// advance takes the next event.
func (f *fold) advance() {
	f.rows.emittedAt = f.Seq + 1
	f.placer.placeFloating()
	f.placer.chooseWriter()
	e := f.events[f.next]
	f.Cut, f.present = clock.Later(f.Cut, e.lastReceived), e.at
	f.dependOn(clock.Later(e.at, e.Time()))
	if e.anchored() {
		f.LastVersion = e.ResourceVersion
	}
	o := e.Loaded()
	f.bodyBytes += len(o.Request) + len(o.Response)
	firstNewStep, before := len(f.rows.out.Steps), f.Doc.Body
	switch {
	case o.Kind == model.Request && (o.Verb != model.VerbDeleteCollection || f.job.Object.Name == ""):
		f.takeRequest(o)
	case !f.tracked():
	case o.Kind == model.Manifest:
		f.deployers.TakeManifest(o)
	case o.Kind == model.Snapshot:
		f.takeSnapshot(o, e.at)
	case o.Kind == model.Absence || o.Kind == model.Listing:
		f.takeAbsence(o)
	default:
		f.takeDeleteCollection(o)
	}
	f.deployers.AdoptRelease()
	f.rows.noteDeploy(o, firstNewStep, before)
	// No checkpoint holds it, so nothing after this event may depend on it.
	f.present = time.Time{}
	f.next++
}

// advanceQuietly is for callers that want the state and not the rows.
func (f *fold) advanceQuietly() {
	f.advance()
	f.rows.out = &model.History{}
}

func (f *fold) takeRequest(o *model.Observation) {
	r := f.read(o)
	switch {
	case o.Completed.IsZero() || o.Code == http.StatusGatewayTimeout:
		f.rows.addWrite(r).Outcome = model.OutcomeUnknown
		if !o.DryRun && stores(r) && f.tracked() {
			f.remember(r, true)
		}
	case o.DryRun:
		f.takeDryRun(r)
	case o.Code == http.StatusConflict && len(o.Conflicts) > 0:
		f.takeRefusal(r, model.OutcomeConflict)
		f.deployers.NoteRefusal(r.By)
	case len(o.Objections) > 0:
		f.takeRefusal(r, model.OutcomeRejected)
	case o.Code >= http.StatusMultipleChoices:
		f.rows.addWrite(r).Outcome = model.OutcomeRejected
	case !stores(r) || !f.tracked():
		f.rows.addWrite(r).Outcome = model.OutcomeAccepted
	case o.Verb == model.VerbDelete:
		f.takeDelete(r)
	case bindsOrEvicts(o):
		f.takeBindingOrEviction(r)
	case o.Subresource == "scale":
		f.takeScale(r)
	case o.Response != model.Absent && returnsObject(r):
		f.takeResponse(r)
	default:
		f.takeUnanswered(r)
	}
	f.observer.Answered(View{f}, r)
}

func (f *fold) takeRefusal(r *Request, outcome model.Outcome) {
	if !f.tracked() {
		f.rows.addWrite(r).Outcome = outcome
		return
	}
	f.reading(r).interpret()
	if r.QueryLost {
		r.By.Manager = f.reading(r).likelyManager(f.Doc.Entries)
	}
	if len(r.Objections) > 0 && r.Sent != model.Absent && r.Verb != model.VerbCreate && returnsObject(r) && f.known() {
		r.Attempted = f.replayer.attempted(r)
	}
	f.rows.addWrite(r).Outcome = outcome
	f.observer.Refused(View{f}, *r)
}

// showStored shows the observer a new revision.
func (f *fold) showStored(at time.Time) {
	f.deployers.ForgetOutlooks()
	f.observer.Stored(View{f}, at)
}

// finish emits what is still open at the end of the evidence.
func (f *fold) finish() {
	f.rows.emittedAt = model.AtEnd
	f.deployers.ForgetOutlooks()
	f.observer.Finished(View{f})
	f.rows.emitDeploys()
	f.rows.emitController()
	f.closeIncarnation(nil)
}

// closeIncarnation ends everything that is open: with the deletion given, or for now.
func (f *fold) closeIncarnation(deletion *Write) {
	f.rows.emitOpenSpans(deletion)
	f.observer.Ended(View{f}, deletion)
}
