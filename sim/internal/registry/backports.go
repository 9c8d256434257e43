package registry

import (
	"encoding/json"
	"slices"
	"strings"

	structuralschema "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"

	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
	"github.com/ssa-sim/ssa-sim/internal/mergeschema"
	"github.com/ssa-sim/ssa-sim/sim/internal/release"
)

// The imported code is that of the newest release. This file undoes the changes since
// 1.34 that no feature gate covers, and that a comparison with a real server has found.

// laterWarnings are parts of those that 1.34 does not give.
var laterWarnings = []string{
	"is not supported by server-side apply or CEL validation rules",
}

// Reword returns a warning of the kind's storage as the release words it, or "" if it has none such.
func (k *Kind) Reword(from *release.Release, text string) string {
	if from.Minor > 34 {
		return text
	}
	if slices.ContainsFunc(laterWarnings, func(part string) bool { return strings.Contains(text, part) }) {
		return ""
	}
	if v, custom := k.Codec.(*version); custom {
		return v.withTypeForValue(text)
	}
	return text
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

// withNulls puts back what 1.34 writes as null, and the Go types have since come to omit.
func withNulls(t *mergeschema.Type, content Object) Object {
	if spec := jsonvalue.MapAt(content, "spec"); t.GVK().Kind == "ResourceSlice" && t.Catalog() == release.All[0].Schemas() && spec["devices"] == nil {
		edit := jsonvalue.EditMap(spec)
		edit.Set("devices", nil)
		return jsonvalue.With(content, edit.Map(), "spec")
	}
	return content
}
