package deploy

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/ssa-sim/ssa-sim/escape"
	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/internal/fieldset"
	"github.com/ssa-sim/ssa-sim/internal/mergeschema"
	"github.com/ssa-sim/ssa-sim/internal/protocol"
	"github.com/ssa-sim/ssa-sim/sim"
)

// Simulated is a simulator as a [Backend].
type Simulated struct {
	Simulator *sim.Simulator
	Syntax    escape.Syntax
	// UsesProtocol is set if applies go as ssa-sim apply or exec sends them, and not straight to the server.
	UsesProtocol bool
	// isStock is set if only the protocol has Syntax, and the simulator reads no markers.
	isStock bool
}

// Fork returns a backend whose writes this one does not see.
func (b Simulated) Fork() Simulated {
	b.Simulator = b.Simulator.Fork()
	return b
}

// UnderExec returns the backend for the same tool, run so that its markers are read.
func (b Simulated) UnderExec() Simulated {
	if b.Syntax.Mode == escape.Off {
		b.Syntax = escape.Syntax{Prefix: b.Syntax.Prefix}
		b.isStock = true
	}
	b.UsesProtocol = true
	return b
}

// Get returns nil for an object that does not exist.
func (b Simulated) Get(ctx context.Context, ref api.Ref) (api.Object, error) {
	found, err := b.Simulator.GetContext(ctx, ref.GVK(), ref.Namespace, ref.Name, sim.GetOptions{})
	if apierrors.IsNotFound(err) { // A write reports an unknown kind.
		return nil, nil
	}
	return api.Unwrap(found), err
}

// Write carries out a request.
func (b Simulated) Write(ctx context.Context, request sim.Request) (Result, error) {
	if request.Verb == sim.Apply && b.needsProtocol(ctx, request) {
		return b.applyOnStock(ctx, request)
	}
	result, err := b.Simulator.DoContext(ctx, request)
	return Result{Result: result}, err
}

func (b Simulated) needsProtocol(ctx context.Context, request sim.Request) bool {
	if !b.UsesProtocol {
		return false
	}
	if _, unknown := b.Simulator.Type(request.Object.GroupVersionKind()); unknown != nil {
		return false
	}
	live, _ := b.Get(ctx, api.RefTo(request.Object.Object)) // The write fails likewise.
	return protocol.HasMarkers(request.Object.Object, b.Syntax) || WasInterrupted(request, live)
}

// WasInterrupted reports an object on which an earlier apply of the same manager was cut short.
func WasInterrupted(request sim.Request, live api.Object) bool {
	asked := protocol.Request{Manager: request.Manager, Subresource: request.Subresource, Config: request.Object.Object}
	return asked.WasInterrupted(live)
}

func (b Simulated) applyOnStock(ctx context.Context, request sim.Request) (Result, error) {
	server := &stockServer{backend: b, ref: api.RefTo(request.Object.Object)}
	resource, _ := meta.UnsafeGuessKindToResource(server.ref.GVK()) // It is only for errors.
	how := protocol.Request{Resource: resource.GroupResource(), Syntax: b.Syntax, Default: b.Simulator.Default}
	result, err := ApplyOnStock(ctx, server, request, how)
	for _, note := range server.notes {
		result.Notes = append(result.Notes, note.Text)
	}
	result.TypedNotes = server.notes
	return result, err
}

// escaped returns an apply that the simulator takes as a stock server would (rule 8).
func (b Simulated) escaped(config api.Object) api.Object {
	if b.isStock {
		return config
	}
	return b.Syntax.Escape(config)
}

// A stockServer is one object in a simulator that is made to read no markers. It is a protocol.Server.
type stockServer struct {
	backend Simulated
	ref     api.Ref
	notes   []sim.Note
}

func (s *stockServer) Get(ctx context.Context) (api.Object, error) { return s.backend.Get(ctx, s.ref) }

// Type has the fields that the object has brought from a newer Kubernetes.
func (s *stockServer) Type(ctx context.Context) (*mergeschema.Type, error) {
	t, err := s.backend.Simulator.Type(s.ref.GVK())
	if err != nil {
		return nil, err
	}
	live, err := s.Get(ctx)
	return fieldset.Widen((*mergeschema.Type)(t), live), err
}

func (s *stockServer) Patch(ctx context.Context, patch api.Patch) (api.Answer, error) {
	request := sim.Request{
		Verb:            sim.Patch,
		Object:          api.Wrap(s.ref.Stub()),
		Subresource:     patch.Subresource,
		Manager:         patch.Manager,
		FieldValidation: cmp.Or(patch.FieldValidation, metav1.FieldValidationWarn),
		Force:           patch.Force,
		DryRun:          patch.DryRun,
	}
	if patch.Type == types.ApplyYAMLPatchType {
		request.Verb = sim.Apply
		request.Object = api.Wrap(s.backend.escaped(patch.Body))
	} else {
		request.Body, _ = json.Marshal(patch.Body) // It was decoded from JSON.
	}
	result, err := s.backend.Simulator.DoContext(ctx, request)
	for _, note := range result.TypedNotes {
		if !slices.Contains(s.notes, note) {
			s.notes = append(s.notes, note)
		}
	}
	answer := api.Answer{Object: api.Unwrap(result.Object), Warnings: result.Warnings}
	answer.Created = result.Outcome == sim.Created
	return answer, err
}
