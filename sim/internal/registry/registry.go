// Package registry knows which kinds a simulator serves, and has upstream's storage
// for each: its defaults, preparation, validation, warnings and deletion.
package registry

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/ssa-sim/ssa-sim/internal/mergeschema"
	"github.com/ssa-sim/ssa-sim/sim/internal/release"
	"github.com/ssa-sim/ssa-sim/sim/internal/webhook"
)

// Registry never changes once made, and is safe for concurrent use. A CRD
// outranks another schema of its kind, which outranks the embedded one.
type Registry struct {
	builtIn     *builtIn
	webhooks    webhook.Caller
	definitions map[schema.GroupKind]*Definition
	supplied    *mergeschema.Catalog
	kinds       *sync.Map // GroupVersionKind to *Kind, for all but CRDs
	resources   func() []mergeschema.Resource
}

// New returns the built-in kinds of a release, and those of documents as typed.Load takes them.
func New(from *release.Release, webhooks webhook.Caller, documents ...Object) (*Registry, error) {
	r := &Registry{builtIn: builtInOf(from), webhooks: webhooks, definitions: map[schema.GroupKind]*Definition{}, kinds: &sync.Map{}}
	var others []Object
	for _, document := range documents {
		if !mergeschema.IsCRD(document) {
			others = append(others, document)
			continue
		}
		definition, err := r.define(document)
		if err != nil {
			return nil, err
		}
		r.definitions[definition.GroupKind()] = definition
	}
	r.resources = sync.OnceValue(r.list)
	var err error
	r.supplied, err = mergeschema.Load(from.Schemas(), others...)
	return r, err
}

// With returns the registry in which a CRD is served, in place of any other of its name or kind.
func (r *Registry) With(crd Object) (*Registry, error) {
	definition, err := r.define(crd)
	if err != nil {
		return nil, err
	}
	changed := r.Without(definition.name)
	changed.definitions[definition.GroupKind()] = definition
	return changed, nil
}

// Without returns the registry in which the CRD of a name is not served.
func (r *Registry) Without(name string) *Registry {
	changed := *r
	changed.definitions = maps.Clone(r.definitions)
	maps.DeleteFunc(changed.definitions, func(_ schema.GroupKind, d *Definition) bool { return d.name == name })
	changed.resources = sync.OnceValue(changed.list)
	return &changed
}

// Definition returns the CRD of a kind, or nil.
func (r *Registry) Definition(kind schema.GroupKind) *Definition { return r.definitions[kind] }

// Kind returns a served kind. For any other, the error wraps mergeschema.ErrUnknownKind.
func (r *Registry) Kind(gvk schema.GroupVersionKind) (*Kind, error) {
	if definition := r.definitions[gvk.GroupKind()]; definition != nil {
		for _, kind := range definition.Served {
			if kind.Resource.Version == gvk.Version {
				return kind, nil
			}
		}
		return nil, fmt.Errorf("%w for kind %q in %q: its CustomResourceDefinition does not serve that version", mergeschema.ErrUnknownKind, gvk.Kind, gvk.GroupVersion())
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
	switch kind := r.builtIn.kind(gvk); {
	case kind != nil && supplied != nil:
		wider := kind.withType(supplied)
		wider.supplied = true
		return wider, nil
	case kind != nil:
		return kind, nil
	case supplied != nil:
		return plainKind(supplied), nil
	}
	if advice := r.builtIn.whyUnserved(gvk); advice != "" {
		return nil, Unserved{fmt.Errorf("%w: %s", err, advice)}
	}
	return nil, err
}

// Unserved is the error for a built-in kind that the release does not serve, for which no schema would help.
type Unserved struct{ error }

func (u Unserved) Unwrap() error { return u.error }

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
	for _, resource := range r.builtIn.resources() {
		found[resource.GVK()] = resource
	}
	for _, definition := range r.definitions {
		for _, kind := range definition.Served {
			found[kind.GVK()] = kind.Resource
		}
	}
	return slices.SortedFunc(maps.Values(found), func(a, b mergeschema.Resource) int {
		return cmp.Or(strings.Compare(a.Group+"/", b.Group+"/"), strings.Compare(a.Version, b.Version), strings.Compare(a.Kind, b.Kind))
	})
}
