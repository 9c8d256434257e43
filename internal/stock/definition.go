package stock

import (
	"context"
	"fmt"
	"slices"

	"k8s.io/apiextensions-apiserver/pkg/apihelpers"
	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/validation"
	schemavalidation "k8s.io/apiextensions-apiserver/pkg/apiserver/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/apimachinery/pkg/util/version"
	openapi "k8s.io/kube-openapi/pkg/validation/spec"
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
	var familiar []string
	if old == nil {
		p.report(validation.ValidateCustomResourceDefinition(context.Background(), internal(crd))...)
	} else {
		p.report(validation.ValidateCustomResourceDefinitionUpdate(context.Background(), internal(crd), internal(old))...)
		familiar = unrecognizedFormats(internal(old))
	}
	for _, format := range unrecognizedFormats(internal(crd)) {
		if len(p.errors) == 0 && !slices.Contains(familiar, format) {
			p.say(fmt.Sprintf("unrecognized format %q", format))
		}
	}
}

func unrecognizedFormats(crd *apiextensions.CustomResourceDefinition) (formats []string) {
	collect := func(s *apiextensions.JSONSchemaProps) bool {
		if s.Type == "string" {
			formats = append(formats, schemavalidation.GetUnrecognizedFormats(openapi.StrFmtProperty(s.Format), version.MajorMinor(1, 33))...)
		}
		return false
	}
	validation.HasSchemaWith(&crd.Spec, func(root *apiextensions.JSONSchemaProps) bool { return validation.SchemaHas(root, collect) })
	return formats
}
