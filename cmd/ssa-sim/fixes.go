package main

import (
	"cmp"
	"path/filepath"
	"slices"
	"sync"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ssa-sim/ssa-sim/cmd/ssa-sim/internal/connection"
	"github.com/ssa-sim/ssa-sim/escape"
	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/internal/manifest"
	"github.com/ssa-sim/ssa-sim/sim/plan"
)

// This file has what the commands add to the search for fixes.

// shellFor returns a shell whose commands go to the cluster of some settings. syntax is that of the tool's markers.
func shellFor(settings *connection.Settings, syntax escape.Syntax) plan.Shell {
	return plan.Shell{
		Line:     settings.CommandLine,
		HelmLine: func(driver string, words ...string) string { return settings.HelmLine(driver, syntax, words...) },
	}
}

const forceFlag = "--force-conflicts"

// commandShell returns a shell that can also print a command again. namespace is that of its kubeconfig.
func commandShell(
	call connection.Call, settings *connection.Settings, options plan.SimulationOptions, namespace string,
) plan.Shell {
	syntax := options.Syntax
	if options.Markers == plan.MarkersAsData {
		syntax = escape.Syntax{Mode: escape.Off}
	}
	shell := shellFor(settings, syntax)
	shell.ForcedApply = sync.OnceValue(func() string { return settings.Again(call.With(forceFlag), syntax, namespace) })
	shell.Without = func(flag string) string { return settings.Again(call.Without(flag), syntax, namespace) }
	return shell
}

func (p *planCommand) shell(command *cobra.Command, options plan.Options, live *plan.Cluster) plan.Shell {
	source := p.source
	shell := shellFor(source.connection, options.ReadSyntax())
	if options.HelmRelease != "" || options.Tool != "" || source.selector != "" {
		return shell
	}
	shell.ForcedApply = sync.OnceValue(func() string {
		words := []string{"ssa-sim", "apply", "--field-manager", options.Manager}
		if source.dumps != nil && source.connection.NamespaceFlag() == "" {
			// The context may have another namespace than the dump. With -n, though, apply refuses any other.
			namespace := cmp.Or(options.Namespace, live.Namespace(), metav1.NamespaceDefault)
			if namesOtherNamespace(source.manifests, namespace) {
				return ""
			}
			words = append(words, "-n", namespace)
		}
		return forcedApply(command, source.connection, source.input, words...)
	})
	return shell
}

func namesOtherNamespace(manifests []manifest.Document, namespace string) bool {
	return slices.ContainsFunc(manifests, func(document manifest.Document) bool {
		object, err := document.Object()
		return err != nil || cmp.Or(api.Metadata(object, "namespace"), namespace) != namespace
	})
}

// forcedApply returns the command line that applies the input with force, or "" if the input is in no file.
func forcedApply(command *cobra.Command, settings *connection.Settings, input *inputFlags, words ...string) string {
	if input.files == nil || slices.ContainsFunc(input.files, connection.IsStream) {
		return ""
	}
	for _, file := range input.files {
		absolute, _ := filepath.Abs(file) // The file has been read, so there is a working folder.
		words = append(words, "-f", absolute)
	}
	for _, name := range []string{"recursive", "namespace", "markers", "escape-prefix", "applyset", "prune", "tool"} {
		if flag := command.Flags().Lookup(name); flag != nil && flag.Changed {
			words = append(words, "--"+name+"="+flag.Value.String())
		}
	}
	return settings.CommandLine(append(words, forceFlag)...)
}
