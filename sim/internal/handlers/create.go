package handlers

import (
	"context"
	"math/rand/v2"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	apirest "k8s.io/apiserver/pkg/registry/rest"
	"k8s.io/apiserver/pkg/storage/names"

	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
)

// create mirrors upstream's createHandler. It also serves the subresources and kinds that are not stored.
func (c *call) create(ctx context.Context) (runtime.Object, error) {
	creator, creates := c.endpoint.Storage.(apirest.Creater)
	namedCreater, createsNamed := c.endpoint.Storage.(apirest.NamedCreater)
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
	named, stored := d.object.(metav1.Object), c.Subresource == "" && c.kind.IsStored()
	if stored {
		c.key.Name = named.GetName()
		apirest.WipeObjectMetaSystemFields(named)
		for _, name := range []string{"uid", "creationTimestamp", "deletionTimestamp", "deletionGracePeriodSeconds", "selfLink"} {
			d.content = jsonvalue.With(d.content, nil, "metadata", name)
		}
		c.recordUpdate(nil, d)
	}
	if err := c.mutate(ctx, d.object, nil); err != nil {
		return nil, err
	}
	if stored && named.GetName() == "" && named.GetGenerateName() != "" {
		named.SetName(c.generateName(named.GetGenerateName()))
	}
	if stored {
		c.key.Name = named.GetName()
	}
	if createsNamed {
		return namedCreater.Create(ctx, c.Name, d.object, c.validateCreation, &metav1.CreateOptions{})
	}
	return creator.Create(ctx, d.object, c.validateCreation, &metav1.CreateOptions{})
}

// generateName returns a name that no object has. It follows from the simulator's state, so that runs repeat.
func (c *call) generateName(prefix string) string {
	const letters, length = "bcdfghjklmnpqrstvwxz2456789", 5
	key, random := c.key, rand.New(rand.NewPCG(uint64(c.server.store.Revision()), uint64(c.now.UnixNano())))
	for {
		name := []byte(prefix[:min(len(prefix), names.MaxGeneratedNameLength)])
		for range length {
			name = append(name, letters[random.IntN(len(letters))])
		}
		key.Name = string(name)
		if c.transaction.Get(key) == nil {
			return key.Name
		}
	}
}
