// Package kinds holds what must be known about the fields of single built-in kinds.
package kinds

import (
	"fmt"
	"net/netip"
	"reflect"
	"slices"
	"strconv"
	"strings"

	batchv1 "k8s.io/api/batch/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
	clientscheme "k8s.io/client-go/kubernetes/scheme"
	"sigs.k8s.io/structured-merge-diff/v4/fieldpath"

	"github.com/ssa-sim/ssa-sim/internal/fieldset"
	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
)

// Paths are written as in conflicts.
var (
	// controlled has what controllers keep in an object, and what would lose data if it went.
	controlled = map[string][]string{
		"":                 {".metadata.finalizers", ".metadata.ownerReferences"},
		"Namespace":        {".spec.finalizers"},
		"PersistentVolume": {".spec.claimRef", ".metadata.annotations.pv.kubernetes.io/"},
		"PersistentVolumeClaim": {
			".spec.volumeName",
			".metadata.annotations.pv.kubernetes.io/",
			".metadata.annotations.volume.kubernetes.io/",
			".metadata.annotations.volume.beta.kubernetes.io/",
		},
	}
	// assigned has what only the server can choose.
	assigned = map[string][]string{
		"Service":        {".spec.clusterIP", ".spec.clusterIPs"},
		"DaemonSet.apps": {".metadata.annotations.deprecated.daemonset.template.generation"},
	}
)

// Controlled reports a path at or beneath a field that a controller keeps.
func Controlled(kind schema.GroupKind, path fieldpath.Path) bool {
	text := path.String()
	prefixes := slices.Concat(controlled[""], controlled[kind.String()])
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(text, prefix) })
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
	t := clientscheme.Scheme.AllKnownTypes()[gvk]
	omitsZero := false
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
			t = t.Elem()
			omitsZero = false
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
	text := path.String()
	switch kind.String() {
	case "Service":
		return strings.HasPrefix(text, ".spec.clusterIP") || strings.HasSuffix(text, "odePort")
	case "Job.batch":
		return strings.HasSuffix(text, "controller-uid")
	}
	return false
}

// Reservations returns the cluster IPs and node ports that a Service holds or asks for, which no other may have.
// It is nil for any other object.
func Reservations(object map[string]any) sets.Set[string] {
	if object["kind"] != "Service" || object["apiVersion"] != "v1" {
		return nil
	}
	held := sets.New[string]()
	spec := jsonvalue.MapAt(object, "spec")
	for _, address := range append(slices.Clip(jsonvalue.ListAt(spec, "clusterIPs")), spec["clusterIP"]) {
		if parsed, err := netip.ParseAddr(jsonvalue.TextAt(address)); err == nil {
			held.Insert(parsed.String())
		}
	}
	ports := []any{spec["healthCheckNodePort"]}
	for _, port := range jsonvalue.ListAt(spec, "ports") {
		ports = append(ports, jsonvalue.At(port, "nodePort"))
	}
	for _, port := range ports {
		if number, isNumber := port.(int64); isNumber && number != 0 {
			held.Insert(strconv.FormatInt(number, 10))
		}
	}
	return held
}

// NotForManifests returns the fields that no manifest has, though their removal restarts Pods or confuses a controller.
func NotForManifests() fieldset.Set {
	return fieldset.OfPaths([]fieldpath.Path{
		fieldpath.MakePathOrDie("spec", "template", "metadata", "annotations", "kubectl.kubernetes.io/restartedAt"),
		fieldpath.MakePathOrDie("metadata", "annotations", "deployment.kubernetes.io/revision"),
	})
}

// WithoutGenerated returns a server's result with the values of the proposal where the server makes up its own.
func WithoutGenerated(result, proposed map[string]any) map[string]any {
	var paths [][]string
	switch fmt.Sprint(result["apiVersion"], " ", result["kind"]) {
	case "v1 Service":
		paths = [][]string{{"spec", "clusterIP"}, {"spec", "clusterIPs"}, {"spec", "healthCheckNodePort"}}
		result = withNodePortsOf(result, jsonvalue.ListAt(proposed, "spec", "ports"))
	case "batch/v1 Job":
		paths = [][]string{{"spec", "selector"}}
		for _, label := range []string{batchv1.ControllerUidLabel, "controller-uid"} {
			paths = append(paths,
				[]string{"metadata", "labels", label},
				[]string{"spec", "template", "metadata", "labels", label})
		}
	}
	for _, path := range paths {
		result = jsonvalue.With(result, jsonvalue.At(proposed, path...), path...)
	}
	return result
}

func withNodePortsOf(service map[string]any, proposed []any) map[string]any {
	ports := slices.Clone(jsonvalue.ListAt(service, "spec", "ports"))
	for i := range min(len(ports), len(proposed)) {
		ports[i] = jsonvalue.With(jsonvalue.MapAt(ports[i]), jsonvalue.At(proposed[i], "nodePort"), "nodePort")
	}
	return jsonvalue.With(service, ports, "spec", "ports")
}
