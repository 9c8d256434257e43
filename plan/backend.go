package plan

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
	"github.com/ssa-sim/ssa-sim/internal/deploy"
	"github.com/ssa-sim/ssa-sim/internal/mergeschema"
	"github.com/ssa-sim/ssa-sim/internal/protocol"
	"github.com/ssa-sim/ssa-sim/sim"
)

// A backend is a simulator, as package deploy uses it. It is not safe for concurrent use.
type backend struct {
	simulator *sim.Simulator
	syntax    escape.Syntax
	// usesProtocol is set if applies go as ssa-sim apply or exec sends them, and not straight to the server.
	usesProtocol bool
	// met has the objects that have been loaded from the dump, each as it was then.
	met map[api.Key]api.Object
}

func (b *backend) fork() *backend {
	forked := *b
	forked.simulator = b.simulator.Fork()
	forked.met = map[api.Key]api.Object{}
	return &forked
}

func (b *backend) Get(ctx context.Context, ref api.Ref) (api.Object, error) {
	found, err := b.simulator.GetContext(ctx, ref.GVK(), ref.Namespace, ref.Name, sim.GetOptions{})
	if apierrors.IsNotFound(err) { // A write reports an unknown kind.
		return nil, nil
	}
	return api.Unwrap(found), err
}

func (b *backend) Write(ctx context.Context, request sim.Request) (deploy.Result, error) {
	if request.Verb == sim.Apply && b.needsProtocol(request) {
		return b.applyOnStock(ctx, request)
	}
	result, err := b.simulator.DoContext(ctx, request)
	return deploy.Result{Result: result}, err
}

func (b *backend) needsProtocol(request sim.Request) bool {
	if !b.usesProtocol {
		return false
	}
	if _, unknown := b.simulator.Type(request.Object.GroupVersionKind()); unknown != nil {
		return false
	}
	live := b.met[api.RefTo(request.Object.Object).Key()]
	return protocol.HasMarkers(request.Object.Object, b.syntax) || wasInterrupted(request, live)
}

func wasInterrupted(request sim.Request, live api.Object) bool {
	asked := protocol.Request{Manager: request.Manager, Subresource: request.Subresource, Config: request.Object.Object}
	return asked.WasInterrupted(live)
}

func (b *backend) applyOnStock(ctx context.Context, request sim.Request) (deploy.Result, error) {
	server := &stockServer{backend: b, ref: api.RefTo(request.Object.Object)}
	resource, _ := meta.UnsafeGuessKindToResource(server.ref.GVK()) // It is only for errors.
	how := protocol.Request{Resource: resource.GroupResource(), Syntax: b.syntax, Default: b.simulator.Default}
	result, err := deploy.ApplyOnStock(ctx, server, request, how)
	for _, note := range server.notes {
		result.Notes = append(result.Notes, note.Text)
	}
	result.TypedNotes = server.notes
	return result, err
}

// A stockServer is one object in a simulator that is made to read no markers. It is a protocol.Server.
type stockServer struct {
	backend *backend
	ref     api.Ref
	notes   []sim.Note
}

func (s *stockServer) Get(ctx context.Context) (api.Object, error) { return s.backend.Get(ctx, s.ref) }

func (s *stockServer) Type(context.Context) (*mergeschema.Type, error) {
	t, err := s.backend.simulator.Type(s.ref.GVK())
	return (*mergeschema.Type)(t), err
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
		request.Object = api.Wrap(s.backend.syntax.Escape(patch.Body)) // An escaped apply is a stock one (rule 8).
	} else {
		request.Body, _ = json.Marshal(patch.Body) // It was decoded from JSON.
	}
	result, err := s.backend.simulator.DoContext(ctx, request)
	for _, note := range result.TypedNotes {
		if !slices.Contains(s.notes, note) {
			s.notes = append(s.notes, note)
		}
	}
	answer := api.Answer{Object: api.Unwrap(result.Object), Warnings: result.Warnings}
	answer.Created = result.Outcome == sim.Created
	return answer, err
}
