package handlers

import (
	"context"
	"fmt"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/yaml"

	"github.com/ssa-sim/ssa-sim/escape"
	"github.com/ssa-sim/ssa-sim/internal/alias"
	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/internal/fieldset"
	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
	"github.com/ssa-sim/ssa-sim/internal/secret"
	"github.com/ssa-sim/ssa-sim/marker"
	"github.com/ssa-sim/ssa-sim/merge"
	"github.com/ssa-sim/ssa-sim/sim/internal/apiserver/registry"
	"github.com/ssa-sim/ssa-sim/typed"
)

// apply mirrors upstream's applyPatcher, with our merge in place of its field manager.
func (c *call) apply(ctx context.Context) (runtime.Object, error) {
	return c.write(ctx, change{propose: func(live api.Object, old runtime.Object) (runtime.Object, error) {
		config, duplicates, err := c.content()
		if err != nil {
			return nil, badRequest("error decoding YAML: %v", err)
		}
		c.sent, err = c.merge(live, config)
		if err != nil {
			return nil, err
		}
		object, err := c.withDefaults(live, old)
		if err != nil {
			return nil, fmt.Errorf("failed to convert new object (%s/%s; %v) to proper version: %w", c.key.Namespace,
				c.Name, c.body.GVK(), err)
		}
		registry.SetManagedFields(&c.transaction.Fields, object, c.sent)
		if duplicates != nil {
			return object, c.judgeDuplicates()
		}
		return object, nil
	}})
}

func (c *call) merge(live, config api.Object) (_ api.Object, err error) {
	options := c.mergeOptions()
	list := marker.Editor{Syntax: options.Syntax, Type: (*typed.Type)(c.body.Type)}.List
	config, err = alias.Resolve(config, options.Syntax)
	if err != nil {
		return nil, err
	}
	verb := merge.Mutate
	if c.Verb == Apply {
		verb = merge.Apply
		live = secret.AliasOwners(live, config, list)
	}
	merged, err := c.mergeWith(verb, live, config)
	if err != nil {
		return nil, err
	}
	if options.Syntax.Mode != escape.Off {
		targets, _ := list(config) // The merge has accepted the markers.
		c.targets = fieldset.OfPaths(targets)
	}
	return merged.Object, nil
}

// withDefaults returns the merged object for the storage. A server keeps the old one if no value has changed.
func (c *call) withDefaults(live api.Object, old runtime.Object) (runtime.Object, error) {
	switch {
	case live != nil && jsonvalue.EqualExcept(c.sent, live, "metadata") &&
		jsonvalue.EqualExcept(jsonvalue.MapAt(c.sent, "metadata"), jsonvalue.MapAt(live, "metadata"), "managedFields"):
		return old.DeepCopyObject(), nil
	case c.kind.Definition != nil && c.Subresource == registry.Scale && c.Verb == Apply:
		return nil, fmt.Errorf("%w: %s", registry.ErrRemovedVersion, c.body.Type.APIVersion()) // See explain.
	}
	return c.body.Default(c.sent)
}

// judgeDuplicates words the fault as a server does, which reads an apply as YAML.
func (c *call) judgeDuplicates() error {
	err := yaml.UnmarshalStrict(c.Body, &api.Object{})
	switch {
	case err == nil:
	case c.FieldValidation == metav1.FieldValidationStrict:
		return badRequest("error strict decoding YAML: %v", err)
	case c.FieldValidation == metav1.FieldValidationWarn:
		for _, fault := range strings.Split(err.Error(), "\n  ")[1:] {
			c.AddWarning("", fault)
		}
	}
	return nil
}
