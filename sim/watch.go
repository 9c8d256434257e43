package sim

import (
	"context"
	"strconv"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/utils/ptr"
)

// Watch reports the changes to the objects that [Simulator.List] would return,
// after options.ResourceVersion. Without one, or with SendInitialEvents, it
// first reports those that exist.
//
// No writer waits for a watcher. One that falls more than 2,048 changes behind may
// get an Error event with status 410, which is its last.
func (s *Simulator) Watch(gvk schema.GroupVersionKind, namespace string, options metav1.ListOptions) (watch.Interface, error) {
	s.mu.RLock()
	chosen, err := s.selection(gvk, namespace, options)
	revision := s.store.revision
	s.mu.RUnlock()
	if err != nil {
		return nil, err
	}
	var initial []watch.Event
	anyVersion := options.ResourceVersion == "" || options.ResourceVersion == "0"
	if ptr.Deref(options.SendInitialEvents, anyVersion) {
		initial, options.ResourceVersion, err = s.initialEvents(gvk, namespace, options)
		if anyVersion = false; err != nil {
			return nil, err
		}
	}
	if !anyVersion {
		if revision, err = strconv.ParseInt(options.ResourceVersion, 10, 64); err != nil {
			return nil, badRequest("invalid resource version %q", options.ResourceVersion)
		}
	}
	ctx, stop := context.WithCancel(context.Background())
	w := &watcher{events: make(chan watch.Event), stop: stop, stopped: ctx.Done()}
	go w.follow(s, chosen, initial, revision)
	return w, nil
}

func (s *Simulator) initialEvents(gvk schema.GroupVersionKind, namespace string, options metav1.ListOptions) (events []watch.Event, version string, err error) {
	list, err := s.List(gvk, namespace, metav1.ListOptions{LabelSelector: options.LabelSelector, FieldSelector: options.FieldSelector})
	if err != nil {
		return nil, "", err
	}
	for i := range list.Items {
		events = append(events, watch.Event{Type: watch.Added, Object: &list.Items[i]})
	}
	if options.SendInitialEvents != nil && options.AllowWatchBookmarks {
		end := &unstructured.Unstructured{}
		end.SetGroupVersionKind(gvk)
		end.SetResourceVersion(list.GetResourceVersion())
		end.SetAnnotations(map[string]string{metav1.InitialEventsAnnotationKey: "true"})
		events = append(events, watch.Event{Type: watch.Bookmark, Object: end})
	}
	return events, list.GetResourceVersion(), nil
}

// A watcher reads the store's history at its own pace.
type watcher struct {
	events  chan watch.Event
	stop    context.CancelFunc
	stopped <-chan struct{}
}

func (w *watcher) Stop() { w.stop() }

func (w *watcher) ResultChan() <-chan watch.Event { return w.events }

// send reports whether the watch goes on.
func (w *watcher) send(event watch.Event) bool {
	select {
	case w.events <- event:
		return event.Type != watch.Error
	case <-w.stopped:
		return false
	}
}

func errorEvent(err error) watch.Event {
	return watch.Event{Type: watch.Error, Object: ptr.To(StatusOf(err))}
}

func (w *watcher) follow(s *Simulator, chosen *selection, initial []watch.Event, revision int64) {
	defer close(w.events)
	for _, event := range initial {
		if !w.send(event) {
			return
		}
	}
	for {
		s.mu.RLock()
		changes, complete := s.store.since(revision)
		oldest, changed := s.store.oldest, s.store.changed
		if current, err := s.kinds.Kind(chosen.kind.GVK()); err == nil {
			chosen.kind = current // Its CRD may have changed.
		}
		s.mu.RUnlock()
		if !complete {
			w.send(errorEvent(expired(revision, oldest)))
			return
		}
		for _, c := range changes {
			if event, ok := chosen.event(c); ok && !w.send(event) {
				return
			}
			revision = c.revision
		}
		select {
		case <-changed:
		case <-w.stopped:
			return
		}
	}
}

// event returns what a change is to a watcher, for whom an object that stops matching is deleted.
func (s *selection) event(c change) (watch.Event, bool) {
	if c.GroupKind != s.kind.GVK().GroupKind() {
		return watch.Event{}, false
	}
	eventType, stored := watch.Modified, c.after
	switch was, is := s.has(c.before), s.has(c.after); {
	case !was && !is:
		return watch.Event{}, false
	case !was:
		eventType = watch.Added
	case !is:
		eventType, stored = watch.Deleted, atRevision(c.before, c.revision)
	}
	object, err := s.read(stored)
	if err != nil {
		return errorEvent(err), true
	}
	return watch.Event{Type: eventType, Object: object}, true
}
