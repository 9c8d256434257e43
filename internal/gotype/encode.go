package gotype

import (
	"cmp"
	"encoding/base64"
	"errors"
	"reflect"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
)

// ToJSON returns an object as JSON. The result shares with like, which may be nil, every part that is the same in both.
func ToJSON(object runtime.Object, like map[string]any) (map[string]any, error) {
	v := reflect.ValueOf(object).Elem()
	l := layoutOf(v.Type())
	if l.unusual || l.ownJSON {
		return runtime.DefaultUnstructuredConverter.ToUnstructured(object)
	}
	var e encoder
	content := e.structure(l, v, like)
	return content, e.err
}

type encoder struct {
	// err is the first error.
	err        error
	isAsStored func(key string) bool
	fitness    fitness
}

func (e *encoder) value(l *layout, v reflect.Value, like any) any {
	kind := v.Kind()
	switch {
	case l.ownJSON && v.Type() == reflect.TypeFor[intstr.IntOrString](): // It would go through a JSON decoder.
		either, _ := v.Interface().(intstr.IntOrString)
		if either.Type == intstr.String {
			return reuse(like, either.StrVal)
		}
		return reuse(like, int64(either.IntVal))
	case l.ownJSON:
		content, err := l.entry.ToUnstructured(v)
		e.err = cmp.Or(e.err, err)
		if jsonvalue.Identical(content, like) {
			return like
		}
		return content
	case kind == reflect.String:
		return reuse(like, v.String())
	case kind == reflect.Struct:
		return e.structure(l, v, jsonvalue.MapAt(like))
	case kind == reflect.Bool:
		return v.Bool()
	case v.CanInt():
		return reuse(like, v.Int())
	case v.CanFloat():
		return v.Float()
	case v.IsNil():
		return nil
	case kind == reflect.Pointer:
		return e.value(l.element, v.Elem(), like)
	case kind == reflect.Map:
		return e.entries(l.element, v, jsonvalue.MapAt(like))
	case isBytes(v):
		return reuse(like, base64.StdEncoding.EncodeToString(v.Bytes()))
	}
	return e.items(l.element, v, like)
}

// reuse avoids the allocation of putting a scalar in an interface.
func reuse[T comparable](like any, scalar T) any {
	if old, ok := like.(T); ok && old == scalar {
		return like
	}
	return scalar
}

// A mapBuilder makes a map from an earlier one.
type mapBuilder struct {
	like map[string]any
	out  jsonvalue.MapEdit
	size int
}

func (e *encoder) put(b *mapBuilder, name string, l *layout, v reflect.Value) {
	old, had := b.like[name]
	if content := e.value(l, v, old); !had || !jsonvalue.Same(content, old) {
		b.out.Set(name, content)
	}
	b.size++
}

// finish drops the keys of the earlier map that have not been put.
func (b *mapBuilder) finish(wasPut func(name string) bool) map[string]any {
	if b.out.Map() == nil {
		return map[string]any{}
	}
	if len(b.out.Map()) > b.size {
		for name := range b.like {
			if !wasPut(name) {
				b.out.Delete(name)
			}
		}
	}
	return b.out.Map()
}

func (e *encoder) structure(l *layout, v reflect.Value, like map[string]any) map[string]any {
	b := mapBuilder{like: like, out: jsonvalue.EditMap(like)}
	for _, f := range l.fields {
		if child := f.in(v); !f.entry.CanOmit(child) {
			e.put(&b, f.entry.JsonName, f.layout, child)
		}
	}
	return b.finish(func(name string) bool {
		f, known := l.byName[name]
		return known && !f.entry.CanOmit(f.in(v))
	})
}

func (e *encoder) entries(l *layout, v reflect.Value, like map[string]any) map[string]any {
	b := mapBuilder{like: like, out: jsonvalue.EditMap(like)}
	key := reflect.New(v.Type().Key()).Elem()
	element := reflect.New(v.Type().Elem()).Elem()
	for entries := v.MapRange(); entries.Next(); {
		key.SetIterKey(entries)
		element.SetIterValue(entries)
		e.put(&b, key.String(), l, element)
	}
	return b.finish(func(name string) bool {
		key.SetString(name)
		return v.MapIndex(key).IsValid()
	})
}

func (e *encoder) items(l *layout, v reflect.Value, like any) any {
	if v.Len() == 0 {
		return []any{}
	}
	old := jsonvalue.ListAt(like)
	out := jsonvalue.EditList(like, v.Len())
	for i := range v.Len() {
		var counterpart any
		if i < len(old) {
			counterpart = old[i]
		}
		out.Append(e.value(l, v.Index(i), counterpart))
	}
	return out.List()
}

// Content returns the JSON of an object, which may be unstructured. The two may then share their content.
func Content(object runtime.Object) (map[string]any, error) {
	if v := reflect.ValueOf(object); v.Kind() != reflect.Pointer || v.IsNil() {
		return nil, errors.New("the object is nil, or is not a pointer")
	}
	if content, ok := object.(runtime.Unstructured); ok {
		return content.UnstructuredContent(), nil
	}
	return ToJSON(object, nil)
}
