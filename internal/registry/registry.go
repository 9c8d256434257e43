// Package registry knows which kinds a simulated server serves, and their rules.
package registry

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/ssa-sim/ssa-sim/internal/custom"
	"github.com/ssa-sim/ssa-sim/internal/manifest"
	"github.com/ssa-sim/ssa-sim/internal/rules"
	"github.com/ssa-sim/ssa-sim/internal/shape"
	"github.com/ssa-sim/ssa-sim/internal/stock"
	"github.com/ssa-sim/ssa-sim/typed/builtin"
)

// Registry never changes once made, and is safe for concurrent use. A CRD
// outranks another schema of its kind, which outranks the embedded one.
type Registry struct {
	definitions map[schema.GroupKind]*custom.Definition
	supplied    *shape.Catalog
	kinds       *sync.Map // GroupVersionKind to *rules.Kind, for all but CRDs
	resources   func() []shape.Resource
}

func embedded() *shape.Catalog { return (*shape.Catalog)(builtin.Schemas()) }

// New returns the built-in kinds, and those of documents as typed.Load takes them.
func New(documents ...rules.Object) (*Registry, error) {
	r := &Registry{definitions: map[schema.GroupKind]*custom.Definition{}, kinds: &sync.Map{}}
	var others []rules.Object
	for _, document := range documents {
		if !shape.IsCRD(document) {
			others = append(others, document)
			continue
		}
		definition, err := custom.New(document)
		if err != nil {
			return nil, err
		}
		r.definitions[definition.GroupKind()] = definition
	}
	r.resources = sync.OnceValue(r.list)
	var err error
	r.supplied, err = shape.Load(embedded(), others...)
	return r, err
}

// Sources returns documents as sim.Options takes them, or the place of one that is no schema.
func Sources(documents []manifest.Document) (sources [][]byte, err error) {
	for _, document := range documents {
		object, err := document.Object()
		if err != nil {
			return nil, err
		}
		if err := shape.Recognise(object); err != nil {
			return nil, fmt.Errorf("%s: %w", document.Place, err)
		}
		sources = append(sources, document.JSON)
	}
	return sources, nil
}

// With returns the registry in which a kind has the given definition, or none.
func (r *Registry) With(kind schema.GroupKind, definition *custom.Definition) *Registry {
	changed := *r
	changed.definitions = maps.Clone(r.definitions)
	if changed.definitions[kind] = definition; definition == nil {
		delete(changed.definitions, kind)
	}
	changed.resources = sync.OnceValue(changed.list)
	return &changed
}

// Kind returns the rules of a kind. If it has none, the error wraps shape.ErrUnknownKind.
func (r *Registry) Kind(gvk schema.GroupVersionKind) (*rules.Kind, error) {
	if definition := r.definitions[gvk.GroupKind()]; definition != nil {
		for _, kind := range definition.Served {
			if kind.Version == gvk.Version {
				return kind, nil
			}
		}
		return nil, fmt.Errorf("%w for kind %q in %q: its CustomResourceDefinition does not serve that version", shape.ErrUnknownKind, gvk.Kind, gvk.GroupVersion())
	}
	if known, ok := r.kinds.Load(gvk); ok {
		return known.(*rules.Kind), nil
	}
	kind, err := r.build(gvk)
	if err == nil {
		r.kinds.Store(gvk, kind)
	}
	return kind, err
}

func (r *Registry) build(gvk schema.GroupVersionKind) (*rules.Kind, error) {
	supplied, err := r.supplied.Type(gvk)
	builtIn, _ := embedded().Type(gvk) // It is nil for any other kind.
	switch {
	case builtIn != nil && supplied != nil:
		return stock.Kind(builtIn).WithType(supplied), nil
	case builtIn != nil:
		return stock.Kind(builtIn), nil
	case supplied != nil:
		return rules.Plain(supplied), nil
	}
	return nil, err
}

// Resources lists the kinds that can be stored, ordered by group, version and name.
// The result must not be changed.
func (r *Registry) Resources() []shape.Resource { return r.resources() }

func (r *Registry) list() []shape.Resource {
	found := map[schema.GroupVersionKind]shape.Resource{}
	for _, resource := range r.supplied.Resources() {
		if kind, err := r.Kind(resource.GVK()); err == nil && resource.Plural != "" {
			found[resource.GVK()] = kind.Resource
		}
	}
	for _, resource := range embedded().Resources() {
		found[resource.GVK()] = resource
	}
	for _, definition := range r.definitions {
		for _, kind := range definition.Served {
			found[kind.GVK()] = kind.Resource
		}
	}
	maps.DeleteFunc(found, func(_ schema.GroupVersionKind, resource shape.Resource) bool {
		return !slices.Contains(resource.Verbs, "patch")
	})
	return slices.SortedFunc(maps.Values(found), func(a, b shape.Resource) int {
		return strings.Compare(a.GVK().String(), b.GVK().String())
	})
}
