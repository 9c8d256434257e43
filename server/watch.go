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
	"k8s.io/apimachinery/pkg/watch"

	"github.com/ssa-sim/ssa-sim/sim"
)

// patience is how long a watcher may take to accept one event before it is dropped.
const patience = 10 * time.Second

func (c *call) watch() error {
	var options metav1.ListOptions
	if err := c.options(&options); err != nil {
		return err
	}
	if len(c.info.Parts) > 1 {
		options.FieldSelector = fields.OneTermEqualSelector("metadata.name", c.info.Name).String()
	}
	watcher, err := c.sim.Watch(c.kind, c.namespace, options)
	if err != nil {
		return err
	}
	defer watcher.Stop()
	ctx := c.r.Context()
	if seconds := options.TimeoutSeconds; seconds != nil && *seconds > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, time.Duration(*seconds)*time.Second)
		defer cancel()
	}
	defer context.AfterFunc(ctx, watcher.Stop)()

	c.w.Header().Set("Content-Type", runtime.ContentTypeJSON)
	stream, encoder := http.NewResponseController(c.w), json.NewEncoder(c.w)
	// Once the stream has begun, an error can only end it.
	for err := stream.Flush(); err == nil; {
		event, open := <-watcher.ResultChan()
		if !open {
			break
		}
		line := object{"type": event.Type, "object": event.Object}
		if changed, ok := event.Object.(*unstructured.Unstructured); ok {
			if line["object"], err = c.shown(changed); err != nil {
				line = object{"type": watch.Error, "object": sim.StatusOf(err)}
			}
		}
		_ = stream.SetWriteDeadline(time.Now().Add(patience)) // Without deadlines, the history still drops a slow watcher.
		if err = encoder.Encode(line); err == nil {
			err = stream.Flush()
		}
		_ = stream.SetWriteDeadline(time.Time{})
	}
	return nil
}
