package sim

import (
	"cmp"
	"context"
	"errors"

	authenticationv1 "k8s.io/api/authentication/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apiserver/pkg/authentication/user"

	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
	"github.com/ssa-sim/ssa-sim/internal/mergeschema"
	"github.com/ssa-sim/ssa-sim/merge"
	"github.com/ssa-sim/ssa-sim/sim/internal/handlers"
	"github.com/ssa-sim/ssa-sim/sim/internal/registry"
)

// Do carries out a request, as an administrator. See [Simulator.DoContext].
func (s *Simulator) Do(request Request) (Result, error) {
	return s.DoContext(context.Background(), request)
}

// DoContext carries out a request. A request that fails changes nothing, and its error
// has a Status, which package k8s.io/apimachinery/pkg/api/errors understands. For
// a conflict it is a [*merge.ConflictError]. The result is valid in any case.
//
// The context bounds the calls to webhooks, and the attempts when other writes keep coming first.
func (s *Simulator) DoContext(ctx context.Context, request Request) (Result, error) {
	if s == nil || ctx == nil {
		return Result{Outcome: Rejected}, errNil
	}
	internal, err := s.translate(request)
	if err != nil {
		return Result{Outcome: Rejected}, err
	}
	answer, err := s.server.Do(ctx, internal)
	s.controllers.Settle(ctx, answer.Commits)
	result := Result{Previous: s.handOut(answer.Previous), Warnings: answer.Warnings}
	for _, note := range answer.Notes {
		result.add(note)
	}
	switch {
	case errors.As(err, new(*merge.ConflictError)):
		result.Outcome = Conflict
	case err != nil:
		result.Outcome = Rejected
	default:
		s.complete(&result, request, answer)
	}
	return result, err
}

var errNil = apierrors.NewBadRequest("the simulator or the context is nil")

func (s *Simulator) complete(result *Result, request Request, answer handlers.Result) {
	result.Object, result.Response = s.handOut(answer.Object), s.handOut(answer.Response)
	switch {
	case request.Verb == Delete:
		result.Outcome = Deleted
	case answer.Previous == nil || request.Verb == Create && answer.Object != nil:
		result.Outcome = Created
	case answer.Object == nil && request.Verb == Create: // An eviction.
		result.Outcome = Deleted
	case answer.Object == nil: // The last finalizer went.
		result.Outcome, result.Object = Configured, result.Response
	case api.Unchanged(answer.Previous, answer.Object):
		result.Outcome = Unchanged
	default:
		result.Outcome = Configured
	}
	if request.Subresource == registry.Scale {
		result.Scale = result.Response
	}
	// A CRD or a deleted object is given back as the controllers left it, so that callers need not wait for them.
	awaitsControllers := mergeschema.IsCRD(answer.Object) || result.Outcome == Deleted && answer.Object != nil
	if awaitsControllers && answer.Commits != nil {
		s.readAgain(result)
	}
	if result.Outcome == Deleted && result.Object != nil {
		result.add(Note{Kind: Explanation, Text: "The object stays, marked for deletion, " +
			"until its finalizers are removed and its grace period is cut to 0."})
	}
}

// readAgain gives a result the object as it is now. The response stays the one that a server would have sent.
func (s *Simulator) readAgain(result *Result) {
	written := result.Object
	result.Object, _ = s.Get(written.GroupVersionKind(), written.GetNamespace(), written.GetName()) // It may have gone.
	if result.Object == nil {
		result.Response = cmp.Or(result.Response, written)
	}
}

// translate checks what a URL would, and takes a copy of the object.
func (s *Simulator) translate(request Request) (handlers.Request, error) {
	if request.Object == nil {
		return handlers.Request{}, apierrors.NewBadRequest("the request has no object")
	}
	copied, err := jsonvalue.Copy(request.Object.Object)
	if err != nil {
		return handlers.Request{}, apierrors.NewBadRequest("the object is not JSON: " + err.Error())
	}
	content := jsonvalue.MapAt(copied)
	r, err := handlers.Identify(content)
	if err != nil {
		return r, err
	}
	switch _, err := s.server.StoredKind(r.Kind); {
	case request.Verb == Review && err == nil:
		return r, apierrors.NewBadRequest(r.Kind.Kind + " is stored, and is no review")
	case request.Verb == Review:
		request.Verb = Create
	case apierrors.IsMethodNotSupported(err):
		return r, err
	}
	if request.Subresource == registry.Scale {
		scale := map[string]any{"apiVersion": "autoscaling/v1", "kind": "Scale", "metadata": content["metadata"]}
		if replicas, ok := jsonvalue.MapAt(content, "spec")["replicas"]; ok {
			scale["spec"] = map[string]any{"replicas": replicas}
		}
		content = scale
	}
	r.Verb, r.Subresource, r.Body, r.Content, r.PatchType = handlers.Verb(request.Verb), request.Subresource, request.Body, content, request.PatchType
	r.Manager, r.FieldValidation, r.Force, r.DryRun, r.User = request.Manager, request.FieldValidation, request.Force, request.DryRun, userOf(request.User)
	r.Deletion = metav1.DeleteOptions{Preconditions: &request.Preconditions, GracePeriodSeconds: request.GracePeriodSeconds}
	if policy := cmp.Or(request.PropagationPolicy, s.propagation); policy != "" {
		r.Deletion.PropagationPolicy = &policy
	}
	return r, nil
}

func userOf(info authenticationv1.UserInfo) user.Info {
	if info.Username == "" {
		return &user.DefaultInfo{Name: "admin", Groups: []string{user.SystemPrivilegedGroup, user.AllAuthenticated}}
	}
	who := &user.DefaultInfo{Name: info.Username, UID: info.UID, Groups: info.Groups, Extra: map[string][]string{}}
	for key, values := range info.Extra {
		who.Extra[key] = values
	}
	return who
}

// handOut returns a copy that is the caller's own, unless results are to be shared, or nil.
func (s *Simulator) handOut(object map[string]any) *unstructured.Unstructured {
	if object == nil {
		return nil
	}
	if !s.shareResults {
		object = jsonvalue.Clone(object).(map[string]any)
	}
	return &unstructured.Unstructured{Object: object}
}

// StatusOf returns the Status that a server sends for an error of this package.
func StatusOf(err error) metav1.Status { return api.StatusOf(err) }
