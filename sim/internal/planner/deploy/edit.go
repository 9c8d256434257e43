package deploy

import (
	"cmp"
	"context"

	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/internal/fieldset"
	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
	"github.com/ssa-sim/ssa-sim/sim"
	"github.com/ssa-sim/ssa-sim/sim/internal/planner/readthrough"
)

// An Edit returns a manifest as a person would have corrected it. It does not change its argument.
type Edit func(api.Object) api.Object

// Edited returns the request that a tool would send for a corrected manifest. A patch was made from the old one, so it
// becomes an update to its own result, with the correction.
func (b Simulated) Edited(ctx context.Context, request sim.Request, edit Edit) sim.Request {
	if edit == nil || request.Verb == sim.Delete || request.Subresource != "" {
		return request
	}
	if request.Verb == sim.Patch {
		result, _ := b.Fork().Write(readthrough.Trial(ctx), request) // It may well be refused.
		patched := cmp.Or(result.Object, result.Refused)
		if patched == nil {
			return request
		}
		request.Verb = sim.Update
		request.Object = api.Wrap(fieldset.WithManagedFields(patched.Object, nil))
	}
	request.Object = api.Wrap(edit(request.Object.Object))
	request.Body = nil
	request.Decoded = nil
	return request
}

// AsCreation returns what a tool that writes client-side sends for the same manifest, if the object does not exist.
func AsCreation(request sim.Request) sim.Request {
	request.Verb = sim.Create
	request.Body = nil
	request.Decoded = nil
	request.Object = api.Wrap(jsonvalue.With(api.Declared(request.Object.Object), nil, "metadata", "uid"))
	return request
}
