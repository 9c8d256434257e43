package server

import (
	"net/http"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metascheme "k8s.io/apimachinery/pkg/apis/meta/internalversion/scheme"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	apirequest "k8s.io/apiserver/pkg/endpoints/request"

	"github.com/ssa-sim/ssa-sim/sim"
	"github.com/ssa-sim/ssa-sim/sim/internal/apihttp"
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
	// mediaType is that of the answer.
	mediaType string
}

func (h *handler) serveResource(w http.ResponseWriter, r *http.Request, info *apirequest.RequestInfo) error {
	c := &call{handler: h, w: w, r: r, info: info}
	if err := c.require(info.Verb); err != nil {
		return err
	}
	if err := c.locate(); err != nil {
		return err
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
		return c.watch()
	case "deletecollection":
		return c.deleteCollection()
	}
	return c.write()
}

func (c *call) locate() error {
	info := c.info
	asked := schema.GroupVersionResource{Group: info.APIGroup, Version: info.APIVersion, Resource: info.Resource}
	resource, isServed := c.sim.Resource(asked)
	c.resource = resource
	c.kind = apihttp.KindOf(resource)
	if c.kind.GroupKind().String() != "Namespace" {
		c.namespace = info.Namespace
	}
	isInWrongScope := !resource.Namespaced && c.namespace != "" ||
		resource.Namespaced && c.namespace == "" && !c.isCollection()
	switch {
	case apihttp.NeedsKubelet(info):
		return unsupported(http.StatusNotFound, metav1.StatusReasonNotFound,
			"the subresource %q, which needs a kubelet", info.Subresource)
	case !isServed || isInWrongScope || len(info.Parts) > 3:
		return notFound(c.r)
	}
	return nil
}

func (c *call) isCollection() bool { return len(c.info.Parts) == 1 }

// readQuery reads the options as upstream's handlers do.
func (c *call) readQuery(into runtime.Object) error {
	query := c.r.URL.Query()
	if err := metascheme.Scheme.Convert(&query, into, nil); err != nil {
		return apierrors.NewBadRequest(err.Error())
	}
	return nil
}

func (c *call) get() error {
	options := sim.GetOptions{Subresource: c.info.Subresource, ResourceVersion: c.r.URL.Query().Get("resourceVersion")}
	found, err := c.sim.Get(c.r.Context(), c.kind, c.namespace, c.info.Name, options)
	if err != nil {
		return err
	}
	return c.respondWith(http.StatusOK, found)
}

func (c *call) selected() (*unstructured.UnstructuredList, error) {
	var options metav1.ListOptions
	if err := c.readQuery(&options); err != nil {
		return nil, err
	}
	return c.sim.List(c.r.Context(), c.kind, c.namespace, options)
}

func (c *call) list() error {
	list, err := c.selected()
	if err != nil {
		return err
	}
	return c.respondWithList(list)
}
