package registry

import (
	"maps"
	"slices"
	"strings"

	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/validation"
	"k8s.io/apiextensions-apiserver/pkg/registry/customresource"
	"k8s.io/apiextensions-apiserver/pkg/registry/customresource/tableconvertor"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/managedfields"
	"k8s.io/kube-openapi/pkg/validation/spec"
	"k8s.io/kubernetes/pkg/api/legacyscheme"
	"sigs.k8s.io/structured-merge-diff/v4/fieldpath"
	fieldpathv6 "sigs.k8s.io/structured-merge-diff/v6/fieldpath"
)

// newValidator ignores the formats of numbers before 1.36, which does not check them.
func (v *version) newValidator(source *apiextensions.JSONSchemaProps) (validation.SchemaValidator, error) {
	from, converted := v.definition.builtIn.release, &spec.Schema{}
	err := validation.ConvertJSONSchemaPropsWithPostProcess(source, converted, func(s *spec.Schema) error {
		if from.Minor < 36 && (s.Type.Contains("integer") || s.Type.Contains("number")) {
			s.Format = ""
		}
		return validation.StripUnsupportedFormatsPostProcessorForVersion(from.Compatibility())(s)
	})
	return validation.NewSchemaValidatorFromOpenAPI(converted), err
}

// serve makes upstream's storages, as crdHandler.getOrCreateServingInfoFor does.
func (v *version) serve(k *Kind) (*served, error) {
	whole, err := v.newValidator(&v.schema)
	if err != nil {
		return nil, err
	}
	var ofStatus validation.SchemaValidator
	if status, ok := v.schema.Properties[Status]; ok {
		if ofStatus, err = v.newValidator(&status); err != nil {
			return nil, err
		}
	}
	strategy := customresource.NewStrategy(unstructuredTyper, k.Resource.Namespaced, v.gvk, whole, ofStatus, v.structural,
		(*apiextensions.CustomResourceSubresourceStatus)(v.spec.Subresources.Status), (*apiextensions.CustomResourceSubresourceScale)(v.spec.Subresources.Scale), v.spec.SelectableFields)
	columns := v.spec.AdditionalPrinterColumns
	if len(columns) == 0 {
		columns = []apiextensionsv1.CustomResourceColumnDefinition{{Name: "Age", Type: "date", JSONPath: ".metadata.creationTimestamp"}}
	}
	table, _ := tableconvertor.New(columns) // It then has the columns that are sound, as on a server.
	s, names := &served{}, v.definition.crd.Spec.Names
	storages, err := customresource.NewStorage(k.Stored, schema.GroupResource{Group: v.gvk.Group, Resource: names.Singular}, v.gvk,
		v.gvk.GroupVersion().WithKind(names.ListKind), strategy, s.options(v), names.Categories, table, v.definition.replicasPaths())
	if err != nil {
		return nil, err
	}
	s.endpoints = map[string]*Endpoint{"": {Storage: storages.CustomResource}}
	if storages.Status != nil {
		s.endpoints[Status] = &Endpoint{Storage: storages.Status}
		s.endpoints[""].ResetFields, s.endpoints[Status].ResetFields = v.resetFields()
	}
	if storages.Scale != nil {
		s.endpoints[Scale] = &Endpoint{Storage: storages.Scale, Body: v.definition.builtIn.versionedScale()}
	}
	return s, nil
}

// resetFields differ by release, in ways that no feature gate covers.
func (v *version) resetFields() (main, status map[fieldpath.APIVersion]*fieldpath.Set) {
	versions, ignoredByStatus := []string{v.apiVersion}, []string{"spec"}
	minor := v.definition.builtIn.release.Minor
	if minor >= 35 {
		versions = slices.Collect(maps.Keys(v.definition.versions))
	}
	if minor >= 36 {
		ignoredByStatus = append(ignoredByStatus, "metadata")
	}
	withStatus := slices.DeleteFunc(slices.Clone(versions), func(name string) bool { return v.definition.versions[name].spec.Subresources.Status == nil })
	return resetting(withStatus, Status), resetting(versions, ignoredByStatus...)
}

func (d *Definition) replicasPaths() managedfields.ResourcePathMappings {
	paths := managedfields.ResourcePathMappings{}
	for apiVersion, v := range d.versions {
		paths[apiVersion] = nil
		if scale := v.spec.Subresources.Scale; scale != nil {
			for name := range strings.SplitSeq(strings.TrimPrefix(scale.SpecReplicasPath, "."), ".") {
				paths[apiVersion] = append(paths[apiVersion], fieldpathv6.PathElement{FieldName: &name})
			}
		}
	}
	return paths
}

// versionedScale is Scale as a custom resource's storage takes it, with no internal version.
func (b *builtIn) versionedScale() *Kind {
	gvk := schema.GroupVersionKind{Group: "autoscaling", Version: "v1", Kind: "Scale"}
	scale := *b.kind(gvk)
	scale.Codec = &builtInCodec{t: scale.Type, scheme: legacyscheme.Scheme, hub: gvk.GroupVersion()}
	return &scale
}
