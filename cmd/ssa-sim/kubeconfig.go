package main

import (
	"context"
	"errors"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/ssa-sim/ssa-sim/cluster"
)

// clusterFlags choose a cluster as kubectl's do.
type clusterFlags struct {
	kubeconfig, context, namespace string
	timeout                        time.Duration
}

func addClusterFlags(command *cobra.Command) *clusterFlags {
	f, flags := &clusterFlags{}, command.Flags()
	flags.StringVar(&f.kubeconfig, "kubeconfig", "", "the kubeconfig file to use")
	flags.StringVar(&f.context, "context", "", "the kubeconfig context to use")
	flags.DurationVar(&f.timeout, "request-timeout", 30*time.Second, "how long to wait for each request")
	addNamespaceFlag(command, &f.namespace)
	return f
}

func addNamespaceFlag(command *cobra.Command, namespace *string) {
	command.Flags().StringVarP(namespace, "namespace", "n", "", "the namespace of objects that name none")
}

// connect returns a client, and the namespace of the flag or else of the context.
func (f *clusterFlags) connect() (*cluster.Client, string, error) {
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath = f.kubeconfig
	overrides := &clientcmd.ConfigOverrides{CurrentContext: f.context}
	overrides.Context.Namespace = f.namespace
	loader := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, overrides)
	config, err := loader.ClientConfig()
	if clientcmd.IsEmptyConfig(err) {
		err = errors.New("no cluster is configured: set KUBECONFIG or give --kubeconfig")
	}
	if err != nil {
		return nil, "", err
	}
	namespace, _, err := loader.Namespace()
	if err != nil {
		return nil, "", err
	}
	config.Timeout, config.QPS = f.timeout, -1 // Requests go one at a time.
	client, err := cluster.New(config)
	return client, namespace, err
}

func untilSignal(command *cobra.Command) (context.Context, context.CancelFunc) {
	return signal.NotifyContext(command.Context(), os.Interrupt, syscall.SIGTERM)
}
