package main

import (
	"cmp"
	"errors"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"
)

const helmPluginUsage = "[plan flags] (upgrade | install | rollback | uninstall) [Helm's arguments]"

// calledAs is the annotation of a command that users know by another name than its path.
const calledAs = "called-as"

func nameOf(command *cobra.Command) string {
	return cmp.Or(command.Annotations[calledAs], command.CommandPath())
}

// newHelmPlugin is what `helm plan` runs. The words before Helm's own command, such as upgrade, are flags of plan.
func newHelmPlugin() *cobra.Command {
	command, settings := newPlanWithSettings()
	command.Use = "as-helm-plugin " + helmPluginUsage
	command.Hidden = true
	command.SetUsageTemplate(strings.Replace(command.UsageTemplate(), "{{.UseLine}}", "helm plan "+helmPluginUsage, 1))
	command.Annotations = map[string]string{calledAs: "helm plan"}
	command.Long = "Run a Helm command against a simulator that only reads the cluster, and show what it would do."
	command.Example = "  helm plan upgrade shop ./chart -n shop\n  helm plan -o markdown upgrade shop ./chart -n shop"
	command.Flags().SetInterspersed(false)
	command.Args = func(command *cobra.Command, words []string) error {
		if len(words) == 0 {
			return errors.New("name a Helm command, as in: helm plan upgrade shop ./chart")
		}
		return refuseFlags(command, planManifestFlags, "is for manifests: Helm's own flags go after its command")
	}
	run := command.RunE
	command.RunE = func(command *cobra.Command, words []string) error {
		if err := settings.CheckPluginContext(); err != nil {
			return err
		}
		return run(command, append([]string{cmp.Or(os.Getenv("HELM_BIN"), "helm")}, words...))
	}
	return command
}

// nameAsKubectlPlugin has the help say "kubectl ssa-sim" if the program has the name that kubectl looks for.
func nameAsKubectlPlugin(root *cobra.Command) {
	if strings.HasPrefix(filepath.Base(os.Args[0]), "kubectl-") {
		root.Annotations = map[string]string{cobra.CommandDisplayNameAnnotation: "kubectl ssa-sim"}
	}
}
