package handlers

import (
	"cmp"
	"context"
	"strconv"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/utils/ptr"

	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/sim/internal/apiserver/storage"
)

// Watch follows the feed, at the watcher's own pace. Its events have objects of their own.
func (s *Server) Watch(ctx context.Context, collection api.Ref, options metav1.ListOptions) (watch.Interface, error) {
	options.Watch = true
	chosen, err := s.selection(ctx, collection, options)
	if err != nil {
		return nil, err
	}
	revision, err := strconv.ParseUint(cmp.Or(options.ResourceVersion, "0"), 10, 63)
	if err != nil {
		return nil, badRequest("invalid resource version %q", options.ResourceVersion)
	}
	ctx, stop := context.WithCancel(ctx)
	w := &watcher{
		server:   s,
		chosen:   chosen,
		revision: int64(revision),
		events:   make(chan watch.Event),
		stop:     stop,
		stopped:  ctx.Done(),
	}
	snapshot := s.store.Latest()
	sendsInitial := ptr.Deref(options.SendInitialEvents, revision == 0)
	wantsBookmark := options.SendInitialEvents != nil && options.AllowWatchBookmarks
	if sendsInitial || revision == 0 {
		w.revision = snapshot.Revision
	}
	go func() {
		defer close(w.events)
		if !sendsInitial || w.sendInitial(snapshot, wantsBookmark) {
			w.follow()
		}
	}()
	return w, nil
}

type watcher struct {
	server   *Server
	chosen   *selection
	revision int64
	events   chan watch.Event
	stop     context.CancelFunc
	stopped  <-chan struct{}
}

func (w *watcher) Stop() { w.stop() }

func (w *watcher) ResultChan() <-chan watch.Event { return w.events }

// send reports whether the watch goes on.
func (w *watcher) send(event watch.Event) bool {
	if event.Type == "" {
		return true
	}
	select {
	case w.events <- event:
		return event.Type != watch.Error
	case <-w.stopped:
		return false
	}
}

func errorEvent(err error) watch.Event {
	return watch.Event{Type: watch.Error, Object: ptr.To(api.StatusOf(err))}
}

func (w *watcher) sendInitial(snapshot storage.Snapshot, bookmark bool) bool {
	for record := range snapshot.List(w.chosen.kind.Stored, w.chosen.namespace) {
		if !w.send(w.event(storage.Commit{Key: record.Key, After: record})) {
			return false
		}
	}
	end := &unstructured.Unstructured{}
	end.SetGroupVersionKind(w.chosen.kind.GVK())
	end.SetResourceVersion(strconv.FormatInt(snapshot.Revision, 10))
	end.SetAnnotations(map[string]string{metav1.InitialEventsAnnotationKey: "true"})
	return !bookmark || w.send(watch.Event{Type: watch.Bookmark, Object: end})
}

func (w *watcher) follow() {
	for {
		commits, more, err := w.server.store.Since(w.revision)
		if err != nil {
			w.send(errorEvent(err))
			return
		}
		if current, err := w.server.Kinds().Kind(w.chosen.kind.GVK()); err == nil {
			w.chosen.kind = current // Its CRD may have changed.
		}
		for _, commit := range commits {
			if !w.send(w.event(commit)) {
				return
			}
			w.revision = commit.Revision
		}
		select {
		case <-more:
		case <-w.stopped:
			return
		}
	}
}

// event returns what a commit is to a watcher, for whom an object that stops
// matching is deleted. It has no type if the commit is nothing to the watcher.
func (w *watcher) event(commit storage.Commit) watch.Event {
	if commit.Key.Resource != w.chosen.kind.Stored {
		return watch.Event{}
	}
	defer w.server.config.Release.Hold()()
	eventType, record := watch.Modified, commit.After
	was, is := w.chosen.has(commit.Before), w.chosen.has(commit.After)
	switch {
	case !was && !is:
		return watch.Event{}
	case !was:
		eventType = watch.Added
	case !is:
		eventType = watch.Deleted
		record = commit.Before
	}
	content, err := w.chosen.kind.Read(record)
	if err != nil {
		return errorEvent(err)
	}
	object := api.Wrap(content).DeepCopy()
	if eventType == watch.Deleted {
		object.SetResourceVersion(strconv.FormatInt(commit.Revision, 10))
	}
	return watch.Event{Type: eventType, Object: object}
}
