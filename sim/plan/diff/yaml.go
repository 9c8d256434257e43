package diff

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

// Flow writes a value as YAML on one line.
func Flow(value any) string {
	var parts []string
	switch value := value.(type) {
	case string:
		if bareText.MatchString(value) && !yamlValues.MatchString(value) {
			return value
		}
		return strconv.QuoteToGraphic(value)
	case map[string]any:
		for _, key := range sortedKeys(value) {
			parts = append(parts, Flow(key)+": "+Flow(value[key]))
		}
		return "{" + strings.Join(parts, ", ") + "}"
	case []any:
		for _, item := range value {
			parts = append(parts, Flow(item))
		}
		return "[" + strings.Join(parts, ", ") + "]"
	}
	text, _ := json.Marshal(value) // It is a number, a boolean or null.
	return string(text)
}

// Brief is [Flow], cut to fit a line.
func Brief(value any) string { return cut(Flow(value), 0) }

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

// A Row is a line of YAML.
type Row struct {
	// Sign is + for what is added, - for what is removed, a space for what stays, ~ for a comment on the change, and !
	// for an annotated path that is absent.
	Sign   byte
	Depth  int
	Text   string
	Remark string
}

// String returns the indented text.
func (r Row) String() string { return strings.Repeat("  ", r.Depth) + r.Text }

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
func appendValue(rows []Row, sign byte, depth int, label string, value any, notes *annotations) []Row {
	start := len(rows)
	head := Row{Sign: sign, Depth: depth, Text: label, Remark: notes.remark()}
	lines := textLines(value)
	switch {
	case lines != nil:
		head.Text += " " + blockHeader(value)
		rows = append(rows, head)
		for _, line := range lines {
			rows = append(rows, Row{Sign: sign, Depth: depth + 1, Text: line})
		}
		return rows
	case jsonvalue.Len(value) == 0:
		head.Text += " " + Flow(value)
		return notes.appendClaims(append(rows, head), depth+1)
	}
	rows = appendContent(append(rows, head), sign, depth+1, value, notes)
	return hangOnDash(rows, start)
}

func appendContent(rows []Row, sign byte, depth int, value any, notes *annotations) []Row {
	object := jsonvalue.MapAt(value)
	for _, key := range sortedKeys(object) {
		rows = appendValue(rows, sign, depth, Flow(key)+":", object[key], notes.field(key))
	}
	for i, item := range jsonvalue.ListAt(value) {
		rows = appendValue(rows, sign, depth, "-", item, notes.item(i))
	}
	return notes.appendClaims(rows, depth)
}

// hangOnDash moves the first row of a list item up beside its dash.
func hangOnDash(rows []Row, start int) []Row {
	dash, first := rows[start], rows[start+1]
	if dash.Text == "-" && dash.Sign == first.Sign && (dash.Remark == "" || dash.Remark == first.Remark) {
		rows[start+1].Depth, rows[start+1].Text = dash.Depth, "- "+first.Text
		return slices.Delete(rows, start, start+1)
	}
	return rows
}
