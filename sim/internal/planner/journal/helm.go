package journal

import (
	"cmp"
	"errors"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	kjson "k8s.io/apimachinery/pkg/util/json"

	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/internal/helmrelease"
	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
	"github.com/ssa-sim/ssa-sim/internal/managers"
	"github.com/ssa-sim/ssa-sim/sim"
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
	} else if record, err := helmrelease.Decode(j.newRecord); err == nil {
		manifests, _ = record.Objects() // Without them, less is explained.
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
	if record, err := helmrelease.Decode(j.newRecord); err == nil {
		objects, _ := record.Objects() // Without them, less is found.
		for _, object := range objects {
			ref := api.RefTo(object)
			ref.Namespace = cmp.Or(ref.Namespace, api.Metadata(j.newRecord, "namespace"))
			if j.entries[ref.Key()] == nil {
				wanted = append(wanted, ref)
			}
		}
	}
	for _, ref := range wanted {
		if api.Metadata(j.source.Original(ref), "deletionTimestamp") != "" {
			found = append(found, ref)
		}
	}
	return found
}
