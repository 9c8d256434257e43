// Package custom makes the kinds that are not built in: those of CRDs, around the storage of apiextensions-apiserver,
// and those of which only a merge schema is known.
package custom

import (
	"cmp"
	"fmt"
	"slices"
	"sync"

	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	structuralschema "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/defaulting"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	apiadmission "k8s.io/apiserver/pkg/admission"

	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/internal/mergeschema"
	"github.com/ssa-sim/ssa-sim/sim/internal/apiserver/registry"
	"github.com/ssa-sim/ssa-sim/sim/internal/apiserver/release"
	"github.com/ssa-sim/ssa-sim/sim/internal/apiserver/webhook"
)

// A Maker makes the custom kinds of one simulator. It is a registry.Custom.
type Maker struct {
	Release  *release.Release
	Webhooks webhook.Caller
	// Scale returns the kind that a scale subresource takes.
	Scale func() *registry.Kind
}

// A definition is a compiled CRD. It is safe for concurrent use.
type definition struct {
	maker Maker
	crd   apiextensionsv1.CustomResourceDefinition
	// versions are by apiVersion.
	versions  map[string]*version
	storage   *version
	converter func() (runtime.ObjectConvertor, error)
}

// A version is the codec of one version of a custom resource.
type version struct {
	definition *definition
	gvk        schema.GroupVersionKind
	apiVersion string
	spec       apiextensionsv1.CustomResourceDefinitionVersion
	schema     apiextensions.JSONSchemaProps
	structural *structuralschema.Structural
}

// Define compiles a CRD. It checks only what it needs, and leaves the rest to a server's validation.
func (m Maker) Define(crd api.Object) (*registry.Definition, error) {
	catalog, err := mergeschema.Load(nil, crd)
	if err != nil {
		return nil, err
	}
	d := &definition{maker: m, versions: map[string]*version{}}
	d.converter = sync.OnceValues(d.newConverter)
	defined, err := d.compile(crd, catalog)
	if err != nil {
		return nil, fmt.Errorf("CustomResourceDefinition %q: %w", api.Metadata(crd, "name"), err)
	}
	return defined, nil
}

func (d *definition) groupKind() schema.GroupKind {
	return schema.GroupKind{Group: d.crd.Spec.Group, Kind: d.crd.Spec.Names.Kind}
}

func (d *definition) compile(crd api.Object, catalog *mergeschema.Catalog) (*registry.Definition, error) {
	err := runtime.DefaultUnstructuredConverter.FromUnstructured(api.Object{"spec": crd["spec"]}, &d.crd)
	if err != nil {
		return nil, err
	}
	names := &d.crd.Spec.Names
	guess, _ := meta.UnsafeGuessKindToResource(d.groupKind().WithVersion(""))
	names.Plural = cmp.Or(names.Plural, guess.Resource)
	apiextensionsv1.SetDefaults_CustomResourceDefinitionSpec(&d.crd.Spec)
	d.crd.Name = names.Plural + "." + d.crd.Spec.Group

	defined := &registry.Definition{
		Name:     d.crd.Name,
		Kind:     d.groupKind(),
		Versions: map[string]*registry.Kind{},
	}
	for i, spec := range d.crd.Spec.Versions {
		t, err := catalog.Type(d.groupKind().WithVersion(spec.Name))
		if err != nil {
			return nil, err
		}
		v, err := d.addVersion(t, spec)
		if err != nil {
			return nil, fmt.Errorf("spec.versions[%d].schema: %w", i, err)
		}
		kind := v.kind(t, defined)
		defined.Versions[spec.Name] = kind
		if spec.Served {
			defined.Served = append(defined.Served, kind)
		}
		if spec.Served && spec.Storage && d.crd.Spec.Conversion.Strategy == apiextensionsv1.NoneConverter {
			defined.Lossless = kind
		}
	}
	return defined, nil
}

func (d *definition) addVersion(
	t *mergeschema.Type, spec apiextensionsv1.CustomResourceDefinitionVersion,
) (*version, error) {
	v := &version{definition: d, gvk: t.GVK(), apiVersion: t.APIVersion(), spec: spec}
	v.spec.Subresources = cmp.Or(spec.Subresources, &apiextensionsv1.CustomResourceSubresources{})
	source := spec.Schema.OpenAPIV3Schema
	err := apiextensionsv1.Convert_v1_JSONSchemaProps_To_apiextensions_JSONSchemaProps(source, &v.schema, nil)
	if err != nil {
		return nil, err
	}
	structural, err := structuralschema.NewStructural(&v.schema)
	if err != nil {
		return nil, err
	}
	v.structural = structural.DeepCopy() // It shares its defaults with the schema.
	d.versions[v.apiVersion] = v
	if spec.Storage || d.storage == nil {
		d.storage = v
	}
	return v, defaulting.PruneDefaults(v.structural)
}

func (v *version) kind(t *mergeschema.Type, defined *registry.Definition) *registry.Kind {
	names := v.definition.crd.Spec.Names
	resource, _ := t.Catalog().Resource(v.gvk)
	resource.Plural = names.Plural
	resource.Singular = names.Singular
	resource.ShortNames = names.ShortNames
	resource.Categories = names.Categories
	resource.Verbs = storedVerbs
	k := &registry.Kind{
		Resource:    resource,
		Type:        t,
		Codec:       v,
		Stored:      schema.GroupResource{Group: v.gvk.Group, Resource: names.Plural},
		Deprecation: v.deprecation(),
		Definition:  defined,
		FieldLabel:  v.fieldLabel,
	}
	if v.definition.maker.Release.Quirks.CELWarningsNameTheType {
		k.RewordWarning = v.withTypeForValue
	}
	k.Storages = sync.OnceValues(func() (*registry.Storages, error) { return v.newStorages(k) })
	k.Scheme = sync.OnceValue(func() apiadmission.ObjectInterfaces {
		return unstructuredScheme{k, v.definition.versions, registry.Equivalents(defined.Served)}
	})
	return k
}

func (v *version) fieldLabel(label, value string) (string, string, error) {
	if slices.Contains(v.spec.SelectableFields, apiextensionsv1.SelectableField{JSONPath: "." + label}) {
		return label, value, nil
	}
	if label == "metadata.name" || label == "metadata.namespace" {
		return label, value, nil
	}
	return "", "", fmt.Errorf("field label not supported: %s", label)
}
