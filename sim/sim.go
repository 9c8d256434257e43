package sim

import (
	"fmt"
	"slices"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/ssa-sim/ssa-sim/escape"
	"github.com/ssa-sim/ssa-sim/internal/manifest"
	"github.com/ssa-sim/ssa-sim/internal/registry"
	"github.com/ssa-sim/ssa-sim/internal/rules"
	"github.com/ssa-sim/ssa-sim/typed"
)

// Options configure a Simulator. The zero value serves the built-in kinds.
type Options struct {
	// Schemas adds kinds, from documents of the sorts that [typed.Load] takes.
	Schemas [][]byte
	// Syntax says which markers are read, and how keys are escaped.
	Syntax escape.Syntax
	// Clock gives the time of each write. It is time.Now if nil.
	Clock func() time.Time
}

// Simulator is an API server in memory. It is safe for concurrent use, and
// shares no object with its callers.
type Simulator struct {
	syntax escape.Syntax
	clock  func() time.Time

	mu    sync.RWMutex
	kinds *registry.Registry
	store *store
}

// New returns a simulator that holds no objects.
func New(options Options) (*Simulator, error) {
	if err := options.Syntax.Validate(); err != nil {
		return nil, err
	}
	var documents []rules.Object
	for i, data := range options.Schemas {
		found, err := manifest.Parse(data)
		if err != nil {
			return nil, fmt.Errorf("schema %d: %w", i+1, err)
		}
		documents = append(documents, found...)
	}
	kinds, err := registry.New(documents...)
	if err != nil {
		return nil, err
	}
	s := &Simulator{syntax: options.Syntax, clock: options.Clock, kinds: kinds, store: newStore()}
	if s.clock == nil {
		s.clock = time.Now
	}
	return s, nil
}

// Fork returns a simulator with the same kinds and objects, which then goes its own way.
func (s *Simulator) Fork() *Simulator {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return &Simulator{syntax: s.syntax, clock: s.clock, kinds: s.kinds, store: s.store.fork()}
}

func (s *Simulator) registry() *registry.Registry {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.kinds
}

// Type returns the schema by which a kind is merged now.
func (s *Simulator) Type(gvk schema.GroupVersionKind) (*typed.Type, error) {
	kind, err := s.registry().Kind(gvk)
	if err != nil {
		return nil, unknownKind(err)
	}
	return (*typed.Type)(kind.Type), nil
}

// Resources lists the kinds that are served now, as discovery does, but without
// subresources. Group and Version are set.
func (s *Simulator) Resources() []metav1.APIResource {
	var resources []metav1.APIResource
	for _, r := range s.registry().Resources() {
		resources = append(resources, metav1.APIResource{
			Name: r.Plural, Group: r.Group, Version: r.Version, Kind: r.Kind, Namespaced: r.Namespaced,
			Verbs: slices.Clone(rules.AllVerbs), ShortNames: slices.Clone(r.ShortNames), Categories: slices.Clone(r.Categories),
		})
	}
	return resources
}
