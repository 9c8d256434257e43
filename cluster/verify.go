package cluster

import (
	"context"
	"errors"
	"fmt"

	"github.com/ssa-sim/ssa-sim/internal/applytrace"
	"github.com/ssa-sim/ssa-sim/internal/fieldset"
	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
	"github.com/ssa-sim/ssa-sim/internal/kubeapi"
	"github.com/ssa-sim/ssa-sim/sim"
)

// explainRefills tells, for each target that has a value after the apply, a
// default, which is expected, from what the server or its admission put there.
func (c *Client) explainRefills(ctx context.Context, trace *applytrace.Trace, stored object, manager string) (notes []string, err error) {
	if trace.Refilled == nil {
		return nil, nil
	}
	version, _, _ := c.KubernetesVersion(ctx) // The default version has nearly the same defaults.
	values, defaults := fieldset.NewFinder(stored), fieldset.NewFinder(withDefaults(trace.Merged, trace.Schema, version))
	for _, path := range trace.Refilled {
		value, _ := values.Lookup(path)
		if byDefault, _ := defaults.Lookup(path); jsonvalue.Equal(value, byDefault) {
			notes = append(notes, fmt.Sprintf("%v has its default, which %s now owns.", path, manager))
		} else {
			err = errors.Join(err, fmt.Errorf("%w: the server or its admission put a value at %v", ErrClaimLost, path))
		}
	}
	return notes, err
}

// withDefaults returns the object itself if the simulator cannot load it.
func withDefaults(merged object, from *kubeapi.Schema, version string) object {
	schemas, err := encodeAll(from.Documents)
	if err != nil {
		return merged
	}
	simulator, err := sim.New(sim.Options{Schemas: schemas, KubernetesVersion: version})
	if err != nil {
		return merged
	}
	named := wrap(merged)
	if _, err := simulator.Load(named); err != nil {
		return merged
	}
	defaulted, err := simulator.Get(named.GroupVersionKind(), named.GetNamespace(), named.GetName())
	if err != nil {
		return merged
	}
	return defaulted.Object
}
