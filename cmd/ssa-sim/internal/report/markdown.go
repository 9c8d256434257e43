package report

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/ssa-sim/ssa-sim/plan"
	"github.com/ssa-sim/ssa-sim/sim"
)

// The bytes of a comment, which GitHub limits to 65,536 characters, and of its parts.
const (
	commentSize = 64000
	closingSize = 20000
	sectionSize = 8000
)

var (
	backticks = regexp.MustCompile("`{3,}")
	// indentedSign is moved to the margin, where it is coloured.
	indentedSign = regexp.MustCompile(`(?m)^  ([-+]) `)
)

// fenced keeps text as text: no run of backticks in it is as long as its fence.
func fenced(language, text string, most int) string {
	if len(text) > most {
		kept := text[:strings.LastIndexByte(text[:most], '\n')+1]
		text = fmt.Sprintf("%s… and %s\n", kept, count(strings.Count(text[len(kept):], "\n"), "more line"))
	}
	fence := "```"
	for _, run := range backticks.FindAllString(text, -1) {
		fence = max(fence, run+"`")
	}
	return fence + language + "\n" + text + fence + "\n"
}

func (p *Plan) keepSection(c plan.Change) {
	if c.Outcome == sim.Deleted || c.Outcome == sim.Unchanged && len(c.Warnings)+len(c.Drift)+len(c.Disagreements) == 0 {
		return
	}
	var text strings.Builder
	out := New(&text, false)
	p.write(out, c)
	_ = out.Flush() // A Builder does not fail.
	section := fenced("diff", indentedSign.ReplaceAllString(strings.TrimRight(text.String(), "\n")+"\n", "$1   "), sectionSize)
	if c.Err != nil {
		p.failedSections = append(p.failedSections, section)
	} else {
		p.sections = append(p.sections, section)
	}
}

func (p *Plan) writeMarkdown() {
	comment := "### " + p.Tally.sentence("Plan", p.Deleted) + "\n\n"
	lines := p.closing()
	for _, part := range [][]string{lines[:len(lines)-len(p.NotChecked)], lines[len(lines)-len(p.NotChecked):]} {
		if len(part) > 0 {
			comment += fenced("text", strings.Join(part, "\n")+"\n", closingSize/2)
		}
	}
	omitted := 0
	fitting := func(sections []string) {
		for _, section := range sections {
			if len(comment)+len(section) > commentSize {
				omitted++
			} else {
				comment += section
			}
		}
	}
	fitting(p.failedSections)
	if p.sections != nil {
		comment += "\n<details><summary>Changes</summary>\n\n"
		fitting(p.sections)
		comment += "\n</details>\n"
	}
	if omitted > 0 {
		comment += fmt.Sprintf("\nThere is no room for the diffs of %s.\n", count(omitted, "more object"))
	}
	p.Out.raw(strings.TrimSuffix(comment, "\n"))
}
