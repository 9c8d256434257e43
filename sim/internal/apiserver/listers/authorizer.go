package listers

import (
	"context"
	"slices"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apiserver/pkg/authentication/user"
	"k8s.io/apiserver/pkg/authorization/authorizer"
	"k8s.io/kubernetes/plugin/pkg/auth/authorizer/rbac"
	"k8s.io/kubernetes/plugin/pkg/auth/authorizer/rbac/bootstrappolicy"

	"github.com/ssa-sim/ssa-sim/sim/internal/apiserver/storage"
)

// RBAC returns upstream's authorizer over the roles and bindings in the store.
func (f *Informers) RBAC() *rbac.RBACAuthorizer {
	v1 := f.Rbac().V1()
	return rbac.New(
		&rbac.RoleGetter{Lister: v1.Roles().Lister()}, &rbac.RoleBindingLister{Lister: v1.RoleBindings().Lister()},
		&rbac.ClusterRoleGetter{Lister: v1.ClusterRoles().Lister()},
		&rbac.ClusterRoleBindingLister{Lister: v1.ClusterRoleBindings().Lister()},
	)
}

// RolesUnread is the reason for allowing a request where a cluster's roles or bindings could not be read.
const RolesUnread = "the roles are not known"

// Authorize decides as a server with --authorization-mode=RBAC does.
func (f *Informers) Authorize(ctx context.Context, a authorizer.Attributes) (authorizer.Decision, string, error) {
	if a.GetUser() != nil && slices.Contains(a.GetUser().GetGroups(), user.SystemPrivilegedGroup) {
		return authorizer.DecisionAllow, "", nil
	}
	if f.allowsAsEveryCluster(a) {
		return authorizer.DecisionAllow, "", nil
	}
	if !f.learnRoles(a.GetNamespace()) {
		return authorizer.DecisionAllow, RolesUnread, nil
	}
	return f.RBAC().Authorize(ctx, a)
}

// learnRoles reads all that RBAC goes by in a namespace, and reports whether that is known.
func (f *Informers) learnRoles(namespace string) (areKnown bool) {
	collections := []storage.Key{
		{Resource: rbacv1.Resource("clusterrolebindings")},
		{Resource: rbacv1.Resource("clusterroles")},
	}
	if namespace != "" {
		collections = append(collections,
			storage.Key{Resource: rbacv1.Resource("rolebindings"), Namespace: namespace},
			storage.Key{Resource: rbacv1.Resource("roles"), Namespace: namespace})
	}
	areKnown = true
	for _, collection := range collections {
		areKnown = f.store.Learn(storage.Query{Key: collection}) && areKnown
	}
	return areKnown
}

// allowsAsEveryCluster stands in for the role that lets users ask who they are, unless the store has it.
func (f *Informers) allowsAsEveryCluster(a authorizer.Attributes) bool {
	const basicUser = "system:basic-user"
	if a.GetUser() == nil || !slices.Contains(a.GetUser().GetGroups(), user.AllAuthenticated) {
		return false
	}
	if !strings.HasPrefix(a.GetResource(), "selfsubject") { // Making the default roles takes time.
		return false
	}
	_, err := f.Rbac().V1().ClusterRoles().Lister().Get(basicUser)
	allows := func(role rbacv1.ClusterRole) bool {
		return role.Name == basicUser && rbac.RulesAllow(a, role.Rules...)
	}
	return apierrors.IsNotFound(err) && slices.ContainsFunc(bootstrappolicy.ClusterRoles(), allows)
}
