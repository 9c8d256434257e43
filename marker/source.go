package marker

import (
	"errors"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime"

	"github.com/ssa-sim/ssa-sim/escape"
	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
	"github.com/ssa-sim/ssa-sim/internal/mergeschema"
)

// source returns the part of t.From that fills the template, as a CRD must write it.
func (t Template) source() (schema, error) {
	from := (*mergeschema.Type)(t.From)
	resource, ok := from.Catalog().Resource(from.GVK())
	if !ok {
		return nil, errors.New("a structured-merge-diff schema cannot fill a CRD")
	}
	return inliner{from.Catalog(), t.Syntax, map[string]bool{}}.named(resource.Definition).descend(t.FromPath, false)
}

// An inliner turns OpenAPI with references into a structural schema.
type inliner struct {
	catalog *mergeschema.Catalog
	syntax  escape.Syntax
	open    map[string]bool
}

// keptKeywords are those that a CRD allows and that judge values. Descriptions
// are left out, since they would make a DeploymentSpec too large to apply.
var keptKeywords = []string{
	"type", "format", "enum", "default", "nullable", "pattern", "minimum", "maximum", "exclusiveMinimum",
	"exclusiveMaximum", "multipleOf", "minLength", "maxLength", "minItems", "maxItems", "minProperties",
	"maxProperties", "required", listTypeKey, listKeysKey, mapTypeKey, preserveKey,
	"x-kubernetes-int-or-string",
	embeddedKey, "x-kubernetes-validations",
}

func (in inliner) named(name string) schema {
	definition, found := in.catalog.Definition(name)
	short := name[strings.LastIndex(name, ".")+1:]
	switch {
	case short == "Quantity":
		return schema{
			"x-kubernetes-int-or-string": true,
			"pattern":                    `^[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]+)?$`,
		}
	case short == "IntOrString":
		return schema{"x-kubernetes-int-or-string": true}
	case !found || in.open[name] || short == "RawExtension":
		return schema{"type": "object", preserveKey: true}
	case short == "ObjectMeta":
		for _, unowned := range []string{
			"uid", "resourceVersion", "generation", "creationTimestamp", "deletionTimestamp",
			"deletionGracePeriodSeconds", "selfLink", "managedFields",
		} {
			definition = jsonvalue.With(definition, nil, "properties", unowned)
		}
	}
	in.open[name] = true
	defer delete(in.open, name)
	return in.inline(definition)
}

func (in inliner) inline(source schema) schema {
	out := schema{}
	reference := jsonvalue.TextAt(source["$ref"])
	if all := jsonvalue.ListAt(source["allOf"]); len(all) == 1 {
		reference = jsonvalue.TextAt(all[0], "$ref")
	}
	if reference != "" {
		out = in.named(reference[strings.LastIndex(reference, "/")+1:])
	}
	for _, keyword := range keptKeywords {
		if value, ok := source[keyword]; ok {
			out[keyword] = runtime.DeepCopyJSONValue(value)
		}
	}
	for _, keyword := range []string{"items", "additionalProperties"} {
		if element := source.child(keyword); element != nil {
			out[keyword] = map[string]any(in.inline(element))
		}
	}
	for name := range source.child("properties") {
		out.setProperty(in.syntax.EscapeKey(name), in.inline(source.child("properties", name)))
	}
	if out["type"] == "array" && out[listTypeKey] == nil {
		out.typeList(source)
	}
	if out["type"] == nil && out["x-kubernetes-int-or-string"] == nil {
		out[preserveKey] = true
	}
	if out["type"] != "array" {
		delete(out, listTypeKey) // Byte strings have one.
	}
	if value := out["default"]; value == "" || value == int64(0) || jsonvalue.IsEmpty(value) {
		delete(out, "default") // It is only Go's zero value.
	}
	return out
}

// typeList says what older schemas leave to their patch strategy.
func (s schema) typeList(source schema) {
	merges := slices.Contains(strings.Split(jsonvalue.TextAt(source["x-kubernetes-patch-strategy"]), ","), "merge")
	key := source["x-kubernetes-patch-merge-key"]
	switch {
	case !merges:
		s[listTypeKey] = "atomic"
	case key == nil:
		s[listTypeKey] = "set"
	default:
		s[listTypeKey], s[listKeysKey] = "map", []any{key}
	}
}
