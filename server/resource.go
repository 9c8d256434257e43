package server

import (
	"net/http"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metascheme "k8s.io/apimachinery/pkg/apis/meta/internalversion/scheme"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	apirequest "k8s.io/apiserver/pkg/endpoints/request"
)

// A call is a request for an object or a collection.
type call struct {
	*handler
	w        http.ResponseWriter
	r        *http.Request
	info     *apirequest.RequestInfo
	resource metav1.APIResource
	kind     schema.GroupVersionKind
	// namespace is empty for a cluster-scoped kind, and for all namespaces.
	namespace string
	// form is "", or the kind of meta.k8s.io that the client wants objects as.
	form string
}

func (h *handler) serveResource(w http.ResponseWriter, r *http.Request, info *apirequest.RequestInfo) error {
	c := &call{handler: h, w: w, r: r, info: info}
	if err := c.require(info.Verb); err != nil {
		return err
	}
	resource, served := h.sim.Resource(schema.GroupVersionResource{Group: info.APIGroup, Version: info.APIVersion, Resource: info.Resource})
	c.resource, c.kind = resource, kindOf(resource)
	isNamespace := c.kind.GroupKind().String() == "Namespace"
	if !isNamespace {
		c.namespace = info.Namespace
	}
	if !served || len(info.Parts) > 3 || !resource.Namespaced && c.namespace != "" || resource.Namespaced && c.namespace == "" && len(info.Parts) > 1 {
		return notFound(r)
	}
	if slices.Contains([]string{"log", "exec", "attach", "portforward", "proxy"}, info.Subresource) {
		return unsupported(http.StatusNotFound, metav1.StatusReasonNotFound, "the subresource %q, which needs a kubelet", info.Subresource)
	}
	if err := c.negotiate(); err != nil {
		return err
	}
	switch info.Verb {
	case "get":
		return c.get()
	case "list":
		return c.list()
	case "watch":
		if info.Subresource != "" {
			return notFound(r)
		}
		return c.watch()
	case "deletecollection":
		return c.deleteCollection()
	}
	return c.write()
}

// options reads the query as upstream's handlers do.
func (c *call) options(into runtime.Object) error {
	query := c.r.URL.Query()
	if err := metascheme.Scheme.Convert(&query, into, nil); err != nil {
		return apierrors.NewBadRequest(err.Error())
	}
	return nil
}

func (c *call) get() error {
	get := c.sim.Get
	switch {
	case c.info.Subresource == "scale":
		get, c.form = c.sim.GetScale, ""
	case c.info.Subresource != "" && !c.servesSubresource("get"):
		return notFound(c.r)
	}
	if version := c.r.URL.Query().Get("resourceVersion"); version != "" { // Only a list judges one.
		if _, err := c.sim.List(c.kind, c.namespace, metav1.ListOptions{ResourceVersion: version, ResourceVersionMatch: metav1.ResourceVersionMatchNotOlderThan, Limit: 1}); err != nil {
			return err
		}
	}
	found, err := get(c.kind, c.namespace, c.info.Name)
	if err != nil {
		return err
	}
	return c.respondWith(http.StatusOK, found)
}

func (c *call) servesSubresource(verb string) bool {
	return slices.ContainsFunc(c.sim.Discovery(), func(list metav1.APIResourceList) bool {
		return versionOf(list) == c.kind.GroupVersion() && slices.ContainsFunc(list.APIResources, func(r metav1.APIResource) bool {
			return r.Name == c.info.Resource+"/"+c.info.Subresource && slices.Contains(r.Verbs, verb)
		})
	})
}

func (c *call) selected() (*unstructured.UnstructuredList, error) {
	var options metav1.ListOptions
	if err := c.options(&options); err != nil {
		return nil, err
	}
	return c.sim.List(c.kind, c.namespace, options)
}

func (c *call) list() error {
	list, err := c.selected()
	if err != nil {
		return err
	}
	return c.respondWithList(list)
}
