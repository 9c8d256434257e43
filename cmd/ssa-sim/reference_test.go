package main

import (
	"cmp"
	"fmt"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/ssa-sim/ssa-sim/cmd/ssa-sim/internal/connection"
	"github.com/ssa-sim/ssa-sim/internal/testing/fixture"
)

const referenceHead = `# Command reference

This page is generated from the commands' help. Those that reach a cluster also take the
[connection flags](#connection-flags).
`

func describeCommands(page *strings.Builder, parent *cobra.Command, shared *pflag.FlagSet) {
	for _, command := range parent.Commands() {
		if command.HasSubCommands() || command.Hidden {
			describeCommands(page, command, shared)
			continue
		}
		own := pflag.NewFlagSet("", pflag.ContinueOnError)
		command.Flags().VisitAll(func(flag *pflag.Flag) {
			if shared.Lookup(flag.Name) == nil || command.Flags().Lookup("kubeconfig") == nil {
				own.AddFlag(flag)
			}
		})
		fmt.Fprintf(page, "\n## %s\n\n```text\n%s\n\n%s\n", strings.TrimPrefix(command.CommandPath(), "ssa-sim "),
			command.UseLine(), cmp.Or(command.Long, command.Short+"."))
		if own.HasFlags() {
			fmt.Fprintf(page, "\n%s", own.FlagUsagesWrapped(120))
		}
		page.WriteString("```\n")
	}
}

func TestTheReferenceIsTheHelp(t *testing.T) {
	shared := pflag.NewFlagSet("", pflag.ContinueOnError)
	connection.New(shared)
	var page strings.Builder
	page.WriteString(referenceHead)
	describeCommands(&page, newRoot(), shared)
	fmt.Fprintf(&page, "\n## Connection flags\n\n```text\n%s```\n", shared.FlagUsagesWrapped(120))
	fixture.Golden(t, "../../../docs/commands.md", page.String())
}
