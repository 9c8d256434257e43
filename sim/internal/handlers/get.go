package handlers

import (
	"context"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	apirest "k8s.io/apiserver/pkg/registry/rest"
)

// Get returns an object, which is shared with the store.
func (s *Server) Get(ctx context.Context, gvk schema.GroupVersionKind, namespace, name string) (Object, error) {
	_, leave, err := s.enter(ctx)
	if err != nil {
		return nil, err
	}
	defer leave()
	kind, err := s.StoredKind(gvk)
	if err != nil {
		return nil, err
	}
	object, err := kind.Read(s.store.Get(kind.Key(namespace, name)))
	if err == nil && object == nil {
		err = apierrors.NewNotFound(kind.GVR().GroupResource(), name)
	}
	return object, withStatus(err)
}

// GetSubresource returns an object as a subresource shows it.
func (s *Server) GetSubresource(ctx context.Context, gvk schema.GroupVersionKind, namespace, name, subresource string) (Object, error) {
	ctx, leave, err := s.enter(ctx)
	if err != nil {
		return nil, err
	}
	defer leave()
	c := &call{Request: Request{Verb: "get", Kind: gvk, Namespace: namespace, Name: name, Subresource: subresource, User: Self}, server: s}
	if err := c.locate(); err != nil {
		return nil, withStatus(err)
	}
	getter, ok := c.endpoint.Storage.(apirest.Getter)
	if !ok {
		return nil, c.unsupported()
	}
	object, err := getter.Get(c.context(ctx), name, &metav1.GetOptions{})
	if err == nil {
		err = c.respond(object)
	}
	if c.result.Response != nil {
		return c.result.Response, withStatus(err)
	}
	return c.result.Object, withStatus(err)
}
