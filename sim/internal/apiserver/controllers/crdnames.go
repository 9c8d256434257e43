package controllers

import (
	"fmt"
	"slices"

	"k8s.io/apiextensions-apiserver/pkg/apihelpers"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apiequality "k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
	"github.com/ssa-sim/ssa-sim/sim/internal/apiserver/registry"
	"github.com/ssa-sim/ssa-sim/sim/internal/apiserver/storage"
)

type (
	crdNames     = apiextensionsv1.CustomResourceDefinitionNames
	crdCondition = apiextensionsv1.CustomResourceDefinitionCondition
)

// A namedCRD is the part of a CRD that naming reads.
type namedCRD struct {
	Spec struct {
		Group string   `json:"group"`
		Names crdNames `json:"names"`
	} `json:"spec"`
	Status apiextensionsv1.CustomResourceDefinitionStatus `json:"status"`
}

func readNames(crd *storage.Record) (named namedCRD) {
	_ = runtime.DefaultUnstructuredConverter.FromUnstructured(crd.Content, &named) // It was encoded from these types.
	return named
}

// acceptNames gives a CRD those of its names that no other of its group has.
func (r *round) acceptNames(key storage.Key) {
	r.update(key, registry.Status, func(record *storage.Record) api.Object {
		before := readNames(record)
		crd := &apiextensionsv1.CustomResourceDefinition{Status: *before.Status.DeepCopy()}
		named := takeNames(before.Spec.Names, &crd.Status.AcceptedNames, r.othersOfGroup(key, before.Spec.Group))
		r.setCondition(crd, named)
		r.setCondition(crd, established(named.Status == "True" || hasCondition(record, apiextensionsv1.Established)))
		status, err := runtime.DefaultUnstructuredConverter.ToUnstructured(&crd.Status)
		if err != nil || apiequality.Semantic.DeepEqual(crd.Status, before.Status) {
			return nil
		}
		return jsonvalue.With(record.Content, status, "status")
	})
}

func established(is bool) crdCondition {
	if is {
		return crdCondition{
			Type:    apiextensionsv1.Established,
			Status:  "True",
			Reason:  "InitialNamesAccepted",
			Message: "the initial names have been accepted",
		}
	}
	return crdCondition{
		Type:    apiextensionsv1.Established,
		Status:  "False",
		Reason:  "NotAccepted",
		Message: "not all names are accepted",
	}
}

// setCondition takes the time of a transition from the simulator's clock.
func (r *round) setCondition(crd *apiextensionsv1.CustomResourceDefinition, condition crdCondition) {
	isTransition := !apihelpers.IsCRDConditionPresentAndEqual(crd, condition.Type, condition.Status)
	apihelpers.SetCRDCondition(crd, condition)
	if isTransition {
		apihelpers.FindCRDCondition(crd, condition.Type).LastTransitionTime = metav1.NewTime(r.Server.Now())
	}
}

// takeNames mirrors upstream's calculateNamesAndConditions.
func takeNames(wanted crdNames, accepted *crdNames, others []*storage.Record) crdCondition {
	resources := sets.New[string]()
	kinds := sets.New[string]()
	for _, other := range others {
		names := readNames(other).Status.AcceptedNames
		resources.Insert(names.Plural, names.Singular).Insert(names.ShortNames...)
		kinds.Insert(names.Kind, names.ListKind)
	}
	condition := crdCondition{
		Type:    apiextensionsv1.NamesAccepted,
		Status:  "True",
		Reason:  "NoConflicts",
		Message: "no conflicts found",
	}
	isFree := func(what string, taken sets.Set[string], names ...string) bool {
		i := slices.IndexFunc(names, taken.Has)
		if i >= 0 {
			condition.Status = "False"
			condition.Reason = what + "Conflict"
			condition.Message = fmt.Sprintf("%q is already in use", names[i])
		}
		return i < 0
	}
	if isFree("Plural", resources, wanted.Plural) {
		accepted.Plural = wanted.Plural
	}
	if isFree("Singular", resources, wanted.Singular) {
		accepted.Singular = wanted.Singular
	}
	if isFree("ShortNames", resources, wanted.ShortNames...) {
		accepted.ShortNames = wanted.ShortNames
	}
	if isFree("Kind", kinds, wanted.Kind) {
		accepted.Kind = wanted.Kind
	}
	if isFree("ListKind", kinds, wanted.ListKind) {
		accepted.ListKind = wanted.ListKind
	}
	accepted.Categories = wanted.Categories
	return condition
}
