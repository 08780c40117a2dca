package ingest

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"k8s.io/apiserver/pkg/apis/audit"

	"github.com/fieldtrail/fieldtrail/ingest/internal/envelope"
	"github.com/fieldtrail/fieldtrail/ingest/internal/rawjson"
	"github.com/fieldtrail/fieldtrail/ingest/internal/reject"
	"github.com/fieldtrail/fieldtrail/internal/clock"
	"github.com/fieldtrail/fieldtrail/internal/model"
)

// Event counts an audit event and, if it is a write, observes it.
func (p *parser) Event(line int64, e *envelope.Event) {
	received, staged := eventTimes(e)
	if received.IsZero() {
		received = clock.Later(newestTime(e.Request), newestTime(e.Response))
		if !received.IsZero() {
			p.Warn("has events without timestamps, which were given the newest time in their bodies and so may have come later")
		}
		staged = received
	}
	verb := model.Verb(strings.ToLower(p.word(e.Verb)))
	switch {
	case verb == "":
		p.Reject(line, reject.NoVerb)
		return
	case received.IsZero():
		p.Reject(line, reject.NoTime)
		return
	}
	p.count(e.Cluster, staged)
	p.inNamed = e.Cluster != ""
	if p.inNamed {
		defer p.setApart(e.Cluster, len(p.yield.requests))
	}
	if !slices.Contains(writeVerbs, verb) {
		return
	}
	path, query, _ := bytes.Cut(e.RequestURI.Text(), []byte("?"))
	target, ok := p.target(path, e.ObjectRef)
	// A create and a deletecollection may turn out to concern other objects than they name.
	if !ok || verb != model.VerbCreate && verb != model.VerbDeleteCollection && !p.keeps(target.object) {
		return
	}
	o := Observation{
		Object: target.object, Version: target.version, Subresource: target.subresource, UID: target.uid,
		Kind: model.Request, Source: p.source(line), Verb: verb, Received: received,
		AuditID: e.AuditID.String(), Level: p.level(e.Level), UserAgent: p.word(e.UserAgent),
		SourceIP:  p.word(e.SourceIPs.First()),
		QueryLost: e.QueryLost, DryRun: e.DryRun,
		// AKS puts a string in the place of a body that is too large.
		Truncated: e.BodiesLost || e.Request.IsString() || e.Response.IsString(),
	}
	p.readUsers(&o, e)
	if o.AuditID == "" {
		o.AuditID = derivedID(&o, e.RequestURI.Text())
	}
	p.readQuery(&o, query)
	if verb == model.VerbUpdate {
		o.BasedOn = target.resourceVersion
	}
	if e.Review {
		p.observeReview(&o, e)
		return
	}
	if !isComplete(e) {
		p.observe(&o, e.Request, nil, e)
		return
	}
	o.Completed = staged
	response := readHead(e.Response)
	readOutcome(&o, e, response)
	p.observeCompleted(&o, e, response)
}

var writeVerbs = []model.Verb{model.VerbCreate, model.VerbUpdate, model.VerbPatch, model.VerbDelete, model.VerbDeleteCollection}

// isComplete reports whether an event shows how its request ended. The first
// audit events had no stages.
func isComplete(e *envelope.Event) bool {
	switch audit.Stage(e.Stage.Text()) {
	case audit.StageResponseComplete, audit.StagePanic:
		return true
	case audit.StageRequestReceived, audit.StageResponseStarted:
		return false
	default:
		return e.ResponseStatus.IsObject()
	}
}

// level ignores what shippers have put in the place of the audit level.
func (p *parser) level(value rawjson.Value) string {
	if level := p.word(value); audit.Level(level).GreaterOrEqual(audit.LevelMetadata) {
		return level
	}
	return ""
}

// derivedID stands in for a missing audit id. It uses only what every stage of a request repeats.
func derivedID(o *Observation, uri []byte) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%d %s %q %q %q %q %q",
		o.Received.UnixNano(), o.Verb, uri, o.Object.Resource, cmp.Or(o.Impersonator, o.Username), o.SourceIP, o.UserAgent))
	return "derived-" + hex.EncodeToString(sum[:16])
}

// eventTimes lets each of an event's times stand in for the others.
func eventTimes(e *envelope.Event) (received, staged time.Time) {
	received = envelope.ParseTime(e.Received)
	if !bytes.Equal(e.Staged, e.Received) {
		staged = envelope.ParseTime(e.Staged)
	}
	if received.IsZero() {
		received = cmp.Or(envelope.ParseTime(e.Timestamp), staged)
	}
	return received, cmp.Or(staged, received)
}

// readOutcome fills in how a request ended.
func readOutcome(o *Observation, e *envelope.Event, response head) {
	status := e.ResponseStatus
	o.Code = status.Get("code").Int()
	if response.isStatus() && status.From("details") == nil { // old servers log only a part of it
		status = e.Response
		o.Code = cmp.Or(o.Code, status.Get("code").Int())
	}
	switch {
	case o.Code != 0:
	case e.Stage.Is(string(audit.StagePanic)), status.Get("status").Is("Failure"):
		o.Code = http.StatusInternalServerError
	case response.name != nil, status.Get("status").Is("Success"):
		o.Code = http.StatusOK
	default:
		o.Completed = time.Time{} // an export without the status does not show how it ended
	}
	o.Message = refusalMessage(status, o.Code, o.Object)
	if o.Code == http.StatusConflict {
		o.Conflicts = conflicts(status)
	}
	if o.Code == http.StatusUnprocessableEntity {
		o.Objections = objections(status, o.Object.IsSecret())
	}
	if o.Verb == model.VerbDelete && o.Succeeded() {
		o.Removed = status.Get("status").Is("Success")
	}
	// The details of a failure may describe another object, such as a missing namespace.
	if o.Succeeded() && response.uid == nil {
		o.UID = cmp.Or(status.Get("details", "uid").String(), o.UID)
	}
}

func (p *parser) observeCompleted(o *Observation, e *envelope.Event, response head) {
	if !o.Succeeded() {
		response = head{}
	}
	if o.Verb == model.VerbCreate && o.Subresource == "" {
		if o.Object.Name == "" {
			o.Object.Name = cmp.Or(response.name.String(), e.Request.Get("metadata", "name").String())
		}
		// The request's first stage was logged before its body was read, and so without a name.
		collection := o.Object.Collection()
		if o.Object.Name != "" && !o.QueryLost && p.keeps(collection) {
			p.yield.requests = append(p.yield.requests, Observation{
				Object: collection, Kind: model.Named, Source: o.Source, AuditID: o.AuditID, Verb: o.Verb,
				Received: o.Received, Completed: o.Completed,
			})
		}
	}
	p.observe(o, e.Request, &response, e)
	itemKind, ok := response.itemKind()
	if ok && o.Verb == model.VerbDeleteCollection {
		for item := range e.Response.Get("items").Elements() {
			listed := readHead(envelope.WithType(item, response.apiVersion, itemKind))
			member := *o
			member.Kind, member.Bodies, member.Object.Name = model.Member, model.Bodies{}, listed.name.String()
			if listed.name != nil {
				member.Object.Namespace = cmp.Or(p.word(listed.namespace), o.Object.Namespace)
				p.observe(&member, nil, &listed, e)
			}
		}
	}
}

// observeReview observes what was asked, and what was stored until then.
func (p *parser) observeReview(o *Observation, e *envelope.Event) {
	previous := readHead(e.Previous.Compact())
	if previous.describes(o) && o.Subresource != "scale" && !holdsToken(o) && p.keeps(o.Object) {
		stored := snapshotOf(o.Object, previous, o.Source, p.redactor)
		stored.Reviewed, stored.AuditID, stored.Received = true, o.AuditID, o.Received.Add(-time.Microsecond)
		p.yield.requests = appendManifests(append(p.yield.requests, stored), &stored, p.keeps)
	}
	o.Reviewed, o.FieldManager = true, p.word(e.FieldManager)
	p.observe(o, e.Request, nil, e)
}

// observe adds the bodies and the annotations, which are the costly part, and
// yields the observation.
func (p *parser) observe(o *Observation, request rawjson.Value, response *head, e *envelope.Event) {
	if deletes(o) {
		o.DryRun = o.DryRun || request.Get("dryRun").First() != nil
	} else if o.Subresource == "eviction" {
		o.DryRun = o.DryRun || request.Get("deleteOptions", "dryRun").First() != nil
	}
	if !p.keeps(o.Object) {
		return
	}
	if o.Verb == model.VerbUpdate && o.BasedOn == 0 && request != nil {
		o.BasedOn = readHead(request).resourceVersion
	}
	var stored rawjson.Value
	if response != nil && response.describes(o) {
		o.UID = cmp.Or(response.uid.String(), o.UID)
		if response.isWhole() && !holdsToken(o) {
			stored, o.ResourceVersion = response.raw, response.resourceVersion
		}
	}
	if p.opts.KeepBodies != nil && !p.opts.KeepBodies(o.Object) {
		request, stored = nil, nil
	}
	if e.Loose {
		request, stored = request.Compact(), stored.Compact()
	}
	keepBodies(o, request, stored, p.redactor, p.releases)
	if o.Kind == model.Request {
		p.readAnnotations(o, e.Annotations)
	}
	p.yield.requests = append(p.yield.requests, *o)
	p.yield.requests = appendManifests(p.yield.requests, o, p.keeps)
}

func deletes(o *Observation) bool {
	return o.Verb == model.VerbDelete || o.Verb == model.VerbDeleteCollection
}

// holdsToken reports whether a request's bodies carry credentials and nothing of interest.
func holdsToken(o *Observation) bool {
	switch o.Object.Resource {
	case "tokenreviews", "tokenrequests", "tokencredentialrequests", "oauthaccesstokens", "oauthauthorizetokens", "useroauthaccesstokens":
		return true
	}
	return o.Subresource == "token"
}
