package kubeapi

import (
	"context"
	"encoding/json"
	"iter"
	"net/http"
	"strconv"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/rest"

	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
	"github.com/ssa-sim/ssa-sim/internal/mergeschema"
)

// pageSize is how many objects one list request asks for.
const pageSize = 500

// An Address is where an object, or without a name a collection, is served.
type Address struct {
	Server    Server
	Resource  schema.GroupVersionResource
	Kind      string
	Namespace string
	Name      string
}

// GVK returns the kind of what is served there.
func (a Address) GVK() schema.GroupVersionKind { return a.Resource.GroupVersion().WithKind(a.Kind) }

// Request starts a request for the address, or for its subresource.
func (a Address) Request(method, subresource string) *rest.Request {
	request := a.Server.Request(method, GroupPath(a.Resource.GroupVersion())).
		NamespaceIfScoped(a.Namespace, a.Namespace != "").
		Resource(a.Resource.Resource)
	if a.Name != "" {
		request = request.Name(a.Name)
	}
	if subresource != "" {
		request = request.SubResource(subresource)
	}
	return request
}

// Get returns nil for an object that does not exist.
func (a Address) Get(ctx context.Context) (api.Object, error) {
	answer, err := Send(ctx, a.Request(http.MethodGet, ""))
	switch {
	case apierrors.IsNotFound(err) && IsAnswer(err):
		return nil, nil
	case err == nil && api.Metadata(answer.Object, "name") == "":
		return nil, ErrNoAPIAnswer
	}
	return answer.Object, err
}

// Patch sends a patch of any type.
func (a Address) Patch(ctx context.Context, patch api.Patch) (api.Answer, error) {
	body, err := json.Marshal(patch.Body)
	if err != nil {
		return api.Answer{}, apierrors.NewBadRequest(err.Error())
	}
	request := a.Request(http.MethodPatch, patch.Subresource).
		SetHeader("Content-Type", string(patch.Type)).
		Param("fieldManager", patch.Manager).
		Body(body)
	if patch.Type == types.ApplyYAMLPatchType {
		request = request.Param("force", strconv.FormatBool(patch.Force))
	}
	if patch.FieldValidation != "" {
		request = request.Param("fieldValidation", patch.FieldValidation)
	}
	if patch.DryRun {
		request = request.Param("dryRun", metav1.DryRunAll)
	}
	return Send(ctx, request)
}

// Delete sends its options in the body, beside which a server reads no parameters.
func (a Address) Delete(ctx context.Context, options metav1.DeleteOptions, manager string) (api.Answer, error) {
	body, _ := json.Marshal(options) // The options always encode.
	request := a.Request(http.MethodDelete, "").
		SetHeader("Content-Type", runtime.ContentTypeJSON).
		Param("fieldManager", manager). // A simulator logs it.
		Body(body)
	return Send(ctx, request)
}

// A Query narrows a list.
type Query struct {
	Labels string
	Fields string
	// OnlyMetadata leaves out all but each object's metadata.
	OnlyMetadata bool
}

// Each yields a collection's objects, and holds only a page of them at a time. If the pages expire, it reads the rest
// in one list, as client-go's pager does.
func (a Address) Each(ctx context.Context, query Query) iter.Seq2[api.Object, error] {
	return func(yield func(api.Object, error) bool) {
		seen := sets.New[api.Ref]()
		for token, more := "", true; more; more = token != "" {
			page, err := a.page(ctx, query, token, pageSize)
			if token != "" && apierrors.IsResourceExpired(err) {
				page, err = a.page(ctx, query, "", 0)
			}
			if err != nil {
				yield(nil, err)
				return
			}
			for _, object := range a.itemsOf(page) {
				ref := api.RefTo(object)
				if !seen.Has(ref) && !yield(object, nil) {
					return
				}
				seen.Insert(ref)
			}
			token = api.Metadata(page, "continue")
		}
	}
}

// FirstPage returns some objects of a collection, and whether they are all.
func (a Address) FirstPage(ctx context.Context, query Query) (objects []api.Object, areAll bool, err error) {
	page, err := a.page(ctx, query, "", pageSize)
	return a.itemsOf(page), err == nil && api.Metadata(page, "continue") == "", err
}

func (a Address) page(ctx context.Context, query Query, token string, limit int) (api.Object, error) {
	request := a.Request(http.MethodGet, "").Param("limit", strconv.Itoa(limit))
	parameters := map[string]string{"labelSelector": query.Labels, "fieldSelector": query.Fields, "continue": token}
	for name, value := range parameters {
		if value != "" {
			request = request.Param(name, value)
		}
	}
	if query.OnlyMetadata {
		request = request.SetHeader("Accept", "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1")
	}
	answer, err := Send(ctx, request)
	if _, isList := answer.Object["items"]; err == nil && !isList {
		return nil, ErrNoAPIAnswer
	}
	return answer.Object, err
}

// itemsOf gives each item its kind, which a server leaves out.
func (a Address) itemsOf(page api.Object) (objects []api.Object) {
	for _, item := range jsonvalue.ListAt(page, "items") {
		if object := jsonvalue.MapAt(item); object != nil {
			object["apiVersion"], object["kind"] = a.GVK().ToAPIVersionAndKind()
			objects = append(objects, object)
		}
	}
	return objects
}

// An Object is the address of an object, with the cluster's schemas. It is a protocol.Server.
type Object struct {
	Address Address
	Schemas *Schemas
}

// Get returns nil for an object that does not exist.
func (o Object) Get(ctx context.Context) (api.Object, error) { return o.Address.Get(ctx) }

// Patch sends a patch of any type.
func (o Object) Patch(ctx context.Context, patch api.Patch) (api.Answer, error) {
	return o.Address.Patch(ctx, patch)
}

// Type returns the cluster's own schema of the object.
func (o Object) Type(ctx context.Context) (*mergeschema.Type, error) {
	described, err := o.Schemas.Of(ctx, o.Address)
	if err != nil {
		return nil, err
	}
	return described.Catalog.Type(o.Address.GVK())
}

// KnownType returns the schema as it was last read, or nil.
func (o Object) KnownType() *mergeschema.Type {
	for _, name := range []string{crdName(o.Address), o.Address.Resource.Group} {
		if known, ok := o.Schemas.known.Load(name); ok {
			t, _ := known.(*Schema).Catalog.Type(o.Address.GVK()) // A new kind or version is read afresh.
			return t
		}
	}
	return nil
}
