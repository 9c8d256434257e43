// Package readthrough lets a simulator stand in for a cluster that is only read.
//
// A [Source] gives the simulator the objects of an [Origin], which is a live cluster or a dump, and keeps track of
// what could not be told. A [Front] serves the simulator with the cluster's own version, discovery and OpenAPI.
package readthrough

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/version"
	"k8s.io/utils/ptr"

	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/internal/apihttp"
	"github.com/ssa-sim/ssa-sim/internal/dump"
	"github.com/ssa-sim/ssa-sim/internal/helmrelease"
	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
	"github.com/ssa-sim/ssa-sim/internal/mergeschema"
	"github.com/ssa-sim/ssa-sim/sim"
)

// An Origin is a cluster, or what was once read of one. A *dump.Reader is one.
type Origin interface {
	// Read fails with an api.Unread if it is not known what exists.
	Read(context.Context, dump.Selection) ([]api.Object, error)
	Describe(context.Context, schema.GroupVersionKind) ([]api.Object, error)
	Dependents(ctx context.Context, owner api.Object) ([]api.Ref, error)
	Survey() dump.Survey
}

// offline is a dump as an Origin.
type offline struct {
	dump   *dump.Dump
	survey dump.Survey
}

// Offline returns the Origin for a dump. One that was not taken for a command lacks discovery, and is taken to serve
// the built-in kinds and its CRDs.
func Offline(d *dump.Dump, kubernetesVersion string) (Origin, error) {
	o := offline{d, ptr.Deref(d.Survey, dump.Survey{})}
	o.survey.KubernetesVersion = cmp.Or(kubernetesVersion, o.survey.KubernetesVersion)
	if o.survey.DiscoveryInOrder {
		return o, nil
	}
	if o.survey.Discovery != nil {
		builtIn, err := sim.New(sim.Options{KubernetesVersion: o.survey.KubernetesVersion})
		if err != nil {
			return nil, err
		}
		o.survey.Discovery = inUsualOrder(o.survey.Discovery, builtIn.Discovery())
		return o, nil
	}
	options := sim.Options{KubernetesVersion: o.survey.KubernetesVersion, Schemas: d.SchemaDocuments()}
	for crd := range d.Select(api.CRDRef(""), labels.Everything()) {
		options.Schemas = append(options.Schemas, crd.Document.JSON)
	}
	simulator, err := sim.New(options)
	if err != nil {
		return nil, err
	}
	o.survey.Discovery = simulator.Discovery()
	return o, nil
}

// inUsualOrder sorts the discovery of an older dump as a server does: the built-in groups in their own order, then the
// others by name, and in each group the most stable version first.
func inUsualOrder(lists, builtIn []metav1.APIResourceList) []metav1.APIResourceList {
	rank := func(group string) uint {
		isOfGroup := func(list metav1.APIResourceList) bool { return apihttp.VersionOf(list).Group == group }
		return uint(slices.IndexFunc(builtIn, isOfGroup)) // The -1 of another group comes last.
	}
	return slices.SortedFunc(slices.Values(lists), func(first, second metav1.APIResourceList) int {
		a, b := apihttp.VersionOf(first), apihttp.VersionOf(second)
		return cmp.Or(
			cmp.Compare(rank(a.Group), rank(b.Group)),
			strings.Compare(a.Group, b.Group),
			version.CompareKubeAwareVersionStrings(b.Version, a.Version),
		)
	})
}

func (o offline) Survey() dump.Survey { return o.survey }

func (o offline) Read(_ context.Context, selection dump.Selection) (found []api.Object, err error) {
	ref := selection.Of
	selector, err := labels.Parse(selection.Labels)
	if err != nil {
		return nil, err
	}
	if o.dump.Survey == nil && !o.dump.Covers(ref) {
		return nil, api.Unread{What: ref, Reason: "the dump lacks its kind"}
	}
	if err := o.dump.CheckSelected(selection); err != nil {
		return nil, err
	}
	if entry := o.dump.Find(ref); entry != nil {
		found = append(found, entry.Object())
	} else if ref.Name == "" {
		for entry := range o.dump.Select(ref, selector) { // The simulator applies a field selector.
			found = append(found, entry.Object())
		}
	}
	if i := slices.IndexFunc(found, o.isUselessRecord); i >= 0 {
		const reason = "an earlier ssa-sim has redacted it beyond Helm's use: take the dump again"
		return nil, api.Unread{What: api.RefTo(found[i]), Reason: reason}
	}
	return found, nil
}

func (o offline) isUselessRecord(object api.Object) bool {
	if !o.survey.Redacted || !helmrelease.IsRecord(object) {
		return false
	}
	record, err := helmrelease.Decode(object)
	return err == nil && record.LacksChart()
}

func (o offline) Describe(_ context.Context, gvk schema.GroupVersionKind) ([]api.Object, error) {
	for entry := range o.dump.Select(api.CRDRef(""), labels.Everything()) {
		if crd := entry.Object(); mergeschema.DefinedKind(crd) == gvk.GroupKind() {
			return []api.Object{crd}, nil
		}
	}
	documents := slices.DeleteFunc(slices.Clone(o.survey.Schemas), func(document api.Object) bool {
		paths := slices.Collect(maps.Keys(jsonvalue.MapAt(document, "paths")))
		return len(paths) == 0 || !strings.HasPrefix(paths[0], "/apis/"+gvk.Group+"/")
	})
	if len(documents) == 0 {
		return nil, api.Unread{What: api.NewRef(gvk, "", "")}
	}
	return documents, nil
}

func (o offline) Dependents(_ context.Context, owner api.Object) ([]api.Ref, error) {
	dependents, wasRead := o.survey.Dependents[api.Metadata(owner, "uid")]
	if !wasRead {
		return nil, api.Unread{What: api.RefTo(owner), Reason: "the dump was not taken for its deletion"}
	}
	return dependents, nil
}
