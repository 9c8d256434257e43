package mergeschema

import (
	"encoding/json"
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"
	kjson "k8s.io/apimachinery/pkg/util/json"
	smd "sigs.k8s.io/structured-merge-diff/v4/schema"
	smdtyped "sigs.k8s.io/structured-merge-diff/v4/typed"
	"sigs.k8s.io/structured-merge-diff/v4/value"
)

// smdSchema is a document in structured-merge-diff's own language.
type smdSchema struct {
	types    []smd.TypeDef
	compiler *compiler
}

func parseSMD(document map[string]any) (*smdSchema, error) {
	text, err := json.Marshal(document)
	if err != nil {
		return nil, err
	}
	parser, err := smdtyped.NewParser(smdtyped.YAMLObject(text))
	if err != nil {
		return nil, fmt.Errorf("structured-merge-diff schema: %w", err)
	}
	parsed := &smdSchema{types: parser.Schema.Types}
	parsed.compiler = newCompiler(func(name string) (smd.Atom, error) {
		if definition, ok := parser.Schema.FindNamedType(name); ok {
			return definition.Atom, nil
		}
		if atom, ok := fixedType(name); ok {
			return atom, nil
		}
		return smd.Atom{}, fmt.Errorf("the schema does not define %q", name)
	})
	for _, definition := range parsed.types {
		if err := defaultsToJSON(definition.Atom); err != nil {
			return nil, fmt.Errorf("%s: %w", definition.Name, err)
		}
	}
	for _, definition := range parsed.types {
		if _, err := parsed.compiler.node(named(definition.Name)); err != nil {
			return nil, fmt.Errorf("%s%w", definition.Name, err)
		}
	}
	return parsed, nil
}

// defaultsToJSON replaces the parser's YAML types by those of decoded JSON.
func defaultsToJSON(atom smd.Atom) error {
	if atom.List != nil {
		if err := defaultsToJSON(atom.List.ElementType.Inlined); err != nil {
			return err
		}
	}
	if atom.Map == nil {
		return nil
	}
	for i := range atom.Fields {
		field := &atom.Fields[i]
		text, err := value.ToJSON(value.NewValueInterface(field.Default))
		if err == nil {
			field.Default = nil
			err = kjson.Unmarshal(text, &field.Default)
		}
		if err == nil {
			err = defaultsToJSON(field.Type.Inlined)
		}
		if err != nil {
			return err
		}
	}
	return defaultsToJSON(atom.Map.ElementType.Inlined)
}

// typeName finds the type of a kind, which the language does not record: the
// one named as Kubernetes names them (io.k8s.api.apps.v1.Deployment), or else
// the one with the kind's bare name.
func (s *smdSchema) typeName(gvk schema.GroupVersionKind) (string, bool) {
	group, _, _ := strings.Cut(gvk.Group, ".")
	if group == "" {
		group = "core"
	}
	versioned := "." + gvk.Version + "." + gvk.Kind
	for _, matches := range []func(name string) bool{
		func(name string) bool { return strings.HasSuffix(name, "."+group+versioned) },
		func(name string) bool { return strings.HasSuffix("."+name, versioned) },
		func(name string) bool { return strings.EqualFold(name, gvk.Kind) },
	} {
		for _, definition := range s.types {
			if matches(definition.Name) {
				return definition.Name, true
			}
		}
	}
	return "", false
}

// root compiles a type as a kind. If it does not declare apiVersion, kind and
// metadata, it gets the usual ones.
func (s *smdSchema) root(name string) (*Node, error) {
	node, err := s.compiler.root(name)
	if err != nil || node.Map.Entry != nil {
		return node, err
	}
	usual, err := objectMeta().Type(partialObject)
	if err != nil {
		return nil, err
	}
	fields := map[string]*Field{}
	for _, source := range []*Map{usual.root.Map, node.Map} {
		for name, field := range source.Fields {
			fields[name] = field
		}
	}
	return &Node{Map: &Map{Fields: fields}}, nil
}
