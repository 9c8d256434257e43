// Package kinds holds what a plan must know about single built-in kinds.
package kinds

import (
	"reflect"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"
	clientscheme "k8s.io/client-go/kubernetes/scheme"
	"sigs.k8s.io/structured-merge-diff/v4/fieldpath"
)

// Paths are spelled as in conflicts.
var (
	// controlled has what controllers keep in an object, and what would lose data if it went.
	controlled = map[string][]string{
		"":                      {".metadata.finalizers", ".metadata.ownerReferences"},
		"Namespace":             {".spec.finalizers"},
		"PersistentVolume":      {".spec.claimRef", ".metadata.annotations.pv.kubernetes.io/"},
		"PersistentVolumeClaim": {".spec.volumeName", ".metadata.annotations.pv.kubernetes.io/", ".metadata.annotations.volume.kubernetes.io/", ".metadata.annotations.volume.beta.kubernetes.io/"},
	}
	// assigned has what only the server can choose.
	assigned = map[string][]string{
		"Service":        {".spec.clusterIP", ".spec.clusterIPs"},
		"DaemonSet.apps": {".metadata.annotations.deprecated.daemonset.template.generation"},
	}
)

// Controlled reports a path at or beneath a field that a controller keeps.
func Controlled(kind schema.GroupKind, path fieldpath.Path) bool {
	spelled := path.String()
	return slices.ContainsFunc(slices.Concat(controlled[""], controlled[kind.String()]), func(prefix string) bool { return strings.HasPrefix(spelled, prefix) })
}

// Assigned reports a value that only the server can choose.
func Assigned(kind schema.GroupKind, path fieldpath.Path) bool {
	return slices.Contains(assigned[kind.String()], path.String())
}

// Aliased reports a value that a manifest can give by another name: a Secret's data, through stringData.
func Aliased(kind schema.GroupKind, path fieldpath.Path) bool {
	return kind.String() == "Secret" && len(path) == 2 && path[0].String() == ".data"
}

// MayBeDropped reports whether a manager can own a path that is absent just by
// setting it: the server stores no zero value of such a field, and no stringData.
func MayBeDropped(gvk schema.GroupVersionKind, path fieldpath.Path) bool {
	if gvk.GroupKind().String() == "Secret" && path[0].String() == ".stringData" {
		return true
	}
	t, omitsZero := clientscheme.Scheme.AllKnownTypes()[gvk], false
	for _, element := range path {
		for t != nil && t.Kind() == reflect.Pointer {
			t = t.Elem()
		}
		switch {
		case t == nil:
			return false
		case t.Kind() == reflect.Struct && element.FieldName != nil:
			t, omitsZero = jsonField(t, *element.FieldName)
		case t.Kind() == reflect.Map || t.Kind() == reflect.Slice:
			t, omitsZero = t.Elem(), false
		default:
			return false
		}
	}
	return omitsZero && t.Kind() != reflect.Pointer
}

func jsonField(t reflect.Type, name string) (_ reflect.Type, omitsZero bool) {
	for _, field := range reflect.VisibleFields(t) {
		if tagged, options, _ := strings.Cut(field.Tag.Get("json"), ","); tagged == name {
			return field.Type, strings.Contains(options, "omit")
		}
	}
	return nil, false
}

// Generated reports a value that differs between two creations of the same object.
func Generated(kind schema.GroupKind, path fieldpath.Path) bool {
	spelled := path.String()
	switch kind.String() {
	case "Service":
		return strings.HasPrefix(spelled, ".spec.clusterIP") || strings.HasSuffix(spelled, "odePort")
	case "Job.batch":
		return strings.HasSuffix(spelled, "controller-uid")
	}
	return false
}
