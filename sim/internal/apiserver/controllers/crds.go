package controllers

import (
	"cmp"
	"slices"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
	"github.com/ssa-sim/ssa-sim/internal/mergeschema"
	"github.com/ssa-sim/ssa-sim/sim/internal/apiserver/handlers"
	"github.com/ssa-sim/ssa-sim/sim/internal/apiserver/registry"
	"github.com/ssa-sim/ssa-sim/sim/internal/apiserver/storage"
)

// followCRDs does the work of the naming, establishing and finalizing controllers of CRDs.
func (r *round) followCRDs(commit storage.Commit) {
	if commit.Key.Resource != handlers.CRDs {
		if commit.After == nil && commit.Key.Resource.Group != "" {
			r.finalize(storage.Key{Resource: handlers.CRDs, Name: commit.Key.Resource.String()})
		}
		return
	}
	if commit.After != r.store.Peek(commit.Key) {
		return // A later commit is followed instead.
	}
	kind := mergeschema.DefinedKind(cmp.Or(commit.After, commit.Before).Content)
	_ = r.Server.Discover(r.ctx, kind) // Another CRD may have the kind. The source knows if it cannot tell.
	r.name(commit.Key, kind.Group)
	if waitsFor(commit.After, apiextensionsv1.CustomResourceCleanupFinalizer) {
		r.deleteObjectsOf(kind)
		r.finalize(commit.Key)
	}
}

func (r *round) name(crd storage.Key, group string) {
	r.naming.Lock()
	defer r.naming.Unlock()
	r.acceptNames(crd)
	r.serve(crd)
	for _, other := range r.othersOfGroup(crd, group) {
		if !hasCondition(other, apiextensionsv1.NamesAccepted) {
			r.acceptNames(other.Key) // Its names may have become free.
		}
	}
}

func (r *round) othersOfGroup(crd storage.Key, group string) (others []*storage.Record) {
	for other := range r.store.Latest().List(handlers.CRDs, "") {
		if other.Key != crd && jsonvalue.At(other.Content, "spec", "group") == group {
			others = append(others, other)
		}
	}
	return others
}

func hasCondition(crd *storage.Record, name apiextensionsv1.CustomResourceDefinitionConditionType) bool {
	return isTrue(jsonvalue.MapAt(crd.Content, "status"), string(name))
}

func isTrue(status api.Object, conditionType string) bool {
	return slices.ContainsFunc(jsonvalue.ListAt(status, "conditions"), func(condition any) bool {
		return jsonvalue.At(condition, "type") == conditionType && jsonvalue.At(condition, "status") == "True"
	})
}

// serve makes the registry agree with a CRD as it is now, under the names that were accepted.
func (r *round) serve(key storage.Key) {
	// A CRD that has been validated compiles.
	_ = r.Server.ChangeKinds(func(kinds *registry.Registry) (*registry.Registry, error) {
		crd := r.store.Peek(key)
		switch {
		case crd == nil:
			return kinds.Without(key.Name), nil
		case hasCondition(crd, apiextensionsv1.Established):
			accepted := jsonvalue.At(crd.Content, "status", "acceptedNames")
			return kinds.With(jsonvalue.With(crd.Content, accepted, "spec", "names"))
		}
		return kinds, nil
	})
}

func (r *round) deleteObjectsOf(kind schema.GroupKind) {
	definition := r.Server.Kinds().Definition(kind)
	if definition == nil {
		return
	}
	for _, served := range definition.Served {
		all := storage.Query{Key: storage.Key{Resource: served.Stored}}
		_ = r.Server.Require(r.ctx, served, all) // The source knows what it has failed to read.
	}
	for record := range r.store.Latest().List(schema.ParseGroupResource(definition.Name), "") {
		if !isDeleted(record) || r.OtherFinalizers {
			r.delete(record, metav1.DeletePropagationBackground)
		}
	}
}

// finalize lets a deleted CRD go once its objects have.
func (r *round) finalize(key storage.Key) {
	const finalizer = apiextensionsv1.CustomResourceCleanupFinalizer
	if waitsFor(r.store.Peek(key), finalizer) && !r.store.Latest().Has(schema.ParseGroupResource(key.Name), "") {
		r.removeFinalizer(key, finalizer)
	}
}
