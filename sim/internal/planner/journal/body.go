package journal

import (
	"cmp"
	"maps"

	kjson "k8s.io/apimachinery/pkg/util/json"

	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
	"github.com/ssa-sim/ssa-sim/sim"
)

// withBody returns a request whose Object is its body, if that is one and names the request's object.
func withBody(request sim.Request) sim.Request {
	isWhole := request.Verb == sim.Apply || request.Verb == sim.Create || request.Verb == sim.Update
	if !isWhole || request.Decoded == nil {
		return request
	}
	named, sent := api.RefTo(request.Object.Object), api.RefTo(request.Decoded.Object)
	sent.Namespace = cmp.Or(sent.Namespace, named.Namespace)
	if sent.At(sent.Namespace, "") != named.At(cmp.Or(named.Namespace, sent.Namespace), "") {
		return request
	}
	if named.Name != "" && sent.Name != named.Name {
		return request
	}
	request.Object = api.Wrap(api.InNamespace(request.Decoded.Object, named.Namespace))
	request.Body = nil
	request.Decoded = nil
	return request
}

// secretsIn also finds the values of a patch, whatever its form.
func secretsIn(request sim.Request, result sim.Result) []api.Object {
	found := []api.Object{request.Object.Object, api.Unwrap(result.Object), api.Unwrap(result.Refused)}
	var patch any = api.Unwrap(request.Decoded)
	if request.Decoded == nil && kjson.Unmarshal(request.Body, &patch) != nil {
		return found
	}
	if fields := maps.Clone(jsonvalue.MapAt(patch)); fields != nil {
		maps.Copy(fields, request.Object.Object)
		return append(found, fields)
	}
	for _, operation := range jsonvalue.ListAt(patch) {
		values := jsonvalue.MapAt(operation, "value")
		if values == nil {
			values = jsonvalue.With(nil, jsonvalue.At(operation, "value"), "value")
		}
		found = append(found, jsonvalue.With(request.Object.Object, values, "data"))
	}
	return found
}
