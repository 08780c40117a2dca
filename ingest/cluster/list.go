package cluster

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/tidwall/gjson"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/rest"

	"github.com/fieldtrail/fieldtrail/internal/clock"
	"github.com/fieldtrail/fieldtrail/internal/model"
	"github.com/fieldtrail/fieldtrail/internal/snapshotfile"
)

// Revision is what a cluster showed at one moment. It is not yet redacted, and its Object has no Cluster.
type Revision struct {
	// Kind is Snapshot, Absence, Listing or snapshotfile.Undiscovered.
	Kind   model.ObservationKind
	Object model.Object
	At     time.Time
	// Body is the object as JSON: for an Absence its last state, for a Listing nothing.
	Body []byte
}

// Emit takes revisions in order. An error from it ends the work.
type Emit func([]Revision) error

// emitError keeps a failure to store apart from a failure to read, which is only a warning.
type emitError struct{ error }

func (e emitError) Unwrap() error { return e.error }

// Snapshot reads everything in the plan once. It fails if nothing that was asked for could be read.
func (c *Client) Snapshot(ctx context.Context, plan Plan, emit Emit) error {
	found := plan.Namespace == ""
	noting := func(revisions []Revision) error {
		isNamespaced := func(s Revision) bool { return s.Kind == model.Snapshot && s.Object.Namespace != "" }
		found = found || slices.ContainsFunc(revisions, isNamespaced)
		return emit(revisions)
	}
	failed, err := c.readAll(ctx, plan, emit, func(t target) error {
		if t.object.Name == "" {
			_, err := c.list(ctx, t, noting)
			return err
		}
		revision, err := c.get(ctx, t, t.object)
		if err != nil {
			return err
		}
		return deliver(noting, revision)
	})
	for _, t := range plan.targets {
		if failed[t] != nil && !t.isSchema {
			c.noteUnlisted(t.String(), failed[t])
		}
	}
	if err == nil && !found {
		c.warn(fmt.Sprintf("Found nothing in namespace %s; check -n and --context.", plan.Namespace))
	}
	return err
}

func (c *Client) noteUnlisted(what string, err error) {
	cause := cmp.Or(string(apierrors.ReasonForError(err)), err.Error())
	// A narrow role is refused dozens of resources, which makes one sentence.
	if at := slices.IndexFunc(c.Unlisted, func(s model.Shortfall) bool { return s.Detail == cause }); at >= 0 {
		c.Unlisted[at].Source += ", " + what
		return
	}
	c.Unlisted = append(c.Unlisted, model.Shortfall{Kind: model.ShortfallUnlisted, Source: what, Detail: cause})
}

// readAll reads each target in turn and returns those that failed, having warned of them.
func (c *Client) readAll(ctx context.Context, plan Plan, emit Emit, read func(target) error) (failed map[target]error, err error) {
	for _, group := range plan.undiscovered {
		if err := deliver(emit, Revision{Kind: snapshotfile.Undiscovered, Object: model.Object{Group: group}, At: c.now()}); err != nil {
			return nil, err
		}
	}
	failed = map[target]error{}
	var anyRead bool
	var last error
	for _, t := range plan.targets {
		err := read(t)
		_, notStored := errors.AsType[emitError](err)
		switch {
		case err == nil:
			anyRead = anyRead || !t.isSchema
			continue
		case notStored, ctx.Err() != nil:
			return nil, err
		case apierrors.IsNotFound(err) && t.isSchema: // An aggregated API has no CRD.
		case apierrors.IsNotFound(err) && t.object.Name != "":
			return nil, fmt.Errorf("the cluster has no %s%s; check the name, -n and --context%s", t, inNamespace(t.object.Namespace),
				plan.hint)
		case t.isSchema:
			c.warn(fmt.Sprintf("Without the schema in %s, its lists may be misread: %v.", t, err))
		case len(plan.targets) > 1:
			c.warn(fmt.Sprintf("Skipped %s: %v.", t, err))
		}
		failed[t], last = err, err
	}
	if !anyRead {
		return nil, errors.Join(errors.New("nothing could be read; `kubectl auth can-i --list` shows what you may read"), last)
	}
	return failed, nil
}

func inNamespace(namespace string) string {
	if namespace == "" {
		return ""
	}
	return " in namespace " + namespace
}

func deliver(emit Emit, revisions ...Revision) error {
	if err := emit(revisions); err != nil {
		return emitError{err}
	}
	return nil
}

func (c *Client) get(ctx context.Context, t target, object model.Object) (Revision, error) {
	body, at, err := c.fetch(ctx, c.rest.Get().AbsPath(t.collectionPath(object.Namespace), object.Name))
	return t.revision(model.Snapshot, body, at), err
}

// fetch returns a body and when it was asked for. It keeps trying for a minute while the server throttles.
func (c *Client) fetch(ctx context.Context, request *rest.Request) (body []byte, at time.Time, err error) {
	// client-go's own retries would hide which attempt was answered.
	request.MaxRetries(0)
	for waited := time.Duration(0); ; {
		at = c.now()
		result := request.Do(ctx)
		body, _ = result.Raw()
		err = result.Error()
		seconds, transient := apierrors.SuggestsClientDelay(err)
		if !transient && !apierrors.IsTooManyRequests(err) || waited >= time.Minute {
			return body, at, err
		}
		delay := time.Duration(max(seconds, 1)) * time.Second
		waited += delay
		if !clock.Pause(ctx, delay) {
			return nil, at, ctx.Err()
		}
	}
}

// collection asks for the objects of a target.
func (c *Client) collection(t target) *rest.Request {
	request := c.rest.Get().AbsPath(t.collectionPath(t.object.Namespace))
	if t.selector != "" {
		request.Param("labelSelector", t.selector)
	}
	if t.object.Name != "" {
		request.Param("fieldSelector", fields.OneTermEqualSelector("metadata.name", t.object.Name).String())
	}
	return request
}

// list emits a target's objects page by page, and returns the version to watch from.
// The pages of one listing show one moment. When the server has forgotten that
// moment, list starts again, and the second time asks for everything at once.
func (c *Client) list(ctx context.Context, t target, emit Emit) (resourceVersion string, err error) {
	for _, limit := range []int{c.pageSize, c.pageSize, 0} {
		if resourceVersion, err = c.listPages(ctx, t, limit, emit); !expired(err) {
			break
		}
	}
	return resourceVersion, err
}

func expired(err error) bool { return apierrors.IsResourceExpired(err) || apierrors.IsGone(err) }

func (c *Client) listPages(ctx context.Context, t target, limit int, emit Emit) (resourceVersion string, err error) {
	var taken time.Time
	for token := ""; ; {
		request := c.collection(t).Param("limit", strconv.Itoa(limit))
		if token != "" {
			request.Param("continue", token)
		}
		body, at, err := c.fetch(ctx, request)
		if err != nil {
			return "", err
		}
		var page struct {
			Metadata struct{ Continue, ResourceVersion string }
			Items    []json.RawMessage
		}
		if err := json.Unmarshal(body, &page); err != nil {
			return "", fmt.Errorf("the answer is no list: %w", err)
		}
		if token == "" {
			taken = at
		}
		revisions := make([]Revision, 0, len(page.Items)+1)
		for _, item := range page.Items {
			revisions = append(revisions, t.revision(model.Snapshot, item, taken))
		}
		// Only a complete, unselected listing shows that what it lacks is gone.
		token = page.Metadata.Continue
		if token == "" && t.object.Name+t.selector == "" {
			revisions = append(revisions, Revision{Kind: model.Listing, Object: t.object, At: taken})
		}
		if err := deliver(emit, revisions...); err != nil || token == "" {
			return page.Metadata.ResourceVersion, err
		}
	}
}

// revision names an object, and gives it the type that a list's items lack.
func (t target) revision(kind model.ObservationKind, body []byte, at time.Time) Revision {
	object, metadata := t.object, gjson.GetBytes(body, "metadata")
	object.Namespace, object.Name = metadata.Get("namespace").Str, metadata.Get("name").Str
	if metadata.Exists() && !gjson.GetBytes(body, "kind").Exists() {
		version := schema.GroupVersion{Group: t.object.Group, Version: t.version}
		body = append(fmt.Appendf(nil, `{"apiVersion":%q,"kind":%q,`, version, t.kind), body[1:]...)
	}
	return Revision{Kind: kind, Object: object, At: at, Body: body}
}
