package readthrough

import (
	"cmp"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/version"

	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/sim"
	"github.com/ssa-sim/ssa-sim/sim/internal/apihttp"
)

// noteWrite keeps track of the CRDs that the run changes.
func (f *Front) noteWrite(request sim.Request, result sim.Result, err error) {
	written := api.RefTo(api.Unwrap(cmp.Or(result.Object, result.Previous)))
	if err != nil || request.DryRun || !written.IsCRD() {
		return
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	f.redefined.Insert(schema.ParseGroupResource(written.Name))
}

// discovery returns the cluster's, with the CRDs as the run has left them.
func (f *Front) discovery() []metav1.APIResourceList {
	f.mu.Lock()
	redefined := f.redefined.Clone()
	f.mu.Unlock()
	if redefined.Len() == 0 {
		return f.survey.Discovery
	}
	only := func(list metav1.APIResourceList, wanted bool) metav1.APIResourceList {
		list.APIResources = slices.DeleteFunc(slices.Clone(list.APIResources), func(r metav1.APIResource) bool {
			plural, _, _ := strings.Cut(r.Name, "/")
			return redefined.Has(apihttp.VersionOf(list).WithResource(plural).GroupResource()) != wanted
		})
		return list
	}
	var lists []metav1.APIResourceList
	for _, list := range f.survey.Discovery {
		lists = append(lists, only(list, false))
	}
	for _, list := range f.simulator.Discovery() {
		lists = withList(lists, only(list, true))
	}
	return slices.DeleteFunc(lists, func(list metav1.APIResourceList) bool { return len(list.APIResources) == 0 })
}

// withList adds resources to their version's list, or else puts that among its group's, the most stable first.
func withList(lists []metav1.APIResourceList, added metav1.APIResourceList) []metav1.APIResourceList {
	place := len(lists)
	for i, list := range lists {
		switch has, wanted := apihttp.VersionOf(list), apihttp.VersionOf(added); {
		case has == wanted:
			lists[i].APIResources = append(list.APIResources, added.APIResources...)
			return lists
		case has.Group != wanted.Group:
		case version.CompareKubeAwareVersionStrings(has.Version, wanted.Version) > 0:
			place = i + 1
		default:
			place = min(place, i)
		}
	}
	return slices.Insert(lists, place, added)
}

// resource returns what is served now under a name.
func (f *Front) resource(asked schema.GroupVersionResource) (metav1.APIResource, bool) {
	f.mu.Lock()
	isRedefined := f.redefined.Has(asked.GroupResource())
	f.mu.Unlock()
	if isRedefined {
		return f.simulator.Resource(asked)
	}
	apiVersion := asked.GroupVersion().String()
	for _, list := range f.survey.Discovery {
		if list.GroupVersion != apiVersion {
			continue
		}
		for _, resource := range list.APIResources {
			if resource.Name == asked.Resource {
				resource.Group = asked.Group
				resource.Version = asked.Version
				return resource, true
			}
		}
	}
	return metav1.APIResource{}, false
}

// ContinueFrom serves the CRDs as another front does, whose simulator this one's is a fork of.
func (f *Front) ContinueFrom(other *Front) {
	other.mu.Lock()
	defer other.mu.Unlock()
	f.redefined = other.redefined.Clone()
}
