package conformance

import (
	"context"
	"fmt"
	"reflect"
	goruntime "runtime"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/ssa-sim/ssa-sim/cluster"
	"github.com/ssa-sim/ssa-sim/escape"
	"github.com/ssa-sim/ssa-sim/marker"
	"github.com/ssa-sim/ssa-sim/merge"
	"github.com/ssa-sim/ssa-sim/plan"
	"github.com/ssa-sim/ssa-sim/scenario"
	"github.com/ssa-sim/ssa-sim/server"
	"github.com/ssa-sim/ssa-sim/sim"
	"github.com/ssa-sim/ssa-sim/simtest"
	"github.com/ssa-sim/ssa-sim/transport"
	"github.com/ssa-sim/ssa-sim/typed"
)

// apidiff does not see a field that stops being promoted, so this names those that programs may use.
//
//nolint:staticcheck // Deprecated names are released too.
var _ = func(
	change plan.Change, options plan.Options, cover plan.CoverOptions, provenance plan.Provenance,
	batch cluster.Batch, report cluster.Report, result cluster.Result,
) {
	_ = change.Result
	_ = change.Outcome
	_ = change.Object
	_ = change.Scale
	_ = change.Previous
	_ = change.Warnings
	_ = change.Notes
	_ = change.Findings
	_ = change.Conflicts
	_ = change.Gained
	_ = change.Taken
	_ = change.Shared
	_ = change.Unset
	_ = change.GivenUp
	_ = change.Pruned
	_ = change.LeftBehind
	_ = options.Options
	_ = options.Schemas
	_ = options.Syntax
	_ = options.Clock
	_ = cover.Options
	_ = cover.Schemas
	_ = cover.Syntax
	_ = cover.Clock
	_ = cover.Manager
	_ = cover.Force
	_ = cover.Namespace
	_ = cover.EnforceNamespace
	_ = cover.Untracked
	_ = cover.HelmRelease
	_ = cover.ApplySet
	_ = cover.ShowSecrets
	_ = provenance.Ownership
	_ = provenance.Path
	_ = provenance.Owners
	_ = provenance.Absent
	_ = batch.Options
	_ = batch.Manager
	_ = batch.Force
	_ = batch.DryRun
	_ = batch.Subresource
	_ = batch.Syntax
	_ = result.Result
	_ = result.Outcome
	_ = result.Object
	_ = result.Scale
	_ = result.Previous
	_ = result.Warnings
	_ = result.Notes
	_ = report.Result.Result
	_ = report.Progress
	_ = report.Type
	_ = report.Outcome
	_ = report.Object
	_ = report.Scale
	_ = report.Previous
	_ = report.Warnings
	_ = report.Notes
}

// Every exported function, and every method of these values, is called with zero arguments.
func TestNothingPanicsOnNil(t *testing.T) {
	simulator := newSimulator(t)
	client, err := cluster.New(stockSimulator(t))
	require.NoError(t, err)
	functions := map[string]reflect.Value{}
	for _, f := range []reflect.Value{
		reflect.ValueOf(cluster.New), reflect.ValueOf(Compare), reflect.ValueOf(typed.Load),
		reflect.ValueOf(scenario.Load), reflect.ValueOf(server.New), reflect.ValueOf(merge.Apply),
		reflect.ValueOf(merge.Update), reflect.ValueOf(merge.Mutate), reflect.ValueOf(sim.StatusOf),
		reflect.ValueOf(marker.Embed), reflect.ValueOf(marker.Expand), reflect.ValueOf(marker.Strip),
		reflect.ValueOf(marker.FromApplyConfiguration), reflect.ValueOf(marker.Read),
		reflect.ValueOf(marker.IsValue), reflect.ValueOf(marker.IsItem),
		reflect.ValueOf(marker.IsSilent), reflect.ValueOf(plan.Run), reflect.ValueOf(plan.Cover),
		reflect.ValueOf(plan.Audit), reflect.ValueOf(plan.Reassign), //nolint:staticcheck // They were released.
		reflect.ValueOf(plan.Blame), reflect.ValueOf(plan.Trace), //nolint:staticcheck // They were released.
		reflect.ValueOf(simtest.New), reflect.ValueOf(simtest.Start),
		reflect.ValueOf(plan.Explain), reflect.ValueOf(plan.Mask),
		reflect.ValueOf(transport.Wrapper(transport.Options{})),
	} {
		functions[goruntime.FuncForPC(f.Pointer()).Name()] = f
	}
	for i, receiver := range []reflect.Value{
		reflect.ValueOf(simulator),
		reflect.ValueOf((*sim.Simulator)(nil)), reflect.ValueOf(client),
		reflect.ValueOf((*cluster.Client)(nil)),
		reflect.ValueOf((*simtest.Cluster)(nil)),
		reflect.ValueOf(&simtest.Cluster{}),
		reflect.ValueOf((*typed.Schemas)(nil)),
		reflect.ValueOf((*scenario.Scenario)(nil)),
		reflect.ValueOf(marker.Editor{}),
		reflect.ValueOf(escape.Syntax{}),
		reflect.ValueOf(&scenario.Scenario{Objects: []*unstructured.Unstructured{nil}}),
		reflect.ValueOf(plan.Change{
			Result: sim.Result{Outcome: sim.Rejected},
			Target: plan.Target{APIVersion: "v1", Kind: "Secret"},
		}),
	} {
		for method, f := range receiver.Methods() {
			functions[fmt.Sprint(i, receiver.Type(), ".", method.Name)] = f
		}
	}
	for name, f := range functions {
		for _, ctx := range []context.Context{nil, t.Context()} {
			var arguments []reflect.Value
			for parameter := range f.Type().Ins() {
				switch {
				case parameter == reflect.TypeFor[context.Context]() && ctx != nil:
					arguments = append(arguments, reflect.ValueOf(ctx))
				case f.Type().IsVariadic() && len(arguments) == f.Type().NumIn()-1:
					arguments = append(arguments, reflect.Zero(parameter.Elem()))
				default:
					arguments = append(arguments, reflect.Zero(parameter))
				}
			}
			assert.NotPanics(t, func() { f.Call(arguments) }, name)
		}
	}
}
