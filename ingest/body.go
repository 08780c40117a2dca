package ingest

import (
	"bytes"
	"slices"
	"strconv"

	"github.com/fieldtrail/fieldtrail/ingest/internal/helm"
	"github.com/fieldtrail/fieldtrail/ingest/internal/rawjson"
	"github.com/fieldtrail/fieldtrail/ingest/internal/redact"
	"github.com/fieldtrail/fieldtrail/internal/model"
)

// keepBodies copies compact bodies out of the input. Every body that is stored passes through here.
func keepBodies(o *Observation, request, response rawjson.Value, redactor redact.Redactor, releases *helm.Memo) {
	if o.Object.IsReleaseRecord() {
		openRelease(o, request, response, redactor, releases)
	}
	switch {
	case holdsToken(o), !request.IsObject() && !request.IsArray():
		o.Request = model.Absent
	case deletes(o) && request.Get("kind").Is("DeleteOptions"):
		o.Request = model.Value(request)
	case o.Verb == model.VerbPatch:
		o.Request = model.Value(redactor.Patch(o.Object, request, response))
	default:
		o.Request = model.Value(redactor.Object(o.Object, request))
	}
	if response.IsObject() {
		o.Response = model.Value(redactor.Object(o.Object, response))
	}
}

// Scrub redacts a stored observation again, by the rules of this version, and reports
// whether that changed it. The observation needs its Object, and its bodies loaded.
func Scrub(o *Observation, key []byte) (changed bool) {
	redactor, before := redact.Redactor{Key: key, Again: true}, *o
	keepBodies(o, rawjson.Value(o.Request), rawjson.Value(o.Response), redactor, &helm.Memo{})
	o.Webhooks = slices.Clone(o.Webhooks)
	for i, webhook := range o.Webhooks {
		if webhook.Patch != model.Absent {
			o.Webhooks[i].Patch = model.Value(redactor.Patch(o.Object, rawjson.Value(webhook.Patch), rawjson.Value(o.Response)))
		}
	}
	return o.Bodies != before.Bodies || !slices.Equal(o.Webhooks, before.Webhooks)
}

// head is what a body says of its own type and identity.
type head struct {
	raw                  rawjson.Value
	kind, apiVersion     rawjson.Value
	name, namespace, uid rawjson.Value
	resourceVersion      uint64
}

// readHead stops reading as soon as it can, which for built-in kinds is before managedFields.
func readHead(body rawjson.Value) head {
	h := head{raw: body, kind: body.Get("kind"), apiVersion: body.Get("apiVersion")}
	for key, value := range body.From("metadata").Members() {
		switch string(key) {
		case "name":
			if len(value.Text()) > 0 {
				h.name = value
			}
		case "namespace":
			h.namespace = value
		case "uid":
			h.uid = value
		case "resourceVersion":
			h.resourceVersion = parseResourceVersion(value)
		}
		if h.name != nil && h.namespace != nil && h.uid != nil && h.resourceVersion != 0 {
			break
		}
	}
	return h
}

func parseResourceVersion(value rawjson.Value) uint64 {
	version, err := strconv.ParseUint(string(bytes.Trim(value, `"`)), 10, 64)
	if err != nil {
		return 0
	}
	return version
}

func (h *head) isStatus() bool { return h.kind.Is("Status") && h.name == nil }

// itemKind returns the kind of a list's items. A kind such as AllowList has a name, and is no list.
func (h *head) itemKind() ([]byte, bool) {
	kind, ok := bytes.CutSuffix(h.kind.Text(), []byte("List"))
	return kind, ok && h.name == nil
}

// isWhole is false for the excerpts that a client can ask for in place of an object.
func (h *head) isWhole() bool { return !bytes.HasPrefix(h.apiVersion.Text(), []byte("meta.k8s.io/")) }

// describes reports whether a response is about the object that was written,
// unlike a Status, a list, or the Build that instantiating a BuildConfig returns.
func (h *head) describes(o *Observation) bool {
	if h.name == nil {
		return false
	}
	switch o.Subresource {
	case "", "status", "scale":
		return true
	}
	return guessResource(h.kind.String()) == o.Object.Resource
}
