package connection

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"k8s.io/utils/ptr"
)

// A helmSetting is one of Helm's flags, with its variable and with our flag of the same meaning.
type helmSetting struct{ flag, variable, ours string }

var helmSettings = []helmSetting{
	{"kube-apiserver", "HELM_KUBEAPISERVER", "server"},
	{"kube-as-group", "HELM_KUBEASGROUPS", "as-group"},
	{"kube-as-user", "HELM_KUBEASUSER", "as"},
	{"kube-ca-file", "HELM_KUBECAFILE", "certificate-authority"},
	{"kube-context", "HELM_KUBECONTEXT", "context"},
	{"kube-insecure-skip-tls-verify", "HELM_KUBEINSECURE_SKIP_TLS_VERIFY", "insecure-skip-tls-verify"},
	{"kube-tls-server-name", "HELM_KUBETLS_SERVER_NAME", "tls-server-name"},
	{"kube-token", "HELM_KUBETOKEN", "token"},
}

const (
	helmNamespace = "HELM_NAMESPACE"
	helmDriver    = "HELM_DRIVER"
)

// A choice is a value for one of our flags that came from elsewhere.
type choice struct {
	// source is the variable or the flag that gave it.
	source string
	values []string
}

// helmVariables returns what Helm's variables choose, by the names of our flags.
func helmVariables() map[string]choice {
	chosen := map[string]choice{}
	for _, setting := range helmSettings {
		value := os.Getenv(setting.variable)
		values := []string{value}
		switch setting.ours {
		case "as-group":
			values = strings.Split(strings.Trim(value, ", "), ",")
		case "insecure-skip-tls-verify":
			if insecure, _ := strconv.ParseBool(value); !insecure { // Helm takes anything else for false.
				continue
			}
			values = []string{"true"}
		}
		if values[0] != "" {
			chosen[setting.ours] = choice{setting.variable, values}
		}
	}
	return chosen
}

// FollowHelm takes Helm's variables for the flags that were not given, as Helm itself does.
func (s *Settings) FollowHelm() error {
	chosen := helmVariables()
	if namespace := os.Getenv(helmNamespace); namespace != "" {
		chosen["namespace"] = choice{helmNamespace, []string{namespace}}
	}
	for name, c := range chosen {
		if s.values(name) != nil {
			continue
		}
		if err := s.set(name, c); err != nil {
			return err
		}
	}
	return nil
}

func (s *Settings) set(name string, c choice) error {
	s.fromCommand.Insert(name)
	if name == "token" && !strings.HasPrefix(c.source, "-") {
		s.tokenVariable = c.source
	}
	for _, value := range c.values {
		if err := s.flags.Set(name, value); err != nil {
			return fmt.Errorf("%s: %w", c.source, err)
		}
	}
	return nil
}

// CheckPluginContext refuses our own --context under Helm's call of a plugin, if it leaves the namespace in doubt.
// Helm passes that of its own context just as it passes that of -n.
func (s *Settings) CheckPluginContext() error {
	raw, _ := s.loader().RawConfig() // Config reports a kubeconfig that cannot be read.
	namespaceOf := func(name string) string {
		return cmp.Or(ptr.Deref(raw.Contexts[name], clientcmdapi.Context{}).Namespace, metav1.NamespaceDefault)
	}
	passed := os.Getenv(helmNamespace)
	helms := cmp.Or(os.Getenv("HELM_KUBECONTEXT"), raw.CurrentContext)
	if ours := s.overrides.CurrentContext; ours != "" && passed == namespaceOf(helms) && passed != namespaceOf(ours) {
		return errors.New("the namespace comes from Helm, which does not know of --context: " +
			"give --kube-context in its place")
	}
	return nil
}
