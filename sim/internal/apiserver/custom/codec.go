package custom

import (
	"encoding/json"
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
	kjson "k8s.io/apimachinery/pkg/util/json"
	webhookutil "k8s.io/apiserver/pkg/util/webhook"
	"k8s.io/utils/ptr"

	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/internal/fieldset"
	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
	"github.com/ssa-sim/ssa-sim/sim/internal/apiserver/registry"
	"github.com/ssa-sim/ssa-sim/sim/internal/apiserver/storage"
)

// onCopy gives upstream's functions, which work in place, an object of their own.
func onCopy(object api.Object, edit func(api.Object) error) (api.Object, error) {
	return registry.AsideManagedFields(object, func(content api.Object) (api.Object, error) {
		content = runtime.DeepCopyJSON(content)
		return content, edit(content)
	})
}

// coerce drops from object what the schema has no room for, and returns the paths.
func (v *version) coerce(object api.Object, dropInvalidMetadata bool) ([]string, error) {
	apiVersion, kind := object["apiVersion"], object["kind"]
	metadata, hasMetadata, unknown, err := objectmeta.GetObjectMetaWithOptions(object, objectmeta.ObjectMetaOptions{
		DropMalformedFields: dropInvalidMetadata, ReturnUnknownFieldPaths: true,
	})
	if err != nil {
		return nil, err
	}
	if !v.definition.crd.Spec.PreserveUnknownFields {
		unknown = append(unknown, pruning.PruneWithOptions(object, v.structural, true,
			structuralschema.UnknownFieldPathOptions{TrackUnknownFieldPaths: true})...)
		defaulting.PruneNonNullableNullsWithoutDefaults(object, v.structural)
	}
	fault, embedded := objectmeta.CoerceWithOptions(nil, object, v.structural, false, objectmeta.CoerceOptions{
		DropInvalidFields: dropInvalidMetadata, ReturnUnknownFieldPaths: true,
	})
	if fault != nil {
		return nil, fault
	}
	object["apiVersion"] = apiVersion
	object["kind"] = kind
	if hasMetadata {
		err = objectmeta.SetObjectMeta(object, metadata)
	}
	return slices.Concat(unknown, embedded), err
}

func (v *version) Decode(body api.Object) (runtime.Object, []string, error) {
	content := runtime.DeepCopyJSON(body)
	unknown, err := v.coerce(content, false)
	defaulting.Default(content, v.structural)
	return api.Wrap(content), unknown, err
}

// Default does not prune, which is why a null in an apply fails validation
// where the same null in an update is dropped.
func (v *version) Default(merged api.Object) (runtime.Object, error) {
	content := runtime.DeepCopyJSON(fieldset.WithManagedFields(merged, nil))
	defaulting.Default(content, v.structural)
	return api.Wrap(content), registry.CheckMetadata(content)
}

func (*version) Encode(_ *storage.FieldsCache, object runtime.Object, _ api.Object) (api.Object, error) {
	return runtime.DeepCopyJSON(contentOf(object)), nil
}

func (v *version) Convert(object api.Object, apiVersion string) (api.Object, error) {
	d, from := v.definition, object["apiVersion"]
	switch {
	case d.versions[apiVersion] == nil:
		return nil, fmt.Errorf("%w: %s", registry.ErrRemovedVersion, apiVersion)
	case from == apiVersion:
		return object, nil
	case d.crd.Spec.Conversion.Strategy != apiextensionsv1.WebhookConverter:
		return jsonvalue.With(object, apiVersion, "apiVersion"), nil
	}
	converter, err := d.converter()
	if err != nil {
		return nil, fmt.Errorf("%s must be converted from %s to %s, but %w", d.crd.Spec.Names.Kind, from, apiVersion,
			err)
	}
	converted, err := converter.ConvertToVersion(api.Wrap(object),
		d.versions[apiVersion].gvk.GroupVersion())
	if err != nil {
		return nil, err
	}
	return contentOf(converted), nil
}

// newConverter returns upstream's client for the CRD's webhook, if that may be called.
func (d *definition) newConverter() (runtime.ObjectConvertor, error) {
	caller := d.maker.Webhooks
	crd := d.crd.DeepCopy()
	if crd.Spec.Conversion.Webhook == nil || crd.Spec.Conversion.Webhook.ClientConfig == nil {
		return nil, api.ErrConversionWebhook
	}
	config := crd.Spec.Conversion.Webhook.ClientConfig
	route, direct := caller.Route(config.URL, ptr.Deref(config.Service, apiextensionsv1.ServiceReference{}).Path)
	if route == "" {
		return nil, api.ErrConversionWebhook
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

func (v *version) ToRecord(_ *storage.FieldsCache, object runtime.Object, _ api.Object) (*storage.Record, error) {
	stored := v.definition.storage
	content, err := v.Convert(contentOf(object), stored.apiVersion)
	if err != nil {
		return nil, err
	}
	record, err := throughJSON(content)
	if err != nil {
		return nil, err
	}
	record.Content, err = registry.AsideManagedFields(record.Content, func(content api.Object) (api.Object, error) {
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
	object := api.Wrap(content)
	registry.SetManagedFields(nil, object, content)
	return object, nil
}

func (v *version) Read(stored api.Object) (api.Object, error) {
	apiVersion := jsonvalue.TextAt(stored, "apiVersion")
	source := v.definition.versions[apiVersion]
	if source == nil {
		return nil, fmt.Errorf("request to convert CR from an invalid group/version: %s", apiVersion)
	}
	read, err := onCopy(stored, func(object api.Object) error {
		_, err := source.coerce(object, true)
		defaulting.Default(object, source.structural)
		return err
	})
	if err != nil || source == v {
		return read, err
	}
	read, err = v.Convert(read, v.apiVersion)
	if err != nil {
		return nil, err
	}
	return onCopy(read, func(object api.Object) error {
		_, err := v.coerce(object, true)
		return err
	})
}

// throughJSON returns a record of what etcd would hold, where 1.0 becomes 1.
func throughJSON(content api.Object) (*storage.Record, error) {
	encoded, err := json.Marshal(content)
	if err != nil {
		return nil, err
	}
	record := &storage.Record{Size: len(encoded)}
	err = kjson.Unmarshal(encoded, &record.Content)
	return record, err
}

func contentOf(object runtime.Object) api.Object { return object.(*unstructured.Unstructured).Object }
