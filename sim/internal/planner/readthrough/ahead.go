package readthrough

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/internal/helmrelease"
	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
	"github.com/ssa-sim/ssa-sim/internal/kubeapi"
	"github.com/ssa-sim/ssa-sim/sim/internal/planner/apiclient"
	"github.com/ssa-sim/ssa-sim/sim/internal/planner/dump"
)

// This file guesses what a run will read, so that a cluster which is far away is asked for many things at once.

// ReadAhead starts to read what admission asks for, and some objects. Those without a namespace are in the default one.
func (s *Source) ReadAhead(ctx context.Context, defaultNamespace string, objects ...api.Ref) {
	if s.cluster.reader == nil {
		return
	}
	namespaces := sets.New[string]()
	var served []api.Ref
	for _, ref := range objects {
		if has, _ := s.HasVersion(ref.GVK()); has && ref.Validate() == nil {
			ref.Namespace = api.NamespaceOr(ref.Namespace, defaultNamespace, s.IsNamespaced(ctx, ref))
			namespaces.Insert(ref.Namespace)
			if ref.IsNamespace() {
				namespaces.Insert(ref.Name)
			}
			served = append(served, ref)
		}
	}
	forAdmission := slices.Clone(dump.Everywhere)
	for _, namespace := range sets.List(namespaces.Delete("")) {
		forAdmission = append(forAdmission, api.NamespaceRef(namespace), dump.Quotas.At(namespace, ""))
	}
	forAdmission = slices.DeleteFunc(forAdmission, func(ref api.Ref) bool { return !s.Serves(ref.GVK()) })
	s.cluster.reader.ReadAhead(apiclient.ForPlanner(ctx), forAdmission...)
	s.cluster.reader.ReadAhead(ctx, served...)
}

// readReleaseAhead takes the answer to a list. If that is the history of one release, its objects are wanted next.
func (s *Source) readReleaseAhead(ctx context.Context, listed []api.Object) {
	if s.cluster.reader == nil || len(listed) == 0 || !helmrelease.IsRecord(listed[0]) {
		return
	}
	releaseOf := func(record api.Object) string { return jsonvalue.TextAt(record, "metadata", "labels", "name") }
	release := helmrelease.Ref(api.Metadata(listed[0], "namespace"), releaseOf(listed[0]))
	isOfOther := func(record api.Object) bool { return releaseOf(record) != release.Name }
	if slices.ContainsFunc(listed, isOfOther) {
		return
	}
	if _, isUnderWay := s.cluster.releasesAhead.LoadOrStore(release, true); isUnderWay {
		return
	}
	go func() {
		history, _ := helmrelease.ReadHistory(release.Name, listed) // Helm says what is wrong with them.
		objects, _ := cmp.Or(history.Current, &helmrelease.Record{}).Refs()
		s.ReadAhead(context.WithoutCancel(ctx), release.Namespace, objects...)
	}()
}

// openAPIDocument reads each once, since some clients ask for one at each object.
func (c *Cluster) openAPIDocument(r *http.Request) (kubeapi.Document, error) {
	accept := r.Header.Values("Accept")
	read, _ := c.openAPI.LoadOrStore(fmt.Sprint(r.URL, accept), sync.OnceValues(func() (kubeapi.Document, error) {
		return c.client.Server.Document(context.WithoutCancel(r.Context()), r.URL, accept...)
	}))
	return read.(func() (kubeapi.Document, error))()
}
