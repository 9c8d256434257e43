package readthrough

import (
	"cmp"
	"context"
	"iter"
	"maps"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/internal/helmrelease"
	"github.com/ssa-sim/ssa-sim/internal/manifest"
	"github.com/ssa-sim/ssa-sim/sim/internal/planner/dump"
)

// This file answers an imitated tool's questions about the cluster as it was before the run. It makes the Source a
// deploy.Cluster. What cannot be told is an api.Unread, and the tool decides what that means.

// Get returns nil for an object that is known not to exist.
func (s *Source) Get(ctx context.Context, ref api.Ref) (api.Object, error) {
	found, err := s.read(ctx, dump.Selection{Of: ref})
	if !s.Serves(ref.GVK()) {
		return nil, api.NotServed{Kind: ref.GVK()}
	}
	if len(found) > 0 {
		return found[0], nil
	}
	if crd := s.suppliedCRD(ref); crd != nil {
		return crd, nil
	}
	return nil, err
}

// suppliedCRD returns a CRD that the user gave as a schema, and so says that the cluster has.
func (s *Source) suppliedCRD(ref api.Ref) api.Object {
	for i := 0; ref.IsCRD() && i < len(s.options.Schemas); i++ {
		documents, _ := manifest.Parse(s.options.Schemas[i]) // The simulator has read them.
		for _, document := range documents {
			if api.RefTo(document) == ref {
				return document
			}
		}
	}
	return nil
}

// List yields the objects of a collection that match a label selector.
func (s *Source) List(ctx context.Context, collection api.Ref, labelSelector string) iter.Seq2[api.Object, error] {
	return func(yield func(api.Object, error) bool) {
		found, err := s.read(ctx, dump.Selection{Of: collection, Labels: labelSelector})
		if err != nil {
			yield(nil, err)
		}
		for _, object := range found {
			if !yield(object, nil) {
				return
			}
		}
	}
}

// Resources returns each kind in its preferred version, and those that only a dump's objects have.
func (s *Source) Resources(context.Context) (resources []metav1.APIResource, _ error) {
	byKind := maps.Clone(s.kinds.byKind)
	for i := 0; s.cluster.dump != nil && i < len(s.cluster.dump.Entries); i++ {
		ref := s.cluster.dump.Entries[i].Ref
		if gvk := ref.GVK(); byKind[gvk.GroupKind()] == nil {
			byKind[gvk.GroupKind()] = []metav1.APIResource{
				{Group: gvk.Group, Version: gvk.Version, Kind: gvk.Kind, Namespaced: ref.Namespace != ""},
			}
		}
	}
	byName := func(a, b schema.GroupKind) int {
		return cmp.Or(strings.Compare(a.Group, b.Group), strings.Compare(a.Kind, b.Kind))
	}
	for _, kind := range slices.SortedFunc(maps.Keys(byKind), byName) {
		resources = append(resources, byKind[kind][0])
	}
	return resources, nil
}

// IsNamespaced also knows the kinds that only a dump's objects have.
func (s *Source) IsNamespaced(_ context.Context, ref api.Ref) bool {
	if resource, isKnown := s.kinds.resourceFor(ref.GVK()); isKnown {
		return resource.Namespaced
	}
	if s.cluster.dump == nil {
		return true
	}
	found := s.cluster.dump.Find(ref.At("", ref.Name))
	return found == nil || found.Ref.Namespace != ""
}

// HelmHistory returns nil if the release's records were not read.
func (s *Source) HelmHistory(ctx context.Context, release, namespace, driver string) (*helmrelease.History, error) {
	return s.origin.HelmHistory(ctx, release, namespace, driver)
}

// Tracked returns the objects of a namespace that Flux or Argo CD has marked, but for some.
func (s *Source) Tracked(ctx context.Context, namespace string, except func(api.Ref) bool) ([]dump.Tracked, error) {
	return s.origin.Tracked(ctx, namespace, except)
}

// Resource returns how the cluster serves a kind, and false if it does not in that version.
func (s *Source) Resource(gvk schema.GroupVersionKind) (metav1.APIResource, bool) {
	resource, isKnown := s.kinds.resourceFor(gvk)
	return resource, isKnown && resource.Version == gvk.Version
}
