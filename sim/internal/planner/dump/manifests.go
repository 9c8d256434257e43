package dump

import (
	"context"
	"slices"

	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/internal/helmrelease"
	"github.com/ssa-sim/ssa-sim/internal/kinds"
	"github.com/ssa-sim/ssa-sim/internal/parallel"
	"github.com/ssa-sim/ssa-sim/sim/internal/planner/apiclient"
)

// This file reads ahead, for a dump that must serve any tool's apply of some manifests.
// Each method fails only if the server cannot be reached.

func unlessAnswered(err error) error {
	if api.IsUnread(err) || api.IsNotServed(err) {
		return nil
	}
	return err
}

// ReadAll reads some objects and collections at once.
func (r *Reader) ReadAll(ctx context.Context, refs ...api.Ref) error {
	_, err := parallel.MapLimited(apiclient.MostInFlight, refs, func(ref api.Ref) ([]api.Object, error) {
		found, err := r.Read(ctx, Selection{Of: ref})
		return found, unlessAnswered(err)
	})
	return err
}

// ReadFor reads the live objects of some manifests, which have their namespaces set, and what admits them.
func (r *Reader) ReadFor(ctx context.Context, manifests []api.Object) error {
	if err := r.ReadAll(ctx, Everywhere...); err != nil {
		return err
	}
	_, err := parallel.MapLimited(apiclient.MostInFlight, manifests, func(config api.Object) (struct{}, error) {
		return struct{}{}, r.readForOne(ctx, config)
	})
	if err != nil {
		return err
	}
	for _, policy := range slices.Concat(manifests, r.Objects()) {
		if parameters, has := ParametersOf(policy); has {
			if err := r.ReadAll(ctx, parameters); err != nil {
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
	return r.ReadAll(ctx, needed...)
}

// AllServices names the Services of every namespace.
var AllServices = api.Ref{APIVersion: "v1", Kind: "Service"}

// HelmHistory returns what the records of a release say, or nil if they cannot be read. It keeps only the records that
// count, since each may take a megabyte. driver is the value of HELM_DRIVER.
func (r *Reader) HelmHistory(ctx context.Context, release, namespace, driver string) (*helmrelease.History, error) {
	kind, inCluster := helmrelease.KindFor(driver)
	if !inCluster {
		return nil, nil
	}
	collection := api.Ref{APIVersion: "v1", Kind: kind, Namespace: namespace}
	records, err := r.fetch(ctx, Selection{Of: collection, Labels: helmrelease.Selector(release)})
	r.mu.Lock()
	defer r.mu.Unlock()
	if err != nil {
		pattern := collection.At(namespace, helmrelease.NamePrefix(release)+"*")
		return nil, unlessAnswered(r.recordFailure(pattern, err))
	}
	history, err := helmrelease.ReadHistory(release, records)
	r.survey.HelmRelease = release
	r.keep(history.Sources...)
	return &history, err
}
