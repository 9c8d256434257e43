package server

import (
	"net/http"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// A call is a request for an object or a collection.
type call struct {
	*handler
	w                            http.ResponseWriter
	r                            *http.Request
	kind                         schema.GroupVersionKind
	namespaced                   bool
	namespace, name, subresource string
	// metadataOnly is set for a client that asks for PartialObjectMetadata.
	metadataOnly bool
}

func (h *handler) serveResource(w http.ResponseWriter, r *http.Request, group, version string, parts []string) error {
	c := &call{handler: h, w: w, r: r}
	if len(parts) > 2 && parts[0] == "namespaces" && (group != "" || parts[2] != "status" && parts[2] != "finalize") {
		c.namespace, parts = parts[1], parts[2:]
	}
	resources := h.sim.Resources()
	i := slices.IndexFunc(resources, func(r metav1.APIResource) bool { return r.Group == group && r.Version == version && r.Name == parts[0] })
	if i < 0 || len(parts) > 3 || !resources[i].Namespaced && c.namespace != "" || resources[i].Namespaced && c.namespace == "" && len(parts) > 1 {
		return notFound(r)
	}
	parts = append(parts, "", "")
	c.kind, c.namespaced, c.name, c.subresource = kindOf(resources[i]), resources[i].Namespaced, parts[1], parts[2]
	if !slices.Contains([]string{"", "status", "scale"}, c.subresource) {
		return unsupported(http.StatusNotFound, metav1.StatusReasonNotFound, "the subresource %q", c.subresource)
	}
	if err := c.negotiate(); err != nil {
		return err
	}
	if r.Method == http.MethodGet {
		return c.read()
	}
	return c.write()
}

// negotiate finds the first form that the client accepts and that is JSON, but not a Table.
func (c *call) negotiate() error {
	accept := c.r.Header.Get("Accept")
	for clause := range strings.SplitSeq(accept, ",") {
		mediaType, parameters, _ := strings.Cut(strings.TrimSpace(clause), ";")
		c.metadataOnly = strings.Contains(parameters, "as=PartialObjectMetadata")
		if slices.Contains([]string{"", "*/*", "application/*", "application/json"}, mediaType) && (c.metadataOnly || !strings.Contains(parameters, "as=")) {
			return nil
		}
	}
	return unsupported(http.StatusNotAcceptable, metav1.StatusReasonNotAcceptable, "answering in %s: accept application/json", accept)
}

// shown returns an object in the form that the client asked for.
func (c *call) shown(full *unstructured.Unstructured) object {
	if c.metadataOnly {
		return object{"apiVersion": "meta.k8s.io/v1", "kind": "PartialObjectMetadata", "metadata": full.Object["metadata"]}
	}
	return full.Object
}

func (c *call) read() error {
	var options metav1.ListOptions
	query := c.r.URL.Query()
	if err := metav1.Convert_url_Values_To_v1_ListOptions(&query, &options, nil); err != nil {
		return apierrors.NewBadRequest(err.Error())
	}
	switch {
	case options.Watch && c.name != "":
		options.FieldSelector = "metadata.name=" + c.name
		return c.watch(options)
	case options.Watch:
		return c.watch(options)
	case c.name == "":
		return c.list(options)
	}
	get := c.sim.Get
	if c.subresource == "scale" {
		get = c.sim.GetScale
	}
	found, err := get(c.kind, c.namespace, c.name)
	if err == nil {
		respond(c.w, http.StatusOK, c.shown(found))
	}
	return err
}

func (c *call) list(options metav1.ListOptions) error {
	list, err := c.sim.List(c.kind, c.namespace, options)
	if err != nil {
		return err
	}
	if options.ResourceVersionMatch == metav1.ResourceVersionMatchExact && options.ResourceVersion != list.GetResourceVersion() {
		return unsupported(http.StatusGone, metav1.StatusReasonExpired, "a list as of an earlier resourceVersion")
	}
	items := make([]object, len(list.Items))
	for i := range list.Items {
		items[i] = c.shown(&list.Items[i])
	}
	list.Object["items"] = items
	if c.metadataOnly {
		list.Object["apiVersion"], list.Object["kind"] = "meta.k8s.io/v1", "PartialObjectMetadataList"
	}
	respond(c.w, http.StatusOK, list.Object)
	return nil
}
