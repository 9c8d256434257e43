package mergeschema

import (
	"fmt"
	"slices"

	smd "sigs.k8s.io/structured-merge-diff/v4/schema"
)

// definitions finds a named type in structured-merge-diff's schema language,
// into which every other format is translated.
type definitions func(name string) (smd.Atom, error)

// A compiler turns definitions into nodes. It is not safe for concurrent use.
type compiler struct {
	lookup definitions
	nodes  map[reference]*Node
}

// A reference names a type, and may override whether it is atomic.
type reference struct {
	name         string
	relationship smd.ElementRelationship
}

func newCompiler(lookup definitions) *compiler {
	return &compiler{lookup: lookup, nodes: map[reference]*Node{}}
}

func (c *compiler) root(name string) (*Node, error) {
	node, err := c.node(smd.TypeRef{NamedType: &name})
	if err == nil {
		err = checkRoot(node)
	}
	if err != nil {
		clear(c.nodes) // Some are half built.
		return nil, fmt.Errorf("%s%w", name, err)
	}
	return node, nil
}

func checkRoot(node *Node) error {
	if node.Map == nil || node.Map.Atomic {
		return fmt.Errorf(": a kind must be an object that is not atomic")
	}
	for _, field := range node.reachableFields() {
		if field.Default != nil && field.defaultsForever(map[*Field]bool{}) {
			return fmt.Errorf(": the default of %s contains itself", field.Key[len("f:"):])
		}
	}
	return nil
}

func (c *compiler) node(ref smd.TypeRef) (*Node, error) {
	var key reference
	if ref.ElementRelationship != nil {
		key.relationship = *ref.ElementRelationship
	}
	node := &Node{}
	if ref.NamedType != nil {
		key.name = *ref.NamedType
		if known := c.nodes[key]; known != nil {
			return known, nil
		}
		c.nodes[key] = node // Before its parts, which may refer to it.
	}
	atom, err := c.resolve(ref)
	if err != nil {
		return nil, err
	}
	return node, c.fill(node, atom, key.relationship)
}

func (c *compiler) resolve(ref smd.TypeRef) (smd.Atom, error) {
	if ref.NamedType == nil {
		return ref.Inlined, nil
	}
	atom, err := c.lookup(*ref.NamedType)
	if err != nil {
		return atom, fmt.Errorf(": %w", err)
	}
	return atom, nil
}

var scalars = map[smd.Scalar]Scalar{
	smd.String:  String,
	smd.Numeric: Numeric,
	smd.Boolean: Boolean,
	smd.Untyped: AnyScalar,
	intOrString: AnyScalar,
}

func (c *compiler) fill(node *Node, atom smd.Atom, override smd.ElementRelationship) (err error) {
	if atom == (smd.Atom{}) {
		return fmt.Errorf(": the type is neither a scalar, a list nor a map")
	}
	if atom.Scalar != nil {
		node.Scalar = scalars[*atom.Scalar]
		node.IsIntOrString = *atom.Scalar == intOrString
		if node.Scalar == NoScalar {
			return fmt.Errorf(": unknown scalar type %q", *atom.Scalar)
		}
	}
	if atom.List != nil {
		node.List, err = c.list(atom.List)
		if err != nil {
			return err
		}
	}
	if atom.Map != nil {
		node.Map, err = c.object(atom.Map)
		if err != nil {
			return err
		}
	}
	switch {
	case override == "":
	case node.Map != nil:
		node.Map.Atomic = override == smd.Atomic
	case node.List != nil:
		node.List.Atomic = override == smd.Atomic
	}
	return nil
}

func (c *compiler) object(source *smd.Map) (*Map, error) {
	out := &Map{Atomic: source.ElementRelationship == smd.Atomic}
	fields := make(map[string]*Field, len(source.Fields))
	for _, field := range source.Fields {
		node, err := c.node(field.Type)
		if err != nil {
			return nil, fmt.Errorf(".%s%w", field.Name, err)
		}
		fields[field.Name] = &Field{Node: node, Key: "f:" + field.Name, Default: field.Default}
	}
	if len(fields) > 0 {
		out.SetFields(fields)
	}
	entry := source.ElementType
	if entry == (smd.TypeRef{}) {
		return out, nil
	}
	node, err := c.node(entry)
	if err != nil {
		return nil, fmt.Errorf(".*%w", err)
	}
	out.Entry = &Field{Node: node}
	if out.Fields == nil {
		deduced := entry.NamedType != nil && *entry.NamedType == deducedName
		out.Collection = !deduced
		out.Opaque = deduced || entry.NamedType == nil && node.Scalar == AnyScalar
	}
	return out, nil
}

func (c *compiler) list(source *smd.List) (*List, error) {
	item, err := c.node(source.ElementType)
	if err != nil {
		return nil, fmt.Errorf("[]%w", err)
	}
	out := &List{Item: item, Atomic: source.ElementRelationship != smd.Associative, KeyNames: source.Keys}
	if len(source.Keys) == 0 {
		return out, nil
	}
	// The item's node may still be half built, so read its definition.
	atom, err := c.resolve(source.ElementType)
	if err != nil {
		return nil, err
	}
	if atom.Map == nil {
		return nil, fmt.Errorf(": the list has keys, but its items are not objects")
	}
	for _, name := range slices.Compact(slices.Sorted(slices.Values(source.Keys))) {
		field, _ := atom.FindField(name)
		out.Keys = append(out.Keys, ListKey{Name: name, Default: field.Default})
	}
	return out, nil
}
