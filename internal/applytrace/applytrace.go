// Package applytrace lets package cluster see more of an apply than package
// transport can put in an HTTP response, as net/http/httptrace does for a connection.
package applytrace

import (
	"context"
	"errors"

	"sigs.k8s.io/structured-merge-diff/v4/fieldpath"

	"github.com/ssa-sim/ssa-sim/internal/kubeapi"
)

// Progress says how much of an apply reached the cluster.
type Progress int

// The states that an apply can end in.
const (
	NotWritten Progress = iota
	Written
	PartlyWritten
	PerhapsWritten
)

// ErrClaimLost is wrapped by the error for a target that the server did not keep unset or claimed.
var ErrClaimLost = errors.New("the claim did not hold")

// A Trace is filled in as an apply goes on.
type Trace struct {
	Progress Progress
	// Previous is the object as the apply found it, or nil.
	Previous map[string]any
	Created  bool
	Warnings []string
	// Schema is set if the apply needed it, and then Merged is the result before the server's defaults.
	Schema *kubeapi.Schema
	Merged map[string]any
	// Refilled are the targets at which the stored object has a value.
	Refilled []fieldpath.Path
	// Err is the failure, which the response has only as a Status.
	Err error
}

type key struct{}

// With returns a context whose apply fills in trace.
func With(ctx context.Context, trace *Trace) context.Context {
	return context.WithValue(ctx, key{}, trace)
}

// From returns the trace of a context, or nil.
func From(ctx context.Context) *Trace {
	trace, _ := ctx.Value(key{}).(*Trace)
	return trace
}
