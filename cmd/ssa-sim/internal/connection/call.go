package connection

import (
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/ssa-sim/ssa-sim/internal/helmrelease"
)

// A Program is what a command is known to be.
type Program string

// The programs.
const (
	Helm    Program = "helm"
	Kubectl Program = "kubectl"
	Other   Program = ""
)

// knownProgram also matches a name with a version, such as helm3 or kubectl-1.34.
var knownProgram = regexp.MustCompile(`^(helm|kubectl)(?:[-_.]?v?\d[\d.]*)?(?:\.exe)?$`)

func programNamed(word string) Program {
	if match := knownProgram.FindStringSubmatch(filepath.Base(word)); match != nil {
		return Program(match[1])
	}
	return Other
}

// A Call is a command line, read as Helm or kubectl would read it.
type Call struct {
	// Tool is the first of Helm and kubectl that a word names. It is the program, or one that the program may run.
	Tool Program
	// before has the words before the tool's name, and all of them if there is no tool.
	before []string
	// executable is the word that names the tool.
	executable string
	arguments  []argument
	// afterDash has the -- that ends the tool's flags, and what follows it.
	afterDash []string
}

// An argument is a flag with its value, or one word that is no flag.
type argument struct {
	words []string
	// flag has its dashes, and is empty for a word that is no flag. Of several short flags in a word, it is the last.
	flag  string
	value string
	// lacksValue is set for a flag that needs a value, and ends the line.
	lacksValue bool
}

// ParseCall reads a command, which must not be empty.
func ParseCall(words []string) Call {
	start := slices.IndexFunc(words, func(word string) bool { return programNamed(word) != Other })
	if start < 0 {
		return Call{before: words}
	}
	call := Call{Tool: programNamed(words[start]), before: words[:start], executable: words[start]}
	rest := words[start+1:]
	grammar := grammars[call.Tool]
	verb := grammar.verbOf(rest)
	for len(rest) > 0 && rest[0] != "--" {
		next := grammar.firstArgument(verb, rest)
		call.arguments = append(call.arguments, next)
		rest = rest[len(next.words):]
	}
	call.afterDash = rest
	return call
}

// Words returns the command.
func (c Call) Words() []string {
	if c.Tool == Other {
		return c.before
	}
	return slices.Concat(c.before, []string{c.executable}, c.toolWords(), c.afterDash)
}

// toolWords returns the words that the tool's own flags can be among.
func (c Call) toolWords() (words []string) {
	for _, a := range c.arguments {
		words = append(words, a.words...)
	}
	return words
}

// Program returns the tool if that is the command's own program, and otherwise Other.
func (c Call) Program() Program {
	if len(c.before) > 0 {
		return Other
	}
	return c.Tool
}

// Name returns the name of the command's own program.
func (c Call) Name() string { return filepath.Base(c.Words()[0]) }

// Verb returns the name of the tool's command, such as upgrade, or "".
func (c Call) Verb() string { return grammars[c.Tool].verbOf(c.toolWords()) }

// subcommand returns the first word after the verb that is neither a flag nor its value, or "".
func (c Call) subcommand() string {
	operands := slices.DeleteFunc(slices.Clone(c.arguments), func(a argument) bool { return a.flag != "" })
	if len(operands) < 2 {
		return ""
	}
	return operands[1].value
}

// Has reports whether the tool is given one of some flags, with a value other than false.
func (c Call) Has(flags ...string) bool {
	return slices.ContainsFunc(c.arguments, func(a argument) bool {
		return slices.Contains(flags, a.flag) && a.value != "false"
	})
}

// launcherWord matches a program that only runs another, or what such a program takes before it: a flag, a variable,
// a number, a duration or the name of a signal.
var launcherWord = regexp.MustCompile(
	`^(?:(?:.*/)?(?:env|ionice|nice|nohup|setsid|stdbuf|sudo|time|timeout)|-.*|\w+=.*|[\d.]+[smhd]?|[A-Z]+)$`)

// runsOnlyTool reports a command that is the tool, by itself or behind the likes of timeout.
func (c Call) runsOnlyTool() bool {
	doesMore := func(word string) bool { return !launcherWord.MatchString(word) }
	isProgram := len(c.before) == 0 || strings.ToUpper(c.before[0]) != c.before[0]
	return c.Tool != Other && isProgram && !slices.ContainsFunc(c.before, doesMore)
}

// Probe returns a harmless read by the same tool, whose URL has a mark. It is nil if the command has no tool to try.
func (c Call) Probe(mark string) []string {
	read := []string{c.executable, "status", mark}
	if c.Tool == Kubectl {
		read = []string{c.executable, "get", "--raw", "/" + mark, "--output="} // A kuberc may set another output.
	}
	if c.runsOnlyTool() {
		return slices.Concat(c.before, read)
	}
	if _, err := exec.LookPath(c.executable); err != nil {
		return nil // The word is something that the program understands, as in microk8s kubectl.
	}
	return read
}

// WaitsWithoutLimit reports a kubectl that, if it waits for the cluster, would never give up.
func (c Call) WaitsWithoutLimit() bool {
	return c.runsOnlyTool() && c.Tool == Kubectl && c.Verb() != "wait" && !c.Has("--timeout")
}

// MayAsk is false for a command that is known to ask its user nothing.
func (c Call) MayAsk() bool { return !c.runsOnlyTool() || c.Tool == Kubectl && c.Verb() == "delete" }

// HelmValues says where an upgrade takes its values from.
func (c Call) HelmValues() helmrelease.Values {
	switch {
	case !c.runsOnlyTool():
		return helmrelease.ValuesUnlessGiven
	case c.Verb() != "upgrade" || c.Has("--reset-values"):
		return helmrelease.OwnValues
	case c.Has("--reuse-values", "--reset-then-reuse-values"):
		return helmrelease.ReusedValues
	case c.Has("-f", "--values") || c.Has(helmSetFlags...):
		return helmrelease.OwnValues
	}
	return helmrelease.ValuesUnlessGiven
}
