package sim

import (
	"context"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/ssa-sim/ssa-sim/internal/mergeschema"
	"github.com/ssa-sim/ssa-sim/typed"
)

// Type returns the schema by which a kind is merged now.
func (s *Simulator) Type(gvk schema.GroupVersionKind) (*typed.Type, error) {
	kind, err := s.server.Kind(context.Background(), gvk)
	if err != nil {
		return nil, err
	}
	return (*typed.Type)(kind.Type), nil
}

// Resources lists the kinds that are stored now, as discovery does, but without
// subresources. Group and Version are set.
func (s *Simulator) Resources() (resources []metav1.APIResource) {
	for _, r := range s.server.Kinds().Resources() {
		if slices.Contains(r.Verbs, "patch") {
			resources = append(resources, apiResource(r))
		}
	}
	return resources
}

// Resource returns the kind that is served as a resource, and false if there is none.
func (s *Simulator) Resource(gvr schema.GroupVersionResource) (metav1.APIResource, bool) {
	for _, r := range s.server.Kinds().Resources() {
		if r.Plural == gvr.Resource && r.Group == gvr.Group && r.Version == gvr.Version {
			return apiResource(r), true
		}
	}
	return metav1.APIResource{}, false
}

// Discovery lists all that is served now, with reviews and subresources, in a server's order.
func (s *Simulator) Discovery() []metav1.APIResourceList {
	defer s.server.Release().Hold()()
	return s.server.Kinds().Discovery()
}

func apiResource(r mergeschema.Resource) metav1.APIResource {
	return metav1.APIResource{
		Name:       r.Plural,
		Group:      r.Group,
		Version:    r.Version,
		Kind:       r.Kind,
		Namespaced: r.Namespaced,
		Verbs:      slices.Clone(r.Verbs),
		ShortNames: slices.Clone(r.ShortNames),
		Categories: slices.Clone(r.Categories),
	}
}
