package scenario

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"iter"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
	"github.com/ssa-sim/ssa-sim/sim"
	"github.com/ssa-sim/ssa-sim/typed"
)

// Exchange is one request of a replay, and its answer.
type Exchange struct {
	// Step counts from 1.
	Step    int
	Request sim.Request
	Result  sim.Result
	Err     error
	// Type is the schema that the request met, or nil if its kind had none.
	Type *typed.Type
	// Unmet describes the expectations that failed.
	Unmet []string
	// Surprising is set if an expectation failed, or the request did and its step has none.
	Surprising bool
}

// Replay makes a simulator with the scenario's schemas and objects, and returns
// the exchanges, each carried out as it is asked for. A failed request does not
// end them.
func (s *Scenario) Replay(ctx context.Context) (iter.Seq[Exchange], error) {
	start, err := sim.New(s.Options)
	if err != nil {
		return nil, err
	}
	loadWarnings, err := start.Load(s.Objects...)
	if err != nil {
		return nil, fmt.Errorf("objects: %w", err)
	}
	return func(yield func(Exchange) bool) {
		simulator, notes := start.Fork(), api.Explanations(loadWarnings...)
		for i, step := range s.Steps {
			for _, request := range step.Requests {
				request.Object = cmp.Or(request.Object, &unstructured.Unstructured{})
				exchange := Exchange{Step: i + 1, Request: withCurrentVersion(ctx, simulator, request)}
				exchange.Type, _ = simulator.Type(request.Object.GroupVersionKind()) // Do reports an unknown kind.
				exchange.Result, exchange.Err = simulator.Do(ctx, exchange.Request)
				exchange.Result.Notes = append(notes, exchange.Result.Notes...)
				notes = nil
				exchange.Unmet = step.expect.unmet(exchange)
				exchange.Surprising = exchange.Unmet != nil || step.expect == nil && exchange.Err != nil
				if !yield(exchange) {
					return
				}
			}
		}
	}, nil
}

// withCurrentVersion lets an update without a resourceVersion replace the
// current object, which a server does not allow for every kind.
func withCurrentVersion(ctx context.Context, simulator *sim.Simulator, request sim.Request) sim.Request {
	object := request.Object
	if request.Verb != sim.Update || jsonvalue.At(object.Object, "metadata", "resourceVersion") != nil {
		return request
	}
	current, err := simulator.Get(ctx, object.GroupVersionKind(), object.GetNamespace(), object.GetName(),
		sim.GetOptions{})
	if err != nil {
		return request
	}
	request.Object = &unstructured.Unstructured{
		Object: jsonvalue.With(object.Object, current.GetResourceVersion(), "metadata", "resourceVersion"),
	}
	if request.Body != nil {
		request.Body = spliceVersion(request.Body, current.GetResourceVersion())
	}
	return request
}

// spliceVersion edits a body as text, to keep its duplicate keys. The body has a metadata.name.
func spliceVersion(body []byte, version string) []byte {
	decoder := json.NewDecoder(bytes.NewReader(body))
	_, err := decoder.Token()
	for err == nil && decoder.More() {
		var key json.Token
		var value json.RawMessage
		key, err = decoder.Token()
		if err == nil {
			err = decoder.Decode(&value)
		}
		end := decoder.InputOffset() - 1
		if err == nil && key == "metadata" && bytes.Contains(value, []byte(`"name"`)) {
			return slices.Concat(body[:end], fmt.Appendf(nil, `,"resourceVersion":%q`, version), body[end:])
		}
	}
	return body
}
