package handlers

import (
	"context"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	apirest "k8s.io/apiserver/pkg/registry/rest"

	"github.com/ssa-sim/ssa-sim/internal/api"
)

// update mirrors upstream's UpdateResource.
func (c *call) update(ctx context.Context) (runtime.Object, error) {
	d, err := c.decodeBody()
	if err != nil {
		return nil, err
	}
	change := change{propose: func(live api.Object, _ runtime.Object) (runtime.Object, error) {
		return d.object, c.recordUpdate(live, d)
	}}
	if err := c.place(d.object); err != nil {
		return nil, err
	}
	if named, ok := d.object.(metav1.Object); ok && named.GetUID() != "" {
		change.preconditions = metav1.NewUIDPreconditions(string(named.GetUID()))
	}
	return c.write(ctx, change)
}

// A change is where an update, a patch or an apply meets upstream's storage, as a rest.UpdatedObjectInfo.
type change struct {
	call          *call
	preconditions *metav1.Preconditions
	// propose returns the new object. It gets the old one in both its forms, of which live is nil if there is none.
	propose func(live api.Object, old runtime.Object) (runtime.Object, error)
}

func (c *call) write(ctx context.Context, change change) (runtime.Object, error) {
	updater, ok := c.endpoint.Storage.(apirest.Updater)
	if !ok {
		return nil, c.unsupported()
	}
	change.call = c
	object, _, err := updater.Update(ctx, c.Name, change, c.validateCreation, c.updateValidation(), c.Verb == Apply,
		&metav1.UpdateOptions{})
	return object, err
}

func (u change) Preconditions() *metav1.Preconditions { return u.preconditions }

func (u change) UpdatedObject(ctx context.Context, old runtime.Object) (_ runtime.Object, err error) {
	c, live := u.call, u.call.live
	switch {
	case live == nil && c.Verb != Apply && c.Verb != Update:
		return nil, apierrors.NewNotFound(c.kind.GVR().GroupResource(), c.Name)
	case live == nil:
		old = nil
	case c.endpoint.Body != nil:
		live, err = c.body.Codec.Encode(&c.transaction.Fields, old, nil)
		if err != nil {
			return nil, err
		}
	}
	object, err := u.propose(live, old)
	if err != nil {
		return nil, err
	}
	if uid := object.(metav1.Object).GetUID(); live == nil && uid != "" {
		cause := fmt.Errorf("uid mismatch: the provided object specified uid %s, and no existing object was found", uid)
		return nil, apierrors.NewConflict(c.kind.GVR().GroupResource(), c.Name, cause)
	}
	if err := c.place(object); err != nil {
		return nil, err
	}
	return object, c.mutate(ctx, object, old)
}
