package connection

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"strings"

	"k8s.io/client-go/rest"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	kubectlconfig "k8s.io/kubectl/pkg/config"
	"k8s.io/kubectl/pkg/kuberc"
)

// preferences returns the user's kuberc, which may be empty.
func (s *Settings) preferences() (*kubectlconfig.Preference, error) {
	found, err := kuberc.DefaultGetPreferences(s.kuberc, os.Stderr)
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

// checkKuberc refuses a default or an alias that would give a kubectl command a connection flag.
func (s *Settings) checkKuberc(words []string) error {
	preferences, err := s.preferences()
	if err != nil {
		return err
	}
	var added []string
	for _, defaults := range preferences.Defaults {
		if first, _, _ := strings.Cut(defaults.Command, " "); slices.Contains(words, first) {
			added = appendOptions(added, defaults.Options)
		}
	}
	for _, alias := range preferences.Aliases {
		if slices.Contains(words, alias.Name) {
			added = slices.Concat(appendOptions(added, alias.Options), alias.PrependArgs, alias.AppendArgs)
		}
	}
	for _, word := range added {
		flag, _, _ := strings.Cut(word, "=")
		name, isLong := strings.CutPrefix(flag, "--")
		isConnectionFlag := isLong && slices.Contains(slices.Concat(kubectlFlags, kubectlOnlyFlags), name)
		if isConnectionFlag || flag == "-s" || hiddenServerFlag.MatchString(word) {
			return fmt.Errorf("kuberc gives the command %s, which would go past ssa-sim: "+
				"set KUBERC=off, and give the flag yourself", flag)
		}
	}
	return nil
}

func appendOptions(flags []string, options []kubectlconfig.CommandOptionDefault) []string {
	for _, option := range options {
		flags = append(flags, "--"+option.Name)
	}
	return flags
}
