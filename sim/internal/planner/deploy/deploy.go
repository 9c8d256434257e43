// Package deploy is what a tool does around an apply: it gives manifests their namespaces and its own metadata, puts
// them in order, adopts other managers' fields, and deletes what has left.
//
// A [Run] yields its steps in stages, and the caller carries each out on a [Backend]: package cluster on a real server,
// and package plan on a simulator. Each tool has a file of its own.
package deploy

import (
	"context"
	"errors"
	"fmt"
	"iter"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/sim"
	"github.com/ssa-sim/ssa-sim/typed"
)

// A Backend is where the requests for one object go.
type Backend interface {
	// Get returns nil for an object that does not exist.
	Get(ctx context.Context, ref api.Ref) (api.Object, error)
	// Write carries out a request. An apply reads markers. The result is valid in any case.
	Write(ctx context.Context, request sim.Request) (Result, error)
}

// Result is the answer to a write.
type Result struct {
	sim.Result
	Progress api.Progress
	// Type is the object's schema, if the write needed it.
	Type *typed.Type
}

// A Cluster answers the questions that a tool asks before it writes. An api.Unread is the answer of one that
// cannot know, and an api.NotServed the answer for a kind that it lacks.
type Cluster interface {
	// Get returns nil for an object that is known not to exist.
	Get(ctx context.Context, ref api.Ref) (api.Object, error)
	List(ctx context.Context, collection api.Ref, labelSelector string) iter.Seq2[api.Object, error]
	Resources(ctx context.Context) ([]metav1.APIResource, error)
	// IsNamespaced is true for a kind that cannot be found, whose apply will say why.
	IsNamespaced(ctx context.Context, ref api.Ref) bool
}

// A Step is all that a tool does for one object.
type Step struct {
	Manifest *Manifest
	Role     Role
	run      *Run
	action   action
}

type action func(ctx context.Context, backend Backend, m *Manifest) Report

// Do carries out the step. The steps of a stage may be done concurrently, if their objects do not affect each other.
func (s Step) Do(ctx context.Context, backend Backend) Report {
	report := s.action(ctx, backend, s.Manifest)
	report.Role = s.Role
	if report.Err != nil && !errors.Is(report.Err, api.ErrUncertain) {
		s.run.failed.Store(true)
	}
	return report
}

// A Manifest is one object of a run. It is decoded only when it is needed.
type Manifest struct {
	Ref api.Ref
	// Place says, for errors, where the manifest came from.
	Place string
	// Source is the file of a chart that it was rendered from, if that is known.
	Source string
	// ListAnnotations are nil unless the manifest is an item of a List.
	ListAnnotations map[string]any
	// Undecorated is set for an object that the tool creates without its own metadata, as Helm does the CRDs
	// of a chart's crds folder.
	Undecorated bool
	// Decode returns the object as it was written.
	Decode func() api.Object

	// LeftAlone is why the tool does not send the manifest at all, if that is known in advance.
	LeftAlone string
	// refusal is why the tool fails on the manifest before it sends it.
	refusal error
	// namedNoNamespace is set by a tool that has no default namespace.
	namedNoNamespace bool
	// repeated is set if an earlier manifest is for the same object.
	repeated bool
	// rehearsed is what the tool's dry run has shown.
	rehearsed rehearsal
}

// ManifestOf returns the manifest of an object.
func ManifestOf(object api.Object) *Manifest {
	ref := api.RefTo(object)
	place := fmt.Sprintf("%s %q", ref.Kind, ref.Name)
	return &Manifest{Ref: ref, Place: place, Decode: func() api.Object { return object }}
}

// A Role is the part that an object has in a run.
type Role int

// The roles.
const (
	// Member is an object of the input, or one that the tool deletes.
	Member Role = iota
	// WidenedParent is an ApplySet's parent before the members are written, and NarrowedParent after the pruning.
	WidenedParent
	NarrowedParent
	// Hook is an object that may be written several times, and may be gone in the end.
	Hook
	// Rehearsal is a step that only tells the tool something. It is done on a fork, and is no part of the result.
	Rehearsal
)

// A Report is what became of one object.
type Report struct {
	Ref  api.Ref
	Role Role
	// Request is the write that counts. Its Object is what the tool sent.
	Request sim.Request
	// Result has as Previous the object with the ownership that the tool's adoptions gave it.
	Result Result
	Err    error
	// WroteBeside is set if the tool also wrote to the object beside the request.
	WroteBeside bool
	// Skipped is set if the tool made no request.
	Skipped bool
}

// refusalOf returns the report of an object on which the tool fails without a request.
func refusalOf(ref api.Ref, manager string, err error) Report {
	result := Result{Result: sim.Result{Outcome: sim.Rejected}, Progress: api.NotWritten}
	if api.IsUnread(err) {
		result.Outcome = sim.Unknown
	}
	request := sim.Request{Verb: sim.Apply, Manager: manager, Object: api.Wrap(ref.Stub())}
	return Report{Ref: ref, Request: request, Result: result, Err: err, Skipped: true}
}

func badRequest(format string, args ...any) error {
	return apierrors.NewBadRequest(fmt.Sprintf(format, args...))
}
