package server

import (
	"encoding/json"
	"maps"
	"net/http"
	"strings"

	metascheme "k8s.io/apimachinery/pkg/apis/meta/internalversion/scheme"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/apiserver/pkg/endpoints/handlers/negotiation"
)

// codecs say which media types there are. Answers are JSON, which every client accepts.
var codecs = serializer.NewCodecFactory(metascheme.Scheme).WithoutConversion()

type onlyJSON struct{ runtime.NegotiatedSerializer }

func (s onlyJSON) SupportedMediaTypes() []runtime.SerializerInfo {
	info, _ := runtime.SerializerInfoForMediaType(s.NegotiatedSerializer.SupportedMediaTypes(), runtime.ContentTypeJSON)
	return []runtime.SerializerInfo{info}
}

// forms is a negotiation.EndpointRestrictions.
type forms struct{}

func (forms) AllowsMediaTypeTransform(_, _ string, as *schema.GroupVersionKind) bool {
	return as == nil || as.GroupVersion() == metav1.SchemeGroupVersion && (as.Kind == "Table" || strings.HasPrefix(as.Kind, "PartialObjectMetadata"))
}

func (forms) AllowsServerVersion(string) bool { return false }

func (forms) AllowsStreamSchema(stream string) bool { return stream == "watch" }

func (c *call) negotiate() error {
	chosen, _, err := negotiation.NegotiateOutputMediaType(c.r, onlyJSON{codecs}, forms{})
	if err == nil && chosen.Convert != nil {
		c.form = strings.TrimSuffix(chosen.Convert.Kind, "List")
	}
	return err
}

func metadataOf(full object) object {
	return object{"apiVersion": "meta.k8s.io/v1", "kind": "PartialObjectMetadata", "metadata": full["metadata"]}
}

// shown returns an object in the form that the client asked for.
func (c *call) shown(full *unstructured.Unstructured) (json.Marshaler, error) {
	switch {
	case c.form == "" || full.GroupVersionKind() != c.kind:
		return full, nil
	case c.form == "Table":
		list := &unstructured.UnstructuredList{Items: []unstructured.Unstructured{*full}}
		list.SetResourceVersion(full.GetResourceVersion())
		return c.table(list)
	}
	return &unstructured.Unstructured{Object: metadataOf(full.Object)}, nil
}

func (c *call) respondWith(code int, full *unstructured.Unstructured) error {
	if c.form == "" {
		respond(c.w, code, full.Object)
		return nil
	}
	shown, err := c.shown(full)
	if err == nil {
		respond(c.w, code, shown)
	}
	return err
}

func (c *call) respondWithList(list *unstructured.UnstructuredList) error {
	if c.form == "Table" {
		table, err := c.table(list)
		if err == nil {
			respond(c.w, http.StatusOK, table)
		}
		return err
	}
	items := make([]object, len(list.Items))
	for i, item := range list.Items {
		items[i] = item.Object
		if c.form != "" {
			items[i] = metadataOf(item.Object)
		} else if goTypes().Recognizes(c.kind) {
			items[i] = maps.Clone(item.Object) // The simulator may share its own.
			delete(items[i], "apiVersion")
			delete(items[i], "kind")
		}
	}
	list.Object["items"] = items
	if c.form != "" {
		list.SetGroupVersionKind(metav1.SchemeGroupVersion.WithKind("PartialObjectMetadataList"))
	}
	respond(c.w, http.StatusOK, list.Object)
	return nil
}

func (c *call) table(list *unstructured.UnstructuredList) (json.RawMessage, error) {
	table, err := c.sim.Table(c.kind, list.Items)
	if err != nil {
		return nil, err
	}
	table.TypeMeta = metav1.TypeMeta{APIVersion: "meta.k8s.io/v1", Kind: "Table"}
	table.ListMeta = metav1.ListMeta{ResourceVersion: list.GetResourceVersion(), Continue: list.GetContinue(), RemainingItemCount: list.GetRemainingItemCount()}
	for i := range table.Rows {
		switch item := list.Items[i].Object; metav1.IncludeObjectPolicy(c.r.URL.Query().Get("includeObject")) {
		case metav1.IncludeNone:
		case metav1.IncludeObject:
			table.Rows[i].Object.Object = &unstructured.Unstructured{Object: item}
		default:
			table.Rows[i].Object.Object = &unstructured.Unstructured{Object: metadataOf(item)}
		}
	}
	if table.Rows == nil {
		table.Rows = []metav1.TableRow{}
	}
	return json.Marshal(table)
}
