package manifest

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	yamltree "go.yaml.in/yaml/v3"

	"github.com/ssa-sim/ssa-sim/escape"
	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
)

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
	case node.Kind == yamltree.SequenceNode && jsonvalue.ListAt(after) != nil:
		grafted.Content = graftItems(node.Content, jsonvalue.ListAt(before), jsonvalue.ListAt(after))
	default:
		return inPlaceOf(node, after)
	}
	return &grafted
}

// plainMergeKeys keeps the encoder from writing the tag of a <<.
func plainMergeKeys(node *yamltree.Node) *yamltree.Node {
	copied := *node
	if isMergeKey(node) {
		copied.Tag = ""
	}
	copied.Content = slices.Clone(node.Content)
	for i, child := range node.Content {
		copied.Content[i] = plainMergeKeys(child)
	}
	return &copied
}

func inPlaceOf(old *yamltree.Node, value any) *yamltree.Node {
	node := withCommentsOf(old, nodeOf(value))
	if node.Kind != yamltree.ScalarNode && old.Kind == yamltree.ScalarNode {
		node.Style = yamltree.FlowStyle // A marker stays on its line.
	}
	return node
}

// graftFields puts a key that a marker's syntax or an escape has renamed where the old one stood.
func graftFields(content []*yamltree.Node, before, after map[string]any) (grafted []*yamltree.Node) {
	added := slices.DeleteFunc(slices.Sorted(maps.Keys(after)), func(name string) bool {
		_, was := before[name]
		return was
	})
	var orphans []string
	for field := range slices.Chunk(content, 2) {
		key, value := field[0], field[1]
		name, _ := (&converter{}).key(cmp.Or(key.Alias, key)) // It has been read.
		_, stays := after[name]
		renamed := slices.IndexFunc(added, func(other string) bool { return isRenamed(name, other) })
		switch {
		case isMergeKey(key):
			grafted = append(grafted, plainMergeKeys(key), value)
		case stays:
			grafted = append(grafted, graftField(key, value, before[name], after[name])...)
		case renamed >= 0:
			newName := added[renamed]
			added = slices.Delete(added, renamed, renamed+1)
			grafted = append(grafted, graftField(inPlaceOf(key, newName), value, before[name], after[newName])...)
		default:
			orphans = append(orphans, commentsOfParent(key, value, name)...)
		}
	}
	for _, name := range added {
		grafted = append(grafted, nodeOf(name), nodeOf(after[name]))
	}
	if grafted != nil {
		grafted[0] = withHeadComments(grafted[0], orphans)
	}
	return grafted
}

// graftField moves the comments within a value above its key, if the value's new form has no room for them.
func graftField(key, value *yamltree.Node, before, after any) []*yamltree.Node {
	grafted := graft(value, before, after)
	if grafted.Kind != value.Kind {
		for _, child := range value.Content {
			key = withHeadComments(key, commentsIn(child, nil))
		}
	}
	return []*yamltree.Node{key, grafted}
}

// commentsOfParent returns the comments on a dropped key that are not about that key alone.
func commentsOfParent(key, value *yamltree.Node, name string) []string {
	if marksItsParent(name) {
		return slices.Concat(commentsIn(key, nil), commentsIn(value, nil))
	}
	if key.FootComment != "" {
		return []string{key.FootComment}
	}
	return nil
}

func marksItsParent(name string) bool { return name == escape.ValueKey || name == escape.ItemKey }

func isRenamed(name, other string) bool {
	prefixed := func(long, short string) bool { return strings.HasSuffix(long, "_"+short) }
	return prefixed(name, other) || prefixed(other, name) || marksItsParent(name) && marksItsParent(other)
}

// graftItems relies on edits that keep the order of a list: they change items, and either drop some or append some.
func graftItems(content []*yamltree.Node, before, after []any) (grafted []*yamltree.Node) {
	next := 0
	for i, item := range after {
		if next == len(before) {
			grafted = append(grafted, nodeOf(item))
			continue
		}
		droppable := max(0, (len(before)-next)-(len(after)-i))
		next += likeliestSource(before[next:next+droppable+1], item)
		grafted = append(grafted, graft(content[next], before[next], item))
		next++
	}
	return grafted
}

// likeliestSource returns the place of the first candidate that an edit can have turned into an item.
func likeliestSource(candidates []any, item any) int {
	return max(0, slices.IndexFunc(candidates, func(candidate any) bool { return isPartOf(item, candidate) }))
}

// isPartOf reports whether a value is what is left of another once markers have gone from it.
func isPartOf(part, whole any) bool {
	if jsonvalue.ListAt(part) != nil {
		return jsonvalue.ListAt(whole) != nil
	}
	fields := jsonvalue.MapAt(part)
	if fields == nil {
		return jsonvalue.Equal(part, whole)
	}
	wholeFields := jsonvalue.MapAt(whole)
	isItemMarker := wholeFields[escape.ValueKey] != nil || fmt.Sprint(wholeFields[escape.ItemKey]) == "true"
	for name, value := range fields {
		counterpart, found := wholeFields[name]
		if marksItsParent(name) {
			isItemMarker = false
		} else if found && !isPartOf(value, counterpart) {
			return false
		}
	}
	return wholeFields != nil && !isItemMarker
}
