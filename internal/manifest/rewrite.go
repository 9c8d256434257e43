package manifest

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	yamltree "go.yaml.in/yaml/v3"

	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
)

// Rewrite returns edited objects as YAML, each as like the document that it came from as can be. An object that has
// not changed keeps its text. One that has keeps the order of its keys, the form of its values, and each comment
// whose field stays.
func Rewrite(documents []Document, edited []map[string]any) ([]byte, error) {
	var sections []section
	for i, document := range documents {
		o := cmp.Or(document.original, &original{})
		before, err := document.Object()
		if err != nil {
			return nil, err
		}
		text, err := o.rewrite(before, edited[i])
		if err != nil {
			return nil, fmt.Errorf("%s: %w", document.Place, err)
		}
		sections = append(sections, o.before...)
		sections = append(sections, section{o.opening, slices.Concat(o.heading, text)})
		sections = append(sections, o.after...)
	}
	var out []byte
	for i, s := range sections {
		if i > 0 || s.opening != "" {
			out = append(out, strings.TrimSpace("--- "+s.opening)+"\n"...)
		}
		out = append(out, s.text...)
	}
	return out, nil
}

// firstList captures the indentation of a list's key, and that of its first item.
var firstList = regexp.MustCompile(`(?m)^( *)[^\s#-][^\n]*:(?: +#.*)?\n(?: *#.*\n)*( *)- `)

func (o *original) rewrite(before, after map[string]any) ([]byte, error) {
	if o.text != nil && jsonvalue.Equal(before, after) {
		return o.text, nil
	}
	if o.tree == nil {
		return Marshal(after)
	}
	indents := firstList.FindSubmatch(o.text)
	compactLists := indents == nil || len(indents[1]) == len(indents[2])
	// An edit within an anchor would reach its aliases too. They are then written out.
	for _, tree := range []*yamltree.Node{o.tree, withoutAliases(o.tree)} {
		text, err := encode([]*yamltree.Node{graft(tree, before, after)}, compactLists)
		read, _ := Parse(text)
		if err == nil && len(read) == 1 && jsonvalue.Equal(read[0], after) {
			return text, nil
		}
	}
	// The encoder spoils one of the values in its old form. The comments then move to the top.
	plain := nodeOf(after)
	plain.HeadComment = strings.Join(commentsIn(graft(o.tree, before, after), nil), "\n")
	return encode([]*yamltree.Node{plain}, compactLists)
}

// withoutAliases returns a tree with a copy of the anchored value in place of each alias.
func withoutAliases(node *yamltree.Node) *yamltree.Node {
	if node.Alias != nil {
		return withCommentsOf(node, withoutComments(withoutAliases(node.Alias)))
	}
	copied := *node
	copied.Anchor = ""
	copied.Content = nil
	for _, child := range node.Content {
		copied.Content = append(copied.Content, withoutAliases(child))
	}
	if copied.Kind == yamltree.MappingNode && slices.ContainsFunc(copied.Content, isMergeKey) {
		copied.Content = withoutMergeKeys(&copied)
	}
	return &copied
}

// withoutMergeKeys returns the content of a mapping with the merged fields written out.
func withoutMergeKeys(mapping *yamltree.Node) (content []*yamltree.Node) {
	keys := map[*yamltree.Node]*yamltree.Node{}
	var ofMergeKeys []string
	for field := range slices.Chunk(mapping.Content, 2) {
		keys[field[1]] = field[0]
		if isMergeKey(field[0]) {
			ofMergeKeys = slices.Concat(ofMergeKeys, commentsIn(field[0], nil), commentsIn(field[1], field[1].Content))
		}
	}
	pairs, _ := (&converter{}).pairs(mapping) // It has been read.
	for _, p := range lastOfEach(pairs) {
		content = append(content, cmp.Or(keys[p.value], nodeOf(p.key)), p.value)
	}
	if content != nil {
		content[0] = withHeadComments(content[0], ofMergeKeys)
	}
	return content
}

func withoutComments(node *yamltree.Node) *yamltree.Node {
	copied := withCommentsOf(&yamltree.Node{}, node)
	copied.Content = slices.Clone(node.Content)
	for i, child := range node.Content {
		copied.Content[i] = withoutComments(child)
	}
	return copied
}

// withCommentsOf returns a node with the comments of another in place of its own.
func withCommentsOf(source, node *yamltree.Node) *yamltree.Node {
	copied := *node
	copied.HeadComment = source.HeadComment
	copied.LineComment = source.LineComment
	copied.FootComment = source.FootComment
	if copied.LineComment != "" && copied.Kind != yamltree.ScalarNode {
		copied.Style = yamltree.FlowStyle // The value stays on its line, with its comment.
	}
	return &copied
}

// withHeadComments returns a node with more comments above it.
func withHeadComments(node *yamltree.Node, comments []string) *yamltree.Node {
	copied := *node
	copied.HeadComment = strings.TrimSpace(node.HeadComment + "\n" + strings.Join(comments, "\n"))
	return &copied
}
