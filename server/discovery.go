package server

import (
	"net/http"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/version"

	"github.com/ssa-sim/ssa-sim/internal/mergeschema"
)

func typeMeta(kind string) metav1.TypeMeta { return metav1.TypeMeta{APIVersion: "v1", Kind: kind} }

func kindOf(r metav1.APIResource) schema.GroupVersionKind {
	return schema.GroupVersionKind{Group: r.Group, Version: r.Version, Kind: r.Kind}
}

// serveDiscovery answers for all groups, for a group, or for a group and a version.
func (h *handler) serveDiscovery(w http.ResponseWriter, r *http.Request, parts []string) error {
	groups := h.groups()
	if len(parts) == 0 {
		respond(w, http.StatusOK, metav1.APIGroupList{TypeMeta: typeMeta("APIGroupList"), Groups: slices.DeleteFunc(groups, func(g metav1.APIGroup) bool { return g.Name == "" })})
		return nil
	}
	switch i := slices.IndexFunc(groups, func(g metav1.APIGroup) bool { return g.Name == parts[0] }); {
	case i < 0:
		return notFound(r)
	case len(parts) == 2:
		return h.serveResourceList(w, r, schema.GroupVersion{Group: parts[0], Version: parts[1]})
	case parts[0] == "":
		respond(w, http.StatusOK, metav1.APIVersions{TypeMeta: typeMeta("APIVersions"), Versions: []string{"v1"}})
	default:
		groups[i].TypeMeta = typeMeta("APIGroup")
		respond(w, http.StatusOK, groups[i])
	}
	return nil
}

// groups lists each group's versions, the preferred one first.
func (h *handler) groups() (groups []metav1.APIGroup) {
	for _, resource := range h.sim.Resources() {
		if len(groups) == 0 || groups[len(groups)-1].Name != resource.Group {
			groups = append(groups, metav1.APIGroup{Name: resource.Group})
		}
		group := &groups[len(groups)-1]
		if v := (metav1.GroupVersionForDiscovery{GroupVersion: kindOf(resource).GroupVersion().String(), Version: resource.Version}); !slices.Contains(group.Versions, v) {
			group.Versions = append(group.Versions, v)
			slices.SortFunc(group.Versions, func(a, b metav1.GroupVersionForDiscovery) int {
				return version.CompareKubeAwareVersionStrings(b.Version, a.Version)
			})
			group.PreferredVersion = group.Versions[0]
		}
	}
	return groups
}

// A described resource comes with the schemas that define it.
type described struct {
	metav1.APIResource
	facts   mergeschema.Resource
	catalog *mergeschema.Catalog
}

func (h *handler) describe(gv schema.GroupVersion) (all []described) {
	for _, resource := range h.sim.Resources() {
		if kindOf(resource).GroupVersion() != gv {
			continue
		}
		if t, err := h.sim.Type(kindOf(resource)); err == nil { // Its CRD may just have gone.
			d := described{APIResource: resource, catalog: (*mergeschema.Type)(t).Catalog()}
			d.facts, _ = d.catalog.Resource(kindOf(resource))
			all = append(all, d)
		}
	}
	return all
}

func (h *handler) serveResourceList(w http.ResponseWriter, r *http.Request, gv schema.GroupVersion) error {
	list := metav1.APIResourceList{TypeMeta: typeMeta("APIResourceList"), GroupVersion: gv.String()}
	for _, d := range h.describe(gv) {
		d.Group, d.Version, d.SingularName = "", "", strings.ToLower(d.Kind)
		list.APIResources = append(list.APIResources, d.APIResource)
		part := metav1.APIResource{Namespaced: d.Namespaced, Kind: d.Kind, Verbs: []string{"get", "patch", "update"}}
		part.Name = d.Name + "/status"
		if d.facts.Status {
			list.APIResources = append(list.APIResources, part)
		}
		part.Name, part.Group, part.Version, part.Kind = d.Name+"/scale", "autoscaling", "v1", "Scale"
		if d.facts.Scale {
			list.APIResources = append(list.APIResources, part)
		}
	}
	if list.APIResources == nil {
		return notFound(r)
	}
	respond(w, http.StatusOK, list)
	return nil
}
