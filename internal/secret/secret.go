// Package secret is the only code that knows where a Secret has its values. It masks them for printing, redacts
// them for a dump, and knows what stringData means for markers.
//
// Values belong in data and stringData, but a slip of indentation puts one anywhere, and tools keep copies of an object
// in annotations. So the package lists what is safe to show, and takes all the rest for values. Helm's records hold a
// release's Secrets, even when a ConfigMap stores them.
package secret

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/ssa-sim/ssa-sim/internal/fieldset"
	"github.com/ssa-sim/ssa-sim/internal/helmrelease"
	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
)

const (
	data       = "data"
	stringData = "stringData"
)

// These are the fields of a Secret, and of its metadata, that are safe to show.
var (
	safeFields   = sets.New("apiVersion", "kind", "type", "immutable")
	safeMetadata = sets.New(
		"name", "generateName", "namespace", "uid", "selfLink", "resourceVersion", "generation", "creationTimestamp",
		"deletionTimestamp", "deletionGracePeriodSeconds",
	)
	safeCollections = sets.New("labels", "finalizers", "ownerReferences", "managedFields")
)

// Is reports whether an object is a Secret.
func Is(object map[string]any) bool {
	return IsKind(jsonvalue.TextAt(object, "apiVersion"), jsonvalue.TextAt(object, "kind"))
}

// IsKind is Is for an apiVersion and a kind. It includes the mistakes that no server accepts, such as core/v1.
func IsKind(apiVersion, kind string) bool {
	isCustom := strings.Contains(apiVersion, ".")
	return kind == "Secret" && !isCustom
}

// Holds reports whether an object has secret values.
func Holds(object map[string]any) bool { return Is(object) || helmrelease.IsRecord(object) }

// harmlessAnnotations are known to hold names or settings, and no copy of a value.
var harmlessAnnotations = sets.New(
	"applyset.kubernetes.io/additional-namespaces",
	"applyset.kubernetes.io/contains-group-kinds",
	"applyset.kubernetes.io/contains-group-resources",
	"applyset.kubernetes.io/tooling",
	"argocd.argoproj.io/compare-options",
	"argocd.argoproj.io/hook",
	"argocd.argoproj.io/hook-delete-policy",
	"argocd.argoproj.io/installation-id",
	"argocd.argoproj.io/sync-options",
	"argocd.argoproj.io/sync-wave",
	"argocd.argoproj.io/tracking-id",
	"cert-manager.io/alt-names",
	"cert-manager.io/certificate-name",
	"cert-manager.io/common-name",
	"cert-manager.io/issuer-group",
	"cert-manager.io/issuer-kind",
	"cert-manager.io/issuer-name",
	"helm.sh/hook",
	"helm.sh/hook-delete-policy",
	"helm.sh/hook-weight",
	"helm.sh/resource-policy",
	"kubernetes.io/service-account.name",
	"kubernetes.io/service-account.uid",
	"kustomize.toolkit.fluxcd.io/force",
	"kustomize.toolkit.fluxcd.io/prune",
	"kustomize.toolkit.fluxcd.io/reconcile",
	"kustomize.toolkit.fluxcd.io/ssa",
	"kustomize.toolkit.fluxcd.io/substitute",
	"meta.helm.sh/release-name",
	"meta.helm.sh/release-namespace",
)

// places returns the path of each part of an object that may hold a value, whether or not it is well formed.
func places(object map[string]any) (paths [][]string) {
	for field, value := range object {
		switch {
		case field == "metadata" && jsonvalue.MapAt(value) != nil:
			paths = append(paths, metadataPlaces(object)...)
		case !safeFields.Has(field) || jsonvalue.Len(value) > 0:
			paths = append(paths, entriesOf(object, field)...)
		}
	}
	return paths
}

func metadataPlaces(object map[string]any) (paths [][]string) {
	for field, value := range jsonvalue.MapAt(object, "metadata") {
		if safeCollections.Has(field) || safeMetadata.Has(field) && jsonvalue.Len(value) == 0 {
			continue
		}
		for _, path := range entriesOf(object, "metadata", field) {
			_, isText := jsonvalue.At(object, path...).(string)
			if field != "annotations" || !isText || !harmlessAnnotations.Has(path[len(path)-1]) {
				paths = append(paths, path)
			}
		}
	}
	return paths
}

// entriesOf returns the paths of a map's entries, or the path itself if something else is there.
func entriesOf(object map[string]any, path ...string) (paths [][]string) {
	value := jsonvalue.At(object, path...)
	entries, isMap := value.(map[string]any)
	if value != nil && !isMap {
		return [][]string{path}
	}
	for key, entry := range entries {
		if entry != nil {
			paths = append(paths, append(slices.Clip(path), key))
		}
	}
	return paths
}

// replaceValues returns an object with each of its places replaced.
func replaceValues(object map[string]any, replacement func(path []string) any) map[string]any {
	replaced := jsonvalue.MapAt(jsonvalue.Clone(fieldset.WithManagedFields(object, nil)))
	for _, path := range places(object) {
		last := len(path) - 1
		jsonvalue.MapAt(replaced, path[:last]...)[path[last]] = replacement(path)
	}
	return fieldset.WithManagedFields(replaced, fieldset.ManagedFields(object))
}

// MayHoldValue reports whether a path of a Secret, written as in conflicts, leads to a value or past one.
func MayHoldValue(path string) bool {
	if key, isAnnotation := strings.CutPrefix(path, ".metadata.annotations."); isAnnotation {
		return !harmlessAnnotations.Has(key)
	}
	fields := strings.FieldsFunc(path, func(r rune) bool { return r == '.' || r == '[' })
	if len(fields) > 1 && fields[0] == "metadata" {
		return !safeMetadata.Has(fields[1]) && !safeCollections.Has(fields[1])
	}
	return len(fields) == 0 || !safeFields.Has(fields[0])
}
