package report

import (
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/ssa-sim/ssa-sim/cmd/ssa-sim/internal/printable"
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
	out  *Printer
	head *head
	body *body
}

func (v *markdownView) Add(c plan.Change) {
	v.head.add(c)
	v.body.add(c)
}

// Close gives the head and the names of the objects the room that they need, and the diffs what is left.
func (v *markdownView) Close(ending Ending, aside io.Writer) {
	closing := slices.Concat(v.head.rest(ending), closingLines(ending), ending.roleLines())
	if ending.Failure != "" {
		line := printable.Text(ending.Failure) + ". Its output is in the log of the job, on standard error."
		closing = slices.Insert(closing, 0, line)
	}
	if ending.Unknown != nil { // A comment's reader does not see standard error.
		closing = append(strings.Split(printable.Lines(ending.Unknown.Error(), "  "), "\n"), closing...)
	}
	notChecked := fencedLines(closing, notCheckedSize)
	comment := "### " + v.head.verdict(ending) + "\n\n"
	comment += fencedLines(slices.Concat(v.head.lines(ending)), commentSize-frameSize-len(notChecked)) + notChecked
	room := commentSize - frameSize - len(comment)
	names := fencedLines(v.body.names, room)
	failures, changes, omitted := v.fitSections(ending, max(room-len(names), min(room, sectionSize)))
	comment += failures + folded("Changes", changes)
	if omitted > 0 {
		comment += fmt.Sprintf("\nThere is no room for %s.\n", count(omitted, "more diff"))
	}
	names = fencedLines(v.body.names, room-len(failures)-len(changes))
	if !v.head.options.OnlySummary {
		names = folded("Objects", names)
	}
	v.out.raw(strings.TrimSuffix(comment+names, "\n"))
	printLines(aside, ending.failureLines())
}

func folded(title, text string) string {
	if text == "" {
		return ""
	}
	return "\n<details><summary>" + title + "</summary>\n\n" + text + "\n</details>\n"
}

// fitSections returns the sections that there is room for, and the number of the others.
func (v *markdownView) fitSections(ending Ending, room int) (failures, changes string, omitted int) {
	for s := range v.body.sections(ending) {
		text := fenced("diff", indentedSign.ReplaceAllString(s.text, "$1   "), sectionSize)
		switch {
		case len(failures)+len(changes)+len(text) > room:
			omitted++
		case s.failed:
			failures += text
		default:
			changes += text
		}
	}
	return failures, changes, omitted
}
