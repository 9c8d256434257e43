package manifest

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"

	yamltree "go.yaml.in/yaml/v3"
	"sigs.k8s.io/yaml"
)

// parseYAML returns the documents of a text whose first line has the given number.
// The decoder's errors never quote the text, but for the name of an alias.
func parseYAML(text []byte, firstLine int) (documents []*yamltree.Node, err error) {
	if len(text) > MaxObjectSize {
		return nil, errTooLarge
	}
	for decoder := yamltree.NewDecoder(bytes.NewReader(text)); ; {
		document := &yamltree.Node{}
		err := decoder.Decode(document)
		switch {
		case errors.Is(err, io.EOF):
			return documents, nil
		case err != nil:
			return nil, explainSyntax(err, text, firstLine)
		}
		documents = append(documents, document)
	}
}

var (
	lineInError   = regexp.MustCompile(`^yaml: line (\d+): `)
	unknownAnchor = regexp.MustCompile(`unknown anchor '(.*)' referenced`)
)

func explainSyntax(err error, text []byte, firstLine int) error {
	if match := unknownAnchor.FindStringSubmatch(err.Error()); match != nil {
		before, _, _ := bytes.Cut(text, []byte("*"+match[1]))
		return fmt.Errorf("line %d: a value that begins with * is an alias, and this one has no anchor: "+
			"put it in quotes", firstLine+bytes.Count(before, []byte("\n")))
	}
	message := strings.TrimPrefix(err.Error(), "yaml: ")
	if match := lineInError.FindStringSubmatch(err.Error()); match != nil {
		line, _ := strconv.Atoi(match[1])
		message = fmt.Sprintf("line %d: %s", firstLine+line-1, err.Error()[len(match[0]):])
	}
	if strings.Contains(message, "<document start>") {
		message += ": put a line with --- between the documents"
	}
	return errors.New(message)
}

// A converter writes a YAML document as the JSON that kubectl makes of it.
type converter struct {
	out            []byte
	firstLine      int
	keepDuplicates bool
	// sizes has the size of each anchored node with its aliases expanded.
	sizes map[*yamltree.Node]int
}

func yamlToJSON(document *yamltree.Node, firstLine int, keepDuplicates bool) ([]byte, error) {
	c := converter{firstLine: firstLine, keepDuplicates: keepDuplicates, sizes: map[*yamltree.Node]int{}}
	root := document.Content[0]
	size := c.size(root)
	if size > MaxObjectSize {
		return nil, fmt.Errorf("its aliases expand past the limit of %d MiB", MaxObjectSize>>20)
	}
	if err := c.checkOneObject(root); err != nil {
		return nil, err
	}
	c.out = make([]byte, 0, size)
	err := c.value(root)
	return c.out, err
}

// size is near the length of a node's JSON. An alias within its own anchor is endless.
func (c *converter) size(node *yamltree.Node) int {
	if node.Alias != nil {
		return cmp.Or(c.sizes[node.Alias], MaxObjectSize+1)
	}
	size := len(node.Value) + len(`"",`)
	for _, child := range node.Content {
		size = min(size+c.size(child), MaxObjectSize+1)
	}
	if node.Anchor != "" {
		c.sizes[node] = size
	}
	return size
}

func (c *converter) fault(node *yamltree.Node, cause string) error {
	return fmt.Errorf("line %d: %s", c.firstLine+node.Line-1, cause)
}

// checkOneObject refuses files that were joined without a separator, of which only the last would count.
func (c *converter) checkOneObject(root *yamltree.Node) error {
	seen, repeated := map[string]bool{}, map[string]bool{}
	var first *yamltree.Node
	for i := 0; root.Kind == yamltree.MappingNode && i < len(root.Content); i += 2 {
		key := root.Content[i]
		if seen[key.Value] {
			repeated[key.Value] = true
			first = cmp.Or(first, key)
		}
		seen[key.Value] = true
	}
	if repeated["kind"] && (repeated["metadata"] || seen["items"]) {
		return c.fault(first, "a second object begins here: put a line with --- before it")
	}
	return nil
}

func (c *converter) value(node *yamltree.Node) error {
	switch node.Kind {
	case yamltree.AliasNode:
		return c.value(node.Alias)
	case yamltree.ScalarNode:
		return c.scalar(node)
	case yamltree.MappingNode:
		return c.mapping(node)
	}
	c.out = append(c.out, '[')
	for i, item := range node.Content {
		if i > 0 {
			c.out = append(c.out, ',')
		}
		if err := c.value(item); err != nil {
			return err
		}
	}
	c.out = append(c.out, ']')
	return nil
}

type pair struct {
	key   string
	value *yamltree.Node
}

func (c *converter) mapping(node *yamltree.Node) error {
	pairs, err := c.pairs(node)
	if err != nil {
		return err
	}
	if !c.keepDuplicates || slices.ContainsFunc(node.Content, isMergeKey) {
		pairs = lastOfEach(pairs)
	}
	c.out = append(c.out, '{')
	for i, p := range pairs {
		if i > 0 {
			c.out = append(c.out, ',')
		}
		c.out = append(appendString(c.out, p.key), ':')
		if err := c.value(p.value); err != nil {
			return err
		}
	}
	c.out = append(c.out, '}')
	return nil
}

func isMergeKey(node *yamltree.Node) bool { return node.Tag == "!!merge" }

// pairs returns a mapping's keys and values. Those of a << stand in its place, as kubectl has it.
func (c *converter) pairs(node *yamltree.Node) ([]pair, error) {
	pairs := make([]pair, 0, len(node.Content)/2)
	for i := 0; i < len(node.Content); i += 2 {
		key, value := node.Content[i], node.Content[i+1]
		if !isMergeKey(key) {
			name, err := c.key(cmp.Or(key.Alias, key))
			if err != nil {
				return nil, err
			}
			pairs = append(pairs, pair{name, value})
			continue
		}
		sources := []*yamltree.Node{value}
		if value.Kind == yamltree.SequenceNode {
			sources = value.Content
		}
		for _, source := range slices.Backward(sources) {
			source = cmp.Or(source.Alias, source)
			if source.Kind != yamltree.MappingNode {
				return nil, c.fault(key, "<< takes a map or a list of maps")
			}
			merged, err := c.pairs(source)
			if err != nil {
				return nil, err
			}
			pairs = append(pairs, merged...)
		}
	}
	return pairs, nil
}

func lastOfEach(pairs []pair) []pair {
	if len(pairs) < 2 {
		return pairs
	}
	last := make(map[string]int, len(pairs))
	for i, p := range pairs {
		last[p.key] = i
	}
	kept := pairs[:0]
	for i, p := range pairs {
		if last[p.key] == i {
			kept = append(kept, p)
		}
	}
	return kept
}

func (c *converter) key(node *yamltree.Node) (string, error) {
	if node.Kind == yamltree.ScalarNode && isText(node) {
		return node.Value, nil
	}
	var resolved map[string]any
	encoded, err := resolve(&yamltree.Node{
		Kind:    yamltree.MappingNode,
		Content: []*yamltree.Node{bare(node), {Kind: yamltree.ScalarNode, Value: "0"}},
	})
	isScalar := node.Kind == yamltree.ScalarNode && node.Tag != "!!null"
	if err == nil && isScalar && json.Unmarshal(encoded, &resolved) == nil {
		for key := range resolved {
			return key, nil
		}
	}
	return "", c.fault(node, "a key must be a string, not null, a map or a list")
}

func (c *converter) scalar(node *yamltree.Node) error {
	switch {
	case isText(node):
		c.out = appendString(c.out, node.Value)
	case node.Style == 0 && isPlainJSON(node.Value):
		c.out = append(c.out, node.Value...)
	default:
		encoded, err := resolve(bare(node))
		if err != nil {
			return c.fault(node, "the value does not fit its tag, or is a number that JSON lacks")
		}
		c.out = append(c.out, encoded...)
	}
	return nil
}

// isPlainJSON reports a plain scalar that JSON writes in the same way.
func isPlainJSON(scalar string) bool {
	if scalar == "true" || scalar == "false" || scalar == "null" {
		return true
	}
	number, err := strconv.ParseInt(scalar, 10, 64)
	return err == nil && strconv.FormatInt(number, 10) == scalar
}

// words are the plain scalars, other than numbers, that YAML 1.1 may read as something other than a string.
var words = []string{
	"", "~", "y", "n", "yes", "no", "on", "off", "true", "false", "null",
	".inf", "+.inf", "-.inf", ".nan", "+.nan", "-.nan",
}

func isText(node *yamltree.Node) bool {
	switch {
	case node.Style&yamltree.TaggedStyle != 0:
		return false
	case node.Style != 0 || node.Value == ".": // managedFields are full of dots.
		return true
	}
	return !isDoubtful(node.Value)
}

// isDoubtful covers every plain scalar that YAML 1.1 reads as something other than a string.
func isDoubtful(scalar string) bool {
	isScalar := func(word string) bool { return len(word) == len(scalar) && strings.EqualFold(word, scalar) }
	return mayBeNumber(scalar) || len(scalar) <= len("false") && slices.ContainsFunc(words, isScalar)
}

func mayBeNumber(scalar string) bool {
	const starts = "+-.0123456789"
	const continues = starts + "abcdefxoABCDEFXO_"
	if scalar == "" || !strings.Contains(starts, scalar[:1]) {
		return false
	}
	return strings.TrimLeft(scalar, continues) == "" && strings.Count(scalar, ".") <= 1 // Not a version or an address.
}

func bare(node *yamltree.Node) *yamltree.Node {
	scalar := &yamltree.Node{Kind: yamltree.ScalarNode, Value: node.Value, Style: node.Style}
	if node.Style&yamltree.TaggedStyle != 0 {
		scalar.Tag = node.Tag
	}
	return scalar
}

// resolve leaves a doubtful scalar to kubectl's own library.
func resolve(node *yamltree.Node) ([]byte, error) {
	text, err := yamltree.Marshal(node)
	if err != nil {
		return nil, err
	}
	return yaml.YAMLToJSON(text)
}

func appendString(out []byte, text string) []byte {
	if strings.ContainsFunc(text, func(r rune) bool { return r < ' ' || r == '"' || r == '\\' }) {
		quoted, _ := json.Marshal(text) // A string always encodes.
		return append(out, quoted...)
	}
	return append(append(append(out, '"'), text...), '"')
}
