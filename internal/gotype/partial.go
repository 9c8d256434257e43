package gotype

import (
	"reflect"

	"k8s.io/apimachinery/pkg/runtime"

	"github.com/ssa-sim/ssa-sim/internal/fieldset"
	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
	"github.com/ssa-sim/ssa-sim/internal/mergeschema"
)

// A Guide says which parts of an object are wanted: those that a merge of Config reads.
type Guide struct {
	Config map[string]any
	Type   *mergeschema.Type
	// Owned is what the applier has owned so far. The parts that the configuration no longer names may be pruned.
	Owned fieldset.Set
	// IsAsStored reports whether a key of Config names the field of the same name, and is no marker or escaped key.
	IsAsStored func(key string) bool
}

// ToPartialJSON is ToJSON without the fields of granular structs that the guide's configuration does not name,
// that the applier does not own, and that are sure to fit the schema.
func ToPartialJSON(object runtime.Object, guide Guide) (map[string]any, error) {
	v := reflect.ValueOf(object).Elem()
	l := layoutOf(v.Type())
	if l.unusual || l.ownJSON {
		return ToJSON(object, nil)
	}
	e := encoder{isAsStored: guide.IsAsStored, fitness: fitnessOf(l, guide.Type)}
	content := e.partial(l, v, guide.Config, guide.Type.Root(), guide.Owned)
	return jsonvalue.MapAt(content), e.err
}

func (e *encoder) partial(l *layout, v reflect.Value, like any, node *mergeschema.Node, owned fieldset.Set) any {
	config, _ := like.(map[string]any)
	if !hasScalar(config) || node.Map == nil || node.Map.Atomic || l.ownJSON {
		return e.value(l, v, like)
	}
	if v.Kind() == reflect.Pointer && !v.IsNil() {
		return e.partial(l.element, v.Elem(), like, node, owned)
	}
	if v.Kind() != reflect.Struct {
		return e.value(l, v, like)
	}
	out := jsonvalue.EditMap(config)
	for name, given := range config {
		f, known := l.byName[name]
		declared := node.Map.Field(name)
		if !known || declared == nil || !e.isAsStored(name) {
			return e.value(l, v, like)
		}
		child := f.in(v)
		if f.entry.CanOmit(child) {
			out.Delete(name)
			continue
		}
		content := e.partial(f.layout, child, given, declared.Node, owned.Field(name))
		if !jsonvalue.Same(content, given) {
			out.Set(name, content)
		}
	}
	e.addUnnamed(&out, l, v, node.Map, owned, config)
	return out.Map()
}

// addUnnamed adds the fields that a configuration lacks, but that may be pruned or may not fit the schema.
func (e *encoder) addUnnamed(
	out *jsonvalue.MapEdit, l *layout, v reflect.Value, t *mergeschema.Map, owned fieldset.Set, config map[string]any,
) {
	for _, f := range l.fields {
		child, name := f.in(v), f.entry.JsonName
		if f.entry.CanOmit(child) {
			continue
		}
		if _, named := config[name]; !named && (owned.Field(name) != nil || e.fitness.doubts(f, v, t)) {
			out.Set(name, e.value(f.layout, child, nil))
		}
	}
}

// hasScalar reports a part of a configuration that surely keeps its place from being pruned.
func hasScalar(config any) bool {
	switch config := config.(type) {
	case map[string]any:
		for _, child := range config {
			if hasScalar(child) {
				return true
			}
		}
		return false
	case []any:
		return len(config) > 0
	}
	return config != nil
}
