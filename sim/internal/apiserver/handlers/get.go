package handlers

import (
	"context"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	apirest "k8s.io/apiserver/pkg/registry/rest"

	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/sim/internal/apiserver/storage"
)

// Get returns an object, or what a subresource shows of it. The result is shared with the store.
func (s *Server) Get(ctx context.Context, ref api.Ref, subresource, resourceVersion string) (api.Object, error) {
	ctx, leave, err := s.enter(ctx)
	if err != nil {
		return nil, err
	}
	defer leave()
	kind, err := s.StoredKind(ctx, ref.GVK())
	if err != nil {
		return nil, err
	}
	key := kind.Key(ref.Namespace, ref.Name)
	if key.Name != "" {
		err = s.Require(ctx, kind, storage.Query{Key: key})
	}
	if err == nil {
		_, err = s.parseVersion(resourceVersion)
	}
	if err != nil {
		return nil, err
	}
	if subresource != "" {
		object, err := s.getSubresource(ctx, ref, subresource)
		return object, withStatus(err)
	}
	object, err := kind.Read(s.store.Get(key))
	if err == nil && object == nil {
		err = apierrors.NewNotFound(kind.GVR().GroupResource(), ref.Name)
	}
	return object, withStatus(err)
}

func (s *Server) getSubresource(ctx context.Context, ref api.Ref, subresource string) (api.Object, error) {
	c := &call{server: s, Request: Request{
		Verb:        "get",
		Kind:        ref.GVK(),
		Namespace:   ref.Namespace,
		Name:        ref.Name,
		Subresource: subresource,
		User:        Self,
	}}
	if err := c.locate(ctx); err != nil {
		return nil, err
	}
	getter, ok := c.endpoint.Storage.(apirest.Getter)
	if !ok {
		return nil, c.unsupported()
	}
	object, err := getter.Get(c.context(ctx), ref.Name, &metav1.GetOptions{})
	if err == nil {
		err = c.respond(object)
	}
	if c.result.Response != nil {
		return c.result.Response, err
	}
	return c.result.Object, err
}
