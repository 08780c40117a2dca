package cluster

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"strconv"
	"time"

	"github.com/tidwall/gjson"
	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/fieldtrail/fieldtrail/internal/clock"
	"github.com/fieldtrail/fieldtrail/internal/model"
)

const (
	// backlog lets revisions be dated as they arrive, while earlier ones are being stored.
	backlog = 4096
	// A watch is renewed after one to two of these, so that a dead connection is noticed.
	watchLength  = 5 * time.Minute
	firstRetry   = time.Second
	longestRetry = time.Minute
)

// Watch lists everything in the plan, calls listed, and emits every further
// revision until ctx ends, which is no error. It outlasts a cluster that is
// away for a while. emit is called from one goroutine at a time.
func (c *Client) Watch(ctx context.Context, plan Plan, emit Emit, listed func()) error {
	queue := make(chan Revision, backlog)
	reading, stopReading := context.WithCancel(ctx)
	defer stopReading()
	var emitter errgroup.Group
	emitter.Go(func() error {
		defer stopReading()
		return drain(queue, emit)
	})
	enqueue := func(revisions []Revision) error {
		for _, revision := range revisions {
			select {
			case queue <- revision:
			case <-reading.Done():
				return reading.Err()
			}
		}
		return nil
	}

	var watchers errgroup.Group
	start := func(t target, resourceVersion string) {
		w := &watcher{Client: c, target: t, emit: enqueue, resourceVersion: resourceVersion}
		watchers.Go(func() error { return w.run(reading) })
	}
	failed, err := c.readAll(reading, plan, enqueue, func(t target) error {
		resourceVersion, err := c.list(reading, t, enqueue)
		if err == nil {
			start(t, resourceVersion)
		}
		return err
	})
	for t, cause := range failed {
		if !refused(cause) {
			start(t, "")
		}
	}
	switch {
	case err == nil:
		listed()
	case reading.Err() != nil:
		err = nil
	default:
		stopReading()
	}
	watchErr := watchers.Wait()
	if err == nil && reading.Err() == nil {
		err = fmt.Errorf("nothing is left to watch: %w", watchErr)
	}
	close(queue)
	return errors.Join(emitter.Wait(), err)
}

// drain emits whatever has gathered while the last call ran.
func drain(queue chan Revision, emit Emit) error {
	for first := range queue {
		revisions := []Revision{first}
		for range len(queue) {
			revisions = append(revisions, <-queue)
		}
		if err := emit(revisions); err != nil {
			return err
		}
	}
	return nil
}

// refused is true of the errors that trying again will not cure.
func refused(err error) bool {
	return apierrors.IsForbidden(err) || apierrors.IsMethodNotSupported(err)
}

// watcher follows one target.
type watcher struct {
	*Client
	target target
	emit   Emit
	// resourceVersion is how far the watcher has got; it is empty when it must list first.
	resourceVersion string
	// established is set once the server has allowed a watch. A refusal after that may be an API server that is starting.
	established bool
}

// run returns the error of ctx, or the cluster's refusal.
func (w *watcher) run(ctx context.Context) error {
	delay := firstRetry
	for {
		err := w.resume(ctx)
		switch {
		case ctx.Err() != nil:
			return ctx.Err()
		case err == nil:
			delay = firstRetry
		case expired(err):
			w.warn(fmt.Sprintf("The watch of %s fell too far behind; listing again. Revisions in between are lost.", w.target))
			w.resourceVersion = ""
		case refused(err) && !w.established:
			w.warn(fmt.Sprintf("Cannot watch %s: %v.", w.target, err))
			return err
		default:
			if apierrors.HasStatusCause(err, metav1.CauseTypeResourceVersionTooLarge) {
				w.resourceVersion = "" // etcd was restored from a backup
			}
			delay = min(2*delay, longestRetry)
			w.warn(fmt.Sprintf("The watch of %s broke, and resumes in %s: %v.", w.target, delay, err))
		}
		clock.Pause(ctx, delay)
	}
}

// resume returns nil when the server ends the watch in good order.
func (w *watcher) resume(ctx context.Context) (err error) {
	if w.resourceVersion == "" {
		if w.resourceVersion, err = w.list(ctx, w.target, w.emit); err != nil {
			return err
		}
	}
	for {
		began := time.Now()
		// Renewing at once dates the next revision rightly, but must not become a busy loop.
		if err := w.stream(ctx); err != nil || time.Since(began) < firstRetry {
			return err
		}
	}
}

func (w *watcher) stream(ctx context.Context) error {
	length := watchLength + rand.N(watchLength)
	ctx, cancel := context.WithTimeout(ctx, length+time.Minute)
	defer cancel()
	stream, err := w.collection(w.target).Param("watch", "true").Param("allowWatchBookmarks", "true").
		Param("resourceVersion", w.resourceVersion).Param("timeoutSeconds", strconv.Itoa(int(length.Seconds()))).Stream(ctx)
	if err != nil {
		return err
	}
	defer stream.Close()
	w.established = true
	for decoder := json.NewDecoder(stream); ; {
		var event struct {
			Type   watch.EventType
			Object json.RawMessage
		}
		if err := decoder.Decode(&event); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		if err := w.handle(ctx, event.Type, event.Object); err != nil {
			return err
		}
		w.resourceVersion = gjson.GetBytes(event.Object, "metadata.resourceVersion").Str
	}
}

func (w *watcher) handle(ctx context.Context, event watch.EventType, body []byte) error {
	switch event {
	case watch.Added, watch.Modified:
		return deliver(w.emit, w.target.revision(model.Snapshot, body, w.now()))
	case watch.Deleted:
		gone := w.target.revision(model.Absence, body, w.now())
		if w.target.selector == "" {
			return deliver(w.emit, gone)
		}
		// A watch also reports as deleted an object that merely lost the label.
		switch current, err := w.get(ctx, w.target, gone.Object); {
		case err == nil && uid(current) == uid(gone):
			return deliver(w.emit, current)
		case err == nil, apierrors.IsNotFound(err):
			return deliver(w.emit, gone)
		case refused(err):
			return nil // There is no telling which it was.
		default:
			return err
		}
	case watch.Error:
		failure := &apierrors.StatusError{}
		if err := json.Unmarshal(body, &failure.ErrStatus); err != nil {
			return err
		}
		return failure
	case watch.Bookmark: // It only moves the resourceVersion on.
	}
	return nil
}

func uid(s Revision) string { return gjson.GetBytes(s.Body, "metadata.uid").Str }
