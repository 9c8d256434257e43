package custom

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
	apirest "k8s.io/apiserver/pkg/registry/rest"
	"k8s.io/kube-openapi/pkg/validation/spec"
	"sigs.k8s.io/structured-merge-diff/v4/fieldpath"
	fieldpathv6 "sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/ssa-sim/ssa-sim/sim/internal/apiserver/registry"
	"github.com/ssa-sim/ssa-sim/sim/internal/apiserver/storage"
)

// storedVerbs are those of a kind that can be read and written in every way.
var storedVerbs = []string{"create", "delete", "deletecollection", "get", "list", "patch", "update", "watch"}

// storageOptions put a backend beneath a storage, and note it in storages.
func storageOptions(storages *registry.Storages, codec storage.Codec) storage.Options {
	return storage.Options{
		Codec: func(schema.GroupResource) storage.Codec { return codec },
		Made:  func(_ schema.GroupResource, backend *storage.Backend) { storages.Backend = backend },
	}
}

// newStorages mirrors upstream's crdHandler.getOrCreateServingInfoFor.
func (v *version) newStorages(k *registry.Kind) (*registry.Storages, error) {
	whole, ofStatus, err := v.newValidators()
	if err != nil {
		return nil, err
	}
	strategy := customresource.NewStrategy(
		unstructuredTyper, k.Resource.Namespaced, v.gvk, whole, ofStatus, v.structural,
		(*apiextensions.CustomResourceSubresourceStatus)(v.spec.Subresources.Status),
		(*apiextensions.CustomResourceSubresourceScale)(v.spec.Subresources.Scale),
		v.spec.SelectableFields)

	storages := &registry.Storages{}
	names := v.definition.crd.Spec.Names
	singular := schema.GroupResource{Group: v.gvk.Group, Resource: names.Singular}
	made, err := customresource.NewStorage(
		k.Stored, singular, v.gvk, v.gvk.GroupVersion().WithKind(names.ListKind), strategy,
		storageOptions(storages, v), names.Categories, v.table(), v.definition.replicasPaths())
	if err != nil {
		return nil, err
	}

	main := &registry.Endpoint{Storage: made.CustomResource}
	storages.Endpoints = map[string]*registry.Endpoint{"": main}
	if made.Status != nil {
		status := &registry.Endpoint{Storage: made.Status}
		main.ResetFields, status.ResetFields = v.resetFields()
		storages.Endpoints[registry.Status] = status
	}
	if made.Scale != nil {
		storages.Endpoints[registry.Scale] = &registry.Endpoint{Storage: made.Scale, Body: v.definition.maker.Scale()}
	}
	return storages, nil
}

func (v *version) newValidators() (whole, ofStatus validation.SchemaValidator, err error) {
	whole, err = v.newValidator(&v.schema)
	status, hasStatus := v.schema.Properties[registry.Status]
	if err == nil && hasStatus {
		ofStatus, err = v.newValidator(&status)
	}
	return whole, ofStatus, err
}

func (v *version) newValidator(source *apiextensions.JSONSchemaProps) (validation.SchemaValidator, error) {
	from := v.definition.maker.Release
	converted := &spec.Schema{}
	err := validation.ConvertJSONSchemaPropsWithPostProcess(source, converted, func(s *spec.Schema) error {
		if from.Quirks.IgnoresNumberFormats && (s.Type.Contains("integer") || s.Type.Contains("number")) {
			s.Format = ""
		}
		return validation.StripUnsupportedFormatsPostProcessorForVersion(from.Compatibility())(s)
	})
	return validation.NewSchemaValidatorFromOpenAPI(converted), err
}

func (v *version) table() apirest.TableConvertor {
	columns := v.spec.AdditionalPrinterColumns
	if len(columns) == 0 {
		columns = []apiextensionsv1.CustomResourceColumnDefinition{
			{Name: "Age", Type: "date", JSONPath: ".metadata.creationTimestamp"},
		}
	}
	table, _ := tableconvertor.New(columns) // It then has the columns that are sound, as on a server.
	return table
}

// resetFields returns what the main resource and its status do not write.
func (v *version) resetFields() (main, status map[fieldpath.APIVersion]*fieldpath.Set) {
	quirks := v.definition.maker.Release.Quirks
	versions := slices.Collect(maps.Keys(v.definition.versions))
	if quirks.ResetsFieldsInOneVersion {
		versions = []string{v.apiVersion}
	}
	ignoredByStatus := []string{"spec", "metadata"}
	if quirks.StatusOwnsMetadata {
		ignoredByStatus = []string{"spec"}
	}
	withStatus := slices.DeleteFunc(slices.Clone(versions), func(apiVersion string) bool {
		return v.definition.versions[apiVersion].spec.Subresources.Status == nil
	})
	return registry.Resetting(withStatus, registry.Status), registry.Resetting(versions, ignoredByStatus...)
}

func (d *definition) replicasPaths() managedfields.ResourcePathMappings {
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
