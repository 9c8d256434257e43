package gotype

import (
	"encoding/base64"
	"reflect"

	"k8s.io/apimachinery/pkg/runtime"
)

// FromJSON fills a new object, and passes over the fields that its type lacks.
func FromJSON(content map[string]any, object runtime.Object) error {
	v := reflect.ValueOf(object).Elem()
	if l := layoutOf(v.Type()); !l.unusual && l.decode(content, v) {
		return nil
	}
	// A value is not of the type that its field has. Whether it will do is for upstream to say.
	return runtime.DefaultUnstructuredConverter.FromUnstructured(content, object)
}

// decode sets a zero value, and reports whether it could.
func (l *layout) decode(content any, v reflect.Value) bool {
	kind := v.Kind()
	switch {
	case content == nil:
		return true
	case l.ownJSON:
		return l.entry.FromUnstructured(reflect.ValueOf(content), v) == nil
	case kind == reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		return l.element.decode(content, v.Elem())
	}
	switch content := content.(type) {
	case string:
		if kind == reflect.String {
			v.SetString(content)
			return true
		}
		return isBytes(v) && decodeBytes(content, v)
	case bool:
		if kind == reflect.Bool {
			v.SetBool(content)
			return true
		}
	case int64:
		if v.CanInt() {
			v.SetInt(content)
			return true
		}
	case []any:
		return kind == reflect.Slice && l.decodeSlice(content, v)
	case map[string]any:
		return kind == reflect.Struct && l.decodeStruct(content, v) || kind == reflect.Map && l.decodeMap(content, v)
	}
	return false
}

func isBytes(v reflect.Value) bool {
	return v.Kind() == reflect.Slice && v.Type().Elem().Kind() == reflect.Uint8
}

func decodeBytes(text string, v reflect.Value) bool {
	data, err := base64.StdEncoding.DecodeString(text)
	v.SetBytes(data)
	return err == nil
}

func (l *layout) decodeSlice(items []any, v reflect.Value) bool {
	v.Set(reflect.MakeSlice(v.Type(), len(items), len(items)))
	for i, item := range items {
		if !l.element.decode(item, v.Index(i)) {
			return false
		}
	}
	return true
}

func (l *layout) decodeStruct(content map[string]any, v reflect.Value) bool {
	for name, child := range content {
		if f, known := l.byName[name]; known && !f.layout.decode(child, f.in(v)) {
			return false
		}
	}
	return true
}

func (l *layout) decodeMap(content map[string]any, v reflect.Value) bool {
	v.Set(reflect.MakeMapWithSize(v.Type(), len(content)))
	key := reflect.New(v.Type().Key()).Elem()
	element := reflect.New(v.Type().Elem()).Elem()
	for name, child := range content {
		element.SetZero()
		if !l.element.decode(child, element) {
			return false
		}
		key.SetString(name)
		v.SetMapIndex(key, element)
	}
	return true
}
