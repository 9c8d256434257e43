package main

import (
	"context"
	"errors"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"
	_ "k8s.io/client-go/plugin/pkg/client/auth" // OIDC, as in kubectl.
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/ssa-sim/ssa-sim/cluster"
)

// clusterFlags are kubectl's.
type clusterFlags struct {
	kubeconfig string
	overrides  clientcmd.ConfigOverrides
}

func addClusterFlags(command *cobra.Command) *clusterFlags {
	f := &clusterFlags{}
	command.Flags().StringVar(&f.kubeconfig, "kubeconfig", "", "the kubeconfig file to use")
	names := clientcmd.RecommendedConfigOverrideFlags("")
	names.ContextOverrideFlags.Namespace.Description = namespaceUsage
	names.ClusterOverrideFlags.APIServer.ShortName = "s"
	names.AuthOverrideFlags.Username.LongName, names.AuthOverrideFlags.Password.LongName = "", "" // Servers no longer take them.
	clientcmd.BindOverrideFlags(&f.overrides, command.Flags(), names)
	return f
}

const namespaceUsage = "the namespace of objects that name none"

// namespace returns that of -n, or "".
func (f *clusterFlags) namespace() string { return f.overrides.Context.Namespace }

func (f *clusterFlags) loader() clientcmd.ClientConfig {
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath = f.kubeconfig
	return clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, &f.overrides)
}

// config returns how to reach the cluster, and the namespace of the flag or else of the context.
func (f *clusterFlags) config() (*rest.Config, string, error) {
	loader := f.loader()
	config, err := loader.ClientConfig()
	if clientcmd.IsEmptyConfig(err) {
		err = errors.New("no cluster is configured: set KUBECONFIG or give --kubeconfig")
	}
	if err != nil {
		return nil, "", err
	}
	config.QPS = -1 // Requests go one at a time.
	namespace, _, err := loader.Namespace()
	return config, namespace, err
}

func (f *clusterFlags) connect() (*cluster.Client, string, error) {
	config, namespace, err := f.config()
	if err != nil {
		return nil, "", err
	}
	client, err := cluster.New(config)
	return client, namespace, err
}

// offlineNamespace is that of -n or else, if the command line names one, of a kubeconfig's context.
func (f *clusterFlags) offlineNamespace() (string, error) {
	if f.namespace() != "" || f.kubeconfig == "" && f.overrides.CurrentContext == "" {
		return f.namespace(), nil
	}
	namespace, _, err := f.loader().Namespace()
	return namespace, err
}

func untilSignal(command *cobra.Command) (context.Context, context.CancelFunc) {
	return signal.NotifyContext(command.Context(), os.Interrupt, syscall.SIGTERM)
}
