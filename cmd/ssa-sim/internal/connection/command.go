package connection

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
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

// ProgramOf goes by the name of a command.
func ProgramOf(command []string) Program {
	if match := knownProgram.FindStringSubmatch(filepath.Base(command[0])); match != nil {
		return Program(match[1])
	}
	return Other
}

// kubectlFlags are kubectl's flags that we have under the same names.
var kubectlFlags = append([]string{"kubeconfig", "context", "token"}, printedFlags...)

// kubectlOnlyFlags choose a user in ways that we do not have.
var kubectlOnlyFlags = []string{"as-user-extra", "username", "password"}

// TakeFrom obeys whatever would lead a command past the kubeconfig that it is given. It returns the command without
// those flags, or refuses it.
func (s *Settings) TakeFrom(command []string) (rest []string, err error) {
	chosen := map[string]choice{}
	switch ProgramOf(command) {
	case Helm:
		chosen = helmVariables()
		rest, err = lift(command, helmFlagNames(), chosen)
		err = cmp.Or(err, s.checkHelmNamespace())
	case Kubectl:
		rest, err = s.takeFromKubectl(command, chosen)
	default:
		rest = command
		err = s.checkOther(command)
	}
	if err != nil {
		return nil, err
	}
	return rest, s.obey(chosen)
}

// helmFlagNames maps each of Helm's connection flags to ours.
func helmFlagNames() map[string]string {
	names := map[string]string{"--kubeconfig": "kubeconfig"}
	for _, setting := range helmSettings {
		names["--"+setting.flag] = setting.ours
	}
	return names
}

// flagsOf returns the words of a command that its own flags can be among.
func flagsOf(command []string) []string {
	if end := slices.Index(command, "--"); end >= 0 {
		return command[:end]
	}
	return command
}

// lift moves some flags from a command into chosen. names maps each to our flag.
func lift(command []string, names map[string]string, chosen map[string]choice) (rest []string, err error) {
	words := flagsOf(command)
	for i := 0; i < len(words); i++ {
		flag, value, hasValue := strings.Cut(words[i], "=")
		ours, isOurs := names[flag]
		switch {
		case !isOurs:
			rest = append(rest, words[i])
			continue
		case hasValue:
		case ours == "insecure-skip-tls-verify":
			value = "true"
		case i+1 == len(words):
			return nil, fmt.Errorf("the command's %s needs a value", flag)
		default:
			i++
			value = words[i]
		}
		values := []string{value}
		if earlier := chosen[ours]; ours == "as-group" && earlier.source == flag {
			values = append(earlier.values, value)
		}
		chosen[ours] = choice{flag, values}
	}
	return append(rest, command[len(words):]...), nil
}

// hiddenServerFlag matches -s with its value attached, or after short flags that may take no value.
var hiddenServerFlag = regexp.MustCompile(`^-(?:s[^=]|[ARafhipqtw]+s)`)

func (s *Settings) takeFromKubectl(command []string, chosen map[string]choice) ([]string, error) {
	names := map[string]string{"-s": "server"}
	for _, name := range kubectlFlags {
		names["--"+name] = name
	}
	words := flagsOf(command)
	if namesSubjects(words) {
		delete(names, "--user")
	}
	for i, word := range words {
		flag, value, hasValue := strings.Cut(word, "=")
		if slices.Contains(kubectlOnlyFlags, strings.TrimPrefix(flag, "--")) && strings.HasPrefix(flag, "--") {
			return nil, fmt.Errorf("the command's %s cannot be obeyed: put that user in a kubeconfig", flag)
		}
		if hiddenServerFlag.MatchString(word) {
			return nil, fmt.Errorf("the command's %s may name a server: write each flag and value apart", word[:3]+"…")
		}
		if flag == "--kuberc" && !hasValue && i+1 < len(words) {
			value = words[i+1]
		}
		if flag == "--kuberc" {
			s.kuberc = value
		}
	}
	if err := s.checkKuberc(words); err != nil {
		return nil, err
	}
	return lift(command, names, chosen)
}

// namesSubjects reports the kubectl commands in which --user is the subject of a role binding.
func namesSubjects(words []string) bool {
	has := func(word string) bool { return slices.Contains(words, word) }
	return has("create") && (has("rolebinding") || has("clusterrolebinding")) || has("set") && has("subject")
}

func (s *Settings) checkHelmNamespace() error {
	variable := os.Getenv(helmNamespace)
	if flag := s.NamespaceFlag(); variable != "" && flag != "" && variable != flag {
		return fmt.Errorf("%s is %q, and --namespace is %q: choose one", helmNamespace, variable, flag)
	}
	return nil
}

// checkOther is for a program that may run Helm, kubectl or both. They would follow Helm's variables differently.
func (s *Settings) checkOther(command []string) error {
	for _, word := range command[1:] {
		if flag, _, _ := strings.Cut(word, "="); flag == "--kubeconfig" || flag == "KUBECONFIG" {
			return fmt.Errorf("the command's %s would go past ssa-sim: give --kubeconfig before the --", flag)
		}
	}
	variables := helmVariables()
	for _, name := range slices.Sorted(maps.Keys(variables)) {
		ours := s.values(name)
		if name == "context" {
			ours = []string{s.ContextName()}
		}
		if !slices.Equal(ours, variables[name].values) {
			return fmt.Errorf("%s is set, and it cannot be told whether %s obeys it: "+
				"unset it, or give the same as --%s before the --", variables[name].source, command[0], name)
		}
	}
	return s.checkHelmNamespace()
}

var impersonationFlags = []string{"as", "as-uid", "as-group"}

// obey sets our flags, unless the command contradicts one that was given.
func (s *Settings) obey(chosen map[string]choice) error {
	impersonates := slices.ContainsFunc(impersonationFlags, func(name string) bool { return s.values(name) != nil })
	for _, name := range slices.Sorted(maps.Keys(chosen)) {
		c := chosen[name]
		given := s.values(name)
		isFixed := given != nil || impersonates && slices.Contains(impersonationFlags, name)
		switch {
		case slices.Equal(given, c.values):
		case isFixed:
			return fmt.Errorf("the command's %s contradicts the connection flags before the --", c.source)
		default:
			if err := s.set(name, c); err != nil {
				return err
			}
		}
	}
	return nil
}

// Environment returns ours without what would lead a client past its kubeconfig. TakeFrom has obeyed the variables
// that count.
func Environment() []string {
	return slices.DeleteFunc(os.Environ(), func(variable string) bool {
		name, _, _ := strings.Cut(variable, "=")
		inCluster := name == "KUBERNETES_SERVICE_HOST" || name == "KUBERNETES_SERVICE_PORT"
		return strings.HasPrefix(name, "HELM_KUBE") || name == "KUBERNETES_MASTER" || inCluster
	})
}
