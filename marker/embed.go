package marker

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime"

	"github.com/ssa-sim/ssa-sim/escape"
	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
	"github.com/ssa-sim/ssa-sim/internal/mergeschema"
	"github.com/ssa-sim/ssa-sim/typed"
)

// Template is a place in a custom resource that holds part of another object.
type Template struct {
	// At is its path, such as .spec.deploymentTemplates. Lists and maps on the way
	// are passed through. If it names a list, each item is a template.
	At string
	// From, if set, supplies the template's schema: the part of it at FromPath,
	// such as .spec, or all of it if that is empty.
	From     *typed.Type
	FromPath string
	// Syntax says how to escape the names of markers that From itself can store.
	Syntax escape.Syntax
}

// Embed returns a CustomResourceDefinition whose templates can store prefix
// markers, in every version that has them. Within a template it
//
//   - adds a boolean unset_k8s_io__NAME beside each field, and unset_k8s_io to list items;
//   - adds the lists that [Expand] reads, for maps and sets that have no room for a marker;
//   - refuses a field beside its own marker;
//   - removes defaults, and required, except for list keys and inside atomic values.
//
// Other validation stays. Embedding twice changes nothing.
func Embed(crd map[string]any, templates ...Template) (map[string]any, error) {
	if _, err := mergeschema.Load(nil, crd); err != nil || !mergeschema.IsCRD(crd) {
		return nil, errors.Join(errors.New("not a usable CustomResourceDefinition"), err)
	}
	crd = runtime.DeepCopyJSON(crd)
	for _, template := range templates {
		var faults []error
		versions := jsonvalue.ListAt(crd, "spec", "versions")
		for _, version := range versions {
			err := template.embed(jsonvalue.MapAt(version, "schema", "openAPIV3Schema"))
			if errors.Is(err, errNoField) {
				faults = append(faults, err)
			} else if err != nil {
				return nil, fmt.Errorf("%s: %w", template.At, err)
			}
		}
		if len(faults) == len(versions) {
			return nil, fmt.Errorf("%s: %w", template.At, faults[0])
		}
	}
	return crd, nil
}

// A schema is an OpenAPI schema that may be changed in place.
type schema map[string]any

func (s schema) child(path ...string) schema { return jsonvalue.MapAt(map[string]any(s), path...) }

func (s schema) texts(key string) (texts []string) {
	for _, item := range jsonvalue.ListAt(s[key]) {
		texts = append(texts, jsonvalue.TextAt(item))
	}
	return texts
}

func (s schema) setTexts(key string, texts []string) {
	var items []any
	for _, text := range texts {
		items = append(items, text)
	}
	s[key] = items
	if items == nil {
		delete(s, key)
	}
}

func (s schema) setProperty(name string, property map[string]any) {
	if s.child("properties") == nil {
		s["properties"] = map[string]any{}
	}
	s.child("properties")[name] = property
}

// element returns the schema of a list's items or a map's values, or nil.
func (s schema) element() schema {
	if items := s.child("items"); items != nil {
		return items
	}
	return s.child("additionalProperties")
}

const (
	listTypeKey = "x-kubernetes-list-type"
	listKeysKey = "x-kubernetes-list-map-keys"
	mapTypeKey  = "x-kubernetes-map-type"
	embeddedKey = "x-kubernetes-embedded-resource"
	preserveKey = "x-kubernetes-preserve-unknown-fields"
)

var errNoField = errors.New("the schema has no field")

// descend returns the schema at a path. If create is set, the last field need not exist.
func (s schema) descend(path string, create bool) (schema, error) {
	if path != "" && !strings.HasPrefix(path, ".") {
		return nil, errors.New("a path must begin with a dot")
	}
	path = strings.NewReplacer("[*]", "", "[]", "").Replace(path)
	for path != "" && path != "." {
		for s.element() != nil {
			s = s.element()
		}
		name, _, more := strings.Cut(path[1:], ".")
		for known := range s.child("properties") { // A name may hold dots.
			rest, ok := strings.CutPrefix(path[1:], known)
			if ok && len(known) > len(name) && (rest == "" || rest[0] == '.') {
				name = known
			}
		}
		if s.child("properties", name) == nil {
			if !create || more || s["type"] != "object" {
				return nil, fmt.Errorf("%w %q (it has %v)", errNoField, name,
					slices.Sorted(maps.Keys(s.child("properties"))))
			}
			s.setProperty(name, map[string]any{})
		}
		s = s.child("properties", name)
		path = path[1+len(name):]
	}
	return s, nil
}

func (t Template) embed(root schema) error {
	top, _, _ := strings.Cut(strings.TrimPrefix(t.At, "."), ".")
	if slices.Contains([]string{"", "metadata", "apiVersion", "kind"}, top) {
		return errors.New("the resource's own root and metadata cannot be a template")
	}
	s, err := root.descend(t.At, t.From != nil)
	if err != nil {
		return err
	}
	var source schema
	if t.From != nil {
		source, err = t.source()
		if err != nil {
			return fmt.Errorf("%s of %s: %w", t.FromPath, (*mergeschema.Type)(t.From).GVK().Kind,
				errors.New(err.Error()))
		}
	}
	var keys []string
	for s.element() != nil && source.element() == nil {
		keys = s.texts(listKeysKey)
		s = s.element()
	}
	s.adopt(source)
	if s["type"] != "object" && s["type"] != "array" {
		return fmt.Errorf("a template must be an object, or a list of them, not of type %v", s["type"])
	}
	s.makeRoom(keys)
	return nil
}

// adopt gives s the source's schema, and keeps its own description and extra fields.
func (s schema) adopt(source schema) {
	if source != nil {
		delete(s, preserveKey)
	}
	for key, value := range source {
		if key == "properties" && s.child(key) != nil {
			maps.Copy(s.child(key), source.child(key))
		} else if key != "required" {
			s[key] = value
		}
	}
}

// makeRoom lets s store markers. keys are those of the list whose item it is.
func (s schema) makeRoom(keys []string) {
	if s[mapTypeKey] == "atomic" || s[listTypeKey] == "atomic" || s[listTypeKey] == "set" {
		s.dropDefaults(keys)
		return
	}
	if element := s.element(); element != nil {
		delete(element, "default")
		delete(s, "minProperties")
		element.makeRoom(s.texts(listKeysKey))
		if s["type"] == "array" && element.child("properties") != nil {
			element.allowItemMarker(s.texts(listKeysKey))
		}
		return
	}
	s.describeMetadata()
	s.require(keys)
	for _, name := range slices.Sorted(maps.Keys(s.child("properties"))) {
		if (escape.Syntax{}).Reserved(name) || slices.Contains(keys, name) || s.isFixedByServer(name) {
			continue
		}
		field := s.child("properties", name)
		delete(field, "default")
		field.makeRoom(nil)
		s.setProperty(escape.FieldPrefix+name, map[string]any{"type": "boolean"})
		s.whileMarked(escape.FieldPrefix+name, schema{"not": map[string]any{"required": []any{name}}})
		element := field.element()
		switch {
		case field[listTypeKey] == "set", field["type"] == "array" && field[listTypeKey] == nil && element != nil &&
			element["type"] != "object":
			s.setProperty(escape.FieldPrefix+name+membersSuffix, map[string]any{
				"type":  "array",
				"items": runtime.DeepCopyJSON(element),
			})
		case field["type"] == "object" && field[mapTypeKey] != "atomic" && element != nil && !element.takesAnyString():
			s.setProperty(escape.FieldPrefix+name+keysSuffix, map[string]any{
				"type":  "array",
				"items": map[string]any{"type": "string"},
			})
		}
	}
}

func (s schema) takesAnyString() bool {
	return s["type"] == "string" && !slices.ContainsFunc([]string{
		"enum", "pattern", "format", "minLength", "maxLength", "x-kubernetes-validations",
	},
		func(limit string) bool { return s[limit] != nil })
}

// require makes just the list keys required, as a server demands of those without a default.
func (s schema) require(keys []string) {
	s.setTexts("required", slices.DeleteFunc(slices.Clone(keys), func(key string) bool {
		return s.child("properties", key)["default"] != nil
	}))
	delete(s, "minProperties")
}

// allowItemMarker lets a list item, even one that is atomic, be a marker.
func (s schema) allowItemMarker(keys []string) {
	s.require(keys)
	s.setProperty(escape.ItemKey, map[string]any{"type": "boolean"})
	if keys != nil {
		s.whileMarked(escape.ItemKey, schema{"maxProperties": int64(len(keys) + 1)})
	}
}

// whileMarked adds a condition that holds if a marker is true. A CEL rule would exceed the budget of an unbounded list.
func (s schema) whileMarked(marker string, condition schema) {
	isFalse := map[string]any{"properties": map[string]any{marker: map[string]any{"enum": []any{false}}}}
	rule := map[string]any{"anyOf": []any{isFalse, map[string]any(condition)}}
	rules := jsonvalue.ListAt(s["allOf"])
	if !slices.ContainsFunc(rules, func(other any) bool { return jsonvalue.Equal(other, rule) }) {
		s["allOf"] = append(rules, rule)
	}
}

// isFixedByServer reports a field that a server reads as a Go type, which has no room for a marker.
func (s schema) isFixedByServer(name string) bool {
	return s[embeddedKey] == true && slices.Contains([]string{"apiVersion", "kind", "metadata"}, name)
}

// dropDefaults leaves defaults to the server that the template is applied to.
func (s schema) dropDefaults(keys []string) {
	if element := s.element(); element != nil {
		delete(element, "default")
		element.dropDefaults(s.texts(listKeysKey))
	}
	required := s.texts("required")
	for _, name := range slices.Sorted(maps.Keys(s.child("properties"))) {
		field := s.child("properties", name)
		switch {
		case !slices.Contains(keys, name):
			field.dropDefaults(nil)
			if field["default"] != nil {
				delete(field, "default")
				required = slices.DeleteFunc(required, func(other string) bool { return other == name })
			}
		case field["default"] == nil && !slices.Contains(required, name):
			required = append(required, name)
		}
	}
	s.setTexts("required", required)
}

// describeMetadata describes an embedded object's metadata, which a server would otherwise prune.
func (s schema) describeMetadata() {
	text := func() map[string]any { return map[string]any{"type": "string"} }
	if s.isFixedByServer("metadata") {
		return
	}
	metadata := s.child("properties", "metadata")
	if metadata["type"] != "object" || metadata.child("properties") != nil || metadata.element() != nil ||
		metadata[preserveKey] == true {
		return
	}
	metadata["properties"] = map[string]any{
		"name": text(), "namespace": text(),
		"labels":      map[string]any{"type": "object", "additionalProperties": text()},
		"annotations": map[string]any{"type": "object", "additionalProperties": text()},
		"finalizers":  map[string]any{"type": "array", "items": text(), listTypeKey: "set"},
	}
}
