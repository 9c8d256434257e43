package report

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/ssa-sim/ssa-sim/internal/printable"
	"github.com/ssa-sim/ssa-sim/plan"
	"github.com/ssa-sim/ssa-sim/sim"
)

// The bytes of a comment, which GitHub limits to 65,536 characters, and of its parts.
const (
	commentSize    = 64000
	notCheckedSize = 10000
	sectionSize    = 8000
	// frameSize is room for the fences and the sentences between the parts.
	frameSize = 500
)

var (
	backticks = regexp.MustCompile("`{3,}")
	// indentedSign is moved to the margin, where it is coloured.
	indentedSign = regexp.MustCompile(`(?m)^  ([-+]) `)
)

// A section is the diff of one object.
type section struct {
	text   string
	failed bool
	// name is the line that stands for the section if it does not fit. It is empty if the summary has that line.
	name string
}

// fenced keeps text as text: no run of backticks in it is as long as its fence.
func fenced(language, text string, most int) string {
	if len(text) > most {
		kept := text[:strings.LastIndexByte(text[:max(most, 0)], '\n')+1]
		text = fmt.Sprintf("%s… and %s\n", kept, count(strings.Count(text[len(kept):], "\n"), "more line"))
	}
	fence := "```"
	for _, run := range backticks.FindAllString(text, -1) {
		fence = max(fence, run+"`")
	}
	return fence + language + "\n" + text + fence + "\n"
}

func fencedLines(lines []string, most int) string {
	if len(lines) == 0 {
		return ""
	}
	return fenced("text", strings.Join(lines, "\n")+"\n", most)
}

func (p *Plan) keepSection(c plan.Change, summary string) {
	hasRemarks := len(c.Fixes)+len(c.Warnings)+len(c.Drift)+len(c.Disagreements) > 0
	if c.Outcome == sim.Deleted && c.Fixes == nil || c.Outcome == sim.Unchanged && !hasRemarks {
		return
	}
	var text strings.Builder
	out := New(&text, false)
	p.write(out, c)
	_ = out.Flush() // A Builder does not fail.
	diff := indentedSign.ReplaceAllString(strings.TrimRight(text.String(), "\n")+"\n", "$1   ")
	s := section{text: fenced("diff", diff, sectionSize), failed: c.Err != nil}
	if !s.failed && !destroys(c) {
		s.name = summary + "\n"
	}
	p.sections = append(p.sections, s)
}

// writeMarkdown gives the names of the objects the room that they need, and the diffs what is left.
func (p *Plan) writeMarkdown() {
	closing := p.closingLines()
	if p.Unknown != nil { // A comment's reader does not see standard error.
		closing = append(strings.Split(printable.Lines(p.Unknown.Error(), "  "), "\n"), closing...)
	}
	notChecked := fencedLines(closing, notCheckedSize)
	outcomes, _ := p.outcomeLines()
	comment := "### " + p.headline() + "\n\n"
	comment += fencedLines(outcomes, commentSize-frameSize-len(notChecked)) + notChecked

	room := commentSize - frameSize - len(comment)
	failures, changes, omitted := p.fitSections(room)
	comment += failures
	if changes != "" {
		comment += "\n<details><summary>Changes</summary>\n\n" + changes + "\n</details>\n"
	}
	if len(omitted) > 0 {
		comment += fmt.Sprintf("\nThere is no room for the diffs of %s.\n", count(len(omitted), "more object"))
	}
	if names := strings.Join(omitted, ""); names != "" {
		comment += "\n" + fenced("text", names, room-len(failures)-len(changes))
	}
	p.Out.raw(strings.TrimSuffix(comment, "\n"))
}

// fitSections returns the sections that there is room for, failures first, and the names of the others.
func (p *Plan) fitSections(room int) (failures, changes string, omitted []string) {
	for _, s := range p.sections {
		room -= len(s.name)
	}
	fitting := func(failed bool) string {
		var text strings.Builder
		for _, s := range p.sections {
			growth := len(s.text) - len(s.name)
			switch {
			case s.failed != failed:
			case growth > room:
				omitted = append(omitted, s.name)
			default:
				room -= growth
				text.WriteString(s.text)
			}
		}
		return text.String()
	}
	failures = fitting(true)
	changes = fitting(false)
	return failures, changes, omitted
}
