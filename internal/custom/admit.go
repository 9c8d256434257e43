package custom

import (
	"context"
	"encoding/json"
	"strings"

	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	structuralschema "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/validation"
	"k8s.io/apiextensions-apiserver/pkg/registry/customresource"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation/field"
	kubeversion "k8s.io/apimachinery/pkg/util/version"
	"k8s.io/apiserver/pkg/warning"
	"k8s.io/kube-openapi/pkg/validation/spec"

	"github.com/ssa-sim/ssa-sim/internal/rules"
)

// A strategy is upstream's handling of one endpoint.
type strategy interface {
	PrepareForCreate(ctx context.Context, object runtime.Object)
	PrepareForUpdate(ctx context.Context, object, old runtime.Object)
	Validate(ctx context.Context, object runtime.Object) field.ErrorList
	ValidateUpdate(ctx context.Context, object, old runtime.Object) field.ErrorList
	WarningsOnCreate(ctx context.Context, object runtime.Object) []string
	WarningsOnUpdate(ctx context.Context, object, old runtime.Object) []string
}

// newValidator ignores the formats of numbers, which Kubernetes 1.34 does not check.
func newValidator(source *apiextensions.JSONSchemaProps) (validation.SchemaValidator, error) {
	converted := &spec.Schema{}
	err := validation.ConvertJSONSchemaPropsWithPostProcess(source, converted, func(s *spec.Schema) error {
		if s.Type.Contains("integer") || s.Type.Contains("number") {
			s.Format = ""
		}
		return validation.StripUnsupportedFormatsPostProcessorForVersion(kubeversion.MajorMinor(1, 33))(s) // A server stays compatible with the release before.
	})
	return validation.NewSchemaValidatorFromOpenAPI(converted), err
}

func (v *version) newStrategies() (map[string]strategy, error) {
	whole, err := newValidator(&v.schema)
	if err != nil {
		return nil, err
	}
	var ofStatus validation.SchemaValidator
	if status, ok := v.schema.Properties[rules.Status]; ok {
		if ofStatus, err = newValidator(&status); err != nil {
			return nil, err
		}
	}
	status := (*apiextensions.CustomResourceSubresourceStatus)(v.subresources.Status)
	scale := (*apiextensions.CustomResourceSubresourceScale)(v.subresources.Scale)
	namespaced := v.definition.crd.Spec.Scope != "Cluster"
	main := customresource.NewStrategy(nil, namespaced, v.gvk, whole, ofStatus, v.structural, status, scale, nil)
	return map[string]strategy{"": main, rules.Scale: main, rules.Status: customresource.NewStatusStrategy(main)}, nil
}

func (v *version) Admit(w *rules.Write) (errs field.ErrorList) {
	strategies, err := v.strategies()
	if err != nil {
		return field.ErrorList{field.InternalError(nil, err)}
	}
	strategy := strategies[w.Subresource]
	ctx := warning.WithWarningRecorder(context.Background(), ratchetWarnings{w, v.structural})
	w.New, _ = rules.AsideManagedFields(w.New, func(content rules.Object) (rules.Object, error) {
		object := &unstructured.Unstructured{Object: runtime.DeepCopyJSON(content)}
		if w.Old == nil {
			strategy.PrepareForCreate(ctx, object)
			if errs = strategy.Validate(ctx, object); len(errs) == 0 {
				w.Warnings = append(w.Warnings, strategy.WarningsOnCreate(ctx, object)...)
			}
			return object.Object, nil
		}
		old := &unstructured.Unstructured{Object: rules.WithManagedFields(w.Old, nil)}
		strategy.PrepareForUpdate(ctx, object, old)
		if errs = strategy.ValidateUpdate(ctx, object, old); len(errs) == 0 {
			w.Warnings = append(w.Warnings, strategy.WarningsOnUpdate(ctx, object, old)...)
		}
		return object.Object, nil
	})
	return errs
}

// ratchetWarnings collects the CEL failures that are let through because the
// value did not change. The library shows the value in them, where Kubernetes
// 1.34 shows its type.
type ratchetWarnings struct {
	write  *rules.Write
	schema *structuralschema.Structural
}

func (r ratchetWarnings) AddWarning(_, text string) {
	const invalid = ": Invalid value: "
	if path, detail, ok := strings.Cut(text, invalid); ok {
		if name := typeAt(r.schema, "."+strings.TrimPrefix(path, "<nil>")); name != "" {
			decoder := json.NewDecoder(strings.NewReader(detail))
			if name != "object" && name != "array" && decoder.Decode(new(json.RawMessage)) == nil {
				detail = strings.TrimPrefix(detail[decoder.InputOffset():], ": ")
			}
			text = path + invalid + `"` + name + `": ` + detail
		}
	}
	r.write.Warnings = append(r.write.Warnings, text)
}

// typeAt returns the type of the schema under a path such as .spec.ports[0].name.
func typeAt(s *structuralschema.Structural, path string) string {
	switch {
	case s == nil:
		return ""
	case path == "" || path == ".":
		return s.Type
	case path[0] == '[':
		_, rest, _ := strings.Cut(path, "]")
		if s.AdditionalProperties != nil {
			return typeAt(s.AdditionalProperties.Structural, rest)
		}
		return typeAt(s.Items, rest)
	}
	for name, property := range s.Properties {
		if rest, ok := strings.CutPrefix(path, "."+name); ok && (rest == "" || rest[0] == '.' || rest[0] == '[') {
			if found := typeAt(&property, rest); found != "" {
				return found
			}
		}
	}
	return ""
}
