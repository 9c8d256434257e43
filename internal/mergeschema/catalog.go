package mergeschema

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/runtime/schema"
)

// ErrUnknownKind is wrapped by the error for a kind that has no schema.
var ErrUnknownKind = errors.New("no schema")

// Resource says how a server offers one version of a kind.
type Resource struct {
	Group      string   `json:"group,omitempty"`
	Version    string   `json:"version"`
	Kind       string   `json:"kind"`
	Plural     string   `json:"plural,omitempty"`   // empty if the documents do not say
	Singular   string   `json:"singular,omitempty"` // empty if it is the kind in lower case
	Namespaced bool     `json:"namespaced,omitempty"`
	Status     bool     `json:"status,omitempty"`
	Scale      bool     `json:"scale,omitempty"`
	Verbs      []string `json:"verbs,omitempty"`
	ShortNames []string `json:"shortNames,omitempty"`
	Categories []string `json:"categories,omitempty"`
	Definition string   `json:"definition"`
}

// GVK returns the resource's group, version and kind.
func (r Resource) GVK() schema.GroupVersionKind {
	return schema.GroupVersionKind{Group: r.Group, Version: r.Version, Kind: r.Kind}
}

// Type is one version of a kind, compiled. Package typed exports it under its
// own name, without these methods.
type Type struct {
	gvk        schema.GroupVersionKind
	apiVersion string
	root       *Node
	catalog    *Catalog
	derived    sync.Map
}

// GVK returns the kind that t describes.
func (t *Type) GVK() schema.GroupVersionKind { return t.gvk }

// APIVersion returns the group and version as objects write them.
func (t *Type) APIVersion() string { return t.apiVersion }

// Root returns the node of a whole object.
func (t *Type) Root() *Node { return t.root }

// Catalog returns the catalog that t belongs to.
func (t *Type) Catalog() *Catalog { return t.catalog }

// WithRoot returns the type of the same kind with another schema.
func (t *Type) WithRoot(root *Node) *Type {
	return &Type{gvk: t.gvk, apiVersion: t.apiVersion, root: root, catalog: t.catalog}
}

// Sibling returns the same kind in another version.
func (t *Type) Sibling(apiVersion string) (*Type, error) {
	return t.catalog.Type(schema.FromAPIVersionAndKind(apiVersion, t.gvk.Kind))
}

// Catalog is a set of kinds, each compiled when it is first asked for. It is
// safe for concurrent use.
type Catalog struct {
	id        uint64
	mu        sync.Mutex
	resources map[schema.GroupVersionKind]Resource
	types     map[schema.GroupVersionKind]*Type
	openAPI   *openAPIDefinitions
	compiler  *compiler
	smd       []*smdSchema
}

func newCatalog(fallback func(name string) (map[string]any, bool)) *Catalog {
	definitions := &openAPIDefinitions{schemas: map[string]openAPISchema{}, fallback: fallback}
	return &Catalog{
		id:        rand.Uint64(),
		resources: map[schema.GroupVersionKind]Resource{},
		types:     map[schema.GroupVersionKind]*Type{},
		openAPI:   definitions,
		compiler:  newCompiler(definitions.lookup),
	}
}

// ID tells a catalog from every other, in any process.
func (c *Catalog) ID() uint64 { return c.id }

// Type returns the compiled schema of a kind.
func (c *Catalog) Type(gvk schema.GroupVersionKind) (*Type, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if known := c.types[gvk]; known != nil {
		return known, nil
	}
	root, err := c.compile(gvk)
	if err != nil {
		return nil, err
	}
	c.types[gvk] = &Type{gvk: gvk, apiVersion: gvk.GroupVersion().String(), root: root, catalog: c}
	return c.types[gvk], nil
}

func (c *Catalog) compile(gvk schema.GroupVersionKind) (*Node, error) {
	if resource, ok := c.resources[gvk]; ok {
		return c.compiler.root(resource.Definition)
	}
	for _, document := range slices.Backward(c.smd) {
		if name, ok := document.typeName(gvk); ok {
			return document.root(name)
		}
	}
	return nil, fmt.Errorf("%w for kind %q in %q", ErrUnknownKind, gvk.Kind, gvk.GroupVersion())
}

// Resource returns what the documents say about a kind. A
// structured-merge-diff schema says nothing.
func (c *Catalog) Resource(gvk schema.GroupVersionKind) (Resource, bool) {
	resource, ok := c.resources[gvk]
	return resource, ok
}

// Resources returns every kind, ordered by group, version and name.
func (c *Catalog) Resources() []Resource {
	out := make([]Resource, 0, len(c.resources))
	for _, resource := range c.resources {
		out = append(out, resource)
	}
	slices.SortFunc(out, func(a, b Resource) int { return strings.Compare(a.GVK().String(), b.GVK().String()) })
	return out
}

// Definition returns a named OpenAPI schema, which must not be changed.
func (c *Catalog) Definition(name string) (map[string]any, bool) {
	return c.openAPI.find(name)
}

// IsBuiltIn reports a kind that has a Go type in the server.
func (t *Type) IsBuiltIn() bool {
	resource, _ := t.Catalog().Resource(t.GVK())
	return strings.HasPrefix(resource.Definition, "io.k8s.api")
}

// Derived holds what other packages have worked out about the type, for as long as it lives.
func (t *Type) Derived() *sync.Map { return &t.derived }
