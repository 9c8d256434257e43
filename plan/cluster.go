package plan

import (
	"cmp"
	"context"
	"iter"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/internal/dump"
	"github.com/ssa-sim/ssa-sim/internal/manifest"
)

// This file answers a tool's questions about the cluster from the dump.

// Get returns an object as it was before the run.
func (r *run) Get(_ context.Context, ref api.Ref) (api.Object, error) {
	if r.isUnserved(ref.GVK()) {
		return nil, api.NotServed{Kind: ref.GVK()}
	}
	if found := r.dump.Find(ref); found != nil {
		return found.Object(), nil
	}
	if crd := r.suppliedCRD(ref); crd != nil {
		return crd, nil
	}
	if r.dump.Covers(ref) {
		return nil, nil
	}
	return nil, cmp.Or[error](r.dump.CheckRead(ref), api.Unread{What: ref, Reason: "the dump lacks its kind"})
}

func (r *run) isUnserved(gvk schema.GroupVersionKind) bool {
	if r.dump.RecordsEveryRead() {
		return r.dump.IsKnownUnserved(gvk)
	}
	isServed, known := r.servedBefore.Serves(gvk)
	return known && !isServed
}

// suppliedCRD returns a CRD that the caller gave as a schema, and so says that the cluster has.
func (r *run) suppliedCRD(ref api.Ref) api.Object {
	for i := 0; ref.IsCRD() && i < len(r.options.Schemas); i++ {
		documents, _ := manifest.Parse(r.options.Schemas[i]) // The simulator has read them.
		for _, document := range documents {
			if api.RefTo(document) == ref {
				return document
			}
		}
	}
	return nil
}

// List yields objects as they were before the run.
func (r *run) List(_ context.Context, collection api.Ref, labelSelector string) iter.Seq2[api.Object, error] {
	return func(yield func(api.Object, error) bool) {
		selector, err := labels.Parse(labelSelector)
		if err == nil && r.dump.RecordsEveryRead() {
			err = r.dump.CheckSelected(dump.Selection{Of: collection, Labels: labelSelector})
		}
		if err != nil {
			yield(nil, err)
			return
		}
		for e := range r.dump.Select(collection, selector) {
			if !yield(e.Object(), nil) {
				return
			}
		}
	}
}

// Resources returns the kinds that the simulator serves, and those that only the dump has.
func (r *run) Resources(context.Context) ([]metav1.APIResource, error) {
	resources := r.shared.Simulator.Resources()
	seen := sets.New[schema.GroupKind]()
	for _, e := range r.dump.Entries {
		if gvk := e.Ref.GVK(); !r.kinds.Has(gvk.GroupKind()) && !seen.Has(gvk.GroupKind()) {
			seen.Insert(gvk.GroupKind())
			resources = append(resources, metav1.APIResource{
				Group:      gvk.Group,
				Version:    gvk.Version,
				Kind:       gvk.Kind,
				Namespaced: e.Ref.Namespace != "",
			})
		}
	}
	return resources, nil
}

// IsNamespaced also knows the kinds that only the dump has.
func (r *run) IsNamespaced(_ context.Context, ref api.Ref) bool {
	if r.kinds.Has(ref.GroupKind()) {
		return r.kinds.IsNamespaced(ref.GroupKind())
	}
	found := r.dump.Find(ref.At("", ref.Name))
	return found == nil || found.Ref.Namespace != ""
}
