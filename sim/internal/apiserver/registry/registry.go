// Package registry knows which kinds a simulator serves, and what the handlers may ask of each. Packages builtin and
// custom make the kinds, around upstream's storages.
package registry

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/runtime/schema"
	kubeversion "k8s.io/apimachinery/pkg/version"

	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/internal/mergeschema"
	"github.com/ssa-sim/ssa-sim/sim/internal/apiserver/storage"
)

// BuiltIn is the built-in kinds of one release.
type BuiltIn interface {
	// Kind returns nil for a kind that the release lacks.
	Kind(schema.GroupVersionKind) *Kind
	Resources() []mergeschema.Resource
	Schemas() *mergeschema.Catalog
	// WhyUnserved explains a kind that the release lacks, or returns "" if it is none of Kubernetes' own.
	WhyUnserved(schema.GroupVersionKind) string
	// Rank returns a group's place in discovery.
	Rank(group string) int
}

// Custom makes the kinds that are not built in.
type Custom interface {
	Define(crd api.Object) (*Definition, error)
	// Plain returns a kind of which only the merge schema is known.
	Plain(*mergeschema.Type) *Kind
}

// A Definition is an installed CustomResourceDefinition.
type Definition struct {
	Name string
	Kind schema.GroupKind
	// Served are the versions that clients may use, and Versions has them all by name.
	Served   []*Kind
	Versions map[string]*Kind
	// Lossless is the storage version, if that is served and can be converted to the others without a webhook.
	Lossless *Kind

	// uid is that of the stored CRD. It is empty for one that was given as a schema.
	uid string
}

// IsStored tells a CRD in the store from one that was given as a schema.
func (d *Definition) IsStored() bool { return d.uid != "" }

// Describes reports whether the definition comes from a stored CRD, which may have changed since. Either may be nil.
func (d *Definition) Describes(crd *storage.Record) bool {
	return d != nil && crd != nil && d.uid == crd.Metadata("uid")
}

// Registry never changes once made, and is safe for concurrent use. A CRD
// outranks another schema of its kind, which outranks the embedded one.
type Registry struct {
	builtIn     BuiltIn
	custom      Custom
	definitions map[schema.GroupKind]*Definition
	// supplied is compiled from schemas, which are the documents other than CRDs.
	supplied *mergeschema.Catalog
	schemas  []api.Object
	// kinds maps a GroupVersionKind to its *Kind, for all but CRDs.
	kinds     *sync.Map
	resources func() []mergeschema.Resource
}

// New returns the built-in kinds, and those of documents as typed.Load takes them.
func New(builtIn BuiltIn, custom Custom, documents ...api.Object) (*Registry, error) {
	r := &Registry{
		builtIn:     builtIn,
		custom:      custom,
		definitions: map[schema.GroupKind]*Definition{},
	}
	var others []api.Object
	for _, document := range documents {
		if !mergeschema.IsCRD(document) {
			others = append(others, document)
			continue
		}
		definition, err := custom.Define(document)
		if err != nil {
			return nil, err
		}
		r.definitions[definition.Kind] = definition
	}
	return r.WithSchemas(others)
}

// WithSchemas returns the registry that also serves the kinds of some documents, which are no CRDs.
func (r *Registry) WithSchemas(documents []api.Object) (_ *Registry, err error) {
	changed := *r
	changed.schemas = slices.Concat(r.schemas, documents)
	changed.kinds = &sync.Map{}
	changed.resources = sync.OnceValue(changed.list)
	changed.supplied, err = mergeschema.Load(r.builtIn.Schemas(), changed.schemas...)
	return &changed, err
}

// With returns the registry in which a stored CRD is served, in place of any other of its name or kind.
func (r *Registry) With(crd api.Object) (*Registry, error) {
	definition, err := r.custom.Define(crd)
	if err != nil {
		return nil, err
	}
	definition.uid = api.Metadata(crd, "uid")
	changed := r.Without(definition.Name)
	changed.definitions[definition.Kind] = definition
	return changed, nil
}

// Without returns the registry in which the CRD of a name is not served.
func (r *Registry) Without(name string) *Registry {
	changed := *r
	changed.definitions = maps.Clone(r.definitions)
	maps.DeleteFunc(changed.definitions, func(_ schema.GroupKind, d *Definition) bool { return d.Name == name })
	changed.resources = sync.OnceValue(changed.list)
	return &changed
}

// Definition returns the CRD of a kind, or nil.
func (r *Registry) Definition(kind schema.GroupKind) *Definition { return r.definitions[kind] }

// Has reports whether a kind is known in some version.
func (r *Registry) Has(kind schema.GroupKind) bool {
	return r.definitions[kind] != nil || kind == ScaleKind.GroupKind() ||
		slices.ContainsFunc(r.Resources(), func(s mergeschema.Resource) bool { return s.GVK().GroupKind() == kind })
}

// StoredAs returns the best served version of the kind whose objects are kept under a resource, or nil.
func (r *Registry) StoredAs(stored schema.GroupResource) (best *Kind) {
	for _, resource := range r.Resources() {
		if resource.Group != stored.Group || resource.Plural != stored.Resource {
			continue
		}
		if best == nil || kubeversion.CompareKubeAwareVersionStrings(resource.Version, best.Resource.Version) > 0 {
			best, _ = r.Kind(resource.GVK()) // It has just been listed.
		}
	}
	return best
}

// Kind returns a served kind. For any other, the error wraps mergeschema.ErrUnknownKind.
func (r *Registry) Kind(gvk schema.GroupVersionKind) (*Kind, error) {
	if definition := r.definitions[gvk.GroupKind()]; definition != nil {
		if kind := definition.Versions[gvk.Version]; slices.Contains(definition.Served, kind) {
			return kind, nil
		}
		return nil, fmt.Errorf("%w for kind %q in %q: its CustomResourceDefinition does not serve that version",
			mergeschema.ErrUnknownKind, gvk.Kind, gvk.GroupVersion())
	}
	if known, ok := r.kinds.Load(gvk); ok {
		return known.(*Kind), nil
	}
	kind, err := r.build(gvk)
	if err == nil {
		r.kinds.Store(gvk, kind)
	}
	return kind, err
}

func (r *Registry) build(gvk schema.GroupVersionKind) (*Kind, error) {
	supplied, err := r.supplied.Type(gvk)
	kind := r.builtIn.Kind(gvk)
	switch {
	case kind != nil && supplied != nil:
		wider := kind.withType(supplied)
		wider.supplied = true
		return wider, nil
	case kind != nil:
		return kind, nil
	case supplied != nil:
		return r.custom.Plain(supplied), nil
	}
	if advice := r.builtIn.WhyUnserved(gvk); advice != "" {
		return nil, Unserved{fmt.Errorf("%w: %s", err, advice)}
	}
	return nil, err
}

// Resources lists the kinds that are served, ordered by group, version and name.
// The result must not be changed.
func (r *Registry) Resources() []mergeschema.Resource { return r.resources() }

func (r *Registry) list() []mergeschema.Resource {
	found := map[schema.GroupVersionKind]mergeschema.Resource{}
	for _, resource := range r.supplied.Resources() {
		if kind, err := r.Kind(resource.GVK()); err == nil && resource.Plural != "" {
			found[resource.GVK()] = kind.Resource
		}
	}
	for _, resource := range r.builtIn.Resources() {
		found[resource.GVK()] = resource
	}
	for _, definition := range r.definitions {
		for _, kind := range definition.Served {
			found[kind.GVK()] = kind.Resource
		}
	}
	return slices.SortedFunc(maps.Values(found), func(a, b mergeschema.Resource) int {
		return cmp.Or(
			strings.Compare(a.Group+"/", b.Group+"/"),
			strings.Compare(a.Version, b.Version),
			strings.Compare(a.Kind, b.Kind))
	})
}
