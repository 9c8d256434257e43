package workloads

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
	volumeutil "k8s.io/kubernetes/pkg/volume/util"
	"k8s.io/utils/ptr"

	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
	"github.com/ssa-sim/ssa-sim/sim/internal/apiserver/storage"
)

// A need is an object without which a Pod does not start.
type need struct {
	object storage.Key
	// key, if set, is one that the object must have. inVolume says whether a volume or a variable reads it.
	key      string
	inVolume bool
}

// needsOf follows the kubelet's makeEnvironmentVariables and its volume plugins. A kubelet ignores a volume that no
// container mounts, but the scheduler waits for every PersistentVolumeClaim.
func needsOf(namespace string, spec *corev1.PodSpec) []need {
	n := &needList{namespace: namespace}
	for _, container := range slices.Concat(spec.InitContainers, spec.Containers) {
		n.addVariables(container)
	}
	mounted, _, _ := volumeutil.GetPodVolumeNames(&corev1.Pod{Spec: *spec}, false)
	for _, volume := range spec.Volumes {
		if claim := volume.PersistentVolumeClaim; claim != nil {
			n.add(volumeClaims, claim.ClaimName, nil, "")
		}
		if mounted.Has(volume.Name) {
			n.addVolume(volume.VolumeSource)
		}
	}
	return n.needs
}

type needList struct {
	namespace string
	needs     []need
}

func (n *needList) add(
	resource schema.GroupResource, name string, optional *bool, key string, items ...corev1.KeyToPath,
) {
	isRootCA := resource == configMaps && name == "kube-root-ca.crt" // A controller gives it to every namespace.
	if ptr.Deref(optional, false) || isRootCA {
		return
	}
	object := storage.Key{Resource: resource, Namespace: n.namespace, Name: name}
	n.needs = append(n.needs, need{object: object, key: key})
	for _, item := range items {
		n.needs = append(n.needs, need{object: object, key: item.Key, inVolume: true})
	}
}

func (n *needList) addVariables(container corev1.Container) {
	for _, source := range container.EnvFrom {
		if from := source.ConfigMapRef; from != nil {
			n.add(configMaps, from.Name, from.Optional, "")
		}
		if from := source.SecretRef; from != nil {
			n.add(secrets, from.Name, from.Optional, "")
		}
	}
	for _, variable := range container.Env {
		source := ptr.Deref(variable.ValueFrom, corev1.EnvVarSource{})
		if from := source.ConfigMapKeyRef; from != nil {
			n.add(configMaps, from.Name, from.Optional, from.Key)
		}
		if from := source.SecretKeyRef; from != nil {
			n.add(secrets, from.Name, from.Optional, from.Key)
		}
	}
}

func (n *needList) addVolume(volume corev1.VolumeSource) {
	if from := volume.ConfigMap; from != nil {
		n.add(configMaps, from.Name, from.Optional, "", from.Items...)
	}
	if from := volume.Secret; from != nil {
		n.add(secrets, from.SecretName, from.Optional, "", from.Items...)
	}
	for _, source := range ptr.Deref(volume.Projected, corev1.ProjectedVolumeSource{}).Sources {
		if from := source.ConfigMap; from != nil {
			n.add(configMaps, from.Name, from.Optional, "", from.Items...)
		}
		if from := source.Secret; from != nil {
			n.add(secrets, from.Name, from.Optional, "", from.Items...)
		}
	}
}

// lack returns what a kubelet or the scheduler says of a need that is not met. What cannot be read is taken to exist.
func (c *Controllers) lack(n need) error {
	if !c.store().Learn(storage.Query{Key: n.object}) {
		return nil
	}
	found := c.store().Peek(n.object)
	singular := strings.TrimSuffix(n.object.Resource.Resource, "s")
	switch {
	case found == nil:
		return fmt.Errorf("%s %q not found", singular, n.object.Name)
	case n.object.Resource == volumeClaims && isDeleted(found):
		return fmt.Errorf("%s %q is being deleted", singular, n.object.Name)
	case n.key == "" || jsonvalue.MapAt(found.Content, "data")[n.key] != nil:
		return nil
	case !n.inVolume: // Only a volume reads binaryData.
		return fmt.Errorf("couldn't find key %s in %s %s/%s", n.key, found.Content["kind"], n.object.Namespace,
			n.object.Name)
	case !keysOf(found).Has(n.key):
		return fmt.Errorf("the volume of %s %q references non-existent key: %s", singular, n.object.Name, n.key)
	}
	return nil
}

func keysOf(record *storage.Record) sets.Set[string] {
	if record == nil {
		return nil
	}
	data := sets.KeySet(jsonvalue.MapAt(record.Content, "data"))
	return data.Union(sets.KeySet(jsonvalue.MapAt(record.Content, "binaryData")))
}

// A Need is an account, a Secret or a ConfigMap that a workload lacks, or that lacks some keys.
type Need struct {
	Object api.Ref
	Exists bool
	Keys   []string
}

var kindsOfNeeds = map[schema.GroupResource]string{
	serviceAccounts: "ServiceAccount",
	secrets:         "Secret",
	configMaps:      "ConfigMap",
}

func (c *Controllers) unmetNeeds(workload *storage.Record) (unmet []Need) {
	namespace, spec := workload.Key.Namespace, podSpecOf(workload)
	for _, n := range append(needsOf(namespace, spec), need{object: accountOf(namespace, spec)}) {
		ref := api.Ref{
			APIVersion: "v1",
			Kind:       kindsOfNeeds[n.object.Resource],
			Namespace:  namespace,
			Name:       n.object.Name,
		}
		if ref.Kind == "" || c.lack(n) == nil {
			continue
		}
		i := slices.IndexFunc(unmet, func(known Need) bool { return known.Object == ref })
		if i < 0 {
			i = len(unmet)
			unmet = append(unmet, Need{Object: ref, Exists: c.store().Peek(n.object) != nil})
		}
		if n.key != "" && !slices.Contains(unmet[i].Keys, n.key) {
			unmet[i].Keys = append(unmet[i].Keys, n.key)
		}
	}
	return unmet
}
