package stock

import (
	"encoding/json"
	"fmt"

	"k8s.io/apimachinery/pkg/runtime"
	kjson "k8s.io/apimachinery/pkg/util/json"

	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
	"github.com/ssa-sim/ssa-sim/internal/rules"
	"github.com/ssa-sim/ssa-sim/internal/shape"
)

func decode(t *shape.Type, content rules.Object) (runtime.Object, error) {
	object, err := Scheme().New(t.GVK())
	if err != nil {
		return nil, err
	}
	return object, runtime.DefaultUnstructuredConverter.FromUnstructured(content, object)
}

// encode leaves out the fields that k8s.io/api has gained since 1.34.
func encode(t *shape.Type, object runtime.Object) (rules.Object, error) {
	object.GetObjectKind().SetGroupVersionKind(t.GVK())
	content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(object)
	if err != nil {
		return nil, err
	}
	if spec := jsonvalue.MapAt(content, "spec"); t.GVK().Kind == "ResourceSlice" && spec["devices"] == nil {
		spec["devices"] = nil // It has since become omitempty.
	}
	content, _ = rules.Prune(t, content)
	return content, nil
}

// throughStorage returns object as it is read back from etcd: protobuf knows no
// empty lists, and reading fills in defaults once more.
func throughStorage(t *shape.Type, object runtime.Object) (runtime.Object, error) {
	type message interface {
		runtime.Object
		Marshal() ([]byte, error)
		Unmarshal([]byte) error
	}
	read, err := Scheme().New(t.GVK())
	if err != nil {
		return nil, err
	}
	encoded, err := object.(message).Marshal()
	if err == nil {
		err = read.(message).Unmarshal(encoded)
	}
	fillDefaults(read)
	return read, err
}

// Decode goes through JSON, whose errors name the field.
func (b *builtin) Decode(body rules.Object) (rules.Object, []string, error) {
	known, unknown := rules.Prune(b.t, body)
	decoded, err := rules.AsideManagedFields(known, func(content rules.Object) (rules.Object, error) {
		object, err := b.decodeJSON(content)
		if err != nil {
			return nil, err
		}
		fillDefaults(object)
		encoded, err := encode(b.t, object)
		return jsonvalue.MapAt(withEmptyParts(b.t.Root(), encoded, content, false)), err
	})
	return decoded, unknown, err
}

// withEmptyParts puts back the empty lists and maps that were sent within atomic
// lists. A server compares their items as Go values, so to its field manager an empty
// list in place of none is a change. Admit drops them again.
func withEmptyParts(node *shape.Node, encoded, sent any, atomic bool) any {
	switch fields, items := jsonvalue.MapAt(encoded), jsonvalue.ListAt(encoded); {
	case fields != nil && node.Map != nil:
		for name, value := range jsonvalue.MapAt(sent) {
			field := node.Map.Field(name)
			if kept, ok := fields[name]; ok && field != nil {
				fields[name] = withEmptyParts(field.Node, kept, value, atomic)
			} else if atomic && jsonvalue.IsEmpty(value) {
				fields[name] = value
			}
		}
	case node.List != nil && len(items) == len(jsonvalue.ListAt(sent)):
		for i := range items {
			items[i] = withEmptyParts(node.List.Item, items[i], jsonvalue.ListAt(sent)[i], atomic || node.List.Atomic)
		}
	}
	return encoded
}

func (b *builtin) decodeJSON(content rules.Object) (runtime.Object, error) {
	object, err := Scheme().New(b.t.GVK())
	if err != nil {
		return nil, err
	}
	encoded, err := json.Marshal(content)
	if err != nil {
		return nil, err
	}
	return object, kjson.Unmarshal(encoded, object)
}

func (b *builtin) Complete(merged rules.Object) (rules.Object, error) {
	return rules.AsideManagedFields(merged, func(content rules.Object) (rules.Object, error) {
		object, err := decode(b.t, content)
		if err != nil {
			if _, located := b.decodeJSON(content); located != nil {
				err = located
			}
			return nil, err
		}
		fillDefaults(object)
		return encode(b.t, object)
	})
}

func (b *builtin) Convert(object rules.Object, apiVersion string) (rules.Object, error) {
	if object["apiVersion"] == apiVersion {
		return object, nil
	}
	target, err := b.t.Sibling(apiVersion)
	if err != nil {
		return nil, err
	}
	source, err := b.t.Sibling(fmt.Sprint(object["apiVersion"]))
	if err != nil {
		return nil, err
	}
	if b.t.GVK().Kind != autoscalerKind {
		// A server has the Event of two groups; no other kind shares its name.
		return nil, fmt.Errorf("%w to convert %s to %q", shape.ErrUnknownKind, b.t.GVK().Kind, apiVersion)
	}
	return rules.AsideManagedFields(object, func(content rules.Object) (rules.Object, error) {
		autoscaler, err := decode(source, content)
		if err != nil {
			return nil, err
		}
		return encode(target, convertAutoscaler(autoscaler))
	})
}

func (b *builtin) Read(stored rules.Object) (rules.Object, error) {
	return b.Convert(stored, b.t.APIVersion())
}

// Store has little to do, because Admit has put the object through storage.
func (b *builtin) Store(object rules.Object) (rules.Object, error) {
	if b.t.GVK().Kind != autoscalerKind || b.t.APIVersion() == autoscalingV2 {
		return object, nil
	}
	stored, err := b.t.Sibling(autoscalingV2)
	if err == nil {
		object, err = b.Convert(object, autoscalingV2)
	}
	if err != nil {
		return nil, err
	}
	return (&builtin{t: stored}).Complete(object)
}
