package dump

import (
	"context"
	"slices"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/internal/kubeapi"
	"github.com/ssa-sim/ssa-sim/internal/parallel"
	"github.com/ssa-sim/ssa-sim/sim/internal/planner/apiclient"
)

// A server cannot be asked what an object owns. So a reader does as the garbage collector does, and lists the
// metadata of every kind. It does that once for a namespace, and only when an object of the cluster is deleted.

// A scan is the key of that read. Its namespace is empty for the whole cluster.
type scan struct{ namespace string }

// scanned is an object that a scan has found.
type scanned struct {
	ref     api.Ref
	owners  []metav1.OwnerReference
	tracked Tracked
}

type scanResult struct {
	found []scanned
	// failed has the kinds that could not be listed.
	failed []api.Unread
}

// Dependents returns what names an object as its owner, and what is in it if it is a Namespace.
// The error is for a Namespace of which some kind could not be listed.
func (r *Reader) Dependents(ctx context.Context, owner api.Object) (dependents []api.Ref, err error) {
	ref := api.RefTo(owner)
	uid := api.Metadata(owner, "uid")
	if ref.IsNamespace() {
		contents := r.scan(ctx, ref.Name)
		if contents.failed != nil {
			return nil, contents.failed[0]
		}
		for _, object := range contents.found {
			dependents = append(dependents, object.ref)
		}
	}
	isOwner := func(reference metav1.OwnerReference) bool { return string(reference.UID) == uid }
	for _, object := range r.scan(ctx, ref.Namespace).found {
		if slices.ContainsFunc(object.owners, isOwner) {
			dependents = append(dependents, object.ref)
		}
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.survey.Dependents == nil {
		r.survey.Dependents = map[string][]api.Ref{}
	}
	r.survey.Dependents[uid] = dependents
	return dependents, nil
}

// noDependents is the reason that a Survey gives for a kind in which dependents could not be looked for.
const noDependents = "so more may be deleted"

func (r *Reader) scan(ctx context.Context, namespace string) scanResult {
	read, _ := r.reads.LoadOrStore(scan{namespace}, sync.OnceValue(func() (all scanResult) {
		scanKind := func(kind api.Ref) (scanResult, error) { return r.scanKind(apiclient.ForPlanner(ctx), kind), nil }
		results, _ := parallel.MapLimited(apiclient.MostInFlight, r.collectable(namespace), scanKind)
		for _, result := range results {
			all.found = append(all.found, result.found...)
			all.failed = append(all.failed, result.failed...)
		}
		r.mu.Lock()
		defer r.mu.Unlock()
		for _, unread := range all.failed {
			unread.Reason += ", " + noDependents
			r.survey.Unread = append(r.survey.Unread, unread)
		}
		return all
	}))
	return read.(func() scanResult)()
}

// collectable returns one version of each kind that the garbage collector looks at, which ignores events.
func (r *Reader) collectable(namespace string) (kinds []api.Ref) {
	seen := sets.New(schema.GroupKind{Kind: "Event"}, schema.GroupKind{Group: "events.k8s.io", Kind: "Event"})
	for _, list := range r.Survey().Discovery {
		for _, resource := range list.APIResources {
			kind := api.Ref{APIVersion: list.GroupVersion, Kind: resource.Kind, Namespace: namespace}
			inScope := resource.Namespaced || namespace == ""
			if inScope && !seen.Has(kind.GroupKind()) && sets.New(resource.Verbs...).HasAll("list", "delete") {
				seen.Insert(kind.GroupKind())
				kinds = append(kinds, kind)
			}
		}
	}
	return kinds
}

func (r *Reader) scanKind(ctx context.Context, kind api.Ref) (result scanResult) {
	at, err := r.locate(ctx, kind)
	if err != nil {
		return scanResult{failed: []api.Unread{unreadFor(kind, err)}}
	}
	for object, err := range at.Each(ctx, kubeapi.Query{OnlyMetadata: true}) {
		if err != nil {
			r.noteTimeout(err)
			return scanResult{failed: []api.Unread{unreadFor(kind, err)}}
		}
		result.found = append(result.found,
			scanned{api.RefTo(object), api.Wrap(object).GetOwnerReferences(), TrackingOf(object)})
	}
	return result
}
