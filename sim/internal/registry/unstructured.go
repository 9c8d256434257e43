package registry

import (
	"cmp"
	"encoding/json"

	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/defaulting"
	"k8s.io/apiextensions-apiserver/pkg/crdserverscheme"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	kjson "k8s.io/apimachinery/pkg/util/json"

	"github.com/ssa-sim/ssa-sim/internal/fieldset"
	"github.com/ssa-sim/ssa-sim/sim/internal/gotype"
	"github.com/ssa-sim/ssa-sim/sim/internal/storage"
)

var unstructuredTyper = crdserverscheme.NewUnstructuredObjectTyper()

func newUnstructured(gvk schema.GroupVersionKind) *unstructured.Unstructured {
	object := &unstructured.Unstructured{}
	object.SetGroupVersionKind(gvk)
	return object
}

// throughJSON returns a record of what etcd would hold, where 1.0 becomes 1.
func throughJSON(content Object) (*storage.Record, error) {
	encoded, err := json.Marshal(content)
	if err != nil {
		return nil, err
	}
	record := &storage.Record{Size: len(encoded)}
	err = kjson.Unmarshal(encoded, &record.Content)
	return record, err
}

// CheckMetadata refuses metadata that does not fit its Go type, and names the field.
func CheckMetadata(object Object) error {
	var holder metav1.PartialObjectMetadata
	source := fieldset.WithManagedFields(Object{"metadata": object["metadata"]}, nil)
	if err := gotype.FromJSON(source, &holder); err != nil {
		encoded, _ := json.Marshal(source) // Only this decoder names the field.
		return cmp.Or(json.Unmarshal(encoded, &holder), err)
	}
	return nil
}

// unstructuredScheme is what admission needs of a kind that has no Go type.
type unstructuredScheme struct {
	kind        *Kind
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
	if u, ok := object.(*unstructured.Unstructured); ok && s.kind.Definition != nil {
		if v := s.kind.Definition.versions[u.GetAPIVersion()]; v != nil {
			defaulting.Default(u.Object, v.structural)
		}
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

func (s unstructuredScheme) ConvertToVersion(in runtime.Object, version runtime.GroupVersioner) (runtime.Object, error) {
	gvk, _ := version.KindForGroupVersionKinds([]schema.GroupVersionKind{in.GetObjectKind().GroupVersionKind()})
	out := newUnstructured(gvk)
	return out, s.Convert(in, out, nil)
}

func (s unstructuredScheme) ConvertFieldLabel(_ schema.GroupVersionKind, label, value string) (string, string, error) {
	return s.kind.FieldLabel(label, value)
}
