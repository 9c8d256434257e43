package waits

import (
	"cmp"
	"net/http"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	apirequest "k8s.io/apiserver/pkg/endpoints/request"

	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/sim"
)

// unfinished returns the objects of a read that a tool would go on waiting for.
func (g *Guard) unfinished(r *http.Request, info *apirequest.RequestInfo) (found []*unstructured.Unstructured) {
	kind, isSimulated := g.kindOf(info)
	if !isSimulated {
		return nil
	}
	var objects []*unstructured.Unstructured
	if info.Verb == "get" {
		// If this fails, so does the client's own read.
		object, _ := g.simulator.Get(r.Context(), kind, info.Namespace, info.Name, sim.GetOptions{})
		objects = append(objects, object)
	} else if list, err := g.simulator.List(r.Context(), kind, info.Namespace, metav1.ListOptions{
		LabelSelector: r.URL.Query().Get("labelSelector"),
		FieldSelector: r.URL.Query().Get("fieldSelector"),
	}); err == nil {
		for i := range list.Items {
			objects = append(objects, &list.Items[i])
		}
	}
	for _, object := range objects {
		if object != nil && !sim.IsFinished(object) {
			found = append(found, object)
		}
	}
	return found
}

func (g *Guard) kindOf(info *apirequest.RequestInfo) (schema.GroupVersionKind, bool) {
	asked := schema.GroupVersionResource{Group: info.APIGroup, Version: info.APIVersion, Resource: info.Resource}
	resource, isSimulated := g.simulator.Resource(asked)
	return asked.GroupVersion().WithKind(resource.Kind), isSimulated
}

// remember notes the problems of the workloads that a read is about, and returns those workloads. A rollback, or the
// deletion of a hook, would leave no trace of them.
func (g *Guard) remember(info *apirequest.RequestInfo) (workloads []api.Ref) {
	kind, _ := g.kindOf(info)
	if !sim.IsWorkload(kind) {
		return nil
	}
	for _, problem := range g.simulator.Problems() {
		ref := problem.Workload
		isMeant := ref.GroupKind() == kind.GroupKind() &&
			ref.At(cmp.Or(info.Namespace, ref.Namespace), cmp.Or(info.Name, ref.Name)) == ref
		if !isMeant {
			continue
		}
		workloads = append(workloads, ref)
		if problem.IsCertain {
			g.mu.Lock()
			g.awaited[ref] = problem
			g.mu.Unlock()
		}
	}
	return workloads
}

// timeOut leaves alone the workloads that the client has shown no interest in.
func (g *Guard) timeOut(r *http.Request, info *apirequest.RequestInfo) {
	meant := g.remember(info)
	for _, object := range g.unfinished(r, info) {
		if slices.Contains(meant, api.RefTo(object.Object)) {
			g.simulator.TimeOut(r.Context(), object)
		}
	}
}
