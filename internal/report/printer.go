// Package report writes changes and ownership for people to read.
package report

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// A style is the parameter of a terminal's escape sequence.
type style string

const (
	plain  style = ""
	bold   style = "1"
	faint  style = "2"
	red    style = "31"
	green  style = "32"
	yellow style = "33"
	cyan   style = "36"
)

// Printer writes reports. Whatever came from a user passes through Text.
type Printer struct {
	out    *bufio.Writer
	colour bool
}

// New returns a printer, which must be flushed.
func New(w io.Writer, colour bool) *Printer { return &Printer{bufio.NewWriter(w), colour} }

// Flush writes what is buffered, and returns the first error of any write.
func (p *Printer) Flush() error { return p.out.Flush() }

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

// unsafe spares the joiners, which emoji and several scripts are written with.
func unsafe(r rune) bool { return !unicode.IsGraphic(r) && !unicode.Is(unicode.Join_Control, r) }

// Lines is Text for a message that may run over several lines. It indents all but the first.
func Lines(message, indent string) string {
	lines := strings.Split(strings.TrimRight(message, "\n"), "\n")
	for i, line := range lines {
		lines[i] = Text(line)
	}
	return strings.Join(lines, "\n"+indent)
}

func (p *Printer) paint(s style, text string) string {
	if !p.colour || s == plain || text == "" {
		return text
	}
	return "\x1b[" + string(s) + "m" + text + "\x1b[0m"
}

// raw writes a line whose parts are already safe.
func (p *Printer) raw(parts ...string) {
	_, _ = p.out.WriteString(strings.Join(parts, "") + "\n") // Flush returns the error.
}

func (p *Printer) line(s style, format string, args ...any) {
	p.raw(p.paint(s, Text(fmt.Sprintf(format, args...))))
}

// labelled writes a message, which may have several lines, after a label.
func (p *Printer) labelled(s style, label, message string) {
	p.raw("  ", p.paint(s, label+":"), " ", Lines(message, "    "))
}

// Paragraph writes text that stands on its own, and an empty line.
func (p *Printer) Paragraph(text string) {
	if text != "" {
		p.raw(Lines(text, ""), "\n")
	}
}

func count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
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

// Gap writes an empty line, if one is needed.
func (p *Printer) Gap(needed bool) {
	if needed {
		p.raw()
	}
}
