package manifest

import (
	"bytes"
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"unicode"

	yamltree "go.yaml.in/yaml/v3"
	"sigs.k8s.io/yaml"

	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
)

// Marshal returns objects as YAML documents, laid out as kubectl prints them.
func Marshal(objects ...map[string]any) ([]byte, error) {
	documents := make([]*yamltree.Node, len(objects))
	for i, object := range objects {
		documents[i] = nodeOf(object)
	}
	return encode(documents, true)
}

func encode(documents []*yamltree.Node, compactLists bool) ([]byte, error) {
	if len(documents) == 0 {
		return nil, nil
	}
	var out bytes.Buffer
	encoder := yamltree.NewEncoder(&out)
	encoder.SetIndent(2)
	if compactLists {
		encoder.CompactSeqIndent()
	}
	for _, document := range documents {
		if err := encoder.Encode(document); err != nil {
			return nil, err
		}
	}
	err := encoder.Close()
	return out.Bytes(), err
}

func nodeOf(value any) *yamltree.Node {
	switch value := jsonvalue.Decoded(value).(type) {
	case map[string]any:
		node := &yamltree.Node{Kind: yamltree.MappingNode}
		for _, key := range slices.Sorted(maps.Keys(value)) {
			node.Content = append(node.Content, nodeOf(key), nodeOf(value[key]))
		}
		return node
	case []any:
		node := &yamltree.Node{Kind: yamltree.SequenceNode}
		for _, item := range value {
			node.Content = append(node.Content, nodeOf(item))
		}
		return node
	case string:
		node := &yamltree.Node{Kind: yamltree.ScalarNode, Tag: "!!str", Value: value}
		if needsQuotes(value) {
			node.Style = yamltree.DoubleQuotedStyle
		}
		return node
	}
	text, _ := json.Marshal(value) // It is a number, a boolean or null.
	return &yamltree.Node{Kind: yamltree.ScalarNode, Value: string(text)}
}

// needsQuotes reports a string that the encoder might leave bare, and that a YAML 1.1
// reader takes for something else, or that has characters which a terminal acts on.
func needsQuotes(text string) bool {
	if text == "<<" || strings.ContainsFunc(text, func(r rune) bool {
		return r != '\n' && !unicode.IsGraphic(r)
	}) || strings.HasPrefix(text, "\n") || strings.HasPrefix(text, " ") {
		return true
	}
	if !isDoubtful(text) {
		return false
	}
	resolved, err := yaml.YAMLToJSON([]byte(text))
	return err != nil || resolved[0] != '"'
}
