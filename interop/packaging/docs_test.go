package packaging

import (
	"cmp"
	"io/fs"
	"os"
	"path"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ssa-sim/ssa-sim/internal/testing/fixture"
	"github.com/ssa-sim/ssa-sim/sim/testing/testcluster"
)

// consoleBlock captures the text of a block in which "$ " begins each command, and the rest is what it prints.
var consoleBlock = regexp.MustCompile("(?ms)^```console\n(.*?)^```$")

// varying matches what differs from run to run.
var varying = regexp.MustCompile(`\d{4}-\d\d-\d\d[T ]\d\d:\d\d(:\d\d)?(Z| UTC)?|(uid|resourceVersion): \S+`)

// elided stands in a page for any number of lines.
const elided = "…\n"

// A step is a command of a page, with the output shown.
type step struct{ command, output string }

func stepsOf(block string) (steps []step) {
	continues := false
	for line := range strings.Lines(block) {
		command, begins := strings.CutPrefix(line, "$ ")
		switch {
		case continues:
			steps[len(steps)-1].command += line
		case begins:
			steps = append(steps, step{command: command})
		default:
			steps[len(steps)-1].output += line
		}
		continues = (begins || continues) && (strings.HasSuffix(line, "\\\n") || strings.HasSuffix(line, "|\n"))
	}
	return steps
}

func (s step) shows(printed string) bool {
	parts := strings.Split(varying.ReplaceAllString(s.output, "*"), elided)
	for i, part := range parts {
		parts[i] = regexp.QuoteMeta(part)
	}
	pattern := regexp.MustCompile(`\A` + strings.Join(parts, `(?:.*\n)*`) + `\z`)
	return pattern.MatchString(varying.ReplaceAllString(printed, "*"))
}

// runAll runs a page's commands in one shell, and returns what each printed.
func (u *user) runAll(page string) []string {
	script := "trap 'kill $(jobs -p) 2>/dev/null; wait' EXIT\n"
	for _, block := range consoleBlock.FindAllStringSubmatch(page, -1) {
		for _, s := range stepsOf(block[1]) {
			script += s.command + `status=$?; printf '\0'; (exit $status)` + "\n"
		}
	}
	output, _ := u.run(script) // A page shows failures too.
	return strings.Split(strings.ReplaceAll(output, u.home, "~"), "\x00")
}

func pages(t *testing.T) []string {
	docs, err := fs.Glob(os.DirFS(fixture.Path(".")), "docs/*.md")
	require.NoError(t, err)
	return append(docs, "README.md")
}

// With -update, the test writes the real output into the pages.
func TestTheCommandsOfTheDocsPrintWhatIsShown(t *testing.T) {
	for _, name := range pages(t) {
		page := string(fixture.File(name))
		if !consoleBlock.MatchString(page) {
			continue
		}
		t.Run(name, func(t *testing.T) {
			u := newUser(t)
			if name != "docs/tutorial.md" { // It needs nothing but the archive.
				u.addToPath(releaseTools(t)) // For jq. Its Helm 3 is hidden by the next.
				u.addToPath(testcluster.Binaries(t))
			}
			if name != "docs/tutorial.md" && name != "README.md" {
				u.joinPracticeCluster()
			}
			updated := compare(t, page, u.runAll(page))
			if fixture.Updating() {
				require.NoError(t, os.WriteFile(fixture.Path(name), []byte(updated), 0o644))
			}
		})
	}
}

// compare returns the page with the printed output in place of any that differs.
func compare(t *testing.T, page string, printed []string) string {
	return consoleBlock.ReplaceAllStringFunc(page, func(block string) string {
		updated := "```console\n"
		for _, s := range stepsOf(consoleBlock.FindStringSubmatch(block)[1]) {
			require.NotEmpty(t, printed, "the shell ended before %s", s.command)
			if !s.shows(printed[0]) {
				assert.True(t, fixture.Updating(), "$ %s%s\nbut it prints:\n%s", s.command, s.output, printed[0])
				s.output = printed[0]
			}
			printed = printed[1:]
			updated += "$ " + s.command + s.output
		}
		return updated + "```"
	})
}

func TestNoCommandOfTheDocsEscapesThatTest(t *testing.T) {
	shellBlock := regexp.MustCompile("(?ms)^```(?:sh|bash|shell)\n(.*?)^```$")
	for _, name := range pages(t) {
		for _, block := range shellBlock.FindAllString(string(fixture.File(name)), -1) {
			assert.NotRegexp(t, `(?m)(^|[ (])ssa-sim [a-z]`, block, "%s: make it a console block", name)
		}
	}
}

func TestTheLinksOfTheDocsLeadSomewhere(t *testing.T) {
	link := regexp.MustCompile(`\]\(([^):#]*)(?:#([^)]*))?\)`)
	heading := regexp.MustCompile(`(?m)^#+ (.*)$`)
	for _, name := range append(pages(t), "BENCHMARKS.md", "CHANGELOG.md", "CONTRIBUTING.md") {
		for _, match := range link.FindAllStringSubmatch(string(fixture.File(name)), -1) {
			target := path.Join(path.Dir(name), cmp.Or(match[1], path.Base(name)))
			_, err := os.Stat(fixture.Path(target))
			if !assert.NoError(t, err, name) || match[2] == "" {
				continue
			}
			var anchors []string
			for _, title := range heading.FindAllStringSubmatch(string(fixture.File(target)), -1) {
				words := regexp.MustCompile(`[^\w -]`).ReplaceAllString(strings.ToLower(title[1]), "")
				anchors = append(anchors, strings.ReplaceAll(words, " ", "-"))
			}
			assert.Contains(t, anchors, match[2], "%s links to %s", name, target)
		}
	}
}
