package handlers

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	apirest "k8s.io/apiserver/pkg/registry/rest"
	"k8s.io/apiserver/pkg/storage/names"

	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
	"github.com/ssa-sim/ssa-sim/sim/internal/apiserver/storage"
)

// create mirrors upstream's createHandler. It also serves the subresources and kinds that are not stored.
func (c *call) create(ctx context.Context) (runtime.Object, error) {
	creator, creates := c.endpoint.Storage.(apirest.Creater)
	namedCreator, createsNamed := c.endpoint.Storage.(apirest.NamedCreater)
	if !creates && !createsNamed {
		return nil, c.unsupported()
	}
	d, err := c.decodeBody()
	if err != nil {
		return nil, err
	}
	if err := c.place(d.object); err != nil {
		return nil, err
	}
	if c.Subresource == "" && c.kind.IsStored() {
		err = c.prepareNew(ctx, d)
	} else {
		err = c.mutate(ctx, d.object, nil)
	}
	switch {
	case err != nil:
		return nil, err
	case createsNamed:
		return namedCreator.Create(ctx, c.Name, d.object, c.validateCreation, &metav1.CreateOptions{})
	}
	return creator.Create(ctx, d.object, c.validateCreation, &metav1.CreateOptions{})
}

// systemFields are the metadata that a server does not take from a creation.
var systemFields = []string{"uid", "creationTimestamp", "deletionTimestamp", "deletionGracePeriodSeconds", "selfLink"}

// prepareNew gives an object its owner, its mutations and its name.
func (c *call) prepareNew(ctx context.Context, d decoded) error {
	named := d.object.(metav1.Object)
	c.key.Name = named.GetName()
	apirest.WipeObjectMetaSystemFields(named)
	for _, name := range systemFields {
		d.content = jsonvalue.With(d.content, nil, "metadata", name)
	}
	if err := c.recordUpdate(nil, d); err != nil {
		return err
	}
	if err := c.mutate(ctx, d.object, nil); err != nil {
		return err
	}
	if named.GetName() == "" && named.GetGenerateName() != "" {
		named.SetName(c.generateName(named.GetGenerateName()))
	}
	c.key.Name = named.GetName()
	return c.requireObject(ctx)
}

// generateName returns a name that no object has. It follows from the simulator's state, so that runs repeat.
func (c *call) generateName(prefix string) string {
	const letters, length = "bcdfghjklmnpqrstvwxz2456789", 5
	store := c.server.store
	random := rand.New(rand.NewPCG(uint64(store.Revision()), uint64(c.now.UnixNano())))
	key := c.key
	for {
		name := []byte(prefix[:min(len(prefix), names.MaxGeneratedNameLength)])
		for range length {
			name = append(name, letters[random.IntN(len(letters))])
		}
		key.Name = string(name)
		if store.Peek(key) == nil {
			store.Fill(storage.Query{Key: key}, nil) // A cluster would choose another name, so it need not be asked.
			return key.Name
		}
	}
}

// checkCRD refuses to create an object whose CRD is going, or has gone since the request found its kind.
func (c *call) checkCRD() error {
	d := c.kind.Definition
	if d == nil || !d.IsStored() {
		return nil
	}
	crd := c.transaction.Get(storage.Key{Resource: CRDs, Name: d.Name})
	if !d.Describes(crd) {
		return notFound(fmt.Errorf("the CustomResourceDefinition %s has been deleted", d.Name))
	}
	if crd.Metadata("deletionTimestamp") != "" {
		cause := errors.New("create not allowed while custom resource definition is terminating")
		return apierrors.NewForbidden(c.kind.Stored, c.key.Name, cause)
	}
	return nil
}
