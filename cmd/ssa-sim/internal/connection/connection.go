// Package connection decides which cluster a command talks to, and as whom.
//
// The flags are kubectl's. Helm's variables, and the flags of a Helm or kubectl that ssa-sim runs, choose the same
// things. They are obeyed as if they were these flags, or else refused.
package connection

import (
	"cmp"
	"errors"
	"maps"
	"slices"

	"github.com/spf13/pflag"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/ssa-sim/ssa-sim/sim/cluster"
	"github.com/ssa-sim/ssa-sim/sim/plan"
)

// NamespaceUsage describes -n.
const NamespaceUsage = "the namespace of objects that name none"

// Settings are the connection flags of one command.
type Settings struct {
	flags      *pflag.FlagSet
	kubeconfig string
	overrides  clientcmd.ConfigOverrides
	// kubercs are the files that a kubectl's --kuberc flags name.
	kubercs []string
	// tokenVariable is the variable that the token came from, if it came from one.
	tokenVariable string
	// connected is set once a kubeconfig has been used.
	connected bool
	// dumped is the cluster of the dump that is read in place of one, if the dump says.
	dumped plan.Identity
	// fromCommand has the flags that a command, or one of Helm's variables, has set.
	fromCommand sets.Set[string]
	// isPlanner is set if printed commands are for somebody else, and isPlannersKubeconfig if that is known of the
	// kubeconfig's own user too.
	isPlanner, isPlannersKubeconfig bool
}

// New adds the connection flags to a command's own.
func New(commandFlags *pflag.FlagSet) *Settings {
	s := &Settings{flags: pflag.NewFlagSet("connection", pflag.ContinueOnError), fromCommand: sets.New[string]()}
	s.flags.StringVar(&s.kubeconfig, "kubeconfig", "", "the kubeconfig file to use")
	names := clientcmd.RecommendedConfigOverrideFlags("")
	names.ContextOverrideFlags.Namespace.Description = NamespaceUsage
	names.ClusterOverrideFlags.APIServer.ShortName = "s"
	names.AuthOverrideFlags.Username.LongName = "" // Servers no longer take a name and a password.
	names.AuthOverrideFlags.Password.LongName = ""
	clientcmd.BindOverrideFlags(&s.overrides, s.flags, names)
	commandFlags.AddFlagSet(s.flags)
	return s
}

// NamespaceFlag returns the namespace of -n, or "".
func (s *Settings) NamespaceFlag() string { return s.overrides.Context.Namespace }

func (s *Settings) loader() clientcmd.ClientConfig {
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath = s.kubeconfig
	return clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, &s.overrides)
}

// Config returns how to reach the cluster, and the namespace of the flag or else of the context.
func (s *Settings) Config() (*rest.Config, string, error) {
	loader := s.loader()
	config, err := loader.ClientConfig()
	if clientcmd.IsEmptyConfig(err) {
		err = errors.New("no cluster is configured: set KUBECONFIG or give --kubeconfig")
	}
	if err != nil {
		return nil, "", err
	}
	if err := s.applyPluginPolicy(config); err != nil {
		return nil, "", err
	}
	if err := s.restoreOverrides(config); err != nil {
		return nil, "", err
	}
	s.connected = true
	config.QPS = -1 // Few requests are under way at once.
	namespace, _, err := loader.Namespace()
	return config, namespace, err
}

// restoreOverrides sets what client-go drops when it takes the configuration of the Pod that it runs in.
func (s *Settings) restoreOverrides(config *rest.Config) (err error) {
	if as := s.overrides.AuthInfo; config.Impersonate.UserName == "" {
		config.Impersonate.UserName = as.Impersonate
		config.Impersonate.UID = as.ImpersonateUID
		config.Impersonate.Groups = as.ImpersonateGroups
	}
	if s.overrides.Timeout != "" {
		config.Timeout, err = clientcmd.ParseTimeout(s.overrides.Timeout)
	}
	return err
}

// Connect is Config for a client.
func (s *Settings) Connect() (*cluster.Client, string, error) {
	config, namespace, err := s.Config()
	if err != nil {
		return nil, "", err
	}
	client, err := cluster.New(config)
	return client, namespace, err
}

// ContextName returns the name of the context that is used, or "" if there is none.
func (s *Settings) ContextName() string {
	raw, _ := s.loader().RawConfig() // Config reports a kubeconfig that cannot be read.
	if s.namesCluster() {
		return cmp.Or(s.overrides.CurrentContext, raw.CurrentContext)
	}
	return cmp.Or(s.dumped.Context, raw.CurrentContext)
}

// values returns what a flag has been given.
func (s *Settings) values(name string) []string {
	flag := s.flags.Lookup(name)
	if !flag.Changed {
		return nil
	}
	if list, isList := flag.Value.(pflag.SliceValue); isList {
		return list.GetSlice()
	}
	return []string{flag.Value.String()}
}

// ContextNames returns the contexts of the kubeconfig, in order.
func (s *Settings) ContextNames() []string {
	raw, _ := s.loader().RawConfig() // One that cannot be read has none.
	return slices.Sorted(maps.Keys(raw.Contexts))
}
