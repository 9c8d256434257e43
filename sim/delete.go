package sim

import (
	"fmt"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/ssa-sim/ssa-sim/internal/custom"
	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
	"github.com/ssa-sim/ssa-sim/internal/registry"
	"github.com/ssa-sim/ssa-sim/internal/rules"
)

var definitionKind = schema.GroupKind{Group: "apiextensions.k8s.io", Kind: "CustomResourceDefinition"}

func isNamespace(object rules.Object) bool {
	return object["apiVersion"] == "v1" && object["kind"] == "Namespace"
}

// heldUp reports whether finalizers keep an object from going.
func heldUp(object rules.Object) bool {
	return len(jsonvalue.ListAt(object, "metadata", "finalizers")) > 0 || isNamespace(object) && len(jsonvalue.ListAt(object, "spec", "finalizers")) > 0
}

func (c *call) delete() (rules.Object, error) {
	if uid := c.Preconditions.UID; uid != nil && string(*uid) != meta(c.live, "uid") {
		return nil, c.stale(fmt.Sprintf("the UID in the precondition (%s) does not match the UID in record (%s). The object might have been deleted and then recreated", *uid, meta(c.live, "uid")))
	}
	if version := c.Preconditions.ResourceVersion; version != nil && *version != meta(c.live, "resourceVersion") {
		return nil, c.stale(fmt.Sprintf("the ResourceVersion in the precondition (%s) does not match the ResourceVersion in record (%s). The object might have been modified", *version, meta(c.live, "resourceVersion")))
	}
	c.result.Outcome = Deleted
	if !heldUp(c.live) {
		c.remove()
		return nil, nil
	}
	c.result.Notes = append(c.result.Notes, "The object stays, marked for deletion, until its finalizers are removed.")
	if meta(c.live, "deletionTimestamp") != "" {
		return c.live, nil
	}
	marked := withMeta(c.store.get(c.key), "deletionTimestamp", timestamp(c.now))
	if isNamespace(marked) {
		return c.save(jsonvalue.With(marked, "Terminating", "status", "phase"))
	}
	if generation, _ := jsonvalue.At(marked, "metadata", "generation").(int64); generation > 0 {
		marked = withMeta(marked, "generation", generation+1)
	}
	return c.save(withMeta(marked, "deletionGracePeriodSeconds", int64(0)))
}

// remove drops the object. A CRD takes its kind, and the objects of that kind, with it.
func (c *call) remove() {
	if c.DryRun {
		return
	}
	if c.key.GroupKind == definitionKind {
		defined := schema.GroupKind{Group: jsonvalue.TextAt(c.live, "spec", "group"), Kind: jsonvalue.TextAt(c.live, "spec", "names", "kind")}
		for _, name := range slices.SortedFunc(maps.Keys(c.store.objects[defined]), compareNames) {
			c.store.put(key{defined, name}, nil)
		}
		c.kinds = c.kinds.With(defined, nil)
	}
	c.store.put(c.key, nil)
}

// withDefinition returns the kinds that are served once an object, which may be a CRD, is stored.
func (s *Simulator) withDefinition(k key, object rules.Object) (*registry.Registry, error) {
	if k.GroupKind != definitionKind {
		return s.kinds, nil
	}
	definition, err := custom.New(object)
	if err != nil {
		return nil, err
	}
	return s.kinds.With(definition.GroupKind(), definition), nil
}
