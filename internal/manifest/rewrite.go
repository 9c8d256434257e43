package manifest

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	yamltree "go.yaml.in/yaml/v3"

	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
)

// A spelling is an object as its author wrote it.
type spelling struct {
	// before and after are the documents around it that have only comments.
	before, after []byte
	// text is the whole document, unless it is an item of a List. tree is nil for JSON.
	text []byte
	tree *yamltree.Node
}

// keepSpelling gives each of the documents, which are those of the groups in order, its spelling.
func keepSpelling(pieces []piece, groups [][]Document, documents []Document) {
	var comments []byte
	next := 0
	for i, p := range pieces {
		text := bytes.ReplaceAll(p.text, []byte("\r\n"), []byte("\n"))
		if len(groups[i]) == 0 {
			if groups[i] == nil && len(bytes.TrimSpace(text)) > 0 {
				comments = slices.Concat(comments, withNewline(text), []byte("---\n"))
			}
			continue
		}
		var trees []*yamltree.Node
		if jsonStream(text) == nil {
			parsed, _ := parseYAML(text, p.line) // It has been read.
			trees = objectsIn(parsed)
		}
		for j := range groups[i] {
			s := &spelling{before: comments}
			if len(trees) == len(groups[i]) {
				s.tree = trees[j]
			}
			if len(trees) == 1 && s.tree != nil && s.tree.Kind == yamltree.DocumentNode {
				s.text = withNewline(text)
			}
			documents[next].spelling, comments, next = s, nil, next+1
		}
	}
	if next > 0 && comments != nil {
		documents[next-1].spelling.after = append([]byte("---\n"), bytes.TrimSuffix(comments, []byte("---\n"))...)
	}
}

func withNewline(text []byte) []byte {
	return append(slices.Clip(bytes.TrimSuffix(text, []byte("\n"))), '\n')
}

// objectsIn returns documents, with the items of each List in its place.
func objectsIn(nodes []*yamltree.Node) (objects []*yamltree.Node) {
	for _, node := range nodes {
		var list struct {
			Kind  string
			Items yamltree.Node
		}
		if node.Decode(&list) == nil && strings.HasSuffix(list.Kind, "List") && list.Items.Kind == yamltree.SequenceNode {
			objects = append(objects, objectsIn(list.Items.Content)...)
		} else {
			objects = append(objects, node)
		}
	}
	return objects
}

// Rewrite returns edited objects as YAML, each as like the document that it came from as can be. One that has not changed
// keeps its text. One that has keeps its comments, the order of its keys and the spelling of its values.
func Rewrite(documents []Document, edited []map[string]any) ([]byte, error) {
	texts := make([][]byte, len(documents))
	for i, document := range documents {
		s := cmp.Or(document.spelling, &spelling{})
		before, err := document.Object()
		text := s.text
		if err == nil && (text == nil || !jsonvalue.Equal(before, edited[i])) {
			text, err = s.respell(before, edited[i])
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", document.Place, err)
		}
		texts[i] = slices.Concat(s.before, text, s.after)
	}
	return bytes.Join(texts, []byte("---\n")), nil
}

var indentedList = regexp.MustCompile(`(?m)^( *)[^\s#-][^\n]*:\n( *)- `)

func (s *spelling) respell(before, after map[string]any) ([]byte, error) {
	if s.tree == nil {
		return Marshal(after)
	}
	match := indentedList.FindSubmatch(s.text)
	// An edit within an anchor would reach its aliases too. Then, and for a value that the encoder spoils, the result is spelled out.
	for _, tree := range []*yamltree.Node{s.tree, withoutAliases(s.tree)} {
		text, err := encode([]*yamltree.Node{graft(tree, before, after)}, match == nil || len(match[1]) == len(match[2]))
		if read, _ := Parse(text); err == nil && len(read) == 1 && jsonvalue.Equal(read[0], after) {
			return text, nil
		}
	}
	return Marshal(after)
}

func withoutAliases(node *yamltree.Node) *yamltree.Node {
	copied := *cmp.Or(node.Alias, node)
	copied.Anchor, copied.Content = "", nil
	children := cmp.Or(node.Alias, node).Content
	if copied.Kind == yamltree.MappingNode && slices.ContainsFunc(children, isMergeKey) {
		pairs, _ := (&converter{}).pairs(cmp.Or(node.Alias, node)) // It has been read.
		children = nil
		for _, p := range lastOfEach(pairs) {
			children = append(children, nodeOf(p.key), p.value)
		}
	}
	for _, child := range children {
		copied.Content = append(copied.Content, withoutAliases(child))
	}
	return &copied
}

// graft returns a node for after that shares all it can with the node of before.
func graft(node *yamltree.Node, before, after any) *yamltree.Node {
	grafted := *node
	switch {
	case node.Kind == yamltree.DocumentNode:
		grafted.Content = []*yamltree.Node{graft(node.Content[0], before, after)}
	case jsonvalue.Equal(before, after):
		return plainMergeKeys(node)
	case node.Kind == yamltree.MappingNode && jsonvalue.MapAt(after) != nil:
		grafted.Content = graftFields(node.Content, jsonvalue.MapAt(before), jsonvalue.MapAt(after))
	case node.Kind == yamltree.SequenceNode && jsonvalue.ListAt(after) != nil && len(node.Content) == jsonvalue.Len(before):
		grafted.Content = graftItems(node.Content, jsonvalue.ListAt(before), jsonvalue.ListAt(after))
	default:
		return inPlaceOf(node, after)
	}
	return &grafted
}

// plainMergeKeys keeps the encoder from writing the tag of a <<.
func plainMergeKeys(node *yamltree.Node) *yamltree.Node {
	copied := *node
	if copied.Content = slices.Clone(node.Content); isMergeKey(node) {
		copied.Tag = ""
	}
	for i, child := range node.Content {
		copied.Content[i] = plainMergeKeys(child)
	}
	return &copied
}

func inPlaceOf(old *yamltree.Node, value any) *yamltree.Node {
	node := nodeOf(value)
	node.HeadComment, node.LineComment, node.FootComment = old.HeadComment, old.LineComment, old.FootComment
	if node.Kind != yamltree.ScalarNode && old.Kind == yamltree.ScalarNode {
		node.Style = yamltree.FlowStyle // A marker stays on its line, with its comment.
	}
	return node
}

// graftFields puts a key that a marker's prefix or an escape has renamed where the old one stood.
func graftFields(content []*yamltree.Node, before, after map[string]any) (grafted []*yamltree.Node) {
	added := slices.DeleteFunc(slices.Sorted(maps.Keys(after)), func(name string) bool { _, had := before[name]; return had })
	for i := 0; i < len(content); i += 2 {
		key, value := content[i], content[i+1]
		name, _ := (&converter{}).key(cmp.Or(key.Alias, key)) // It has been read.
		renamed := slices.IndexFunc(added, func(other string) bool {
			return strings.HasSuffix(other, "__"+name) || strings.HasSuffix(name, "__"+other)
		})
		switch _, stays := after[name]; {
		case isMergeKey(key):
			grafted = append(grafted, plainMergeKeys(key), value)
		case stays:
			grafted = append(grafted, key, graft(value, before[name], after[name]))
		case renamed >= 0:
			grafted = append(grafted, inPlaceOf(key, added[renamed]), graft(value, before[name], after[added[renamed]]))
			added = slices.Delete(added, renamed, renamed+1)
		}
	}
	for _, name := range added {
		grafted = append(grafted, nodeOf(name), nodeOf(after[name]))
	}
	return grafted
}

// graftItems relies on edits that keep the order of a list: they change items, and either drop some or append some.
func graftItems(content []*yamltree.Node, before, after []any) (grafted []*yamltree.Node) {
	next := 0
	for i, item := range after {
		for len(before)-next > len(after)-i && !sameItem(before[next], item) {
			next++
		}
		if next < len(before) {
			grafted, next = append(grafted, graft(content[next], before[next], item)), next+1
		} else {
			grafted = append(grafted, nodeOf(item))
		}
	}
	return grafted
}

func sameItem(a, b any) bool {
	return jsonvalue.Equal(a, b) || jsonvalue.At(a, "name") != nil && jsonvalue.Equal(jsonvalue.At(a, "name"), jsonvalue.At(b, "name"))
}
