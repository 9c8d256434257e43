package connection

import (
	"cmp"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"al.essio.dev/pkg/shellescape"
	"k8s.io/client-go/tools/clientcmd"
)

// printedFlags choose the cluster and the user, and hold no credential.
var printedFlags = []string{
	"cluster", "server", "certificate-authority", "tls-server-name", "insecure-skip-tls-verify", "proxy-url",
	"user", "client-certificate", "client-key", "as", "as-uid", "as-group",
}

var fileFlags = []string{"certificate-authority", "client-certificate", "client-key"}

// CommandLine returns, for a shell, a call of ssa-sim or kubectl that goes to the same cluster as the same user,
// from any folder and whatever the current context is by then.
func (s *Settings) CommandLine(words ...string) string {
	var line []string
	kubeconfigs := s.kubeconfigs()
	if len(kubeconfigs) > 1 {
		line = []string{"KUBECONFIG=" + shellescape.Quote(strings.Join(kubeconfigs, string(os.PathListSeparator)))}
	} else if len(kubeconfigs) == 1 {
		words = append(slices.Clip(words), "--kubeconfig", kubeconfigs[0])
	}
	for _, name := range printedFlags {
		for _, value := range s.values(name) {
			words = append(slices.Clip(words), "--"+name+"="+printedValue(name, value))
		}
	}
	line = append(line, shellescape.QuoteCommand(words))
	if s.overrides.AuthInfo.Token != "" {
		// Without its token the command would act as another user, so the shell must refuse to run it.
		line = append(line, fmt.Sprintf(`--token "${%s:?}"`, cmp.Or(s.tokenVariable, "KUBE_TOKEN")))
	}
	if name := s.printedContext(); name != "" {
		line = append(line, "--context", shellescape.Quote(name))
	}
	return strings.Join(line, " ")
}

// printedContext is empty for a run that read a dump and was given no context.
func (s *Settings) printedContext() string {
	if s.connected {
		return s.ContextName()
	}
	return s.overrides.CurrentContext
}

func (s *Settings) kubeconfigs() (paths []string) {
	if s.kubeconfig != "" {
		return []string{absolute(s.kubeconfig)}
	}
	if s.printedContext() == "" {
		return nil
	}
	for _, path := range filepath.SplitList(os.Getenv(clientcmd.RecommendedConfigPathEnvVar)) {
		if path != "" {
			paths = append(paths, absolute(path))
		}
	}
	return paths
}

func printedValue(flag, value string) string {
	if slices.Contains(fileFlags, flag) {
		return absolute(value)
	}
	address, err := url.Parse(value)
	if (flag == "server" || flag == "proxy-url") && err == nil && address.User != nil {
		address.User = nil
		return address.String()
	}
	return value
}

func absolute(path string) string {
	if resolved, err := filepath.Abs(path); err == nil {
		return resolved
	}
	return path
}
