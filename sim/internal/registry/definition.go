package registry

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
	kubeversion "k8s.io/apimachinery/pkg/version"
	apiadmission "k8s.io/apiserver/pkg/admission"
	"k8s.io/utils/ptr"

	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
	"github.com/ssa-sim/ssa-sim/internal/mergeschema"
)

// Definition is an installed CustomResourceDefinition. It is safe for concurrent use.
type Definition struct {
	name      string
	crd       apiextensionsv1.CustomResourceDefinition
	builtIn   *builtIn
	versions  map[string]*version // by apiVersion
	storage   *version
	converter func() (runtime.ObjectConvertor, error)
	// Served are the versions that clients may use, and Versions has them all by name.
	Served   []*Kind
	Versions map[string]*Kind
	// Terminating is set once the CRD is marked for deletion.
	Terminating bool
}

// define compiles a CRD. It checks only what it needs, and leaves the rest to a server's validation.
func (r *Registry) define(document Object) (*Definition, error) {
	catalog, err := mergeschema.Load(nil, document)
	if err != nil {
		return nil, err
	}
	d := &Definition{builtIn: r.builtIn, versions: map[string]*version{}, Versions: map[string]*Kind{}, Terminating: jsonvalue.At(document, "metadata", "deletionTimestamp") != nil}
	if err := d.compile(document, catalog); err != nil {
		return nil, fmt.Errorf("CustomResourceDefinition %q: %w", jsonvalue.TextAt(document, "metadata", "name"), err)
	}
	d.converter = sync.OnceValues(func() (runtime.ObjectConvertor, error) { return d.newConverter(r.webhooks) })
	return d, nil
}

// GroupKind names the kind that d defines.
func (d *Definition) GroupKind() schema.GroupKind {
	return schema.GroupKind{Group: d.crd.Spec.Group, Kind: d.crd.Spec.Names.Kind}
}

func (d *Definition) compile(document Object, catalog *mergeschema.Catalog) error {
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(Object{"spec": document["spec"]}, &d.crd); err != nil {
		return err
	}
	names := &d.crd.Spec.Names
	guess, _ := meta.UnsafeGuessKindToResource(d.GroupKind().WithVersion(""))
	names.Plural = cmp.Or(names.Plural, guess.Resource)
	apiextensionsv1.SetDefaults_CustomResourceDefinitionSpec(&d.crd.Spec)
	d.name = names.Plural + "." + d.crd.Spec.Group
	d.crd.Name = d.name
	for i, spec := range d.crd.Spec.Versions {
		gvk := d.GroupKind().WithVersion(spec.Name)
		t, err := catalog.Type(gvk)
		if err != nil {
			return err
		}
		v := &version{definition: d, gvk: gvk, apiVersion: t.APIVersion(), spec: spec}
		v.spec.Subresources = cmp.Or(spec.Subresources, &apiextensionsv1.CustomResourceSubresources{})
		if err := v.compile(spec.Schema.OpenAPIV3Schema); err != nil {
			return fmt.Errorf("spec.versions[%d].schema: %w", i, err)
		}
		d.versions[v.apiVersion] = v
		kind := v.kind(t)
		d.Versions[spec.Name] = kind
		if spec.Storage || d.storage == nil {
			d.storage = v
		}
		if spec.Served {
			d.Served = append(d.Served, kind)
		}
	}
	return nil
}

func (d *Definition) deprecation(spec apiextensionsv1.CustomResourceDefinitionVersion) string {
	if !spec.Deprecated || spec.DeprecationWarning != nil {
		return ptr.Deref(spec.DeprecationWarning, "")
	}
	best := spec.Name
	for _, other := range d.crd.Spec.Versions {
		if other.Served && !other.Deprecated && kubeversion.CompareKubeAwareVersionStrings(other.Name, best) > 0 {
			best = other.Name
		}
	}
	kind := d.GroupKind()
	warning := fmt.Sprintf("%s/%s %s is deprecated", kind.Group, spec.Name, kind.Kind)
	if best != spec.Name {
		warning += fmt.Sprintf("; use %s/%s %s", kind.Group, best, kind.Kind)
	}
	return warning
}

func (v *version) compile(source *apiextensionsv1.JSONSchemaProps) (err error) {
	if err := apiextensionsv1.Convert_v1_JSONSchemaProps_To_apiextensions_JSONSchemaProps(source, &v.schema, nil); err != nil {
		return err
	}
	if v.structural, err = structuralschema.NewStructural(&v.schema); err != nil {
		return err
	}
	v.structural = v.structural.DeepCopy() // It shares its defaults with the schema.
	return defaulting.PruneDefaults(v.structural)
}

// A version is the codec of one version of a custom resource.
type version struct {
	definition *Definition
	gvk        schema.GroupVersionKind
	apiVersion string
	spec       apiextensionsv1.CustomResourceDefinitionVersion
	schema     apiextensions.JSONSchemaProps
	structural *structuralschema.Structural
}

func (v *version) kind(t *mergeschema.Type) *Kind {
	d, names := v.definition, v.definition.crd.Spec.Names
	resource, _ := t.Catalog().Resource(v.gvk)
	resource.Plural, resource.Singular, resource.Verbs, resource.ShortNames, resource.Categories = names.Plural, names.Singular, storedVerbs, names.ShortNames, names.Categories
	k := &Kind{Resource: resource, Type: t, Codec: v, Stored: schema.GroupResource{Group: v.gvk.Group, Resource: names.Plural}, Deprecation: d.deprecation(v.spec), Definition: d}
	k.FieldLabel = func(label, value string) (string, string, error) {
		if slices.Contains(v.spec.SelectableFields, apiextensionsv1.SelectableField{JSONPath: "." + label}) {
			return label, value, nil
		}
		return runtime.DefaultMetaV1FieldSelectorConversion(label, value)
	}
	k.served = sync.OnceValues(func() (*served, error) { return v.serve(k) })
	k.Scheme = sync.OnceValue(func() apiadmission.ObjectInterfaces { return unstructuredScheme{k, equivalents(d.Served)} })
	return k
}
