package registry

import (
	"bytes"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	apirest "k8s.io/apiserver/pkg/registry/rest"
	"sigs.k8s.io/structured-merge-diff/v4/fieldpath"

	"github.com/ssa-sim/ssa-sim/sim/internal/apiserver/storage"
)

// The subresources that the handlers know by name.
const (
	Status = "status"
	Scale  = "scale"
)

// ScaleKind is what the scale subresource takes.
var ScaleKind = schema.GroupVersionKind{Group: "autoscaling", Version: "v1", Kind: "Scale"}

// Storages are upstream's storages for one version of a kind.
type Storages struct {
	Backend *storage.Backend
	// Endpoints has the resource under "", and each subresource under its name.
	Endpoints map[string]*Endpoint
}

// Storage is one of upstream's. The interfaces of package rest that it has say what it can do.
type Storage interface{ New() runtime.Object }

// An Endpoint is a resource or one of its subresources.
type Endpoint struct {
	Storage Storage
	// Body is the kind of what it takes, if that is not the resource's own.
	Body *Kind
	// ResetFields lists, by version, what it does not write.
	ResetFields map[fieldpath.APIVersion]*fieldpath.Set
}

// NewEndpoint asks a storage what it does not write. The merge takes that in the types of structured-merge-diff v4.
func NewEndpoint(s Storage, body *Kind) *Endpoint {
	e := &Endpoint{Storage: s, Body: body, ResetFields: map[fieldpath.APIVersion]*fieldpath.Set{}}
	resets, ok := s.(apirest.ResetFieldsStrategy)
	if !ok {
		return e
	}
	for version, set := range resets.GetResetFields() {
		text, err := set.ToJSON()
		utilruntime.Must(err)
		converted := fieldpath.NewSet()
		utilruntime.Must(converted.FromJSON(bytes.NewReader(text)))
		e.ResetFields[fieldpath.APIVersion(version)] = converted
	}
	return e
}

// Resetting returns the ResetFields that are the same top-level fields in each of some versions.
func Resetting(apiVersions []string, fields ...string) map[fieldpath.APIVersion]*fieldpath.Set {
	set := fieldpath.NewSet()
	for _, name := range fields {
		set.Insert(fieldpath.MakePathOrDie(name))
	}
	byVersion := map[fieldpath.APIVersion]*fieldpath.Set{}
	for _, apiVersion := range apiVersions {
		byVersion[fieldpath.APIVersion(apiVersion)] = set
	}
	return byVersion
}

// VerbsOf returns, in order, what a storage can do.
func VerbsOf(s Storage) (verbs []string) {
	add := func(verb string, can bool) {
		if can {
			verbs = append(verbs, verb)
		}
	}
	add("create", is[apirest.Creater](s) || is[apirest.NamedCreater](s))
	add("delete", is[apirest.GracefulDeleter](s))
	add("deletecollection", is[apirest.CollectionDeleter](s))
	add("get", is[apirest.Getter](s))
	add("list", is[apirest.Lister](s))
	add("patch", is[apirest.Patcher](s))
	add("update", is[apirest.Updater](s))
	add("watch", is[apirest.Watcher](s))
	return verbs
}

func is[T any](s Storage) bool {
	_, ok := s.(T)
	return ok
}
