package timeline

import (
	"cmp"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/fieldtrail/fieldtrail/analyze/internal/object"
	"github.com/fieldtrail/fieldtrail/internal/clock"
	"github.com/fieldtrail/fieldtrail/internal/model"
)

// fold walks one object's events in the order of storage.
type fold struct {
	state
	job      Job
	observer Observer
	events   []event
	next     int // the event being taken, or about to be
	// Events before examined have their final place, and those before displaced may have had another.
	examined, displaced int

	out       *model.History
	emittedAt int
	bodyBytes int // of the observations behind out
	// builtIn and hinted cache the schema: Kubernetes's own, or what Hints amount to.
	builtIn, hinted *object.Kind
	// indexed is the fold's own copy of shared, the schema last in use.
	shared, indexed *object.Kind
	// outlooks holds those played since the observer was last shown a new state.
	outlooks map[*Intent]Outlook
	foreseen []foresight
}

func newFold(job Job, observer Observer) (*fold, error) {
	f := &fold{job: job, observer: observer, events: order(job.Observations), out: model.NewHistory(), outlooks: map[*Intent]Outlook{}}
	if job.Object.Name == "" {
		f.events = slices.DeleteFunc(f.events, func(e event) bool {
			return e.Kind != model.Request || e.Object.Namespace != job.Object.Namespace
		})
	}
	f.out.Steps = slices.Grow(f.out.Steps, min(len(f.events), rowsPerPiece/8))
	if job.Resume != nil {
		return f, f.restore(job.Resume)
	}
	return f, nil
}

func (f *fold) tracked() bool {
	return f.job.Object.Name != "" && (f.job.TrackEphemeral || f.job.Object.HasHistory())
}

func (f *fold) advance() {
	f.emittedAt = f.Seq + 1
	f.placeFloating()
	f.chooseWriter()
	e := f.events[f.next]
	f.Cut, f.Horizon = clock.Later(f.Cut, e.lastReceived), clock.Later(f.Horizon, clock.Later(e.at, e.Time()))
	if e.anchored() {
		f.LastVersion = e.ResourceVersion
	}
	o := e.Loaded()
	f.bodyBytes += len(o.Request) + len(o.Response)
	steps, before := len(f.out.Steps), f.Doc.Body
	switch {
	case o.Kind == model.Request && (o.Verb != model.VerbDeleteCollection || f.job.Object.Name == ""):
		f.takeRequest(o)
	case !f.tracked():
	case o.Kind == model.Manifest:
		f.takeManifest(o)
	case o.Kind == model.Snapshot:
		f.takeSnapshot(o, e.at)
	case o.Kind == model.Absence || o.Kind == model.Listing:
		f.takeAbsence(o)
	default:
		f.takeDeleteCollection(o)
	}
	f.adoptRelease()
	f.noteDeploy(o, f.out.Steps[steps:], before)
	f.next++
}

// advanceQuietly is for callers that want the state and not the rows.
func (f *fold) advanceQuietly() {
	f.advance()
	f.out = &model.History{}
}

func (f *fold) takeRequest(o *model.Observation) {
	r := f.read(o)
	switch {
	case o.Completed.IsZero() || o.Code == http.StatusGatewayTimeout:
		f.addWrite(r).Outcome = model.OutcomeUnknown
		if !o.DryRun && r.stores() && f.tracked() {
			f.remember(r, true)
		}
	case o.DryRun:
		f.addWrite(r).Outcome = model.OutcomeDryRun
	case o.Code == http.StatusConflict && len(o.Conflicts) > 0:
		f.takeRefusal(r, model.OutcomeConflict)
		f.noteUnforced(r.By)
	case len(o.Objections) > 0:
		f.takeRefusal(r, model.OutcomeRejected)
	case o.Code >= http.StatusMultipleChoices:
		f.addWrite(r).Outcome = model.OutcomeRejected
	case !r.stores() || !f.tracked():
		f.addWrite(r).Outcome = model.OutcomeAccepted
	case o.Verb == model.VerbDelete:
		f.takeDelete(r)
	case bindsOrEvicts(o):
		f.takeBindingOrEviction(r)
	case o.Subresource == "scale":
		f.takeScale(r)
	case o.Response != model.Absent && r.returnsObject():
		f.takeResponse(r)
	default:
		f.takeUnanswered(r)
	}
}

func (f *fold) takeRefusal(r *Request, outcome model.Outcome) {
	if !f.tracked() {
		f.addWrite(r).Outcome = outcome
		return
	}
	if f.interpret(r); r.QueryLost {
		r.By.Manager = f.likelyManager(r, f.Doc.Entries)
	}
	if len(r.Objections) > 0 && r.Sent != model.Absent && r.Verb != model.VerbCreate && r.returnsObject() && f.known() {
		if attempted, _, err := f.predict(r, f.patchMethod(r), f.Doc); err == nil {
			r.Attempted = attempted.Body
		}
	}
	f.addWrite(r).Outcome = outcome
	f.observer.Refused(View{f}, *r)
}

// addStep gives the write the next position. The row stays valid until the next step is added.
func (f *fold) addStep(by *Write, kind model.StepKind) *model.Step {
	f.Seq++
	f.At = clock.Later(f.At, by.At)
	by.Seq = f.Seq
	f.out.Steps = append(f.out.Steps, model.Step{
		Seq: by.Seq, Kind: kind, At: by.At, AuditID: by.AuditID, Actor: by.Actor, Candidates: by.Candidates, Evidence: by.Evidence,
		UID: f.UID, Created: by.Creates, Subresource: by.Subresource, Method: by.Method, Forced: by.Forced,
	})
	return &f.out.Steps[len(f.out.Steps)-1]
}

func (f *fold) addWrite(r *Request) *model.Step {
	step := f.addStep(r.By, model.StepWrite)
	step.UID, step.ResourceVersion, step.Source = cmp.Or(r.UID, f.UID), r.ResourceVersion, r.Source
	step.Verb, step.Code = r.Verb, r.Code
	step.Impersonator, step.UserAgent, step.SourceIP = r.Impersonator, r.UserAgent, r.SourceIP
	step.Groups, step.Extra = r.Groups, r.Extra
	step.Level, step.Truncated = r.Level, r.Truncated
	if r.By.Creates && f.job.Object.Name == "" && f.job.Object.HasHistory() {
		step.GenerateName = object.Text(r.Request, "metadata", "generateName")
	}
	step.HasRequest, step.HasResponse = r.Request != model.Absent, r.Response != model.Absent
	return step
}

// showStored shows the observer a new revision.
func (f *fold) showStored(at time.Time) {
	clear(f.outlooks)
	f.observer.Stored(View{f}, at)
}

// finish emits what is still open at the end of the evidence.
func (f *fold) finish() {
	f.emittedAt = model.AtEnd
	clear(f.outlooks)
	f.observer.Finished(View{f})
	f.emitDeploys()
	f.emitController()
	f.closeIncarnation(nil)
}

// closeIncarnation ends everything that is open: with the deletion given, or for now.
func (f *fold) closeIncarnation(deletion *Write) {
	f.out.Spans = slices.Grow(f.out.Spans, len(f.Fields))
	for _, path := range slices.Sorted(maps.Keys(f.Fields)) {
		for _, open := range f.Fields[path].Spans {
			f.emitSpan(path, open, deletion)
		}
	}
	f.observer.Ended(View{f}, deletion)
}

// kind returns the schema of the API version in which the object was last seen.
func (f *fold) kind() *object.Kind {
	if kind, _ := f.schema(); kind != f.shared {
		f.shared, f.indexed = kind, kind.Indexed()
	}
	return f.indexed
}

// schema also grades what can be computed from it.
func (f *fold) schema() (*object.Kind, model.Evidence) {
	if f.builtIn != nil && f.builtIn.GVK.Version == f.APIVersion {
		return f.builtIn, model.Replayed
	}
	if f.job.Schema != nil {
		if kind := f.job.Schema(f.APIVersion, f.At); kind != nil {
			return kind, model.Replayed
		}
	}
	if kind := object.BuiltIn(schema.GroupVersionResource{Group: f.job.Object.Group, Version: f.APIVersion, Resource: f.job.Object.Resource}); kind != nil {
		f.builtIn = kind
		return kind, model.Replayed
	}
	if f.Hints == nil {
		f.Hints = &object.Hints{}
	}
	if gvk := (schema.GroupVersionKind{Group: f.job.Object.Group, Version: f.APIVersion, Kind: cmp.Or(f.KindName, "Unknown")}); f.hinted == nil || f.hinted.GVK != gvk {
		f.hinted = f.Hints.Kind(gvk)
	}
	return f.hinted, model.Inferred
}

// adoptSchema switches to the API version of a whole object, and learns what it shows of its schema.
func (f *fold) adoptSchema(doc object.Document) {
	apiVersion := doc.APIVersion()
	f.APIVersion = cmp.Or(apiVersion[strings.LastIndex(apiVersion, "/")+1:], f.APIVersion)
	if _, grade := f.schema(); grade == model.Replayed {
		return
	}
	f.KindName = cmp.Or(object.Text(doc.Body, "kind"), f.KindName)
	doc.Entries = slices.DeleteFunc(slices.Clone(doc.Entries), func(e object.Entry) bool { return slices.Contains(f.Doc.Entries, e) })
	if f.Hints.Learn(doc) {
		f.hinted = nil
	}
}
