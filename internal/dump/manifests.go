package dump

import (
	"context"
	"slices"

	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/internal/helmrelease"
	"github.com/ssa-sim/ssa-sim/internal/kinds"
	"github.com/ssa-sim/ssa-sim/internal/namespace"
)

// This file has what a plan of manifests needs. Each method fails only if the server cannot be reached.

func unlessAnswered(err error) error {
	if api.IsUnread(err) || api.IsNotServed(err) {
		return nil
	}
	return err
}

func (r *Reader) readAll(ctx context.Context, refs ...api.Ref) error {
	for _, ref := range refs {
		if _, err := r.Read(ctx, Selection{Of: ref}); unlessAnswered(err) != nil {
			return err
		}
	}
	return nil
}

// ReadFor reads the live objects of some manifests, which have their namespaces set, and what admits them.
func (r *Reader) ReadFor(ctx context.Context, manifests []api.Object) error {
	if err := r.readAll(ctx, Everywhere...); err != nil {
		return err
	}
	for _, config := range manifests {
		if err := r.readForOne(ctx, config); err != nil {
			return err
		}
	}
	for _, policy := range slices.Concat(manifests, r.Objects()) {
		if parameters, has := ParametersOf(policy); has {
			if err := r.readAll(ctx, parameters); err != nil {
				return err
			}
		}
	}
	return nil
}

func (r *Reader) readForOne(ctx context.Context, config api.Object) error {
	ref := api.RefTo(config)
	if ref.Validate() != nil {
		return nil //nolint:nilerr // The plan skips a hook, and refuses anything else.
	}
	live, err := r.Get(ctx, ref)
	if err := unlessAnswered(err); err != nil {
		return err
	}
	needed := slices.Concat(AdmissionNeeds(config), AdmissionNeeds(live))
	if !kinds.Reservations(live).IsSuperset(kinds.Reservations(config)) {
		needed = append(needed, AllServices) // Another Service may hold the node port or the cluster IP.
	}
	return r.readAll(ctx, needed...)
}

// AllServices names the Services of every namespace.
var AllServices = api.Ref{APIVersion: "v1", Kind: "Service"}

// ReadRelease reads the records that an upgrade reads, and the objects that it may delete.
// driver is the value of HELM_DRIVER.
func (r *Reader) ReadRelease(ctx context.Context, release, driver string) error {
	in := r.Survey().Namespace
	if err := r.readAll(ctx, api.NamespaceRef(in)); err != nil {
		return err
	}
	history, err := r.readHistory(ctx, release, driver)
	if err != nil || history.Current == nil {
		return unlessAnswered(err)
	}
	previous, err := history.Current.Objects()
	if err != nil {
		return err
	}
	for _, object := range previous {
		ref := api.RefTo(object)
		resource, unknown := r.cluster.Resource(ctx, ref.GVK())
		ref.Namespace = namespace.Or(ref.Namespace, in, unknown != nil || resource.Namespaced)
		if err := r.readAll(ctx, ref); err != nil {
			return err
		}
	}
	return nil
}

// readHistory keeps only the records that count, since each may take a megabyte.
func (r *Reader) readHistory(ctx context.Context, release, driver string) (helmrelease.History, error) {
	kind, inCluster := helmrelease.KindFor(driver)
	if !inCluster {
		return helmrelease.History{}, nil
	}
	collection := api.Ref{APIVersion: "v1", Kind: kind, Namespace: r.Survey().Namespace}
	records, err := r.fetch(ctx, Selection{Of: collection, Labels: helmrelease.Selector(release)})
	r.mu.Lock()
	defer r.mu.Unlock()
	if err != nil {
		pattern := collection.At(collection.Namespace, helmrelease.NamePrefix(release)+"*")
		return helmrelease.History{}, r.recordFailure(pattern, err)
	}
	history, err := helmrelease.ReadHistory(release, records)
	r.survey.HelmRelease = release
	r.keep(history.Sources...)
	return history, err
}
