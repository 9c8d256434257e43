package controllers

import (
	"cmp"
	"fmt"
	"slices"

	"k8s.io/apiextensions-apiserver/pkg/apihelpers"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apiequality "k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
	"github.com/ssa-sim/ssa-sim/sim/internal/registry"
	"github.com/ssa-sim/ssa-sim/sim/internal/storage"
)

var definitions = apiextensionsv1.Resource("customresourcedefinitions")

// followDefinitions does the work of the naming, establishing and finalizing controllers of CRDs.
func (r *round) followDefinitions(commit storage.Commit) {
	if commit.Key.Resource != definitions {
		if commit.After == nil && commit.Key.Resource.Group != "" {
			r.finalize(storage.Key{Resource: definitions, Name: commit.Key.Resource.String()}, false)
		}
		return
	}
	if commit.After != r.Server.Store().Get(commit.Key) {
		return // A later commit is followed instead.
	}
	group := jsonvalue.TextAt(cmp.Or(commit.After, commit.Before).Content, "spec", "group")
	r.naming.Lock()
	r.acceptNames(commit.Key)
	r.serve(commit)
	for other := range r.Server.Store().Latest().List(definitions, "") {
		if other.Key != commit.Key && jsonvalue.TextAt(other.Content, "spec", "group") == group && !hasCondition(other, apiextensionsv1.NamesAccepted) {
			r.acceptNames(other.Key) // Its names may have become free.
		}
	}
	r.naming.Unlock()
	r.finalize(commit.Key, true)
}

func hasCondition(crd *storage.Record, name apiextensionsv1.CustomResourceDefinitionConditionType) bool {
	return slices.ContainsFunc(jsonvalue.ListAt(crd.Content, "status", "conditions"), func(condition any) bool {
		return jsonvalue.At(condition, "type") == string(name) && jsonvalue.At(condition, "status") == "True"
	})
}

// serve makes the registry agree with a CRD as it is now, under the names that were accepted.
func (r *round) serve(commit storage.Commit) {
	_ = r.Server.ChangeKinds(func(kinds *registry.Registry) (*registry.Registry, error) { // A CRD that has been validated compiles.
		switch crd := r.Server.Store().Get(commit.Key); {
		case crd == nil:
			return kinds.Without(commit.Key.Name), nil
		case hasCondition(crd, apiextensionsv1.Established):
			return kinds.With(jsonvalue.With(crd.Content, jsonvalue.At(crd.Content, "status", "acceptedNames"), "spec", "names"))
		}
		return kinds, nil
	})
}

// A definition is the part of a CRD that naming reads.
type definition struct {
	Spec struct {
		Names apiextensionsv1.CustomResourceDefinitionNames `json:"names"`
	} `json:"spec"`
	Status apiextensionsv1.CustomResourceDefinitionStatus `json:"status"`
}

func readDefinition(crd *storage.Record) (d definition) {
	_ = runtime.DefaultUnstructuredConverter.FromUnstructured(crd.Content, &d) // It was encoded from these types.
	return d
}

// acceptNames gives a CRD those of its names that no other of its group has.
func (r *round) acceptNames(key storage.Key) {
	r.update(key, registry.Status, func(record *storage.Record) map[string]any {
		d := readDefinition(record)
		crd := &apiextensionsv1.CustomResourceDefinition{Status: *d.Status.DeepCopy()}
		named := r.takeNames(record, d.Spec.Names, &crd.Status.AcceptedNames)
		established := apiextensionsv1.CustomResourceDefinitionCondition{Type: apiextensionsv1.Established, Status: "False", Reason: "NotAccepted", Message: "not all names are accepted"}
		if named.Status == "True" || hasCondition(record, apiextensionsv1.Established) {
			established.Status, established.Reason, established.Message = "True", "InitialNamesAccepted", "the initial names have been accepted"
		}
		for _, condition := range []apiextensionsv1.CustomResourceDefinitionCondition{named, established} {
			changes := !apihelpers.IsCRDConditionPresentAndEqual(crd, condition.Type, condition.Status)
			apihelpers.SetCRDCondition(crd, condition)
			if changes {
				apihelpers.FindCRDCondition(crd, condition.Type).LastTransitionTime = metav1.NewTime(r.Server.Now())
			}
		}
		status, err := runtime.DefaultUnstructuredConverter.ToUnstructured(&crd.Status)
		if err != nil || apiequality.Semantic.DeepEqual(crd.Status, d.Status) {
			return nil
		}
		return jsonvalue.With(record.Content, status, "status")
	})
}

func (r *round) takeNames(crd *storage.Record, wanted apiextensionsv1.CustomResourceDefinitionNames, accepted *apiextensionsv1.CustomResourceDefinitionNames) apiextensionsv1.CustomResourceDefinitionCondition {
	resources, kinds := sets.New[string](), sets.New[string]()
	for other := range r.Server.Store().Latest().List(definitions, "") {
		if other.Key != crd.Key && jsonvalue.At(other.Content, "spec", "group") == jsonvalue.At(crd.Content, "spec", "group") {
			names := readDefinition(other).Status.AcceptedNames
			resources.Insert(names.Plural, names.Singular).Insert(names.ShortNames...)
			kinds.Insert(names.Kind, names.ListKind)
		}
	}
	condition := apiextensionsv1.CustomResourceDefinitionCondition{Type: apiextensionsv1.NamesAccepted, Status: "True", Reason: "NoConflicts", Message: "no conflicts found"}
	free := func(what string, taken sets.Set[string], names ...string) bool {
		i := slices.IndexFunc(names, taken.Has)
		if i >= 0 {
			condition.Status, condition.Reason, condition.Message = "False", what+"Conflict", fmt.Sprintf("%q is already in use", names[i])
		}
		return i < 0
	}
	if free("Plural", resources, wanted.Plural) {
		accepted.Plural = wanted.Plural
	}
	if free("Singular", resources, wanted.Singular) {
		accepted.Singular = wanted.Singular
	}
	if free("ShortNames", resources, wanted.ShortNames...) {
		accepted.ShortNames = wanted.ShortNames
	}
	if free("Kind", kinds, wanted.Kind) {
		accepted.Kind = wanted.Kind
	}
	if free("ListKind", kinds, wanted.ListKind) {
		accepted.ListKind = wanted.ListKind
	}
	accepted.Categories = wanted.Categories
	return condition
}

// finalize lets a deleted CRD go once its objects have, after deleting them if asked to.
func (r *round) finalize(key storage.Key, deleteObjects bool) {
	store := r.Server.Store()
	crd := store.Get(key)
	if crd == nil || !isDeleted(crd) || !hasFinalizer(crd, apiextensionsv1.CustomResourceCleanupFinalizer) {
		return
	}
	resource := schema.ParseGroupResource(key.Name)
	if deleteObjects {
		for record := range store.Latest().List(resource, "") {
			r.delete(record, metav1.DeletePropagationBackground)
		}
	}
	if !store.Has(resource, "") {
		r.removeFinalizer(key, apiextensionsv1.CustomResourceCleanupFinalizer)
	}
}
