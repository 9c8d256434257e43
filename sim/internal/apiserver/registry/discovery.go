package registry

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	kubeversion "k8s.io/apimachinery/pkg/version"

	"github.com/ssa-sim/ssa-sim/internal/mergeschema"
)

// Discovery lists what is served, subresources included, in a server's order.
func (r *Registry) Discovery() (lists []metav1.APIResourceList) {
	resources := slices.DeleteFunc(slices.Clone(r.Resources()), func(resource mergeschema.Resource) bool {
		return !slices.Contains(resource.Verbs, "create")
	})
	slices.SortStableFunc(resources, func(a, b mergeschema.Resource) int {
		return cmp.Or(
			cmp.Compare(r.builtIn.Rank(a.Group), r.builtIn.Rank(b.Group)),
			strings.Compare(a.Group, b.Group),
			kubeversion.CompareKubeAwareVersionStrings(b.Version, a.Version),
			strings.Compare(a.Plural, b.Plural))
	})
	for _, resource := range resources {
		version := resource.GVK().GroupVersion().String()
		if len(lists) == 0 || lists[len(lists)-1].GroupVersion != version {
			lists = append(lists, metav1.APIResourceList{GroupVersion: version})
		}
		list := &lists[len(lists)-1]
		list.APIResources = append(list.APIResources, metav1.APIResource{
			Name:         resource.Plural,
			SingularName: cmp.Or(resource.Singular, strings.ToLower(resource.Kind)),
			Namespaced:   resource.Namespaced,
			Kind:         resource.Kind,
			Verbs:        slices.Clone(resource.Verbs),
			ShortNames:   slices.Clone(resource.ShortNames),
			Categories:   slices.Clone(resource.Categories),
		})
		list.APIResources = append(list.APIResources, r.subresources(resource)...)
	}
	return lists
}

// subresources asks the storages only in the groups that have more than status and scale, since making them takes time.
func (r *Registry) subresources(of mergeschema.Resource) (found []metav1.APIResource) {
	if of.Group == "" || of.Group == "certificates.k8s.io" {
		return r.subresourcesOfStorages(of)
	}
	verbs := []string{"get", "patch", "update"}
	if of.Scale {
		found = append(found, subresource(of, Scale, ScaleKind, verbs))
	}
	if of.Status {
		found = append(found, subresource(of, Status, of.GVK(), verbs))
	}
	if len(found) == 2 && r.builtIn.Kind(of.GVK()) == nil {
		slices.Reverse(found) // The server of custom resources lists status first.
	}
	return found
}

func (r *Registry) subresourcesOfStorages(of mergeschema.Resource) (found []metav1.APIResource) {
	kind, err := r.Kind(of.GVK())
	if err != nil {
		return nil
	}
	endpoints, _ := kind.Endpoints() // A request reports the failure.
	for _, name := range slices.Sorted(maps.Keys(endpoints)) {
		if e := endpoints[name]; name != "" {
			found = append(found, subresource(of, name, cmp.Or(e.Body, kind).GVK(), VerbsOf(e.Storage)))
		}
	}
	return found
}

func subresource(
	of mergeschema.Resource, name string, body schema.GroupVersionKind, verbs []string,
) metav1.APIResource {
	resource := metav1.APIResource{
		Name:       of.Plural + "/" + name,
		Namespaced: of.Namespaced,
		Kind:       body.Kind,
		Verbs:      verbs,
	}
	if body.GroupVersion() != of.GVK().GroupVersion() {
		resource.Group = body.Group
		resource.Version = body.Version
	}
	return resource
}
