// Package printable keeps users' text from acting on a terminal.
package printable

import (
	"bytes"
	"fmt"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Text escapes the characters that a terminal would act on or hide, newlines included.
func Text(s string) string {
	if utf8.ValidString(s) && !strings.ContainsFunc(s, unsafe) {
		return s
	}
	var out strings.Builder
	for _, r := range s {
		if quoted := strconv.QuoteRuneToASCII(r); unsafe(r) {
			out.WriteString(quoted[1 : len(quoted)-1])
		} else {
			out.WriteRune(r)
		}
	}
	return out.String()
}

// unsafe leaves out the joiners, which emoji and several scripts are written with.
func unsafe(r rune) bool { return !unicode.IsGraphic(r) && !unicode.Is(unicode.Join_Control, r) }

// Lines is Text for a message that may run over several lines. It indents all but the first.
func Lines(message, indent string) string {
	lines := strings.Split(strings.TrimRight(message, "\n"), "\n")
	for i, line := range lines {
		lines[i] = Text(line)
	}
	return strings.Join(lines, "\n"+indent)
}

// JSON escapes, in compact JSON, the characters that the encoder lets through
// and a terminal would act on.
func JSON(encoded []byte) string {
	if !bytes.ContainsFunc(encoded, unsafe) {
		return string(encoded)
	}
	var out strings.Builder
	for _, r := range string(encoded) {
		if unsafe(r) && r <= 0xffff {
			fmt.Fprintf(&out, `\u%04x`, r)
		} else {
			out.WriteRune(r)
		}
	}
	return out.String()
}
