// Package report writes changes and ownership for people to read.
package report

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/ssa-sim/ssa-sim/cmd/ssa-sim/internal/printable"
	"github.com/ssa-sim/ssa-sim/sim/plan"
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
	// shownFixes, if set, has the fixes for a whole run that have been written.
	shownFixes sets.Set[string]
	// isBrief counts the effects of a fix beyond the first.
	isBrief bool
}

// New returns a printer, which must be flushed.
func New(w io.Writer, colour bool) *Printer { return &Printer{out: bufio.NewWriter(w), colour: colour} }

// Flush writes what is buffered, and returns the first error of any write.
func (p *Printer) Flush() error { return p.out.Flush() }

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
	p.raw(p.paint(s, printable.Text(fmt.Sprintf(format, args...))))
}

// labelled writes a message, which may have several lines, after a label.
func (p *Printer) labelled(s style, label, message string) {
	p.raw("  ", p.paint(s, label+":"), " ", printable.Lines(message, "    "))
}

// Paragraph writes text that stands on its own, and an empty line.
func (p *Printer) Paragraph(text string) {
	if text != "" {
		p.raw(printable.Lines(text, ""), "\n")
	}
}

func count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// gap writes an empty line, if one is needed.
func (p *Printer) gap(needed bool) {
	if needed {
		p.raw()
	}
}

// JSON writes a change as one line.
func (p *Printer) JSON(c plan.Change) {
	encoded, _ := c.MarshalJSON() // Its objects were decoded from JSON.
	p.raw(printable.JSON(encoded))
}

func writeJSON[T blameLine | plan.Finding | reassignedLine](p *Printer, line T) {
	encoded, _ := json.Marshal(line) // These lines hold only what can be encoded.
	p.raw(printable.JSON(encoded))
}
