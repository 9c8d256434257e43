// Package complete offers a shell the contexts of a kubeconfig, and the namespaces, kinds, names and managers of a
// cluster. It only reads, and offers nothing where a read fails.
package complete

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/ssa-sim/ssa-sim/cmd/ssa-sim/internal/connection"
	"github.com/ssa-sim/ssa-sim/cmd/ssa-sim/internal/printable"
	"github.com/ssa-sim/ssa-sim/sim/cluster"
)

// timeout is how long a person at a prompt is made to wait.
const timeout = 2 * time.Second

// A source finds candidates. It is given the command's arguments, and the word so far.
type source func(ctx context.Context, c connected, args []string, word string) []string

// connected is the cluster and the namespace that the flags typed so far choose.
type connected struct {
	client    *cluster.Client
	namespace string
}

// Flags adds completion to those of a command's flags that name a context, a namespace or a manager.
func Flags(command *cobra.Command, settings *connection.Settings) error {
	byFlag := map[string]cobra.CompletionFunc{
		"namespace": from(settings, namespaces),
		"context": func(*cobra.Command, []string, string) ([]string, cobra.ShellCompDirective) {
			return settings.ContextNames(), cobra.ShellCompDirectiveNoFileComp
		},
	}
	for _, name := range []string{"field-manager", "manager", "keep-manager", "from", "to"} {
		byFlag[name] = from(settings, managers)
	}
	var faults []error
	for name, complete := range byFlag {
		if command.Flags().Lookup(name) != nil {
			faults = append(faults, command.RegisterFlagCompletionFunc(name, complete))
		}
	}
	return errors.Join(faults...)
}

// Object completes KIND/NAME. The shell offers files if no kind matches.
func Object(settings *connection.Settings) cobra.CompletionFunc {
	return func(command *cobra.Command, args []string, word string) ([]string, cobra.ShellCompDirective) {
		if len(args) > 0 {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		if strings.Contains(word, "/") {
			found, _ := from(settings, names)(command, args, word)
			return found, cobra.ShellCompDirectiveDefault
		}
		found, _ := from(settings, kinds)(command, args, word)
		return found, cobra.ShellCompDirectiveNoSpace
	}
}

func from(settings *connection.Settings, find source) cobra.CompletionFunc {
	return func(command *cobra.Command, args []string, word string) ([]string, cobra.ShellCompDirective) {
		config, namespace, err := settings.Config()
		if err != nil {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		config.Timeout = timeout
		client, err := cluster.New(config)
		if err != nil {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		ctx, cancel := context.WithTimeout(command.Context(), timeout)
		defer cancel()
		found := find(ctx, connected{client, namespace}, args, word)
		found = slices.DeleteFunc(found, func(candidate string) bool {
			return !strings.HasPrefix(candidate, word) || printable.Text(candidate) != candidate
		})
		slices.Sort(found)
		return slices.Compact(found), cobra.ShellCompDirectiveNoFileComp
	}
}

func (c connected) names(ctx context.Context, kind, prefix string) (found []string) {
	for object, err := range c.client.Each(ctx, cluster.Selection{Kind: kind, Namespace: c.namespace}) {
		if err == nil {
			found = append(found, prefix+object.GetName())
		}
	}
	return found
}

func namespaces(ctx context.Context, c connected, _ []string, _ string) []string {
	return c.names(ctx, "namespaces", "")
}

func names(ctx context.Context, c connected, _ []string, word string) []string {
	kind, _, _ := strings.Cut(word, "/")
	if kind == "" {
		return nil
	}
	return c.names(ctx, kind, kind+"/")
}

func kinds(ctx context.Context, c connected, _ []string, _ string) (found []string) {
	resources, _ := c.client.Resources(ctx)
	for _, resource := range resources {
		if slices.Contains(resource.Verbs, "patch") {
			found = append(found, resource.Name+"/")
		}
	}
	return found
}

// managers are those of the object that the arguments name, or else of the namespace's Deployments and ConfigMaps.
func managers(ctx context.Context, c connected, args []string, _ string) (found []string) {
	add := func(object *unstructured.Unstructured) {
		for _, entry := range object.GetManagedFields() {
			found = append(found, entry.Manager)
		}
	}
	if words := strings.Split(strings.Join(args, "/"), "/"); len(words) > 1 {
		if object, err := c.client.Get(ctx, words[0], c.namespace, words[1]); err == nil {
			add(object)
			return found
		}
	}
	for _, kind := range []string{"deployments", "configmaps"} {
		for object, err := range c.client.Each(ctx, cluster.Selection{Kind: kind, Namespace: c.namespace}) {
			if err == nil {
				add(object)
			}
		}
	}
	return found
}
