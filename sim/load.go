package sim

import (
	"encoding/json"
	"fmt"
	"slices"
	"strconv"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/ssa-sim/ssa-sim/internal/fieldset"
	"github.com/ssa-sim/ssa-sim/internal/rules"
	"github.com/ssa-sim/ssa-sim/internal/shape"
)

// Load stores objects as a dump of a cluster has them: with their status and
// managedFields, and without validation. CRDs among them are loaded first. If
// one object cannot be loaded, none is.
//
// Fields that a built-in kind has only in a newer Kubernetes are kept, and
// named in the warnings.
func (s *Simulator) Load(objects ...*unstructured.Unstructured) (warnings []string, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	draft := &Simulator{clock: s.clock, kinds: s.kinds, store: s.store}
	var loaded []change
	for _, definitions := range []bool{true, false} {
		for _, object := range objects {
			if shape.IsCRD(object.Object) != definitions {
				continue
			}
			c, newer, err := draft.restore(object.Object)
			if err != nil {
				return nil, fmt.Errorf("%s %q: %w", object.GetKind(), object.GetName(), err)
			}
			loaded = append(loaded, c)
			for _, path := range newer {
				warnings = append(warnings, fmt.Sprintf("%s %q: the schema has no field %q, which is kept as it is", object.GetKind(), object.GetName(), path))
			}
		}
	}
	s.kinds = draft.kinds
	for _, c := range loaded {
		s.store.revision = max(s.store.revision, c.revision)
	}
	for _, c := range loaded {
		if c.revision == 0 {
			c.after = s.store.stamped(c.after)
		}
		s.store.put(c.key, c.after)
	}
	return slices.Clip(warnings), nil
}

// restore returns an object as it is to be stored, and the fields that its schema lacks.
func (s *Simulator) restore(source rules.Object) (c change, newer []string, err error) {
	encoded, err := json.Marshal(source)
	if err != nil {
		return c, nil, err
	}
	object, _, err := parse(encoded)
	if err != nil {
		return c, nil, err
	}
	var kind *rules.Kind
	if kind, c.key, err = s.locate(object); err != nil {
		return c, nil, err
	}
	if c.Name == "" {
		return c, nil, badRequest("metadata.name is required")
	}
	if _, err := fieldset.EntriesOf(object); err != nil {
		return c, nil, err
	}
	kind, newer = kind.Covering(object)
	if _, err = rules.Metadata(object); err == nil {
		object, err = kind.Complete(withMeta(object, "namespace", c.Namespace))
	}
	if err != nil {
		return c, nil, err
	}
	for name, value := range map[string]string{"uid": s.newUID(c.key, s.clock()), "creationTimestamp": timestamp(s.clock())} {
		if meta(object, name) == "" {
			object = withMeta(object, name, value)
		}
	}
	c.after = object
	if revision, err := strconv.ParseInt(meta(object, "resourceVersion"), 10, 62); err == nil {
		c.revision = max(revision, 0)
	}
	s.kinds, err = s.withDefinition(c.key, object)
	return c, newer, err
}
