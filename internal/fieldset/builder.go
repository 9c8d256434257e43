package fieldset

// Builder builds sets from the bottom up. Wherever one turns out to equal the
// set that it is expected to be, the builder returns that and allocates nothing.
type Builder struct {
	children []child
	// used is the most children that there have been at once.
	used int
	keys []byte
	// leaf is shared by all that the builder makes until it is reset.
	leaf Set
}

// Reset returns a builder with the same buffers, whose sets share nothing with earlier ones.
func (b *Builder) Reset() Builder {
	clear(b.children[:b.used])
	return Builder{children: b.children, keys: b.keys}
}

// Leaf returns a leaf: expected, if that is one.
func (b *Builder) Leaf(expected Set) Set {
	if expected.IsLeaf() {
		return expected
	}
	if b.leaf == nil {
		b.leaf = Leaf()
	}
	return b.leaf
}

type child struct {
	key      string // or else buffered
	buffered []byte
	set      Set
}

// Level is a set under construction. Levels are closed in the reverse order of
// their opening.
type Level struct {
	expected       Set
	children, keys int
	matching       int
}

// Open starts a set.
func (b *Builder) Open(expected Set) Level {
	return Level{expected: expected, children: len(b.children), keys: len(b.keys)}
}

// FieldKey writes the key of a field. It is valid until the level is closed.
func (b *Builder) FieldKey(name string) []byte {
	start := len(b.keys)
	b.keys = AppendFieldKey(b.keys, name)
	return b.keys[start:]
}

// Add gives the level a child, which may be nil, beside the one expected for
// that key. The key is given as a string or, if that is empty, in a buffer.
func (b *Builder) Add(level *Level, key string, buffered []byte, set, expected Set) {
	if set == nil {
		return
	}
	if len(set) == 0 && expected.IsLeaf() || len(set) > 0 && same(set, expected) {
		level.matching++
	}
	b.children = append(b.children, child{key, buffered, set})
}

// Close returns the set. Its own path is a member if member is true.
func (b *Builder) Close(level Level, member bool) Set {
	children := b.children[level.children:]
	set := b.build(level, children, member)
	b.used = max(b.used, len(b.children))
	b.children = b.children[:level.children]
	b.keys = b.keys[:level.keys]
	return set
}

func (b *Builder) build(l Level, children []child, member bool) Set {
	size := len(children)
	switch {
	case size == 0 && member:
		return b.Leaf(l.expected)
	case size == 0:
		return nil
	case member:
		size++
	}
	if l.matching == len(children) && len(l.expected) == size && (!member || l.expected.Child(self).IsLeaf()) {
		return l.expected
	}
	set := make(Set, size)
	for _, child := range children {
		if child.key == "" {
			child.key = string(child.buffered)
		}
		set[child.key] = map[string]any(child.set)
	}
	if member {
		return set.Put(self, b.Leaf(nil))
	}
	return set
}
