package report

import (
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
)

var (
	bareText   = regexp.MustCompile(`^(?:[A-Za-z_/]|\d+[A-DF-Zikm%])(?:[\w./@+=%-]|:[\w/])*$`)
	yamlValues = regexp.MustCompile(`^(?i:y|n|yes|no|on|off|true|false|null)$`)
)

// flow writes a value as YAML on one line.
func flow(value any) string {
	var parts []string
	switch value := value.(type) {
	case string:
		if bareText.MatchString(value) && !yamlValues.MatchString(value) {
			return value
		}
		return strconv.QuoteToGraphic(value)
	case map[string]any:
		for _, key := range sortedKeys(value) {
			parts = append(parts, flow(key)+": "+flow(value[key]))
		}
		return "{" + strings.Join(parts, ", ") + "}"
	case []any:
		for _, item := range value {
			parts = append(parts, flow(item))
		}
		return "[" + strings.Join(parts, ", ") + "]"
	}
	text, _ := json.Marshal(value) // It is a number, a boolean or null.
	return string(text)
}

// brief is flow, cut to fit a line.
func brief(value any) string { return cut(flow(value), 0) }

// cut shortens a text to fit a line, and keeps the part that begins at a rune.
func cut(text string, from int) string {
	const width, lead = 100, 30
	runes := []rune(text)
	if len(runes) <= width {
		return text
	}
	start := max(min(from-lead, len(runes)-width), 0)
	text = string(runes[start : start+width])
	if start > 0 {
		text = "…" + text
	}
	if start+width < len(runes) {
		text += "…"
	}
	return text
}

// sortedKeys puts name first, as people write list items.
func sortedKeys(object map[string]any) []string {
	keys := slices.Sorted(maps.Keys(object))
	if i := slices.Index(keys, "name"); i > 0 {
		keys = slices.Insert(slices.Delete(keys, i, i+1), 0, "name")
	}
	return keys
}

// A row is a line of YAML, with a sign in a diff and a remark in a blame.
type row struct {
	sign   byte
	depth  int
	text   string
	remark string
}

func (r row) String() string { return strings.Repeat("  ", r.depth) + r.text }

func textLines(value any) []string {
	if text, ok := value.(string); ok && strings.Contains(text, "\n") {
		return strings.Split(strings.TrimSuffix(text, "\n"), "\n")
	}
	return nil
}

// blockHeader tells text that lacks its last newline from text that has it.
func blockHeader(value any) string {
	if text, _ := value.(string); !strings.HasSuffix(text, "\n") {
		return "|-"
	}
	return "|"
}

// appendValue adds the rows of a value that follows a label: "key:", or "-" for a list item.
func appendValue(rows []row, sign byte, depth int, label string, value any, notes *annotations) []row {
	start := len(rows)
	head := row{sign: sign, depth: depth, text: label, remark: notes.remark()}
	lines := textLines(value)
	switch {
	case lines != nil:
		head.text += " " + blockHeader(value)
		rows = append(rows, head)
		for _, line := range lines {
			rows = append(rows, row{sign: sign, depth: depth + 1, text: line})
		}
		return rows
	case jsonvalue.Len(value) == 0:
		head.text += " " + flow(value)
		return notes.appendClaims(append(rows, head), depth+1)
	}
	rows = appendContent(append(rows, head), sign, depth+1, value, notes)
	return hangOnDash(rows, start)
}

func appendContent(rows []row, sign byte, depth int, value any, notes *annotations) []row {
	object := jsonvalue.MapAt(value)
	for _, key := range sortedKeys(object) {
		rows = appendValue(rows, sign, depth, flow(key)+":", object[key], notes.field(key))
	}
	for i, item := range jsonvalue.ListAt(value) {
		rows = appendValue(rows, sign, depth, "-", item, notes.item(i))
	}
	return notes.appendClaims(rows, depth)
}

// hangOnDash moves the first row of a list item up beside its dash.
func hangOnDash(rows []row, start int) []row {
	dash, first := rows[start], rows[start+1]
	if dash.text == "-" && dash.sign == first.sign && (dash.remark == "" || dash.remark == first.remark) {
		rows[start+1].depth, rows[start+1].text = dash.depth, "- "+first.text
		return slices.Delete(rows, start, start+1)
	}
	return rows
}
