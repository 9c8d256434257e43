// Package rights judges the requests of a run as RBAC would for the user who deploys.
package rights

import (
	"context"
	"errors"
	"slices"
	"strings"

	authenticationv1 "k8s.io/api/authentication/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apiserver/pkg/authentication/serviceaccount"
	"k8s.io/apiserver/pkg/authentication/user"
	"k8s.io/apiserver/pkg/authorization/authorizer"
	"k8s.io/apiserver/pkg/endpoints/handlers/responsewriters"

	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/internal/mergeschema"
	"github.com/ssa-sim/ssa-sim/sim"
	"github.com/ssa-sim/ssa-sim/sim/internal/apiserver/listers"
	"github.com/ssa-sim/ssa-sim/sim/internal/planner/unchecked"
)

// A Deployer is the user who will run a deploy. The zero value is nobody in particular, who may do anything.
type Deployer struct {
	User string
	// Groups need not have those that every user, or every ServiceAccount, has.
	Groups []string
}

// UserInfo returns the deployer as a server authenticates it, or the zero value.
func (d Deployer) UserInfo() authenticationv1.UserInfo {
	if d.User == "" {
		return authenticationv1.UserInfo{}
	}
	groups := slices.Clone(d.Groups)
	implied := []string{user.AllAuthenticated}
	if namespace, _, err := serviceaccount.SplitUsername(d.User); err == nil {
		implied = append(serviceaccount.MakeGroupNames(namespace), implied...)
	}
	for _, group := range implied {
		if !slices.Contains(groups, group) {
			groups = append(groups, group)
		}
	}
	return authenticationv1.UserInfo{Username: d.User, Groups: groups}
}

// A Judge has upstream's authorizer decide, over a simulator's roles and bindings.
type Judge struct {
	Simulator *sim.Simulator
	// User may do anything if it has no name.
	User      authenticationv1.UserInfo
	Unchecked *unchecked.List
}

// Check returns a server's refusal of a request, or nil.
func (j Judge) Check(ctx context.Context, request authorizer.AttributesRecord) error {
	if j.User.Username == "" {
		return nil
	}
	request.User = &user.DefaultInfo{Name: j.User.Username, Groups: j.User.Groups}
	request.ResourceRequest = true
	decision, reason, err := j.Simulator.Authorize(ctx, request)
	if reason == listers.RolesUnread {
		j.Unchecked.Add("that the deployer has the permission to write, since the Roles could not be read", "")
	}
	if err != nil || decision == authorizer.DecisionAllow {
		return err
	}
	return refusal{responsewriters.ForbiddenStatusError(request, reason)}
}

// CheckObject is Check for a verb on an object or a collection. A kind that is not served is left to its own error.
func (j Judge) CheckObject(ctx context.Context, verb string, ref api.Ref, subresource string) error {
	if j.User.Username == "" {
		return nil
	}
	t, err := j.Simulator.Type(ref.GVK())
	if err != nil {
		return nil //nolint:nilerr // The request fails with it.
	}
	resource, _ := (*mergeschema.Type)(t).Catalog().Resource(ref.GVK())
	namespace := api.NamespaceOr(ref.Namespace, metav1.NamespaceDefault, resource.Namespaced)
	if ref.IsNamespace() {
		namespace = ref.Name
	}
	return j.Check(ctx, authorizer.AttributesRecord{
		Verb:        verb,
		APIGroup:    resource.Group,
		APIVersion:  resource.Version,
		Resource:    resource.Plural,
		Subresource: subresource,
		Namespace:   namespace,
		Name:        ref.Name,
	})
}

// CheckWrite also asks for the right to create, if that is what an apply would do.
func (j Judge) CheckWrite(ctx context.Context, request sim.Request) error {
	ref := api.RefTo(request.Object.Object)
	verb := string(request.Verb)
	switch {
	case request.Verb == sim.Apply:
		verb = string(sim.Patch)
	case request.Verb == sim.Create && request.Subresource == "":
		ref.Name = "" // It is not in the URL.
	}
	if err := j.CheckObject(ctx, verb, ref, request.Subresource); err != nil {
		return err
	}
	if request.Verb != sim.Apply || request.Subresource != "" || j.User.Username == "" {
		return nil
	}
	_, err := j.Simulator.Get(ctx, ref.GVK(), ref.Namespace, ref.Name, sim.GetOptions{})
	if !apierrors.IsNotFound(err) {
		return nil
	}
	return j.CheckObject(ctx, string(sim.Create), ref, "")
}

type refusal struct{ *apierrors.StatusError }

// IsRefusal reports an error of a Judge, or of the rule that nobody grants what they do not have.
func IsRefusal(err error) bool {
	return errors.As(err, new(refusal)) || IsEscalation(err)
}

// IsEscalation reports the refusal of a role or a binding that has more rights than its writer.
func IsEscalation(err error) bool {
	return apierrors.IsForbidden(err) && strings.Contains(err.Error(), "attempting to grant RBAC permissions")
}

// Note goes with each refusal.
const Note = "RBAC was the judge, by the Roles and bindings that were read. " +
	"If the cluster has another authorizer, that may allow it."
