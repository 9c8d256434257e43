package registry

import (
	"errors"
	"fmt"
	"slices"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/conversion"
	structuralschema "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/defaulting"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/objectmeta"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/pruning"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	webhookutil "k8s.io/apiserver/pkg/util/webhook"
	"k8s.io/utils/ptr"

	"github.com/ssa-sim/ssa-sim/internal/fieldset"
	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
	"github.com/ssa-sim/ssa-sim/sim/internal/storage"
	"github.com/ssa-sim/ssa-sim/sim/internal/webhook"
)

// ErrWebhook is wrapped by the error for a conversion that only a webhook could make.
var ErrWebhook = errors.New("conversion webhooks are not simulated, and this one may not be called")

// ErrRemovedVersion is wrapped by the error for a version that the CRD does not have.
var ErrRemovedVersion = errors.New("request to convert CR to an invalid group/version")

// onCopy gives upstream's functions, which work in place, an object of their own.
func onCopy(object Object, edit func(Object) error) (Object, error) {
	return asideManagedFields(object, func(content Object) (Object, error) {
		content = runtime.DeepCopyJSON(content)
		return content, edit(content)
	})
}

// coerce drops from object what the schema has no room for, and returns the paths.
func (v *version) coerce(object Object, dropInvalidMetadata bool) ([]string, error) {
	apiVersion, kind := object["apiVersion"], object["kind"]
	metadata, hasMetadata, unknown, err := objectmeta.GetObjectMetaWithOptions(object, objectmeta.ObjectMetaOptions{
		DropMalformedFields: dropInvalidMetadata, ReturnUnknownFieldPaths: true,
	})
	if err != nil {
		return nil, err
	}
	if !v.definition.crd.Spec.PreserveUnknownFields {
		unknown = append(unknown, pruning.PruneWithOptions(object, v.structural, true, structuralschema.UnknownFieldPathOptions{TrackUnknownFieldPaths: true})...)
		defaulting.PruneNonNullableNullsWithoutDefaults(object, v.structural)
	}
	fault, embedded := objectmeta.CoerceWithOptions(nil, object, v.structural, false, objectmeta.CoerceOptions{
		DropInvalidFields: dropInvalidMetadata, ReturnUnknownFieldPaths: true,
	})
	if fault != nil {
		return nil, fault
	}
	object["apiVersion"], object["kind"] = apiVersion, kind
	if hasMetadata {
		err = objectmeta.SetObjectMeta(object, metadata)
	}
	return slices.Concat(unknown, embedded), err
}

func (v *version) Decode(body Object) (runtime.Object, []string, error) {
	content := runtime.DeepCopyJSON(body)
	unknown, err := v.coerce(content, false)
	defaulting.Default(content, v.structural)
	return &unstructured.Unstructured{Object: content}, unknown, err
}

// Default does not prune, which is why a null in an apply fails validation
// where the same null in an update is dropped.
func (v *version) Default(merged Object) (runtime.Object, error) {
	content := runtime.DeepCopyJSON(fieldset.WithManagedFields(merged, nil))
	defaulting.Default(content, v.structural)
	return &unstructured.Unstructured{Object: content}, CheckMetadata(content)
}

func (*version) Encode(_ *storage.FieldsCache, object runtime.Object, _ Object) (Object, error) {
	return runtime.DeepCopyJSON(object.(*unstructured.Unstructured).Object), nil
}

func (v *version) Convert(object Object, apiVersion string) (Object, error) {
	d, from := v.definition, object["apiVersion"]
	switch {
	case d.versions[apiVersion] == nil:
		return nil, fmt.Errorf("%w: %s", ErrRemovedVersion, apiVersion)
	case from == apiVersion:
		return object, nil
	case d.crd.Spec.Conversion.Strategy != apiextensionsv1.WebhookConverter:
		return jsonvalue.With(object, apiVersion, "apiVersion"), nil
	}
	converter, err := d.converter()
	if err != nil {
		return nil, fmt.Errorf("%s must be converted from %s to %s, but %w", d.crd.Spec.Names.Kind, from, apiVersion, err)
	}
	converted, err := converter.ConvertToVersion(&unstructured.Unstructured{Object: object}, d.versions[apiVersion].gvk.GroupVersion())
	if err != nil {
		return nil, err
	}
	return converted.(*unstructured.Unstructured).Object, nil
}

// newConverter returns upstream's client for the CRD's webhook, if that may be called.
func (d *Definition) newConverter(caller webhook.Caller) (runtime.ObjectConvertor, error) {
	crd := d.crd.DeepCopy()
	if crd.Spec.Conversion.Webhook == nil || crd.Spec.Conversion.Webhook.ClientConfig == nil {
		return nil, ErrWebhook
	}
	config := crd.Spec.Conversion.Webhook.ClientConfig
	route, direct := caller.Route(config.URL, ptr.Deref(config.Service, apiextensionsv1.ServiceReference{}).Path)
	if route == "" {
		return nil, ErrWebhook
	}
	if !direct {
		*config = apiextensionsv1.WebhookClientConfig{URL: &route}
	}
	factory, err := conversion.NewCRConverterFactory(webhookutil.NewDefaultServiceResolver(), caller.Resolver(nil))
	if err != nil {
		return nil, err
	}
	safe, _, err := factory.NewConverter(crd)
	return safe, err
}

func (v *version) ToRecord(_ *storage.FieldsCache, object runtime.Object, _ Object) (*storage.Record, error) {
	stored := v.definition.storage
	content, err := v.Convert(object.(*unstructured.Unstructured).Object, stored.apiVersion)
	if err != nil {
		return nil, err
	}
	record, err := throughJSON(content)
	if err != nil {
		return nil, err
	}
	record.Content, err = asideManagedFields(record.Content, func(content Object) (Object, error) {
		_, err := stored.coerce(content, true)
		return content, err
	})
	return record, err
}

func (v *version) FromRecord(_ *storage.FieldsCache, record *storage.Record) (runtime.Object, error) {
	content, err := v.Read(record.Content)
	if err != nil {
		return nil, err
	}
	object := &unstructured.Unstructured{Object: content}
	SetManagedFields(nil, object, content)
	return object, nil
}

func (v *version) Read(stored Object) (Object, error) {
	apiVersion := jsonvalue.TextAt(stored, "apiVersion")
	source := v.definition.versions[apiVersion]
	if source == nil {
		return nil, fmt.Errorf("request to convert CR from an invalid group/version: %s", apiVersion)
	}
	read, err := onCopy(stored, func(object Object) error {
		_, err := source.coerce(object, true)
		defaulting.Default(object, source.structural)
		return err
	})
	if err != nil || source == v {
		return read, err
	}
	if read, err = v.Convert(read, v.apiVersion); err != nil {
		return nil, err
	}
	return onCopy(read, func(object Object) error {
		_, err := v.coerce(object, true)
		return err
	})
}
