package sim

import (
	"encoding/json"
	"fmt"
	"maps"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	kjson "sigs.k8s.io/json"
	"sigs.k8s.io/yaml"

	"github.com/ssa-sim/ssa-sim/internal/fieldset"
	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
	"github.com/ssa-sim/ssa-sim/internal/rules"
	"github.com/ssa-sim/ssa-sim/internal/secret"
	"github.com/ssa-sim/ssa-sim/marker"
	"github.com/ssa-sim/ssa-sim/merge"
	"github.com/ssa-sim/ssa-sim/typed"
)

// propose returns what the request would make of live, with its managedFields.
// kind is the request's own, or Scale.
func (c *call) propose(kind *rules.Kind, live rules.Object) (_ rules.Object, err error) {
	if c.Body == nil {
		if c.Body, err = json.Marshal(c.Object.Object); err != nil {
			return nil, badRequest("the object is not JSON: %v", err)
		}
	}
	var object rules.Object
	switch c.Verb {
	case Apply, Mutate:
		return c.apply(kind, live)
	case Patch:
		object, err = c.patch(kind, live)
	case Create:
		live = nil
		fallthrough
	default:
		object, err = c.decodeBody(kind)
	}
	if err != nil {
		return nil, err
	}
	return c.recordUpdate(kind, live, object), nil
}

func (c *call) mergeOptions(kind *rules.Kind) merge.Options {
	options := kind.MergeOptions(c.Subresource)
	options.Manager, options.Force, options.Syntax, options.Now = c.Manager, c.Force, c.syntax, c.now
	return options
}

func wrap(object rules.Object) *unstructured.Unstructured {
	if object == nil {
		return nil
	}
	return &unstructured.Unstructured{Object: object}
}

// parse decodes a JSON object, and reports its duplicate keys.
func parse(body []byte) (object rules.Object, duplicates []error, err error) {
	duplicates, err = kjson.UnmarshalStrict(body, &object, kjson.DisallowDuplicateFields)
	if err == nil && object == nil {
		err = fmt.Errorf("the body is %s, not an object", body)
	}
	return object, duplicates, err
}

func (c *call) apply(kind *rules.Kind, live rules.Object) (rules.Object, error) {
	config, duplicates, err := parse(c.Body)
	if err != nil {
		return nil, badRequest("error decoding YAML: %v", err)
	}
	list := marker.Editor{Syntax: c.syntax}.List
	if config, err = secret.MoveMarkers(config, list); err != nil {
		return nil, err
	}
	start := secret.AliasOwners(live, config, list)
	verb := merge.Apply
	if c.Verb == Mutate {
		verb, start = merge.Mutate, live
	}
	merged, err := verb((*typed.Type)(kind.Type), wrap(start), wrap(config), c.mergeOptions(kind))
	if err != nil {
		return nil, err
	}
	object := merged.Object
	c.sent = object
	if live == nil || !jsonvalue.Equal(rules.WithManagedFields(object, nil), rules.WithManagedFields(live, nil)) {
		if object, err = kind.Complete(object); err != nil {
			return nil, fmt.Errorf("failed to convert new object (%s; %v) to proper version: %w", c.key.NamespacedName, kind.GVK(), err)
		}
	}
	if duplicates != nil && c.FieldValidation != metav1.FieldValidationIgnore {
		err := yaml.UnmarshalStrict(c.Body, &config) // A server reads an apply as YAML, whose error it sends.
		if c.FieldValidation == metav1.FieldValidationStrict {
			return nil, badRequest("error strict decoding YAML: %v", err)
		}
		c.result.Warnings = append(c.result.Warnings, yamlWarnings(err)...)
	}
	return object, nil
}

func (c *call) decodeBody(kind *rules.Kind) (rules.Object, error) {
	body, duplicates, err := parse(c.Body)
	if err == nil {
		body, err = c.decode(kind, body, duplicates)
	}
	if err != nil {
		return nil, badRequest("%s in version %q cannot be handled as a %[1]s: %[3]v", kind.Kind, kind.Version, err)
	}
	return body, nil
}

// decode gives a body its stored form, and judges its unknown and duplicate fields.
func (c *call) decode(kind *rules.Kind, body rules.Object, strict []error) (rules.Object, error) {
	body = maps.Clone(body)
	for name, want := range map[string]string{"apiVersion": kind.Type.APIVersion(), "kind": kind.Kind} {
		if got := body[name]; got != nil && got != "" && got != want {
			return nil, fmt.Errorf("%s is %v, but the request is for %s", name, got, want)
		}
		body[name] = want
	}
	managedFields, err := decodeManagedFields(body)
	if err != nil {
		return nil, err
	}
	c.sent = body
	object, unknown, err := kind.Decode(rules.WithManagedFields(body, nil))
	if err != nil {
		return nil, err
	}
	for _, path := range unknown {
		strict = append(strict, fmt.Errorf("unknown field %q", path))
	}
	if len(strict) > 0 && c.FieldValidation == metav1.FieldValidationStrict {
		return nil, runtime.NewStrictDecodingError(strict)
	}
	for i := 0; i < len(strict) && c.FieldValidation == metav1.FieldValidationWarn; i++ {
		c.result.Warnings = append(c.result.Warnings, strict[i].Error())
	}
	return jsonvalue.With(object, managedFields, "metadata", "managedFields"), nil
}

// decodeManagedFields refuses only what does not fit their Go type. The field
// manager passes over entries that are malformed in other ways.
func decodeManagedFields(body rules.Object) (any, error) {
	managedFields := fieldset.ManagedFields(body)
	if _, err := fieldset.EntriesOf(body); err == nil {
		return managedFields, nil
	}
	var metadata metav1.ObjectMeta
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(rules.Object{"managedFields": managedFields}, &metadata); err != nil {
		return nil, fmt.Errorf("metadata.managedFields: %w", err)
	}
	return managedFields, nil
}

// recordUpdate gives the manager what it changed. A server does not let that
// fail a request: it drops all the entries instead.
func (c *call) recordUpdate(kind *rules.Kind, live, object rules.Object) rules.Object {
	updated, err := merge.Update((*typed.Type)(kind.Type), wrap(live), wrap(object), c.mergeOptions(kind))
	if err != nil {
		c.noteWipe(err)
		return rules.WithManagedFields(object, nil)
	}
	return updated.Object
}
