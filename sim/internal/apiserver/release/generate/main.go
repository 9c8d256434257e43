// Command generate writes the schemas of the APIs that are off by default, from the source that go.mod names.
package main

import (
	"bytes"
	"cmp"
	"encoding/json"
	"maps"
	"os"
	"slices"
	"strings"

	apiextensionsopenapi "k8s.io/apiextensions-apiserver/pkg/generated/openapi"
	"k8s.io/apimachinery/pkg/runtime/schema"
	kjson "k8s.io/apimachinery/pkg/util/json"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	apirest "k8s.io/apiserver/pkg/registry/rest"
	aggregatoropenapi "k8s.io/kube-aggregator/pkg/generated/openapi"
	"k8s.io/kube-openapi/pkg/common"
	"k8s.io/kube-openapi/pkg/validation/spec"
	"k8s.io/kubernetes/pkg/controlplane"
	generatedopenapi "k8s.io/kubernetes/pkg/generated/openapi"

	"github.com/ssa-sim/ssa-sim/internal/mergeschema"
	"github.com/ssa-sim/ssa-sim/sim/internal/apiserver/builtin"
	"github.com/ssa-sim/ssa-sim/sim/internal/apiserver/registry"
	"github.com/ssa-sim/ssa-sim/sim/internal/apiserver/release"
	"github.com/ssa-sim/ssa-sim/sim/internal/apiserver/storage"
)

func main() {
	newest := release.All[len(release.All)-1]
	everything, err := newest.Customized(map[string]bool{"AllAlpha": true, "AllBeta": true}, nil)
	utilruntime.Must(err)
	defer everything.Hold()()
	utilruntime.Must(generate("optional.schemas"))
}

func generate(file string) error {
	definitions := map[string]common.OpenAPIDefinition{}
	reference := func(name string) spec.Ref { return spec.MustCreateRef("#/components/schemas/" + name) }
	for _, source := range []common.GetOpenAPIDefinitions{
		generatedopenapi.GetOpenAPIDefinitions,
		apiextensionsopenapi.GetOpenAPIDefinitions,
		aggregatoropenapi.GetOpenAPIDefinitions,
	} {
		maps.Copy(definitions, source(reference))
	}
	resources, err := servedResources()
	if err != nil {
		return err
	}
	var archive bytes.Buffer
	err = mergeschema.WriteArchive(&archive, resources, func(name string) (found map[string]any, ok bool) {
		definition, ok := definitions[name]
		encoded, err := json.Marshal(definition.Schema)
		utilruntime.Must(cmp.Or(err, kjson.Unmarshal(encoded, &found)))
		delete(found, common.ExtensionV2Schema)
		mergeschema.DropDescriptions(found)
		return found, ok
	})
	if err != nil {
		return err
	}
	return os.WriteFile(file, archive.Bytes(), 0o644)
}

// servedResources asks the storages of the versions that are off by default.
func servedResources() ([]mergeschema.Resource, error) {
	config := controlplane.DefaultAPIResourceConfigSource()
	var versions []schema.GroupVersion
	for version, enabled := range config.GroupVersionConfigs {
		if !enabled && builtin.HasGroup(version.Group) {
			versions = append(versions, version)
		}
	}
	config.EnableVersions(versions...)
	found := map[string]mergeschema.Resource{}
	for _, version := range versions {
		storages, err := builtin.NewStorages(version.Group, config,
			storage.Options{Made: func(schema.GroupResource, *storage.Backend) {}})
		if err != nil {
			return nil, err
		}
		served := storages[version.Version]
		for path, s := range served {
			resource, err := describe(builtin.KindOf(s, version))
			if err != nil {
				return nil, err
			}
			key := resource.GVK().String()
			if !strings.Contains(path, "/") {
				addFacts(&resource, path, served)
			} else if _, known := found[key]; known {
				continue
			}
			found[key] = resource
		}
	}
	return slices.SortedFunc(maps.Values(found), func(a, b mergeschema.Resource) int {
		return strings.Compare(a.GVK().String(), b.GVK().String())
	}), nil
}

func describe(gvk schema.GroupVersionKind) (mergeschema.Resource, error) {
	object, err := builtin.SchemeOf(gvk.Group).New(gvk)
	if err != nil {
		return mergeschema.Resource{}, err
	}
	name := object.(interface{ OpenAPIModelName() string }).OpenAPIModelName()
	return mergeschema.Resource{Group: gvk.Group, Version: gvk.Version, Kind: gvk.Kind, Definition: name}, nil
}

// addFacts completes a resource from the storages of its version.
func addFacts(resource *mergeschema.Resource, plural string, served map[string]apirest.Storage) {
	s := served[plural]
	resource.Plural = plural
	resource.Namespaced = s.(apirest.Scoper).NamespaceScoped()
	resource.Verbs = registry.VerbsOf(s)
	resource.Status = served[plural+"/status"] != nil
	resource.Scale = served[plural+"/scale"] != nil
	if named, ok := s.(apirest.ShortNamesProvider); ok {
		resource.ShortNames = named.ShortNames()
	}
	if categorised, ok := s.(apirest.CategoriesProvider); ok {
		resource.Categories = categorised.Categories()
	}
}
