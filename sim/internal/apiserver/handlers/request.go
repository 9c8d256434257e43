package handlers

import (
	"cmp"
	"context"
	"errors"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	metavalidation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/apiserver/pkg/authentication/user"

	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/sim/internal/apiserver/registry"
	"github.com/ssa-sim/ssa-sim/sim/internal/apiserver/storage"
)

// Verb is a way to write. Package sim describes them.
type Verb string

// The verbs.
const (
	Apply  Verb = "apply"
	Create Verb = "create"
	Update Verb = "update"
	Patch  Verb = "patch"
	Delete Verb = "delete"
	Mutate Verb = "mutate"
)

// Request is one write.
type Request struct {
	Verb        Verb
	Kind        schema.GroupVersionKind
	Namespace   string
	Name        string
	Subresource string

	// The body is Body, as JSON, or if that is nil Content, which the server may keep.
	Body    []byte
	Content api.Object
	// Decoded, if set, is Body without duplicate keys. It is never changed.
	Decoded   api.Object
	PatchType types.PatchType

	Manager         string
	FieldValidation string
	Force           bool
	DryRun          bool
	Deletion        metav1.DeleteOptions
	User            user.Info

	// Unserved, if set, is the kind, in a version that need not be served.
	Unserved *registry.Kind
}

// Result is valid whether or not the request failed. Its objects are shared with the store.
type Result struct {
	// Previous and Object are the stored object before and after, in the request's version. Either may be nil.
	Previous, Object api.Object
	// Refused is what a request that failed had made of the object.
	Refused api.Object
	// Response is what a server sends, if that is not Object.
	Response api.Object
	Warnings []string
	Notes    []api.Note
	// Commits are the request's part of the feed.
	Commits []storage.Commit
}

// Do carries out a request. Its error has a Status.
func (s *Server) Do(ctx context.Context, request Request) (Result, error) {
	judgement, err := s.askCluster(ctx, request)
	if err != nil {
		return Result{}, withStatus(err)
	}
	ctx, leave, err := s.enter(ctx)
	if err != nil {
		return Result{}, err
	}
	defer leave()
	var commits []storage.Commit
	untracked := false
	for {
		c := &call{Request: request, server: s, untracked: untracked, judgement: judgement}
		err := c.run(ctx)
		commits = append(commits, c.transaction.Commits...)
		switch {
		case c.transaction.Lost && ctx.Err() == nil:
			continue
		case errors.Is(err, storage.ErrTooLarge) && !untracked && request.Verb != Apply:
			untracked = true
			continue
		}
		c.explain(err)
		if err != nil {
			c.result.Refused = c.sent
		}
		c.result.Commits = commits
		return c.result, withStatus(err)
	}
}

// checkOptions mirrors upstream's validation of each verb's options.
func (r *Request) checkOptions() error {
	if r.Name == "" && (r.Verb != Create || r.Subresource != "") {
		return badRequest("metadata.name is required")
	}
	r.FieldValidation = cmp.Or(r.FieldValidation, metav1.FieldValidationStrict)
	errs := slices.Concat(
		metavalidation.ValidateFieldManager(r.Manager, field.NewPath("fieldManager")),
		metavalidation.ValidateFieldValidation(field.NewPath("fieldValidation"), r.FieldValidation))
	options := "PatchOptions"
	switch r.Verb {
	case Apply:
		if r.Manager == "" {
			errs = append(errs, field.Required(field.NewPath("fieldManager"), "is required for apply patch"))
		}
	case Patch:
		if r.Force {
			errs = append(errs, field.Forbidden(field.NewPath("force"), "may not be specified for non-apply patch"))
		}
	case Mutate:
	case Create:
		options = "CreateOptions"
	case Update:
		options = "UpdateOptions"
	case Delete:
		options = "DeleteOptions"
		errs = metavalidation.ValidateDeleteOptions(&r.Deletion)
	default:
		return badRequest("unknown verb %q", r.Verb)
	}
	return api.InvalidOptions(options, errs)
}

// authorizedVerb returns the verb as RBAC and admission know it.
func (r *Request) authorizedVerb() string {
	if r.Verb == Apply || r.Verb == Mutate {
		return string(Patch)
	}
	return string(r.Verb)
}
