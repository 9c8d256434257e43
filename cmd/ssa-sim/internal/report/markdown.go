package report

import (
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/ssa-sim/ssa-sim/cmd/ssa-sim/internal/printable"
	"github.com/ssa-sim/ssa-sim/sim"
	"github.com/ssa-sim/ssa-sim/sim/plan"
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

// A markdownView writes one comment on a pull request, when it is closed.
type markdownView struct {
	out      *Printer
	summary  summary
	sections []section
}

func (v *markdownView) Add(c plan.Change) {
	line := v.summary.add(c)
	if !v.summary.options.OnlySummary {
		v.keepSection(c, line)
	}
}

func (v *markdownView) keepSection(c plan.Change, summary string) {
	hasRemarks := len(c.Fixes)+len(c.Warnings)+len(c.Drift)+len(c.Disagreements) > 0
	if c.Outcome == sim.Deleted && c.Fixes == nil || c.Outcome == sim.Unchanged && !hasRemarks {
		return
	}
	var text strings.Builder
	out := New(&text, false)
	out.planned(c, v.summary.options.Deleted)
	_ = out.Flush() // A Builder does not fail.
	diff := indentedSign.ReplaceAllString(strings.TrimRight(text.String(), "\n")+"\n", "$1   ")
	s := section{text: fenced("diff", diff, sectionSize), failed: c.Err != nil}
	if !s.failed && !c.Destroys() {
		s.name = summary + "\n"
	}
	v.sections = append(v.sections, s)
}

// Close gives the names of the objects the room that they need, and the diffs what is left.
func (v *markdownView) Close(ending Ending, aside io.Writer) {
	closing := ending.remarks()
	if ending.Failure != "" {
		line := printable.Text(ending.Failure) + ". Its output is in the log of the job, on standard error."
		closing = slices.Insert(closing, 0, line)
	}
	if ending.Unknown != nil { // A comment's reader does not see standard error.
		closing = append(strings.Split(printable.Lines(ending.Unknown.Error(), "  "), "\n"), closing...)
	}
	notChecked := fencedLines(closing, notCheckedSize)
	outcomes := slices.Concat(v.summary.lines(ending))
	comment := "### " + ending.headline(v.summary.options.Deleted) + "\n\n"
	comment += fencedLines(outcomes, commentSize-frameSize-len(notChecked)) + notChecked

	room := commentSize - frameSize - len(comment)
	failures, changes, omitted := v.fitSections(room)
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
	v.out.raw(strings.TrimSuffix(comment, "\n"))
	for _, line := range ending.failureLines() {
		_, _ = fmt.Fprintln(aside, line)
	}
}

// fitSections returns the sections that there is room for, failures first, and the names of the others.
func (v *markdownView) fitSections(room int) (failures, changes string, omitted []string) {
	for _, s := range v.sections {
		room -= len(s.name)
	}
	fitting := func(failed bool) string {
		var text strings.Builder
		for _, s := range v.sections {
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
