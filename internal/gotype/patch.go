package gotype

import (
	"fmt"
	"reflect"

	"k8s.io/apimachinery/pkg/runtime"

	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
)

// ShallowCopy returns a copy of an object whose top-level and metadata structs are its own.
func ShallowCopy(object runtime.Object) runtime.Object {
	v := reflect.ValueOf(object).Elem()
	if layoutOf(v.Type()).unusual {
		return object.DeepCopyObject()
	}
	own := reflect.New(v.Type())
	own.Elem().Set(v)
	return own.Interface().(runtime.Object)
}

// Empty returns the zero value of an object's type.
func Empty(object runtime.Object) runtime.Object {
	return reflect.New(reflect.TypeOf(object).Elem()).Interface().(runtime.Object)
}

// Patch makes in an object the changes that lead from before, which is its JSON or a part of that, to after. It writes
// to the top-level struct only, and copies whatever else it changes.
func Patch(object runtime.Object, before, after map[string]any) error {
	v := reflect.ValueOf(object).Elem()
	l := layoutOf(v.Type())
	if l.unusual || l.ownJSON {
		v.SetZero()
		return runtime.DefaultUnstructuredConverter.FromUnstructured(after, object)
	}
	return l.patch(v, before, after)
}

func (l *layout) patch(v reflect.Value, before, after any) error {
	if before != nil && jsonvalue.Same(before, after) {
		return nil
	}
	oldFields, wasMap := before.(map[string]any)
	fields, isMap := after.(map[string]any)
	oldItems, wasList := before.([]any)
	items, isList := after.([]any)
	switch kind := v.Kind(); {
	case l.ownJSON:
	case kind == reflect.Pointer && wasMap && isMap:
		own := reflect.New(v.Type().Elem())
		own.Elem().Set(v.Elem())
		v.Set(own)
		return l.element.patch(own.Elem(), before, after)
	case kind == reflect.Struct && wasMap && isMap:
		return l.patchStruct(v, oldFields, fields)
	case kind == reflect.Slice && wasList && isList:
		return l.patchSlice(v, oldItems, items)
	}
	return l.replace(v, after)
}

func (l *layout) patchStruct(v reflect.Value, before, after map[string]any) error {
	for name, child := range after {
		if f, known := l.byName[name]; known {
			if err := f.layout.patch(f.in(v), before[name], child); err != nil {
				return fmt.Errorf(".%s%w", name, err)
			}
		}
	}
	for name := range before {
		_, stays := after[name]
		if f, known := l.byName[name]; known && !stays {
			f.in(v).SetZero()
		}
	}
	return nil
}

func (l *layout) patchSlice(v reflect.Value, before, after []any) error {
	own := reflect.MakeSlice(v.Type(), len(after), len(after))
	reflect.Copy(own, v)
	v.Set(own)
	for i, item := range after {
		var old any
		if i < len(before) {
			old = before[i]
		}
		if err := l.element.patch(own.Index(i), old, item); err != nil {
			return fmt.Errorf("[%d]%w", i, err)
		}
	}
	return nil
}

func (l *layout) replace(v reflect.Value, content any) error {
	v.SetZero()
	if l.decode(content, v) {
		return nil
	}
	// Whether a value of another type will do is for upstream to say. It converts only structs.
	holder := reflect.New(reflect.StructOf([]reflect.StructField{{Name: "Value", Type: v.Type(), Tag: `json:"value"`}}))
	err := runtime.DefaultUnstructuredConverter.FromUnstructured(map[string]any{"value": content}, holder.Interface())
	if err != nil {
		return fmt.Errorf(": %w", err)
	}
	v.Set(holder.Elem().Field(0))
	return nil
}
