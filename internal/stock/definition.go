package stock

import (
	"context"
	"slices"

	"k8s.io/apiextensions-apiserver/pkg/apihelpers"
	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

// prepareDefinition also does the work of the server's own controllers, so a
// CRD is established at once.
func prepareDefinition(p place, crd, _ *apiextensionsv1.CustomResourceDefinition) {
	status := &crd.Status
	if storage, err := apihelpers.GetCRDStorageVersion(crd); err == nil && !slices.Contains(status.StoredVersions, storage) && p.write.Subresource == "" {
		status.StoredVersions = append(status.StoredVersions, storage)
	}
	status.AcceptedNames = crd.Spec.Names
	if len(status.Conditions) == 0 {
		now := metav1.Time{Time: p.write.Now}
		status.Conditions = []apiextensionsv1.CustomResourceDefinitionCondition{
			{Type: apiextensionsv1.NamesAccepted, Status: apiextensionsv1.ConditionTrue, LastTransitionTime: now, Reason: "NoConflicts", Message: "no conflicts found"},
			{Type: apiextensionsv1.Established, Status: apiextensionsv1.ConditionTrue, LastTransitionTime: now, Reason: "InitialNamesAccepted", Message: "the initial names have been accepted"},
		}
	}
}

func checkDefinition(p place, crd, old *apiextensionsv1.CustomResourceDefinition) {
	internal := func(source *apiextensionsv1.CustomResourceDefinition) *apiextensions.CustomResourceDefinition {
		converted := &apiextensions.CustomResourceDefinition{}
		if err := apiextensionsv1.Convert_v1_CustomResourceDefinition_To_apiextensions_CustomResourceDefinition(source.DeepCopy(), converted, nil); err != nil {
			p.report(field.InternalError(nil, err))
		}
		return converted
	}
	if old == nil {
		p.report(validation.ValidateCustomResourceDefinition(context.Background(), internal(crd))...)
	} else {
		p.report(validation.ValidateCustomResourceDefinitionUpdate(context.Background(), internal(crd), internal(old))...)
	}
}
