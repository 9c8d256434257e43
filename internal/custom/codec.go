package custom

import (
	"errors"
	"fmt"
	"slices"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	structuralschema "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/defaulting"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/objectmeta"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/pruning"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/json"

	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
	"github.com/ssa-sim/ssa-sim/internal/rules"
)

// ErrWebhook is wrapped by the error for a conversion that only a webhook could make.
var ErrWebhook = errors.New("conversion webhooks are not simulated")

// ErrRemovedVersion is wrapped by the error for a version that the CRD does not have.
var ErrRemovedVersion = errors.New("request to convert CR to an invalid group/version")

// onCopy gives upstream's functions, which work in place, an object of their own.
func onCopy(object rules.Object, edit func(rules.Object) error) (rules.Object, error) {
	return rules.AsideManagedFields(object, func(content rules.Object) (rules.Object, error) {
		content = runtime.DeepCopyJSON(content)
		return content, edit(content)
	})
}

// coerce drops from object what the schema has no room for, and returns the paths.
func (v *version) coerce(object rules.Object, dropInvalidMetadata bool) ([]string, error) {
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

func (v *version) Decode(body rules.Object) (object rules.Object, unknown []string, err error) {
	object, err = onCopy(body, func(object rules.Object) (err error) {
		unknown, err = v.coerce(object, false)
		defaulting.Default(object, v.structural)
		return err
	})
	return object, unknown, err
}

// Complete does not prune, which is why a null in an apply fails validation
// where the same null in an update is dropped.
func (v *version) Complete(merged rules.Object) (rules.Object, error) {
	return onCopy(merged, func(object rules.Object) error {
		defaulting.Default(object, v.structural)
		return nil
	})
}

func (v *version) Convert(object rules.Object, apiVersion string) (rules.Object, error) {
	spec, from := v.definition.crd.Spec, object["apiVersion"]
	switch {
	case v.definition.versions[apiVersion] == nil:
		return nil, fmt.Errorf("%w: %s", ErrRemovedVersion, apiVersion)
	case from == apiVersion:
		return object, nil
	case spec.Conversion != nil && spec.Conversion.Strategy == apiextensionsv1.WebhookConverter:
		return nil, fmt.Errorf("%s must be converted from %s to %s, but %w", spec.Names.Kind, from, apiVersion, ErrWebhook)
	}
	return jsonvalue.With(object, apiVersion, "apiVersion"), nil
}

// Store goes through JSON, as storage does, where 1.0 becomes 1.
func (v *version) Store(object rules.Object) (rules.Object, error) {
	return rules.AsideManagedFields(object, func(content rules.Object) (stored rules.Object, err error) {
		storage := v.definition.storage
		if content, err = v.Convert(content, storage.apiVersion); err != nil {
			return nil, err
		}
		encoded, err := json.Marshal(content)
		if err == nil {
			err = json.Unmarshal(encoded, &stored)
		}
		if err == nil {
			_, err = storage.coerce(stored, true)
		}
		return stored, err
	})
}

func (v *version) Read(stored rules.Object) (rules.Object, error) {
	apiVersion := jsonvalue.TextAt(stored, "apiVersion")
	source := v.definition.versions[apiVersion]
	if source == nil {
		return nil, fmt.Errorf("request to convert CR from an invalid group/version: %s", apiVersion)
	}
	converted, err := v.Convert(stored, v.apiVersion)
	if err != nil {
		return nil, err
	}
	return onCopy(converted, func(object rules.Object) error {
		_, err := source.coerce(object, true)
		if defaulting.Default(object, source.structural); err == nil && source != v {
			_, err = v.coerce(object, true)
		}
		return err
	})
}
