package connection

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/ssa-sim/ssa-sim/internal/helmrelease"
)

// ErrUnknownProgram is wrapped by the error for a command of which it is not known that it keeps to its kubeconfig.
var ErrUnknownProgram = errors.New("may reach the real cluster, or do anything else: " +
	"give --trust-command to run it all the same, best with read-only credentials")

// The commands that are the programs' own, and write nowhere but to the cluster. Any other may be a plugin.
var ownCommands = map[Program][]string{
	Helm: {
		"install", "upgrade", "rollback", "uninstall", "un", "delete", "del", "test",
		"get", "history", "hist", "list", "ls", "status", "template", "version",
	},
	Kubectl: {
		"annotate", "apply", "autoscale", "certificate", "cordon", "create", "delete", "drain", "edit", "expose",
		"label", "patch", "replace", "rollout", "run", "scale", "set", "taint", "uncordon", "debug",
		"api-resources", "api-versions", "attach", "auth", "cp", "describe", "diff", "events", "exec", "explain",
		"get", "logs", "port-forward", "top", "version", "wait",
	},
}

// CheckPlannable refuses a command that might deploy in spite of the kubeconfig that it is given.
func (s *Settings) CheckPlannable(command []string) error {
	if _, inCluster := helmrelease.KindFor(os.Getenv("HELM_DRIVER")); !inCluster && ProgramOf(command) != Kubectl {
		if driver := os.Getenv("HELM_DRIVER"); driver != "memory" {
			return fmt.Errorf("with HELM_DRIVER=%s, Helm would record the release outside the simulated cluster",
				driver)
		}
	}
	program := ProgramOf(command)
	if program == Other {
		return fmt.Errorf("%s is not helm or kubectl, and %w", command[0], ErrUnknownProgram)
	}
	if verb := verbOf(command); verb != "" && !slices.Contains(ownCommands[program], verb) {
		return fmt.Errorf("%s %s is no deploy command of %s itself, and %w", command[0], verb, program,
			ErrUnknownProgram)
	}
	return nil
}

// valueFlags are the common flags that may stand before a command's name, with their value in the next word.
var valueFlags = []string{"-n", "--namespace", "-v", "--v", "--request-timeout", "--kuberc", "--cache-dir"}

// verbOf returns the first word that is neither a flag nor known to be a flag's value.
func verbOf(command []string) string {
	for i := 1; i < len(command); i++ {
		if !strings.HasPrefix(command[i], "-") && !slices.Contains(valueFlags, command[i-1]) {
			return command[i]
		}
	}
	return ""
}
