package custom

import (
	"encoding/json"
	"fmt"
	"strings"

	structuralschema "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	kubeversion "k8s.io/apimachinery/pkg/version"
	"k8s.io/utils/ptr"
)

func (v *version) deprecation() string {
	if !v.spec.Deprecated || v.spec.DeprecationWarning != nil {
		return ptr.Deref(v.spec.DeprecationWarning, "")
	}
	best := v.spec.Name
	for _, other := range v.definition.crd.Spec.Versions {
		if other.Served && !other.Deprecated && kubeversion.CompareKubeAwareVersionStrings(other.Name, best) > 0 {
			best = other.Name
		}
	}
	warning := fmt.Sprintf("%s %s is deprecated", v.apiVersion, v.gvk.Kind)
	if best != v.spec.Name {
		warning += fmt.Sprintf("; use %s/%s %s", v.gvk.Group, best, v.gvk.Kind)
	}
	return warning
}

// withTypeForValue rewords a CEL failure that is let through because the value did not change.
func (v *version) withTypeForValue(text string) string {
	const invalid = ": Invalid value: "
	path, detail, found := strings.Cut(text, invalid)
	name := typeAt(v.structural, "."+strings.TrimPrefix(path, "<nil>"))
	if !found || name == "" {
		return text
	}
	decoder := json.NewDecoder(strings.NewReader(detail))
	if name != "object" && name != "array" && decoder.Decode(new(json.RawMessage)) == nil {
		detail = strings.TrimPrefix(detail[decoder.InputOffset():], ": ")
	}
	return path + invalid + `"` + name + `": ` + detail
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
