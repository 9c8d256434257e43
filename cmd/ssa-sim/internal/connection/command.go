package connection

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
)

// kubectlFlags are kubectl's flags that we have under the same names.
var kubectlFlags = append([]string{"kubeconfig", "context", "token"}, printedFlags...)

// kubectlOnlyFlags choose a user in ways that we do not have.
var kubectlOnlyFlags = []string{"--as-user-extra", "--username", "--password"}

// TakeFrom obeys whatever would lead a command past the kubeconfig that it is given. It returns the command without
// those flags, or refuses it.
func (s *Settings) TakeFrom(call Call) (_ Call, err error) {
	chosen := map[string]choice{}
	switch call.Tool {
	case Helm:
		chosen = helmVariables()
	case Kubectl:
		err = s.checkKubectl(call)
	}
	if err != nil {
		return call, err
	}
	call, err = lift(call, connectionFlagsOf(call), chosen)
	if err != nil {
		return call, err
	}
	if err := s.obey(chosen); err != nil {
		return call, err
	}
	return call, s.checkRest(call)
}

// TakeTimeoutFrom makes kubectl's --request-timeout that of our reads. Otherwise a slow cluster would fail the command,
// and that would look like a verdict.
func (s *Settings) TakeTimeoutFrom(call Call) (Call, error) {
	chosen := map[string]choice{}
	call, err := lift(call, map[string]string{"--request-timeout": "request-timeout"}, chosen)
	if err != nil || s.values("request-timeout") != nil {
		return call, err
	}
	return call, s.obey(chosen)
}

// connectionFlagsOf maps each of a tool's connection flags to ours.
func connectionFlagsOf(call Call) map[string]string {
	names := map[string]string{"--kubeconfig": "kubeconfig"}
	if call.Tool == Helm {
		for _, setting := range helmSettings {
			names["--"+setting.flag] = setting.ours
		}
		return names
	}
	names["-s"] = "server"
	for _, name := range kubectlFlags {
		names["--"+name] = name
	}
	if slices.Contains([]string{"rolebinding", "clusterrolebinding", "subject"}, call.subcommand()) &&
		slices.Contains([]string{"create", "set"}, call.Verb()) {
		delete(names, "--user") // There it is the subject of a role binding.
	}
	return names
}

// lift moves some flags from a call into chosen. names maps each to our flag.
func lift(call Call, names map[string]string, chosen map[string]choice) (Call, error) {
	var kept []argument
	for _, a := range call.arguments {
		if err := a.checkIsClear(names); err != nil {
			return call, err
		}
		ours, isOurs := names[a.flag]
		if !isOurs {
			kept = append(kept, a)
			continue
		}
		values := []string{a.value}
		if ours == "insecure-skip-tls-verify" {
			values = []string{cmp.Or(a.value, "true")}
		}
		if earlier := chosen[ours]; ours == "as-group" && earlier.source == a.flag {
			values = append(earlier.values, a.value)
		}
		chosen[ours] = choice{a.flag, values}
	}
	call.arguments = kept
	return call, nil
}

// checkIsClear refuses an argument of which it is not certain whether it is one of some flags.
func (a argument) checkIsClear(names map[string]string) error {
	isOurs := names[a.flag] != ""
	flagInValue, _, _ := strings.Cut(a.value, "=")
	switch {
	case isOurs && a.lacksValue:
		return fmt.Errorf("the command's %s needs a value", a.flag)
	case isOurs && a.flag == "-s" && !strings.HasPrefix(a.words[0], "-s"):
		return fmt.Errorf("the command's %s… may name a server: write each flag apart", a.words[0][:2])
	case len(a.words) == 2 && names[flagInValue] != "":
		// Helm looks for its connection flags before it knows which of the others take a value.
		return fmt.Errorf("the command's %s may be a flag, or the value of %s: join a value to its flag with =",
			flagInValue, a.flag)
	}
	return nil
}

func (s *Settings) checkKubectl(call Call) error {
	for _, a := range call.arguments {
		if slices.Contains(kubectlOnlyFlags, a.flag) {
			return fmt.Errorf("the command's %s cannot be obeyed: put that user in a kubeconfig", a.flag)
		}
	}
	s.kubercs = kubercsNamedBy(call.Words())
	return s.checkKuberc(call)
}

// checkRest refuses what is left of a command, once its tool's flags are obeyed, if that may lead past us.
func (s *Settings) checkRest(call Call) error {
	unread := call.before
	if !call.runsOnlyTool() || call.endsAfterUnknownFlag() {
		unread = call.Words()
	}
	if err := checkVisibleSettings(unread); err != nil {
		return err
	}
	if !call.runsOnlyTool() {
		return cmp.Or(s.checkHelmVariables(call), s.checkKubercForAnyCall(), s.checkHelmNamespace())
	}
	if call.Tool == Helm {
		return s.checkHelmNamespace()
	}
	return nil
}

// endsAfterUnknownFlag reports a -- that a newer tool may take for the value of the flag before it.
func (c Call) endsAfterUnknownFlag() bool {
	if len(c.afterDash) == 0 || len(c.arguments) == 0 {
		return false
	}
	last := c.arguments[len(c.arguments)-1]
	runsInContainer := slices.Contains([]string{"debug", "exec", "run"}, c.Verb())
	return last.flag != "" && last.value == "" && !runsInContainer
}

var (
	// bypass matches a flag or a variable that leads past a kubeconfig, or that takes Helm's records elsewhere.
	bypass = regexp.MustCompile(`(?:^|[\s;&|("'])(?:(--kubeconfig|--kube-apiserver|--server)(?:[=\s]|$)|` +
		`(KUBECONFIG|KUBERC|KUBERNETES_MASTER|HELM_KUBEAPISERVER)=|(HELM_DRIVER=sql)|kubectl\s(?:[^;&|]*\s)?(-s))`)
	// harmless matches the forms of those that lead nowhere else.
	harmless = regexp.MustCompile(`--kubeconfig[= ]"?\$\{?KUBECONFIG\b|KUBERC=off\b`)
)

// checkVisibleSettings looks in words that no known tool reads, such as the script of sh -c.
func checkVisibleSettings(words []string) error {
	match := bypass.FindStringSubmatch(harmless.ReplaceAllString(strings.Join(words, " "), ""))
	if match == nil {
		return nil
	}
	return fmt.Errorf("the command's %s would go past ssa-sim: choose the cluster with the flags before the --",
		cmp.Or(match[1:]...))
}

func (s *Settings) checkHelmNamespace() error {
	variable := os.Getenv(helmNamespace)
	if flag := s.NamespaceFlag(); variable != "" && flag != "" && variable != flag {
		return fmt.Errorf("%s is %q, and --namespace is %q: choose one", helmNamespace, variable, flag)
	}
	return nil
}

// checkHelmVariables is for a program that may run Helm, kubectl or both, which would follow them differently.
func (s *Settings) checkHelmVariables(call Call) error {
	variables := helmVariables()
	for _, name := range slices.Sorted(maps.Keys(variables)) {
		ours := s.values(name)
		if name == "context" {
			ours = []string{s.ContextName()}
		}
		if !slices.Equal(ours, variables[name].values) {
			return fmt.Errorf("%s is set, and it cannot be told whether %s obeys it: "+
				"unset it, or give the same as --%s before the --", variables[name].source, call.Words()[0], name)
		}
	}
	return nil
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
			s.fromCommand.Insert(name)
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
