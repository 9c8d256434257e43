package connection

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"k8s.io/client-go/util/homedir"
	kubectlconfig "k8s.io/kubectl/pkg/config"
	"k8s.io/kubectl/pkg/kuberc"
)

// preferences returns the kuberc that the newest kubectl reads, which may be empty.
func (s *Settings) preferences() (*kubectlconfig.Preference, error) {
	if kubercIsOff() {
		return &kubectlconfig.Preference{}, nil
	}
	found, err := kuberc.DefaultGetPreferences(cmp.Or(s.kubercs...), os.Stderr)
	return cmp.Or(found, &kubectlconfig.Preference{}), err
}

// applyPluginPolicy keeps us from running a credential plugin that the user forbids kubectl to run.
func (s *Settings) applyPluginPolicy(config *rest.Config) error {
	if config.ExecProvider == nil {
		return nil
	}
	preferences, err := s.preferences()
	if err != nil {
		return err
	}
	policy := &config.ExecProvider.PluginPolicy
	policy.PolicyType = clientcmdapi.PolicyType(preferences.CredentialPluginPolicy)
	for _, allowed := range preferences.CredentialPluginAllowlist {
		policy.Allowlist = append(policy.Allowlist, clientcmdapi.AllowlistEntry(allowed))
	}
	return nil
}

// kubercsNamedBy returns the files of a command's --kuberc flags. kubectl finds them before it parses any other flag.
func kubercsNamedBy(words []string) (files []string) {
	for i, word := range words {
		if _, file, found := strings.Cut(word, "--kuberc="); found {
			files = append(files, file)
		} else if word == "--kuberc" && i+1 < len(words) {
			files = append(files, words[i+1])
		}
	}
	return files
}

// possiblePreferences returns each kuberc that some supported kubectl would read: 1.34 ignores the file that KUBERC
// names, and later ones obey it.
func (s *Settings) possiblePreferences() (all []*kubectlconfig.Preference) {
	if kubercIsOff() {
		return nil
	}
	files := s.kubercs
	if files == nil {
		// The library takes the usual path, in its usual form, to mean that KUBERC decides.
		usual := filepath.Join(homedir.HomeDir(), clientcmd.RecommendedHomeDir) + "/./kuberc"
		files = []string{usual, cmp.Or(os.Getenv("KUBERC"), usual)}
	}
	for _, file := range slices.Compact(files) {
		// A file that cannot be read gives kubectl no flags either.
		if found, _ := kuberc.DefaultGetPreferences(file, io.Discard); found != nil {
			all = append(all, found)
		}
	}
	return all
}

func kubercIsOff() bool {
	return os.Getenv("KUBERC") == "off" || strings.EqualFold(os.Getenv("KUBECTL_KUBERC"), "false")
}

// addedByKuberc returns the flags that a kuberc may add to the commands that it is asked about.
func (s *Settings) addedByKuberc(isRun func(verb string) bool) []argument {
	added := []string{string(Kubectl)}
	for _, preferences := range s.possiblePreferences() {
		for _, defaults := range preferences.Defaults {
			if verb, _, _ := strings.Cut(defaults.Command, " "); isRun(verb) {
				added = appendOptions(added, defaults.Options)
			}
		}
		for _, alias := range preferences.Aliases {
			if isRun(alias.Name) {
				added = slices.Concat(appendOptions(added, alias.Options), alias.PrependArgs, alias.AppendArgs)
			}
		}
	}
	return ParseCall(slices.DeleteFunc(added, func(word string) bool { return word == "--" })).arguments
}

// checkKuberc refuses a default or an alias that would give a kubectl command a connection flag.
func (s *Settings) checkKuberc(call Call) error {
	added := s.addedByKuberc(func(verb string) bool { return verb == call.Verb() })
	return refuseAdded(added, slices.AppendSeq(slices.Clone(kubectlOnlyFlags), maps.Keys(connectionFlagsOf(call))))
}

// checkKubercForAnyCall is for a program that may run any kubectl command. Only some flags lead it past us.
func (s *Settings) checkKubercForAnyCall() error {
	added := s.addedByKuberc(func(string) bool { return true })
	return refuseAdded(added, []string{"--kubeconfig", "--server", "-s"})
}

func refuseAdded(added []argument, refused []string) error {
	for _, a := range added {
		if slices.Contains(refused, a.flag) {
			return fmt.Errorf("kuberc gives the command %s, which would go past ssa-sim: "+
				"set KUBERC=off, and give the flag yourself", a.flag)
		}
	}
	return nil
}

func appendOptions(flags []string, options []kubectlconfig.CommandOptionDefault) []string {
	for _, option := range options {
		flags = append(flags, "--"+option.Name+"="+option.Default)
	}
	return flags
}
