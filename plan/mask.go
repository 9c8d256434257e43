package plan

import (
	"cmp"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/internal/secret"
	"github.com/ssa-sim/ssa-sim/sim"
)

// Mask returns an object with its values masked if it is a Secret or one of Helm's records, and otherwise the object
// itself. The annotations of such an object are masked too, but for those that are known to be harmless.
func Mask(object *unstructured.Unstructured) *unstructured.Unstructured {
	if !secret.Holds(api.Unwrap(object)) {
		return object
	}
	return api.Wrap(secret.Mask(object.Object))
}

// Masked returns the change with a Secret's values masked: in its objects, its conflicts, its warnings and its
// error. config is the object of the request.
func (c Change) Masked(config *unstructured.Unstructured) Change {
	before := api.Unwrap(c.Previous)
	after := api.Unwrap(cmp.Or(c.Object, c.Attempted, c.Response))
	objects := []map[string]any{api.Unwrap(config), before, after}
	if !secret.IsKind(c.Target.APIVersion, c.Target.Kind) && !slices.ContainsFunc(objects, secret.Holds) {
		return c
	}
	c = c.withoutQuotes(objects...)
	for _, object := range []**unstructured.Unstructured{&c.Object, &c.Attempted, &c.Response} {
		if *object != nil {
			*object = api.Wrap(secret.MaskAgainst((*object).Object, before, " (after)"))
		}
	}
	if before != nil {
		c.Previous = api.Wrap(secret.MaskAgainst(before, after, " (before)"))
	}
	c.Fixes = slices.Clone(c.Fixes)
	for i := range c.Fixes {
		c.Fixes[i].Manifest = nil // A masked one would store the masks.
	}
	c.Conflicts = slices.Clone(c.Conflicts)
	for i, conflict := range c.Conflicts {
		if secret.MayHoldValue(conflict.Path) {
			c.Conflicts[i].Live = secret.MaskValue(conflict.Live)
			c.Conflicts[i].Wanted = secret.MaskValue(conflict.Wanted)
		}
	}
	return c
}

// withoutQuotes masks the values of some Secrets in what a server, a policy or a webhook has said. The first of
// them is the request's.
func (c Change) withoutQuotes(secrets ...map[string]any) Change {
	if c.Outcome == sim.Rejected {
		c.Err = secret.MaskError(c.Err, secrets[0], secrets[1:]...)
	}
	c.Warnings = slices.Clone(c.Warnings)
	for i, warning := range c.Warnings {
		c.Warnings[i] = secret.MaskText(warning, secrets...)
	}
	return c
}
