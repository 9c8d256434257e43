package main

import (
	"cmp"
	"runtime/debug"
	"strings"

	"github.com/spf13/cobra"

	"github.com/ssa-sim/ssa-sim/sim"
)

// release is set by the linker in a release's build.
var release string

// version returns the release or, in a build from a clone, Go's version for the commit.
func version() string {
	if info, ok := debug.ReadBuildInfo(); ok && release == "" && info.Main.Version != "" {
		return info.Main.Version
	}
	return cmp.Or(release, "(devel)")
}

func newVersion() *cobra.Command {
	return &cobra.Command{
		Use:   "version",
		Short: "Print the release or commit, and the Kubernetes versions",
		Args:  cobra.NoArgs,
		Run: func(command *cobra.Command, _ []string) {
			command.Printf("ssa-sim %s, simulating Kubernetes %s\n", version(),
				strings.Join(sim.KubernetesVersions(), ", "))
		},
	}
}
