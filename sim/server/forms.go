package server

import (
	"maps"
	"net/http"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/ssa-sim/ssa-sim/internal/api"
)

const (
	asTable    = "Table"
	asMetadata = "PartialObjectMetadata"
)

// forms is a negotiation.EndpointRestrictions.
type forms struct{}

func (forms) AllowsMediaTypeTransform(_, subtype string, as *schema.GroupVersionKind) bool {
	if as == nil {
		return true
	}
	isTable := as.Kind == asTable && (subtype == "json" || subtype == "yaml")
	return as.GroupVersion() == metav1.SchemeGroupVersion && (isTable || strings.HasPrefix(as.Kind, asMetadata))
}

func (forms) AllowsServerVersion(string) bool { return false }

func (forms) AllowsStreamSchema(stream string) bool { return stream == "watch" }

func metadataOf(full api.Object) api.Object {
	return api.Object{"apiVersion": "meta.k8s.io/v1", "kind": asMetadata, "metadata": full["metadata"]}
}

// shown returns an object in the form that the client asked for.
func (c *call) shown(full *unstructured.Unstructured) (api.Object, error) {
	switch {
	case c.form == "" || full.GroupVersionKind() != c.kind:
		return full.Object, nil
	case c.form == asTable:
		list := &unstructured.UnstructuredList{Items: []unstructured.Unstructured{*full}}
		list.SetResourceVersion(full.GetResourceVersion())
		return c.table(list)
	}
	return metadataOf(full.Object), nil
}

func (c *call) respondWith(code int, full *unstructured.Unstructured) error {
	shown, err := c.shown(full)
	if err != nil {
		return err
	}
	return c.respond(code, shown)
}

func (c *call) respondWithList(list *unstructured.UnstructuredList) error {
	if c.form == asTable {
		table, err := c.table(list)
		if err != nil {
			return err
		}
		return c.respond(http.StatusOK, table)
	}
	items := make([]any, len(list.Items))
	for i, item := range list.Items {
		items[i] = c.listed(item.Object)
	}
	list.Object["items"] = items
	if c.form == asMetadata {
		list.SetGroupVersionKind(metav1.SchemeGroupVersion.WithKind(asMetadata + "List"))
	}
	return c.respond(http.StatusOK, list.Object)
}

// listed returns an object as an item of a list. Those of a built-in kind do not repeat the kind.
func (c *call) listed(object api.Object) api.Object {
	if c.form == asMetadata {
		return metadataOf(object)
	}
	if goTypes().Recognizes(c.kind) {
		object = maps.Clone(object) // The simulator may share its own.
		delete(object, "apiVersion")
		delete(object, "kind")
	}
	return object
}

func (c *call) table(list *unstructured.UnstructuredList) (api.Object, error) {
	table, err := c.sim.Table(c.kind, list.Items)
	if err != nil {
		return nil, err
	}
	table.SetGroupVersionKind(metav1.SchemeGroupVersion.WithKind(asTable))
	table.ResourceVersion = list.GetResourceVersion()
	table.Continue = list.GetContinue()
	table.RemainingItemCount = list.GetRemainingItemCount()
	include := metav1.IncludeObjectPolicy(c.r.URL.Query().Get("includeObject"))
	for i := range table.Rows {
		switch include {
		case metav1.IncludeNone:
		case metav1.IncludeObject:
			table.Rows[i].Object.Object = &list.Items[i]
		default:
			table.Rows[i].Object.Object = api.Wrap(metadataOf(list.Items[i].Object))
		}
	}
	if table.Rows == nil {
		table.Rows = []metav1.TableRow{}
	}
	return runtime.DefaultUnstructuredConverter.ToUnstructured(table)
}
