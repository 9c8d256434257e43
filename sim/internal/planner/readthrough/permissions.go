package readthrough

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
	"github.com/ssa-sim/ssa-sim/sim/internal/planner/dump"
)

// This file names the permissions that a run lacks, all at once.

// hide answers for a read that has failed. If it is forbidden, the run is told that nothing exists there, so that it
// goes on to its other reads. An absent namespace would end it instead. Its result is unknown in any case.
func (s *Source) hide(ctx context.Context, ref api.Ref, err error) error {
	refusal := s.failToRead(ctx, err)
	var unread api.Unread
	if !errors.As(err, &unread) || unread.Reason != dump.Forbidden || IsTrial(ctx) || ref.IsNamespace() {
		return refusal
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.hidden[ref.Key()] = refusal
	return nil
}

// Hidden returns why it is not known whether an object exists, or nil.
func (s *Source) Hidden(ref api.Ref) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return cmp.Or(s.hidden[ref.Key()], s.hidden[ref.At(ref.Namespace, "").Key()])
}

type missingPermission struct {
	verb      string
	resource  schema.GroupResource
	namespace string
}

func (p missingPermission) Error() string {
	if p.namespace == "" {
		return fmt.Sprintf("the permission to %s %v is missing", p.verb, p.resource)
	}
	return fmt.Sprintf("the permission to %s %v in the namespace %s is missing", p.verb, p.resource, p.namespace)
}

func (s *Source) lacksPermission(ref api.Ref) missingPermission {
	resource, _ := s.kinds.resourceFor(ref.GVK())
	p := missingPermission{"get", schema.GroupResource{Group: resource.Group, Resource: resource.Name}, ref.Namespace}
	if ref.Name == "" {
		p.verb = "list"
	}
	return p
}

// MissingRoles returns a ClusterRole and Roles that grant every read which was forbidden. There are none unless such a
// read has made the result unknown.
func (s *Source) MissingRoles() (roles []api.Object) {
	isMissing := func(reason error) bool { return errors.As(reason, new(missingPermission)) }
	if !slices.ContainsFunc(s.Unknown(false), isMissing) {
		return nil
	}
	byNamespace := map[string]sets.Set[schema.GroupResource]{}
	for _, unread := range s.cluster.survey().Unread {
		p := s.lacksPermission(unread.What)
		if strings.HasPrefix(unread.Reason, dump.Forbidden) && p.resource.Resource != "" {
			byNamespace[p.namespace] = byNamespace[p.namespace].Clone().Insert(p.resource)
		}
	}
	for _, namespace := range slices.Sorted(maps.Keys(byNamespace)) {
		roles = append(roles, roleToRead(namespace, byNamespace[namespace]))
	}
	return roles
}

func roleToRead(namespace string, resources sets.Set[schema.GroupResource]) api.Object {
	byGroup := map[string][]string{}
	for resource := range resources {
		byGroup[resource.Group] = append(byGroup[resource.Group], resource.Resource)
	}
	var rules []any
	for _, group := range slices.Sorted(maps.Keys(byGroup)) {
		var names []any
		for _, name := range slices.Sorted(slices.Values(byGroup[group])) {
			names = append(names, name)
		}
		rules = append(rules, api.Object{"apiGroups": []any{group}, "resources": names, "verbs": []any{"get", "list"}})
	}
	role := api.NewRef(rbacv1.SchemeGroupVersion.WithKind("Role"), namespace, "planner-missing")
	if namespace == "" {
		role.Kind = "ClusterRole"
	}
	return jsonvalue.With(role.Stub(), rules, "rules")
}
