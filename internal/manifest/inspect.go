package manifest

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"

	yamltree "go.yaml.in/yaml/v3"
	"k8s.io/apimachinery/pkg/util/yaml"
)

// repeats locates the repeated keys of a YAML document, which its conversion
// to JSON hides. Positions in a list are spelled as numbers.
type repeats struct {
	repeated bool
	within   map[string]*repeats
}

// inspect refuses YAML that is too large once its aliases are expanded, which
// the decoder bounds by count and not by size. It also finds repeated keys, if asked.
func inspect(text []byte, findRepeats bool) (*repeats, error) {
	if yaml.IsJSONBuffer(text) && len(text) > MaxObjectSize {
		return nil, nil
	}
	if len(text) > MaxObjectSize {
		return nil, fmt.Errorf("%w (a larger List must be laid out as kubectl prints it)", errTooLarge)
	}
	if !findRepeats && (bytes.IndexByte(text, '&') < 0 || bytes.IndexByte(text, '*') < 0) {
		return nil, nil
	}
	var root yamltree.Node
	if _ = yamltree.Unmarshal(text, &root); len(root.Content) == 0 {
		return nil, nil // The decoder has the last word on syntax.
	}
	found := inspection{}.visit(root.Content[0])
	if found.size > MaxObjectSize {
		return nil, fmt.Errorf("its aliases expand past the limit of %d MiB", MaxObjectSize>>20)
	}
	if !findRepeats {
		return nil, nil
	}
	return found.repeats, nil
}

type finding struct {
	size    int
	repeats *repeats
}

// inspection remembers anchored nodes, so that aliases cost nothing to follow.
type inspection map[*yamltree.Node]finding

func (seen inspection) visit(node *yamltree.Node) finding {
	if node.Alias != nil {
		return seen[node.Alias]
	}
	found := finding{size: len(node.Value) + 1}
	note := func(key string, r *repeats) {
		if found.repeats == nil {
			found.repeats = &repeats{within: map[string]*repeats{}}
		}
		found.repeats.within[key] = r
	}
	keys := map[string]bool{}
	for i, child := range node.Content {
		beneath := seen.visit(child)
		found.size = min(found.size+beneath.size, MaxObjectSize+1)
		key := strconv.Itoa(i)
		if node.Kind == yamltree.MappingNode {
			if i%2 == 0 {
				continue
			}
			key = node.Content[i-1].Value
		}
		if keys[key] {
			note(key, &repeats{repeated: true})
		} else if beneath.repeats != nil {
			note(key, beneath.repeats)
		}
		keys[key] = true
	}
	if node.Anchor != "" {
		seen[node] = found
	}
	return found
}

// restore writes each repeated key twice, both times with the value that counts.
func (r *repeats) restore(value json.RawMessage) json.RawMessage {
	if r == nil || r.within == nil {
		return value
	}
	var parts [][]byte
	var items []json.RawMessage
	if json.Unmarshal(value, &items) == nil {
		for i, item := range items {
			parts = append(parts, r.within[strconv.Itoa(i)].restore(item))
		}
		return fmt.Appendf(nil, "[%s]", bytes.Join(parts, []byte(",")))
	}
	var fields map[string]json.RawMessage
	if json.Unmarshal(value, &fields) != nil {
		return value
	}
	for _, key := range slices.Sorted(maps.Keys(fields)) {
		quoted, _ := json.Marshal(key)
		part := fmt.Appendf(nil, "%s:%s", quoted, r.within[key].restore(fields[key]))
		if parts = append(parts, part); r.within[key] != nil && r.within[key].repeated {
			parts = append(parts, part)
		}
	}
	return fmt.Appendf(nil, "{%s}", bytes.Join(parts, []byte(",")))
}
