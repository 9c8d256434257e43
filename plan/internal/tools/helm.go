package tools

import (
	"encoding/json"
	"errors"
	"reflect"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/jsonmergepatch"
	"k8s.io/apimachinery/pkg/util/strategicpatch"
	clientscheme "k8s.io/client-go/kubernetes/scheme"

	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
	"github.com/ssa-sim/ssa-sim/internal/mergeschema"
	"github.com/ssa-sim/ssa-sim/internal/survey"
)

// A HelmRelease names a release.
type HelmRelease struct{ Name, Namespace string }

type mark struct{ field, key, value string }

func (h HelmRelease) marks() []mark {
	return []mark{{"labels", "app.kubernetes.io/managed-by", "Helm"}, {"annotations", "meta.helm.sh/release-name", h.Name}, {"annotations", "meta.helm.sh/release-namespace", h.Namespace}}
}

// Tool returns Helm, as it applies the release server-side.
func (h HelmRelease) Tool() Tool {
	return Tool{Name: "Helm", Manager: "helm", Decorate: func(config object) object {
		for _, m := range h.marks() {
			config = withMetadata(config, m.field, m.key, m.value)
		}
		return config
	}}
}

// Lacks returns the metadata that an object would need for Helm to count it as the release's.
func (h HelmRelease) Lacks(live object) (missing []string) {
	for _, m := range h.marks() {
		if jsonvalue.At(live, "metadata", m.field, m.key) != m.value {
			missing = append(missing, m.key+"="+m.value)
		}
	}
	return missing
}

// HelmPatch returns what Helm sends when it upgrades client-side from original to wanted. Built-in kinds
// get a three-way strategic merge patch. The others get the difference of the two manifests, unless threeWay is set.
func HelmPatch(original, wanted, live object, threeWay bool) ([]byte, types.PatchType, error) {
	was, err1 := json.Marshal(original)
	will, err2 := json.Marshal(wanted)
	is, err3 := json.Marshal(live)
	if err := errors.Join(err1, err2, err3); err != nil {
		return nil, "", err
	}
	goType, unknown := clientscheme.Scheme.New(survey.RefTo(wanted).GVK())
	if mergeschema.IsCRD(wanted) {
		goType, unknown = &apiextensionsv1.CustomResourceDefinition{}, nil
	}
	switch {
	case unknown == nil:
		patch, err := strategicpatch.CreateThreeWayMergePatch(was, will, is, strategicpatch.PatchMetaFromStruct{T: reflect.TypeOf(goType).Elem()}, true)
		return patch, types.StrategicMergePatchType, err
	case threeWay:
		patch, err := jsonmergepatch.CreateThreeWayJSONMergePatch(was, will, is)
		return patch, types.MergePatchType, err
	}
	patch, err := json.Marshal(jsonvalue.MergePatch(original, wanted))
	return patch, types.MergePatchType, err
}
