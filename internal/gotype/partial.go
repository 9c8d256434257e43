package gotype

import (
	"reflect"

	"k8s.io/apimachinery/pkg/runtime"

	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
	"github.com/ssa-sim/ssa-sim/internal/mergeschema"
)

// A Guide says which parts of an object are wanted: those that a merge of Config reads.
type Guide struct {
	Config map[string]any
	Schema *mergeschema.Node
	// IsAsStored reports whether a key of Config names the field of the same name, and is no marker or escaped key.
	IsAsStored func(key string) bool
}

// ToPartialJSON is ToJSON without the fields of granular structs that the guide's configuration does not name,
// and that are sure to fit the schema.
func ToPartialJSON(object runtime.Object, guide Guide) (map[string]any, error) {
	v := reflect.ValueOf(object).Elem()
	l := layoutOf(v.Type())
	if l.unusual || l.ownJSON {
		return ToJSON(object, nil)
	}
	e := encoder{isAsStored: guide.IsAsStored}
	content := e.partial(l, v, guide.Config, guide.Schema)
	return jsonvalue.MapAt(content), e.err
}

func (e *encoder) partial(l *layout, v reflect.Value, like any, node *mergeschema.Node) any {
	config, _ := like.(map[string]any)
	if len(config) == 0 || node.Map == nil || node.Map.Atomic || l.ownJSON {
		return e.value(l, v, like)
	}
	if v.Kind() == reflect.Pointer && !v.IsNil() {
		return e.partial(l.element, v.Elem(), like, node)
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
		} else if content := e.partial(f.layout, child, given, declared.Node); !jsonvalue.Same(content, given) {
			out.Set(name, content)
		}
	}
	for _, f := range l.fields {
		child := f.in(v)
		if f.entry.CanOmit(child) {
			continue
		}
		if _, named := config[f.entry.JsonName]; !named && f.isDoubted(v, node.Map) {
			out.Set(f.entry.JsonName, e.value(f.layout, child, nil))
		}
	}
	return out.Map()
}
