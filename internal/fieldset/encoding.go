package fieldset

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	kjson "k8s.io/apimachinery/pkg/util/json"
)

// Decode reads FieldsV1 as JSON, and does not check its keys.
func Decode(encoded []byte) (map[string]any, error) {
	d := decoder{rest: string(encoded), leaf: Leaf()}
	if set, ok := d.set(0); ok && d.rest == "" {
		return set, nil
	}
	var fields map[string]any
	err := kjson.Unmarshal(encoded, &fields)
	return fields, err
}

// A decoder reads FieldsV1 as a server writes it: with no spaces, and with nothing in it but objects. It is several
// times faster than a decoder of all JSON, because keys share the text's memory and all leaves share one map.
type decoder struct {
	rest string
	leaf Set
}

const deepestDecoded = 1000

func (d *decoder) take(prefix byte) bool {
	if d.rest == "" || d.rest[0] != prefix {
		return false
	}
	d.rest = d.rest[1:]
	return true
}

func (d *decoder) set(depth int) (set map[string]any, ok bool) {
	if !d.take('{') || depth > deepestDecoded {
		return nil, false
	}
	if d.take('}') {
		return d.leaf, true
	}
	set = map[string]any{}
	for {
		key, ok := d.key()
		if !ok || !d.take(':') {
			return nil, false
		}
		if set[key], ok = d.set(depth + 1); !ok {
			return nil, false
		}
		if !d.take(',') {
			return set, d.take('}')
		}
	}
}

// key reads a string of plain characters and escaped quotes.
func (d *decoder) key() (key string, ok bool) {
	if !d.take('"') {
		return "", false
	}
	end := plainLength(d.rest)
	hasQuotes := false
	for strings.HasPrefix(d.rest[end:], `\"`) {
		hasQuotes = true
		end += len(`\"`)
		end += plainLength(d.rest[end:])
	}
	key, d.rest = d.rest[:end], d.rest[end:]
	if hasQuotes {
		key = strings.ReplaceAll(key, `\"`, `"`)
	}
	return key, d.take('"')
}

// Encode returns the set as FieldsV1, in a server's order.
func (s Set) Encode() []byte {
	const usualSize = 2048
	return s.appendTo(make([]byte, 0, usualSize))
}

func (s Set) appendTo(text []byte) []byte {
	keys := make([]string, 0, 16)
	for key := range s {
		keys = append(keys, key)
	}
	slices.SortFunc(keys, compareKeys)
	text = append(text, '{')
	for i, key := range keys {
		if i > 0 {
			text = append(text, ',')
		}
		text = append(appendKey(text, key), ':')
		text = s.Child(key).appendTo(text)
	}
	return append(text, '}')
}

// compareKeys decodes only the keys whose order as text may not be the order of their values.
func compareKeys(a, b string) int {
	if a == self || b == self || strings.HasPrefix(a, fieldTag) || strings.HasPrefix(b, fieldTag) {
		return strings.Compare(a, b)
	}
	nameOfA, aIsNamed := nameInKey(a)
	nameOfB, bIsNamed := nameInKey(b)
	if aIsNamed && bIsNamed {
		return strings.Compare(nameOfA, nameOfB)
	}
	return Element(a).Compare(Element(b))
}

// nameInKey returns the name of a list item that has no other key, as most have.
func nameInKey(key string) (name string, ok bool) {
	rest, ok := strings.CutPrefix(key, `k:{"name":"`)
	name, found := strings.CutSuffix(rest, `"}`)
	return name, ok && found && plainLength(name) == len(name)
}

func appendKey(text []byte, key string) []byte {
	text = append(text, '"')
	for i := range len(key) {
		switch c := key[i]; {
		case c == '"' || c == '\\':
			text = append(text, '\\', c)
		case c < ' ':
			text = fmt.Appendf(text, `\u%04x`, c)
		default:
			text = append(text, c)
		}
	}
	return append(text, '"')
}

// mayMention reports whether encoded FieldsV1 may have a member of s: whether it has the name of each field on the
// way to one.
func mayMention(encoded []byte, s Set) bool {
	for key, child := range s.Children {
		isSearchable := strings.HasPrefix(key, fieldTag) && plainLength(key) == len(key)
		if isSearchable && !bytes.Contains(encoded, []byte(key)) {
			continue
		}
		if child.IsMember() || mayMention(encoded, child) {
			return true
		}
	}
	return false
}
