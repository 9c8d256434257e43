package stock

import (
	"reflect"
	"slices"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/runtime"
)

// A hook is a rule for one Go type.
type hook struct {
	target reflect.Type
	run    func(place, reflect.Value)
}

// on makes a hook that knows where its value is.
func on[T any](run func(place, *T)) hook {
	return hook{reflect.TypeFor[T](), func(p place, value reflect.Value) { run(p, value.Addr().Interface().(*T)) }}
}

// fill makes a hook that needs only its value.
func fill[T any](run func(*T)) hook {
	return on(func(_ place, value *T) { run(value) })
}

// onWrite makes a hook for a whole object. old is nil for a new one.
func onWrite[T any](run func(p place, object, old *T)) hook {
	return on(func(p place, object *T) {
		if p.path != nil { // A claim within a StatefulSet, say.
			return
		}
		var old *T
		if p.old != nil {
			old = reflect.ValueOf(p.old).Interface().(*T)
		}
		run(p, object, old)
	})
}

// A visitor runs hooks on all the values within an object, parents first.
type visitor struct {
	hooks  []hook
	routes sync.Map // reflect.Type to *route
}

// A route says what there is to do at and beneath a type. It is nil for nothing.
type route struct {
	hooks   []hook
	element *route
	fields  []routeField
}

type routeField struct {
	index int
	name  string // empty if the field is inlined
	*route
}

func newVisitor(groups ...[]hook) *visitor { return &visitor{hooks: slices.Concat(groups...)} }

func (v *visitor) visit(root place, object runtime.Object) {
	t := reflect.TypeOf(object)
	found, ok := v.routes.Load(t)
	if !ok {
		found = v.plan(t, map[reflect.Type]*route{})
		v.routes.Store(t, found)
	}
	found.(*route).follow(root, reflect.ValueOf(object))
}

func (v *visitor) plan(t reflect.Type, planned map[reflect.Type]*route) *route {
	if known, ok := planned[t]; ok {
		return known
	}
	planned[t] = nil // No hook is needed twice within a recursive type.
	r := &route{}
	for _, h := range v.hooks {
		if h.target == t {
			r.hooks = append(r.hooks, h)
		}
	}
	switch t.Kind() {
	case reflect.Pointer, reflect.Slice:
		r.element = v.plan(t.Elem(), planned)
	case reflect.Struct:
		for i := range t.NumField() {
			if field := t.Field(i); field.IsExported() {
				if beneath := v.plan(field.Type, planned); beneath != nil {
					r.fields = append(r.fields, routeField{i, jsonName(field), beneath})
				}
			}
		}
	}
	if r.hooks != nil || r.element != nil || r.fields != nil {
		planned[t] = r
	}
	return planned[t]
}

func jsonName(field reflect.StructField) string {
	name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
	return name
}

func (r *route) follow(p place, value reflect.Value) {
	if r == nil {
		return
	}
	for _, h := range r.hooks {
		h.run(p, value)
	}
	for _, field := range r.fields {
		field.follow(p.at(field.name), value.Field(field.index))
	}
	switch {
	case r.element == nil:
	case value.Kind() == reflect.Slice:
		for i := range value.Len() {
			r.element.follow(p.item(i), value.Index(i))
		}
	case !value.IsNil():
		r.element.follow(p, value.Elem())
	}
}
