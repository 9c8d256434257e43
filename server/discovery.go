package server

import (
	"net/http"
	"slices"
	"strings"

	apidiscoveryv2 "k8s.io/api/apidiscovery/v2"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apiserver/pkg/endpoints"
)

func typeMeta(kind string) metav1.TypeMeta { return metav1.TypeMeta{APIVersion: "v1", Kind: kind} }

func versionOf(list metav1.APIResourceList) schema.GroupVersion {
	return schema.FromAPIVersionAndKind(list.GroupVersion, "").GroupVersion()
}

const aggregatedDiscovery = "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList"

// serveDiscovery answers for the core group or for the others: for all, for a group, or for a version.
func (h *handler) serveDiscovery(w http.ResponseWriter, r *http.Request, core bool, parts []string) error {
	wanted := strings.Join(parts, "/")
	lists := slices.DeleteFunc(h.sim.Discovery(), func(list metav1.APIResourceList) bool { return (versionOf(list).Group == "") != core })
	switch {
	case wanted == "" && strings.Contains(r.Header.Get("Accept"), aggregatedDiscovery):
		return serveAggregated(w, lists)
	case wanted == "" && core:
		respond(w, http.StatusOK, metav1.APIVersions{TypeMeta: typeMeta("APIVersions"), Versions: []string{"v1"}})
		return nil
	case wanted == "":
		respond(w, http.StatusOK, metav1.APIGroupList{TypeMeta: typeMeta("APIGroupList"), Groups: groupsOf(lists)})
		return nil
	}
	for _, list := range lists {
		if list.GroupVersion == wanted {
			list.TypeMeta = typeMeta("APIResourceList")
			respond(w, http.StatusOK, list)
			return nil
		}
	}
	for _, group := range groupsOf(lists) {
		if group.Name == wanted {
			group.TypeMeta = typeMeta("APIGroup")
			respond(w, http.StatusOK, group)
			return nil
		}
	}
	return notFound(r)
}

func groupsOf(lists []metav1.APIResourceList) (groups []metav1.APIGroup) {
	for _, list := range lists {
		gv := versionOf(list)
		version := metav1.GroupVersionForDiscovery{GroupVersion: list.GroupVersion, Version: gv.Version}
		if len(groups) == 0 || groups[len(groups)-1].Name != gv.Group {
			groups = append(groups, metav1.APIGroup{Name: gv.Group, PreferredVersion: version})
		}
		groups[len(groups)-1].Versions = append(groups[len(groups)-1].Versions, version)
	}
	return groups
}

func serveAggregated(w http.ResponseWriter, lists []metav1.APIResourceList) error {
	all := apidiscoveryv2.APIGroupDiscoveryList{TypeMeta: metav1.TypeMeta{APIVersion: "apidiscovery.k8s.io/v2", Kind: "APIGroupDiscoveryList"}}
	for _, list := range lists {
		gv := versionOf(list)
		for i := range list.APIResources {
			if resource := &list.APIResources[i]; resource.Version == "" {
				resource.Group, resource.Version = gv.Group, gv.Version
			}
		}
		resources, err := endpoints.ConvertGroupVersionIntoToDiscovery(list.APIResources)
		if err != nil {
			return err
		}
		if len(all.Items) == 0 || all.Items[len(all.Items)-1].Name != gv.Group {
			all.Items = append(all.Items, apidiscoveryv2.APIGroupDiscovery{ObjectMeta: metav1.ObjectMeta{Name: gv.Group}})
		}
		group := &all.Items[len(all.Items)-1]
		group.Versions = append(group.Versions, apidiscoveryv2.APIVersionDiscovery{Version: gv.Version, Resources: resources, Freshness: apidiscoveryv2.DiscoveryFreshnessCurrent})
	}
	w.Header().Set("Content-Type", aggregatedDiscovery)
	respond(w, http.StatusOK, all)
	return nil
}
