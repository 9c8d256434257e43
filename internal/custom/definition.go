// Package custom has the rules of the kinds that CustomResourceDefinitions define.
package custom

import (
	"cmp"
	"fmt"
	"strings"
	"sync"

	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	structuralschema "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/defaulting"
	"k8s.io/apimachinery/pkg/api/meta"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	kubeversion "k8s.io/apimachinery/pkg/version"
	"k8s.io/utils/ptr"

	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
	"github.com/ssa-sim/ssa-sim/internal/rules"
	"github.com/ssa-sim/ssa-sim/internal/shape"
)

// Definition is an installed CustomResourceDefinition. It is safe for concurrent use.
type Definition struct {
	crd      apiextensionsv1.CustomResourceDefinition
	versions map[string]*version // by apiVersion
	storage  *version
	// Served are the versions that clients may use.
	Served []*rules.Kind
}

// New compiles a CRD. It checks only what it needs, and leaves the rest to a
// server's validation.
func New(document rules.Object) (*Definition, error) {
	catalog, err := shape.Load(nil, document)
	if err != nil {
		return nil, err
	}
	d := &Definition{versions: map[string]*version{}}
	if err := d.compile(document, catalog); err != nil {
		return nil, fmt.Errorf("CustomResourceDefinition %q: %w", jsonvalue.TextAt(document, "metadata", "name"), err)
	}
	return d, nil
}

// GroupKind names the kind that d defines.
func (d *Definition) GroupKind() schema.GroupKind {
	return schema.GroupKind{Group: d.crd.Spec.Group, Kind: d.crd.Spec.Names.Kind}
}

func (d *Definition) compile(document rules.Object, catalog *shape.Catalog) error {
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(rules.Object{"spec": document["spec"]}, &d.crd); err != nil {
		return err
	}
	scaling := map[string][]string{}
	for i, spec := range d.crd.Spec.Versions {
		gvk := d.GroupKind().WithVersion(spec.Name)
		t, err := catalog.Type(gvk)
		if err != nil {
			return err
		}
		v := &version{definition: d, gvk: gvk, apiVersion: t.APIVersion(), subresources: cmp.Or(spec.Subresources, &apiextensionsv1.CustomResourceSubresources{})}
		if err := v.compile(spec.Schema.OpenAPIV3Schema); err != nil {
			return fmt.Errorf("spec.versions[%d].schema: %w", i, err)
		}
		if d.versions[v.apiVersion] = v; spec.Storage || d.storage == nil {
			d.storage = v
		}
		if scaling[v.apiVersion] = nil; v.subresources.Scale != nil {
			scaling[v.apiVersion] = splitPath(v.subresources.Scale.SpecReplicasPath)
		}
		if spec.Served {
			kind := v.kind(t, scaling)
			kind.Deprecation = d.deprecation(spec)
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
	v.strategies = sync.OnceValues(v.newStrategies)
	return defaulting.PruneDefaults(v.structural)
}

// A version holds the rules of one version of a custom kind.
type version struct {
	definition   *Definition
	gvk          schema.GroupVersionKind
	apiVersion   string
	schema       apiextensions.JSONSchemaProps
	structural   *structuralschema.Structural
	subresources *apiextensionsv1.CustomResourceSubresources
	// strategies are made when first needed, because CEL rules are slow to compile.
	strategies func() (map[string]strategy, error)
}

func (v *version) kind(t *shape.Type, scaling map[string][]string) *rules.Kind {
	names := v.definition.crd.Spec.Names
	resource, _ := t.Catalog().Resource(v.gvk)
	guess, _ := meta.UnsafeGuessKindToResource(v.gvk)
	resource.Plural = cmp.Or(resource.Plural, guess.Resource)
	resource.Verbs, resource.ShortNames, resource.Categories = rules.AllVerbs, names.ShortNames, names.Categories
	kind := &rules.Kind{Resource: resource, Type: t, Rules: v, ValidName: apivalidation.NameIsDNSSubdomain, Custom: true, NeedsVersion: true}
	if resource.Status {
		// Only the request's version is named, so an entry in another one is not spared.
		kind.Resets("", []string{rules.Status}, v.apiVersion)
		kind.Resets(rules.Status, []string{"spec"}, v.apiVersion)
	}
	if scale := v.subresources.Scale; scale != nil {
		kind.Scaling = &rules.Scaling{Spec: scaling, Status: splitPath(scale.StatusReplicasPath), Selector: func(object rules.Object) string {
			if scale.LabelSelectorPath == nil {
				return ""
			}
			return jsonvalue.TextAt(object, splitPath(*scale.LabelSelectorPath)...)
		}}
	}
	return kind
}

func splitPath(jsonPath string) []string {
	return strings.Split(strings.TrimPrefix(jsonPath, "."), ".")
}
