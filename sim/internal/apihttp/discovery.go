// Package apihttp has the parts of the Kubernetes HTTP API that need no objects: URLs, errors and discovery.
package apihttp

import (
	"net/http"
	"slices"
	"strings"

	apidiscoveryv2 "k8s.io/api/apidiscovery/v2"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apiserver/pkg/endpoints"
	apirequest "k8s.io/apiserver/pkg/endpoints/request"
)

const aggregated = "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList"

func typeMeta(kind string) metav1.TypeMeta { return metav1.TypeMeta{APIVersion: "v1", Kind: kind} }

// VersionOf returns the group and version of a list.
func VersionOf(list metav1.APIResourceList) schema.GroupVersion {
	return schema.FromAPIVersionAndKind(list.GroupVersion, "").GroupVersion()
}

// IsDiscovery reports a request for no resource under /api or /apis.
func IsDiscovery(info *apirequest.RequestInfo) bool {
	root, _, _ := strings.Cut(strings.Trim(info.Path, "/"), "/")
	return !info.IsResourceRequest && (root == "api" || root == "apis")
}

// ServeDiscovery answers for all groups, for one, or for one version. The lists must be in a server's order. It returns
// false, and sends nothing, for a group or a version that they lack.
func ServeDiscovery(w http.ResponseWriter, r *http.Request, lists []metav1.APIResourceList) bool {
	root, wanted, _ := strings.Cut(strings.Trim(r.URL.Path, "/"), "/")
	isCore := root == "api"
	lists = slices.DeleteFunc(slices.Clone(lists), func(list metav1.APIResourceList) bool {
		return (VersionOf(list).Group == "") != isCore
	})
	switch {
	case wanted != "":
		return serveOne(w, lists, wanted)
	case strings.Contains(r.Header.Get("Accept"), aggregated):
		serveAggregated(w, lists)
	case isCore:
		Respond(w, http.StatusOK, metav1.APIVersions{TypeMeta: typeMeta("APIVersions"), Versions: []string{"v1"}})
	default:
		Respond(w, http.StatusOK, metav1.APIGroupList{TypeMeta: typeMeta("APIGroupList"), Groups: groupsOf(lists)})
	}
	return true
}

func serveOne(w http.ResponseWriter, lists []metav1.APIResourceList, groupOrVersion string) bool {
	for _, list := range lists {
		if list.GroupVersion == groupOrVersion {
			list.TypeMeta = typeMeta("APIResourceList")
			Respond(w, http.StatusOK, list)
			return true
		}
	}
	for _, group := range groupsOf(lists) {
		if group.Name == groupOrVersion {
			group.TypeMeta = typeMeta("APIGroup")
			Respond(w, http.StatusOK, group)
			return true
		}
	}
	return false
}

func groupsOf(lists []metav1.APIResourceList) (groups []metav1.APIGroup) {
	for _, list := range lists {
		gv := VersionOf(list)
		version := metav1.GroupVersionForDiscovery{GroupVersion: list.GroupVersion, Version: gv.Version}
		if len(groups) == 0 || groups[len(groups)-1].Name != gv.Group {
			groups = append(groups, metav1.APIGroup{Name: gv.Group, PreferredVersion: version})
		}
		group := &groups[len(groups)-1]
		group.Versions = append(group.Versions, version)
	}
	return groups
}

func serveAggregated(w http.ResponseWriter, lists []metav1.APIResourceList) {
	var all apidiscoveryv2.APIGroupDiscoveryList
	all.SetGroupVersionKind(apidiscoveryv2.SchemeGroupVersion.WithKind("APIGroupDiscoveryList"))
	for _, list := range lists {
		gv := VersionOf(list)
		resources, err := endpoints.ConvertGroupVersionIntoToDiscovery(withVersions(list))
		if err != nil {
			RespondWithError(w, err)
			return
		}
		if len(all.Items) == 0 || all.Items[len(all.Items)-1].Name != gv.Group {
			all.Items = append(all.Items, apidiscoveryv2.APIGroupDiscovery{
				ObjectMeta: metav1.ObjectMeta{Name: gv.Group},
			})
		}
		group := &all.Items[len(all.Items)-1]
		group.Versions = append(group.Versions, apidiscoveryv2.APIVersionDiscovery{
			Version:   gv.Version,
			Resources: resources,
			Freshness: apidiscoveryv2.DiscoveryFreshnessCurrent,
		})
	}
	w.Header().Set("Content-Type", aggregated)
	Respond(w, http.StatusOK, all)
}

// withVersions returns the resources of a list, each with the group and version of its kind.
func withVersions(list metav1.APIResourceList) []metav1.APIResource {
	resources := slices.Clone(list.APIResources)
	for i := range resources {
		if resources[i].Version == "" {
			resources[i].Group = VersionOf(list).Group
			resources[i].Version = VersionOf(list).Version
		}
	}
	return resources
}

// KindOf returns the kind of a resource that has its group and version filled in.
func KindOf(r metav1.APIResource) schema.GroupVersionKind {
	return schema.GroupVersionKind{Group: r.Group, Version: r.Version, Kind: r.Kind}
}
