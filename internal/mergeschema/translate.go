package mergeschema

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	smd "sigs.k8s.io/structured-merge-diff/v4/schema"
)

// Names with a fixed meaning.
const (
	atomicName       = "__untyped_atomic_"
	deducedName      = "__untyped_deduced_"
	quantityName     = "io.k8s.apimachinery.pkg.api.resource.Quantity"
	rawExtensionName = "io.k8s.apimachinery.pkg.runtime.RawExtension"
	objectMetaName   = "io.k8s.apimachinery.pkg.apis.meta.v1.ObjectMeta"
)

// intOrString is our addition to structured-merge-diff's scalars.
const intOrString smd.Scalar = "int-or-string"

func named(name string) smd.TypeRef { return smd.TypeRef{NamedType: &name} }

func scalar(kind smd.Scalar) smd.Atom { return smd.Atom{Scalar: &kind} }

// untyped allows any value. Its lists are atomic, and its maps as told.
func untyped(entry string, maps smd.ElementRelationship) smd.Atom {
	atom := scalar(smd.Untyped)
	atom.List = &smd.List{ElementType: named(atomicName), ElementRelationship: smd.Atomic}
	atom.Map = &smd.Map{ElementType: named(entry), ElementRelationship: maps}
	return atom
}

// fixedType returns the types that a server does not take from OpenAPI.
func fixedType(name string) (smd.Atom, bool) {
	switch name {
	case atomicName, rawExtensionName:
		return untyped(atomicName, smd.Atomic), true
	case deducedName:
		return untyped(deducedName, smd.Separable), true
	case quantityName:
		return scalar(smd.Untyped), true
	}
	return smd.Atom{}, false
}

// openAPISchema is one decoded schema of an OpenAPI document or a CRD.
type openAPISchema map[string]any

func (s openAPISchema) text(key string) string {
	text, _ := s[key].(string)
	return text
}

func (s openAPISchema) child(key string) openAPISchema {
	child, _ := s[key].(map[string]any)
	return child
}

func (s openAPISchema) children(key string) []openAPISchema {
	items, _ := s[key].([]any)
	out := make([]openAPISchema, len(items))
	for i, item := range items {
		out[i], _ = item.(map[string]any)
	}
	return out
}

// target returns the name that s refers to. OpenAPI v3 wraps a reference that
// has siblings in allOf.
func (s openAPISchema) target() string {
	ref := s.text("$ref")
	if all := s.children("allOf"); ref == "" && len(all) == 1 {
		ref = all[0].text("$ref")
	}
	_, name := path.Split(ref)
	return name
}

// A translation turns OpenAPI into structured-merge-diff's language, as an API
// server does.
type translation struct {
	// open is set beneath x-kubernetes-preserve-unknown-fields, which for the
	// merge opens nested objects too.
	open bool
}

func (t translation) ref(s openAPISchema) (smd.TypeRef, error) {
	name := s.target()
	if name == "" {
		atom, err := t.atom(s)
		return smd.TypeRef{Inlined: atom}, err
	}
	ref := named(name)
	relationship, err := mapRelationship(s)
	if relationship != "" {
		ref.ElementRelationship = &relationship
	}
	return ref, err
}

func (t translation) atom(s openAPISchema) (atom smd.Atom, err error) {
	t.open = t.open || s["x-kubernetes-preserve-unknown-fields"] == true
	kind := s["type"]
	if kinds, ok := kind.([]any); ok && len(kinds) > 0 {
		kind = kinds[0]
	}
	switch kind {
	case nil, "":
		atom = scalar(smd.Untyped)
		if s["x-kubernetes-int-or-string"] == true || s.text("format") == string(intOrString) {
			atom = scalar(intOrString)
		}
		atom.List, err = t.list(s)
		if err == nil {
			atom.Map, err = t.object(s)
		}
	case "object":
		atom.Map, err = t.object(s)
	case "array":
		if s.child("items") == nil {
			return atom, fmt.Errorf(": an array needs one schema under items")
		}
		atom.List, err = t.list(s)
	case "integer", "number":
		atom = scalar(smd.Numeric)
	case "boolean":
		atom = scalar(smd.Boolean)
	case "string":
		atom = scalar(smd.Untyped) // int-or-string, dates and every other format
		if format := s.text("format"); format == "" || format == "byte" {
			atom = scalar(smd.String)
		}
	default:
		err = fmt.Errorf(": unknown type %v", kind)
	}
	return atom, err
}

func (t translation) object(s openAPISchema) (*smd.Map, error) {
	relationship, err := mapRelationship(s)
	if err != nil {
		return nil, err
	}
	if s["x-kubernetes-embedded-resource"] == true {
		s = asResource(s, true)
	}
	out := &smd.Map{ElementRelationship: relationship}
	properties := s.child("properties")
	if properties == nil && s["properties"] != nil {
		return nil, fmt.Errorf(": properties must be an object")
	}
	for _, name := range slices.Sorted(maps.Keys(properties)) {
		property := properties.child(name)
		if property == nil && properties[name] != nil {
			return nil, fmt.Errorf(".%s: a property must be a schema", name)
		}
		ref, err := t.ref(property)
		if err != nil {
			return nil, fmt.Errorf(".%s%w", name, err)
		}
		out.Fields = append(out.Fields, smd.StructField{Name: name, Type: ref, Default: property["default"]})
	}
	switch additional := s["additionalProperties"].(type) {
	case map[string]any:
		out.ElementType, err = t.ref(additional)
		if err != nil {
			return nil, fmt.Errorf(".*%w", err)
		}
	case bool:
		if additional {
			out.ElementType = named(deducedName)
		}
	default:
		if t.open || len(properties) == 0 {
			out.ElementType = named(deducedName)
		}
	}
	return out, nil
}

// asResource adds the fields that every Kubernetes object has. A server
// replaces what a CRD says about them; other documents keep what they describe.
func asResource(s openAPISchema, replace bool) openAPISchema {
	properties := openAPISchema{}
	maps.Copy(properties, s.child("properties"))
	out := openAPISchema{}
	maps.Copy(out, s)
	out["properties"] = map[string]any(properties)
	if len(properties) == 0 && !replace && s["additionalProperties"] == nil {
		out["additionalProperties"] = true
	}
	for _, name := range []string{"apiVersion", "kind"} {
		if replace || properties[name] == nil {
			properties[name] = map[string]any{"type": "string"}
		}
	}
	if meta := properties.child("metadata"); replace || meta.target() == "" && meta["properties"] == nil {
		properties["metadata"] = map[string]any{"$ref": objectMetaName}
	}
	return out
}

func mapRelationship(s openAPISchema) (smd.ElementRelationship, error) {
	kind := s["x-kubernetes-map-type"]
	switch kind {
	case nil:
		return "", nil
	case "atomic":
		return smd.Atomic, nil
	case "granular":
		return smd.Separable, nil
	default:
		return "", fmt.Errorf(": unknown x-kubernetes-map-type %v", kind)
	}
}

func (t translation) list(s openAPISchema) (*smd.List, error) {
	out := &smd.List{ElementType: named(atomicName), ElementRelationship: smd.Associative}
	if items := s.child("items"); items != nil {
		var err error
		out.ElementType, err = t.ref(items)
		if err != nil {
			return nil, fmt.Errorf("[]%w", err)
		}
	}
	kind := s["x-kubernetes-list-type"]
	switch kind {
	case "set":
	case "atomic":
		out.ElementRelationship = smd.Atomic
	case "map":
		keys, _ := s["x-kubernetes-list-map-keys"].([]any)
		for _, key := range keys {
			if name, ok := key.(string); ok {
				out.Keys = append(out.Keys, name)
			}
		}
		if len(keys) == 0 || len(keys) != len(out.Keys) {
			return nil, fmt.Errorf(": a list of type map needs field names under x-kubernetes-list-map-keys")
		}
	case nil:
		if !strings.Contains(s.text("x-kubernetes-patch-strategy"), "merge") {
			out.ElementRelationship = smd.Atomic
		} else if key := s.text("x-kubernetes-patch-merge-key"); key != "" {
			out.Keys = []string{key}
		}
	default:
		return nil, fmt.Errorf(": unknown x-kubernetes-list-type %v", kind)
	}
	return out, nil
}
