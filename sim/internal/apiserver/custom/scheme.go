package custom

import (
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/defaulting"
	"k8s.io/apiextensions-apiserver/pkg/crdserverscheme"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/ssa-sim/ssa-sim/sim/internal/apiserver/registry"
)

var unstructuredTyper = crdserverscheme.NewUnstructuredObjectTyper()

func newUnstructured(gvk schema.GroupVersionKind) *unstructured.Unstructured {
	object := &unstructured.Unstructured{}
	object.SetGroupVersionKind(gvk)
	return object
}

// unstructuredScheme is what admission needs of a kind that has no Go type.
type unstructuredScheme struct {
	kind *registry.Kind
	// versions are those of the kind's CRD, if it has one.
	versions    map[string]*version
	equivalents runtime.EquivalentResourceMapper
}

func (s unstructuredScheme) GetObjectCreater() runtime.ObjectCreater     { return s }
func (unstructuredScheme) GetObjectTyper() runtime.ObjectTyper           { return unstructuredTyper }
func (s unstructuredScheme) GetObjectDefaulter() runtime.ObjectDefaulter { return s }
func (s unstructuredScheme) GetObjectConvertor() runtime.ObjectConvertor { return s }

func (s unstructuredScheme) GetEquivalentResourceMapper() runtime.EquivalentResourceMapper {
	return s.equivalents
}

func (unstructuredScheme) New(gvk schema.GroupVersionKind) (runtime.Object, error) {
	return newUnstructured(gvk), nil
}

func (s unstructuredScheme) Default(object runtime.Object) {
	if u, ok := object.(*unstructured.Unstructured); ok && s.versions[u.GetAPIVersion()] != nil {
		defaulting.Default(u.Object, s.versions[u.GetAPIVersion()].structural)
	}
}

func (s unstructuredScheme) Convert(in, out, _ any) error {
	into := out.(*unstructured.Unstructured)
	converted, err := s.kind.Codec.Convert(in.(*unstructured.Unstructured).Object, into.GetAPIVersion())
	if err == nil {
		into.Object = runtime.DeepCopyJSON(converted)
	}
	return err
}

func (s unstructuredScheme) ConvertToVersion(
	in runtime.Object, version runtime.GroupVersioner,
) (runtime.Object, error) {
	gvk, _ := version.KindForGroupVersionKinds([]schema.GroupVersionKind{in.GetObjectKind().GroupVersionKind()})
	out := newUnstructured(gvk)
	return out, s.Convert(in, out, nil)
}

func (s unstructuredScheme) ConvertFieldLabel(_ schema.GroupVersionKind, label, value string) (string, string, error) {
	return s.kind.FieldLabel(label, value)
}
