package manifest

import (
	"bytes"
	"regexp"
	"slices"
	"strings"

	yamltree "go.yaml.in/yaml/v3"
)

// An original is an object as its author wrote it.
type original struct {
	// before and after are the documents around it that have only comments.
	before, after []section
	// opening is the comment on the separator above it.
	opening string
	// heading has the comments that belong to no node of the object, such as those of its List.
	heading []byte
	// text is the whole document, unless it is an item of a List. tree is nil for JSON.
	text []byte
	tree *yamltree.Node
}

// A section is the text of one document, with the comment on the separator above it.
type section struct {
	opening string
	text    []byte
}

// keepOriginals gives each of the documents, which are those of the groups in order, its original.
func keepOriginals(pieces []piece, groups [][]Document, documents []Document) {
	var comments []section
	next := 0
	for i, p := range pieces {
		text := bytes.ReplaceAll(p.text, []byte("\r\n"), []byte("\n"))
		if len(groups[i]) == 0 {
			comments = appendComments(comments, p.opening, text)
			continue
		}
		originals := originalsIn(text, p.line, len(groups[i]))
		originals[0].before = comments
		originals[0].opening = p.opening
		comments = nil
		for j := range originals {
			documents[next].original = &originals[j]
			next++
		}
	}
	if next > 0 {
		documents[next-1].original.after = comments
	}
}

var commentLine = regexp.MustCompile(`(?m)^[ \t]*#.*\n?`)

// appendComments keeps what a document without objects has to say.
func appendComments(sections []section, opening string, text []byte) []section {
	comments := withNewline(bytes.Join(commentLine.FindAll(text, -1), nil))
	if opening == "" && len(comments) == 0 {
		return sections
	}
	return append(sections, section{opening, comments})
}

// originalsIn returns one original for each of the objects in a text.
func originalsIn(text []byte, line, count int) []original {
	originals := make([]original, count)
	if jsonStream(text) != nil {
		originals[0].heading = withNewline(bytes.Join(commentLine.FindAll(text, -1), nil))
		return originals
	}
	parsed, _ := parseYAML(text, line) // It has been read.
	trees := objectsIn(parsed)
	if len(trees) != count {
		return originals
	}
	for i, tree := range trees {
		originals[i].tree = tree
	}
	if count == 1 && trees[0].Kind == yamltree.DocumentNode {
		originals[0].text = withNewline(text)
		return originals
	}
	var outside []string
	for _, document := range parsed {
		outside = append(outside, commentsIn(document, trees)...)
	}
	originals[0].heading = withNewline([]byte(strings.Join(outside, "\n")))
	return originals
}

func withNewline(text []byte) []byte {
	if len(text) == 0 || bytes.HasSuffix(text, []byte("\n")) {
		return text
	}
	return append(slices.Clip(text), '\n')
}

// objectsIn returns documents, with the items of each List in its place.
func objectsIn(nodes []*yamltree.Node) (objects []*yamltree.Node) {
	for _, node := range nodes {
		var list struct {
			Kind  string
			Items yamltree.Node
		}
		isList := node.Decode(&list) == nil && strings.HasSuffix(list.Kind, "List")
		if isList && list.Items.Kind == yamltree.SequenceNode {
			objects = append(objects, objectsIn(list.Items.Content)...)
		} else {
			objects = append(objects, node)
		}
	}
	return objects
}

// commentsIn returns the comments on and beneath a node, but for those within some other nodes.
func commentsIn(node *yamltree.Node, except []*yamltree.Node) []string {
	if slices.Contains(except, node) {
		return nil
	}
	comments := []string{node.HeadComment, node.LineComment}
	for _, child := range node.Content {
		comments = append(comments, commentsIn(child, except)...)
	}
	comments = append(comments, node.FootComment)
	return slices.DeleteFunc(comments, func(comment string) bool { return comment == "" })
}
