package pathtext

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	kjson "k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/structured-merge-diff/v4/fieldpath"

	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
	"github.com/ssa-sim/ssa-sim/internal/mergeschema"
)

// parseItem reads [name="app"] or, for a set, [="member"]. It adds the keys that are left to their defaults.
func parseItem(list *mergeschema.List, text string) (element fieldpath.PathElement, rest string, err error) {
	malformed := fmt.Errorf("has items that are written as %s", exampleItem(list))
	given := map[string]any{}
	for rest = text; !strings.HasPrefix(rest, "]"); {
		name, written, found := strings.Cut(rest[1:], "=")
		if !found {
			return element, "", malformed
		}
		given[name], rest, found = cutScalar(written)
		if !found || !isKeyValue(list, name, given[name]) {
			return element, "", malformed
		}
	}
	if len(list.Keys) == 0 {
		return ItemElement(nil, given[""]), rest[1:], nil
	}
	for _, key := range list.Keys {
		// Built-in schemas give every required field its Go zero value as a default.
		hasDefault := key.Default != nil && key.Default != "" && !jsonvalue.Equal(key.Default, int64(0))
		if _, ok := given[key.Name]; !ok && hasDefault {
			given[key.Name] = key.Default
		}
	}
	return ItemElement(list.KeyNames, given), rest[1:], nil
}

// cutScalar reads the value of a key, which a comma or a closing bracket must follow.
func cutScalar(text string) (scalar any, rest string, ok bool) {
	written, err := strconv.QuotedPrefix(text)
	if err == nil {
		scalar, err = strconv.Unquote(written)
	} else {
		written = text[:max(strings.IndexAny(text, ",]"), 0)]
		err = kjson.Unmarshal([]byte(written), &scalar)
	}
	rest = text[len(written):]
	return scalar, rest, err == nil && (strings.HasPrefix(rest, ",") || strings.HasPrefix(rest, "]"))
}

func isKeyValue(list *mergeschema.List, name string, scalar any) bool {
	if len(list.Keys) == 0 {
		return name == "" && list.Item.Scalar.Allows(scalar)
	}
	node := NodeAt(list.Item, fieldpath.PathElement{FieldName: &name})
	return slices.Contains(list.KeyNames, name) && node != nil && node.Scalar.Allows(scalar)
}

func exampleItem(list *mergeschema.List) string {
	example := func(node *mergeschema.Node) string {
		if node != nil && node.Scalar == mergeschema.Numeric {
			return "1"
		}
		return `"..."`
	}
	if len(list.Keys) == 0 {
		return "[=" + example(list.Item) + "]"
	}
	var keys []string
	for _, key := range list.Keys {
		keys = append(keys, key.Name+"="+example(NodeAt(list.Item, fieldpath.PathElement{FieldName: &key.Name})))
	}
	return "[" + strings.Join(keys, ",") + "]"
}
