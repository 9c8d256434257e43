package journal

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	kjson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/internal/helmrelease"
	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
	"github.com/ssa-sim/ssa-sim/internal/managers"
	"github.com/ssa-sim/ssa-sim/sim"
	"github.com/ssa-sim/ssa-sim/sim/internal/planner/deploy"
	"github.com/ssa-sim/ssa-sim/sim/internal/planner/dump"
)

// withManifest gives a client-side patch the manifest that it was made from. kubectl sends that along, and Helm has
// just stored it in the release's record.
func (j *Journal) withManifest(request sim.Request) sim.Request {
	if request.Verb != sim.Patch || request.Subresource != "" || request.Decoded == nil {
		return request
	}
	var manifests []api.Object
	var lastApplied api.Object
	text := jsonvalue.TextAt(request.Decoded.Object, "metadata", "annotations", corev1.LastAppliedConfigAnnotation)
	if kjson.Unmarshal([]byte(text), &lastApplied) == nil {
		manifests = append(manifests, lastApplied)
	} else {
		manifests = j.released()
	}
	target := api.RefTo(request.Object.Object)
	for _, manifest := range manifests {
		if ref := api.RefTo(manifest); ref.At(cmp.Or(ref.Namespace, target.Namespace), ref.Name) == target {
			request.Object = api.Wrap(maps.Clone(manifest))
			request.Object.SetNamespace(target.Namespace)
		}
	}
	return request
}

// histories returns what the records that were read say of each release.
func (j *Journal) histories() map[api.Ref]helmrelease.History {
	records := map[api.Ref][]api.Object{}
	for _, object := range j.source.Originals() {
		if name := jsonvalue.TextAt(object, "metadata", "labels", "name"); helmrelease.IsRecord(object) {
			release := helmrelease.Ref(api.RefTo(object).Namespace, name)
			records[release] = append(records[release], object)
		}
	}
	histories := map[api.Ref]helmrelease.History{}
	for release, objects := range records {
		histories[release], _ = helmrelease.ReadHistory(release.Name, objects) // Helm has said what is wrong with them.
	}
	return histories
}

// deadEnds returns a record for each release that Helm has read, has not written, and would refuse to upgrade.
func (j *Journal) deadEnds() (records []Record) {
	if j.newRecord != nil {
		return nil
	}
	isServed := func(ref api.Ref) bool { return j.source.Serves(ref.GVK()) }
	for release, history := range j.histories() {
		refusal := history.Refusal
		if history.Current != nil {
			previous, _ := history.Current.Objects()
			refusal = history.RemovedAPIs(previous, isServed)
		}
		if errors.As(refusal, new(*helmrelease.DeadEnd)) {
			record := Record{Ref: release, Request: sim.Request{Manager: managers.Helm}, Err: refusal, Skipped: true}
			record.Result.Outcome = sim.Rejected
			records = append(records, record)
		}
	}
	slices.SortFunc(records, func(a, b Record) int { return byName(a.Ref, b.Ref) })
	return records
}

// findTerminating also looks at the objects of a release that Helm has found unchanged, and so has not written.
func (j *Journal) findTerminating(records []Record) (found []api.Ref) {
	var wanted []api.Ref
	for _, r := range records {
		if r.Result.Object != nil && r.Result.Outcome != sim.Replaced {
			wanted = append(wanted, r.Ref)
		}
	}
	for _, object := range j.released() {
		if ref := api.RefTo(object); j.entries[ref.Key()] == nil {
			wanted = append(wanted, ref)
		}
	}
	for _, ref := range wanted {
		if api.Metadata(j.source.Original(ref), "deletionTimestamp") != "" {
			found = append(found, ref)
		}
	}
	return found
}

// A release is one of Helm's records, as far as the journal needs it.
type release struct {
	holder  api.Object
	record  *helmrelease.Record
	objects []api.Object
}

// released returns the manifests of the latest record that the run has made, with their namespaces.
func (j *Journal) released() []api.Object {
	if !jsonvalue.SameMap(j.release.holder, j.newRecord) {
		j.release = release{holder: j.newRecord}
		j.release.record, _ = helmrelease.Decode(j.newRecord) // Without it, less is explained.
		j.release.objects = j.objectsOf(j.release.record, api.Metadata(j.newRecord, "namespace"))
	}
	return j.release.objects
}

func (j *Journal) objectsOf(record *helmrelease.Record, namespace string) []api.Object {
	if record == nil {
		return nil
	}
	objects, _ := record.Objects() // Helm has read them.
	for i, object := range objects {
		ref := api.RefTo(object)
		isNamespaced := j.source.IsNamespaced(context.Background(), ref)
		objects[i] = api.InNamespace(object, api.NamespaceOr(ref.Namespace, namespace, isNamespaced))
	}
	return objects
}

// Chart returns the manifests and the hooks of the first release that the run has recorded.
func (j *Journal) Chart() []api.Object {
	j.mu.Lock()
	defer j.mu.Unlock()
	record, err := helmrelease.Decode(j.firstRecord)
	if err != nil {
		return nil
	}
	namespace := api.Metadata(j.firstRecord, "namespace")
	objects := j.objectsOf(record.WithHooks(), namespace)
	for i, object := range objects {
		if HookEvents(object) == "" {
			objects[i] = deploy.MarkedByHelm(object, record.Name, namespace)
		}
	}
	return objects
}

// MayRenderAnew reports a chart with a template that makes up values.
func (j *Journal) MayRenderAnew() bool {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.released()
	return j.release.record != nil && j.release.record.IsRandom()
}

// PreviousManifests returns those of the releases that the run has read.
func (j *Journal) PreviousManifests() (manifests []api.Object) {
	for ref, history := range j.histories() {
		manifests = append(manifests, j.objectsOf(history.Current, ref.Namespace)...)
	}
	return manifests
}

// findKept returns the objects that have left a release, and that Helm has not deleted.
func (j *Journal) findKept() (kept []api.Ref) {
	stays := sets.New[api.Key]()
	for _, object := range j.released() {
		stays.Insert(api.RefTo(object).Key())
	}
	for release, history := range j.histories() {
		isRewritten := history.Current != nil && j.entries[api.RefTo(history.Sources[0]).Key()] != nil
		if !isRewritten || !strings.Contains(history.Current.Manifest, helmrelease.PolicyAnnotation) && !j.readKept() {
			continue
		}
		for _, object := range j.objectsOf(history.Current, release.Namespace) {
			ref := api.RefTo(object)
			if j.entries[ref.Key()] == nil && !stays.Has(ref.Key()) && j.isKept(object) {
				kept = append(kept, ref)
			}
		}
	}
	slices.SortFunc(kept, byName)
	return kept
}

// readKept reports whether the run has read an object that Helm is told to keep.
func (j *Journal) readKept() bool {
	return slices.ContainsFunc(j.source.Originals(), helmrelease.IsKept)
}

func (j *Journal) isKept(manifest api.Object) bool {
	return helmrelease.IsKept(manifest) || helmrelease.IsKept(j.source.Original(api.RefTo(manifest)))
}

// HookEvents returns the annotation that makes an object a hook of Helm's or of Argo CD's, or "".
func HookEvents(object api.Object) string {
	annotations := jsonvalue.MapAt(object, "metadata", "annotations")
	return cmp.Or(jsonvalue.TextAt(annotations, dump.ArgoPrefix+"hook"), jsonvalue.TextAt(annotations, "helm.sh/hook"))
}
