package deploy

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"

	authenticationv1 "k8s.io/api/authentication/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/ssa-sim/ssa-sim/escape"
	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/internal/fieldset"
	"github.com/ssa-sim/ssa-sim/internal/mergeschema"
	"github.com/ssa-sim/ssa-sim/internal/protocol"
	"github.com/ssa-sim/ssa-sim/sim"
)

// Markers says who reads the markers of a tool's applies. The server never does.
type Markers int

const (
	// AsData is for a tool that runs as it is, so that the server stores or refuses its markers.
	AsData Markers = iota
	// ByProtocol is for ssa-sim apply, and for a tool under ssa-sim exec.
	ByProtocol
)

// Simulated is a stock simulator as a [Backend].
type Simulated struct {
	Simulator *sim.Simulator
	Markers   Markers
	// Syntax is that of the protocol.
	Syntax escape.Syntax
	// User makes the requests that name none but the administrator. It may be the zero value.
	User authenticationv1.UserInfo
}

// ReadSyntax returns the syntax in which applies are read.
func (b Simulated) ReadSyntax() escape.Syntax {
	if b.Markers == AsData {
		return escape.Syntax{Mode: escape.Off, Prefix: b.Syntax.Prefix}
	}
	return b.Syntax
}

// Fork returns a backend whose writes this one does not see. It is for experiments, which need no Pods.
func (b Simulated) Fork() Simulated {
	b.Simulator = b.Simulator.ForkWithoutWorkloads()
	return b
}

// UnderExec returns the backend for the same tool, run so that its markers are read.
func (b Simulated) UnderExec() Simulated {
	if b.Syntax.Mode == escape.Off {
		b.Syntax = escape.Syntax{Prefix: b.Syntax.Prefix}
	}
	b.Markers = ByProtocol
	return b
}

// Get returns nil for an object that does not exist.
func (b Simulated) Get(ctx context.Context, ref api.Ref) (api.Object, error) {
	found, err := b.Simulator.Get(ctx, ref.GVK(), ref.Namespace, ref.Name, sim.GetOptions{})
	if apierrors.IsNotFound(err) { // A write reports an unknown kind.
		return nil, nil
	}
	return api.Unwrap(found), err
}

// Write carries out a request.
func (b Simulated) Write(ctx context.Context, request sim.Request) (Result, error) {
	if IsByDeployer(request) {
		request.User = b.User
	}
	if request.Verb == sim.Apply && b.Markers == ByProtocol && b.knowsKind(request) {
		return b.applyOnStock(ctx, request)
	}
	result, err := b.Simulator.Do(ctx, request)
	return Result{Result: result}, err
}

// IsByDeployer is false for a request in which a script impersonates somebody.
func IsByDeployer(request sim.Request) bool {
	return request.User.Username == "" || request.User.UID == api.AdministratorUID
}

// knowsKind leaves the error for an unknown kind to the simulator.
func (b Simulated) knowsKind(request sim.Request) bool {
	_, err := b.Simulator.Type(request.Object.GroupVersionKind())
	return err == nil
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
	result.Notes = append(result.Notes, server.notes...)
	result.Affected = server.affected
	return result, err
}

// A stockServer is one object in a stock simulator. It is a protocol.Server.
type stockServer struct {
	backend  Simulated
	ref      api.Ref
	notes    []sim.Note
	affected []*unstructured.Unstructured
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

// KnownType is nil, since a simulator needs no request for Type.
func (*stockServer) KnownType() *mergeschema.Type { return nil }

func (s *stockServer) Patch(ctx context.Context, patch api.Patch) (api.Answer, error) {
	request := sim.Request{
		Verb:            sim.Patch,
		Object:          api.Wrap(s.ref.Stub()),
		Subresource:     patch.Subresource,
		Manager:         patch.Manager,
		FieldValidation: cmp.Or(patch.FieldValidation, metav1.FieldValidationWarn),
		Force:           patch.Force,
		DryRun:          patch.DryRun,
		User:            s.backend.User,
	}
	if patch.Type == types.ApplyYAMLPatchType {
		request.Verb = sim.Apply
		request.Object = api.Wrap(patch.Body)
	} else {
		request.Body, _ = json.Marshal(patch.Body) // It was decoded from JSON.
	}
	result, err := s.backend.Simulator.Do(ctx, request)
	s.affected = append(s.affected, result.Affected...)
	for _, note := range result.Notes {
		if !slices.Contains(s.notes, note) {
			s.notes = append(s.notes, note)
		}
	}
	answer := api.Answer{Object: api.Unwrap(result.Object), Warnings: result.Warnings}
	answer.Created = result.Outcome == sim.Created
	return answer, err
}
