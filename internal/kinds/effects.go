package kinds

import (
	"fmt"
	"sync"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
	clientscheme "k8s.io/client-go/kubernetes/scheme"

	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
)

// This file says what a change or a deletion does beyond its object.

// IsCustom reports a kind that Kubernetes itself does not have.
func IsCustom(kind schema.GroupVersionKind) bool {
	isOfExtensionServer := kind.Group == "apiextensions.k8s.io" || kind.Group == "apiregistration.k8s.io"
	return !builtIn().Has(kind.GroupKind()) && !isOfExtensionServer
}

var builtIn = sync.OnceValue(func() sets.Set[schema.GroupKind] {
	all := sets.New[schema.GroupKind]()
	for kind := range clientscheme.Scheme.AllKnownTypes() {
		all.Insert(kind.GroupKind())
	}
	return all
})

// DataLostWith says, as a noun, what data can go with an object of a kind. It is empty for a kind that holds none.
func DataLostWith(kind schema.GroupVersionKind) string {
	switch kind.GroupKind().String() {
	case "Secret":
		return "its values"
	case "PersistentVolumeClaim":
		return "the data of its volume"
	case "PersistentVolume":
		return "the volume's data"
	case "Namespace":
		return "all that is in the namespace"
	case "CustomResourceDefinition.apiextensions.k8s.io":
		return "every object of its kind"
	}
	if IsCustom(kind) {
		return "the data that the object stands for"
	}
	return ""
}

// RestartsPods reports a change to a workload after which its controller replaces Pods that run.
func RestartsPods(before, after map[string]any) bool {
	old, spec := jsonvalue.MapAt(before, "spec"), jsonvalue.MapAt(after, "spec")
	replicas, hasReplicas := spec["replicas"].(int64)
	hasNoPods := hasReplicas && replicas == 0 || old["replicas"] == int64(0)
	if after["apiVersion"] != "apps/v1" || hasNoPods || jsonvalue.Equal(old["template"], spec["template"]) {
		return false
	}
	strategy := jsonvalue.MapAt(spec, "updateStrategy")
	partition, _ := jsonvalue.At(strategy, "rollingUpdate", "partition").(int64)
	switch after["kind"] {
	case "Deployment":
		return spec["paused"] != true
	case "StatefulSet", "DaemonSet":
		return strategy["type"] != "OnDelete" && (!hasReplicas || partition < replicas)
	}
	return false
}

// Scaling says how the replicas of an object change, as in "from 1 to 3", or is empty.
func Scaling(before, after map[string]any) string {
	was, had := jsonvalue.At(before, "spec", "replicas").(int64)
	is, has := jsonvalue.At(after, "spec", "replicas").(int64)
	if !had || !has || was == is {
		return ""
	}
	return fmt.Sprintf("from %d to %d", was, is)
}

// PodSpecPath says where a built-in workload has the spec of its Pods.
func PodSpecPath(kind string) []string {
	switch kind {
	case "Pod":
		return []string{"spec"}
	case "CronJob":
		return []string{"spec", "jobTemplate", "spec", "template", "spec"}
	}
	return []string{"spec", "template", "spec"}
}
