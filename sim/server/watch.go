package server

import (
	"context"
	"encoding/json"
	"net/http"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer/protobuf"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/apiserver/pkg/endpoints/handlers/negotiation"
	"k8s.io/utils/ptr"

	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/sim"
)

// eventTimeout is how long a watcher may take to accept one event before it is dropped.
const eventTimeout = 10 * time.Second

func (c *call) watch() error {
	var options metav1.ListOptions
	if err := c.readQuery(&options); err != nil {
		return err
	}
	switch {
	case c.info.Subresource != "":
		return notFound(c.r)
	case c.mediaType == runtime.ContentTypeYAML:
		return negotiation.NewNotAcceptableError([]string{runtime.ContentTypeJSON, runtime.ContentTypeProtobuf})
	case !c.isCollection():
		options.FieldSelector = fields.OneTermEqualSelector("metadata.name", c.info.Name).String()
	}
	ctx := c.r.Context()
	if seconds := ptr.Deref(options.TimeoutSeconds, 0); seconds > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, time.Duration(seconds)*time.Second)
		defer cancel()
	}
	watcher, err := c.sim.Watch(ctx, c.kind, c.namespace, options)
	if err != nil {
		return err
	}
	defer watcher.Stop()
	c.stream(watcher.ResultChan())
	return nil
}

// stream sends events until they end, or the client has gone.
func (c *call) stream(events <-chan watch.Event) {
	c.w.Header().Set("Content-Type", c.mediaType)
	if c.mediaType == runtime.ContentTypeProtobuf {
		c.w.Header().Set("Content-Type", c.mediaType+";stream=watch")
	}
	controller := http.NewResponseController(c.w)
	if controller.Flush() != nil {
		return
	}
	for event := range events {
		// Where there are no deadlines, the history still drops a slow watcher.
		_ = controller.SetWriteDeadline(time.Now().Add(eventTimeout))
		if c.send(event) != nil || controller.Flush() != nil {
			return
		}
		_ = controller.SetWriteDeadline(time.Time{})
	}
}

func (c *call) send(event watch.Event) error {
	var object api.Object
	var err error
	if changed, ok := event.Object.(*unstructured.Unstructured); ok {
		object, err = c.shown(changed)
	} else {
		object, err = runtime.DefaultUnstructuredConverter.ToUnstructured(event.Object)
	}
	if err != nil {
		return c.send(watch.Event{Type: watch.Error, Object: new(sim.StatusOf(err))})
	}
	if c.mediaType == runtime.ContentTypeJSON {
		return json.NewEncoder(c.w).Encode(api.Object{"type": event.Type, "object": object})
	}
	encoded, err := encode(object, c.mediaType)
	if err != nil {
		return err
	}
	frame, err := (&metav1.WatchEvent{Type: string(event.Type), Object: runtime.RawExtension{Raw: encoded}}).Marshal()
	if err == nil {
		_, err = protobuf.LengthDelimitedFramer.NewFrameWriter(c.w).Write(frame)
	}
	return err
}
