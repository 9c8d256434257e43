package server

import (
	"cmp"
	"net/http"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/sim"
)

func (c *call) write() error {
	request, err := c.request()
	if err != nil {
		return err
	}
	if err := c.requireCreate(request); err != nil {
		return err
	}
	result, err := c.do(request)
	if err != nil {
		return err
	}
	code := http.StatusOK
	if result.Outcome == sim.Created || request.Verb == sim.Create {
		code = http.StatusCreated
	}
	return c.respondWith(code, cmp.Or(result.Response, result.Object))
}

// requireCreate keeps a user who may only patch or update from creating. As on a server, a request that would fail
// anyway gets its own error.
func (c *call) requireCreate(request sim.Request) error {
	mayCreate := (request.Verb == sim.Apply || request.Verb == sim.Update) && request.Subresource == ""
	if !mayCreate {
		return nil
	}
	forbidden := c.require("create")
	if forbidden == nil {
		return nil
	}
	_, err := c.sim.Get(c.r.Context(), c.kind, c.namespace, c.info.Name, sim.GetOptions{})
	if !apierrors.IsNotFound(err) {
		return nil
	}
	request.DryRun = true
	_, err = c.sim.Do(c.r.Context(), request)
	return cmp.Or(err, forbidden)
}

func (c *call) do(request sim.Request) (sim.Result, error) {
	if request.Verb == sim.Review {
		return c.sim.Do(c.r.Context(), request)
	}
	result, err := c.options.Write(c.r.Context(), request)
	if c.options.OnWrite != nil {
		c.options.OnWrite(request, result, err)
	}
	api.AddWarnings(c.w.Header(), result.Warnings...)
	return result, err
}

func (c *call) deleteCollection() error {
	request, err := c.request()
	if err != nil {
		return err
	}
	list, err := c.selected()
	if err != nil {
		return err
	}
	for i := range list.Items {
		request.Object = &list.Items[i]
		if _, err := c.do(request); err != nil && !apierrors.IsNotFound(err) {
			return err
		}
	}
	return c.respondWithList(list)
}
