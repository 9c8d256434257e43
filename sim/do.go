package sim

import (
	"cmp"
	"context"
	"errors"

	authenticationv1 "k8s.io/api/authentication/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apiserver/pkg/authentication/user"

	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
	"github.com/ssa-sim/ssa-sim/internal/mergeschema"
	"github.com/ssa-sim/ssa-sim/merge"
	"github.com/ssa-sim/ssa-sim/sim/internal/apiserver/handlers"
	"github.com/ssa-sim/ssa-sim/sim/internal/apiserver/registry"
	"github.com/ssa-sim/ssa-sim/sim/internal/apiserver/storage"
)

// Do carries out a request. A request that fails changes no object, and its error
// has a Status, which package k8s.io/apimachinery/pkg/api/errors understands. For
// a conflict it is a [*merge.ConflictError]. The result is valid in any case.
//
// The context bounds the calls to webhooks, and the attempts when other writes keep coming first.
func (s *Simulator) Do(ctx context.Context, request Request) (Result, error) {
	internal, err := s.translate(ctx, request)
	if err != nil {
		return Result{Outcome: Rejected}, err
	}
	answer, err := s.server.Do(ctx, internal)
	caused, notes := s.controllers.Settle(ctx, internal, answer)
	result := Result{Previous: s.handOut(answer.Previous), Warnings: answer.Warnings}
	result.Affected = s.affected(answer.Commits, caused)
	result.Notes = append(answer.Notes, notes...)
	switch {
	case errors.As(err, new(*merge.ConflictError)):
		result.Outcome = Conflict
	case err != nil:
		result.Outcome = Rejected
		result.Refused = s.handOut(answer.Refused)
	default:
		s.complete(ctx, &result, request, answer)
	}
	return result, err
}

func (s *Simulator) complete(ctx context.Context, result *Result, request Request, answer handlers.Result) {
	result.Object = s.handOut(answer.Object)
	result.Response = s.handOut(answer.Response)
	switch {
	case request.Verb == Delete:
		result.Outcome = Deleted
	case answer.Previous == nil || request.Verb == Create && answer.Object != nil:
		result.Outcome = Created
	case answer.Object == nil && request.Verb == Create: // An eviction.
		result.Outcome = Deleted
	case answer.Object == nil: // The last finalizer went.
		result.Outcome = Configured
		result.Object = result.Response
	case api.Unchanged(answer.Previous, answer.Object):
		result.Outcome = Unchanged
	default:
		result.Outcome = Configured
	}
	// A CRD or a deleted object is given back as the controllers left it, so that callers need not wait for them.
	awaitsControllers := mergeschema.IsCRD(answer.Object) || result.Outcome == Deleted && answer.Object != nil
	if awaitsControllers && answer.Commits != nil {
		s.readAgain(ctx, result)
	}
	if result.Outcome == Deleted && result.Object != nil {
		result.Notes = append(result.Notes, Note{Kind: Explanation, Text: "The object stays, marked for deletion, " +
			"until its finalizers are removed and its grace period is cut to 0."})
	}
}

// affected returns each object, other than the request's own, as it was before the controllers first wrote it.
func (s *Simulator) affected(own, caused []storage.Commit) (objects []*unstructured.Unstructured) {
	if len(caused) == 0 {
		return nil
	}
	seen := sets.New[storage.Key]()
	for _, commit := range own {
		seen.Insert(commit.Key)
	}
	for _, commit := range caused {
		if commit.Before != nil && !seen.Has(commit.Key) {
			objects = append(objects, s.handOut(commit.Before.Content))
		}
		seen.Insert(commit.Key)
	}
	return objects
}

// readAgain gives a result the object as it is now. The response stays the one that a server would have sent.
func (s *Simulator) readAgain(ctx context.Context, result *Result) {
	written := result.Object
	// It may have gone.
	result.Object, _ = s.Get(ctx, written.GroupVersionKind(), written.GetNamespace(), written.GetName(), GetOptions{})
	if result.Object == nil {
		result.Response = cmp.Or(result.Response, written)
	}
}

// translate checks what a URL would, and takes a copy of the object.
func (s *Simulator) translate(ctx context.Context, request Request) (handlers.Request, error) {
	if request.Object == nil {
		return handlers.Request{}, apierrors.NewBadRequest("the request has no object")
	}
	copied, err := jsonvalue.Copy(request.Object.Object)
	if err != nil {
		return handlers.Request{}, apierrors.NewBadRequest("the object is not JSON: " + err.Error())
	}
	content := jsonvalue.MapAt(copied)
	target, err := handlers.Identify(content)
	if err != nil {
		return handlers.Request{}, err
	}
	verb, err := s.verbFor(ctx, request.Verb, target)
	if request.Subresource == registry.Scale {
		content = scaleOf(content)
	}
	deletion := metav1.DeleteOptions{
		Preconditions:      &request.Preconditions,
		GracePeriodSeconds: request.GracePeriodSeconds,
	}
	if policy := cmp.Or(request.PropagationPolicy, s.propagation); policy != "" {
		deletion.PropagationPolicy = &policy
	}
	return handlers.Request{
		Verb:            verb,
		Kind:            target.GVK(),
		Namespace:       target.Namespace,
		Name:            target.Name,
		Subresource:     request.Subresource,
		Body:            request.Body,
		Decoded:         api.Unwrap(request.Decoded),
		Content:         content,
		PatchType:       request.PatchType,
		Manager:         request.Manager,
		FieldValidation: request.FieldValidation,
		Force:           request.Force,
		DryRun:          request.DryRun,
		Deletion:        deletion,
		User:            userOf(request.User),
	}, err
}

// verbFor refuses a review of a kind that is stored, and any other request for a kind that is not.
func (s *Simulator) verbFor(ctx context.Context, verb Verb, target api.Ref) (handlers.Verb, error) {
	_, err := s.server.StoredKind(ctx, target.GVK())
	switch {
	case verb == Review && err == nil:
		return "", apierrors.NewBadRequest(target.Kind + " is stored, and is no review")
	case verb == Review:
		return handlers.Create, nil
	case apierrors.IsMethodNotSupported(err):
		return "", err
	}
	return verb, nil
}

func scaleOf(object api.Object) api.Object {
	scale := api.Object{"apiVersion": "autoscaling/v1", "kind": "Scale", "metadata": object["metadata"]}
	if replicas, ok := jsonvalue.MapAt(object, "spec")["replicas"]; ok {
		scale["spec"] = api.Object{"replicas": replicas}
	}
	return scale
}

func userOf(info authenticationv1.UserInfo) user.Info {
	if info.Username == "" {
		groups := []string{user.SystemPrivilegedGroup, user.AllAuthenticated}
		return &user.DefaultInfo{Name: api.Administrator, UID: api.AdministratorUID, Groups: groups}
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
