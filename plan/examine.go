package plan

import (
	"cmp"
	"context"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/ssa-sim/ssa-sim/escape"
	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/marker"
	"github.com/ssa-sim/ssa-sim/merge"
	"github.com/ssa-sim/ssa-sim/sim"
)

// An Examiner finds out more about an answer than [Explain] can, by experiments on forks of a simulator.
type Examiner struct {
	// Simulator has the cluster as the request left it, and Syntax is that of its options.
	Simulator *sim.Simulator
	Syntax    escape.Syntax
	// Tool names what sent the request, if it was not ssa-sim.
	Tool string
	// WithoutExec says that the tool runs as it is, and so reads no markers.
	WithoutExec bool
}

// Examine returns the change that a request and its answer stand for.
func (e Examiner) Examine(ctx context.Context, request sim.Request, result sim.Result, err error) Change {
	change := e.explain(request, result, err)
	if err != nil {
		change.Attempted = e.attempted(ctx, request, change)
	} else {
		change.Drift = drift(api.Unwrap(change.Object), request.Manager)
	}
	return change
}

// explain advises markers even if the tool reads none, since it can be run under exec.
func (e Examiner) explain(request sim.Request, result sim.Result, err error) Change {
	kind := cmp.Or(request.Object, &unstructured.Unstructured{}).GroupVersionKind()
	t, _ := e.Simulator.Type(kind) // The request has reported an unknown kind.
	change := Explain(request, result, err, marker.Editor{Syntax: e.Syntax, Type: t})
	if !e.WithoutExec || len(change.Conflicts)+len(change.LeftBehind) == 0 {
		return change
	}
	advised := Explain(request, result, err, marker.Editor{Syntax: escape.Syntax{Prefix: e.Syntax.Prefix}, Type: t})
	change.Conflicts = advised.Conflicts
	change.LeftBehind = advised.LeftBehind
	change.Notes = append(change.Notes, e.Tool+" does not read markers. A command that runs under ssa-sim exec does.")
	return change
}

// attempted returns what a failed request would have made of the object, or nil if that cannot be told.
func (e Examiner) attempted(ctx context.Context, request sim.Request, failure Change) *unstructured.Unstructured {
	if request.Object == nil || request.Verb == sim.Delete {
		return nil
	}
	if failure.Outcome == sim.Conflict {
		request.Force = true
		request.DryRun = true
		if forced, err := e.Simulator.DoContext(ctx, request); err == nil {
			return forced.Object
		}
	}
	merged, err := e.merged(request, failure)
	if err != nil {
		return nil
	}
	if defaulted, err := e.Simulator.Default(merged); err == nil { // Otherwise the defaults would seem to go.
		return defaulted
	}
	return merged
}

// merged returns the object of a request before defaults, admission and validation.
func (e Examiner) merged(request sim.Request, failure Change) (*unstructured.Unstructured, error) {
	if request.Verb == sim.Create || request.Verb == sim.Update {
		return request.Object, nil
	}
	options := merge.Options{Manager: request.Manager, Force: true, Syntax: e.Syntax}
	return merge.Apply(failure.Type, failure.Previous, request.Object, options)
}
