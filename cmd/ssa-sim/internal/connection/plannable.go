package connection

import (
	"errors"
	"fmt"
	"os"
	"slices"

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

// createCommands are kubectl's own beneath create. For any other it looks for a plugin.
var createCommands = []string{
	"clusterrole", "clusterrolebinding", "configmap", "cm", "cronjob", "cj", "deployment", "deploy", "ingress", "ing",
	"job", "namespace", "ns", "poddisruptionbudget", "pdb", "priorityclass", "pc", "quota", "resourcequota", "role",
	"rolebinding", "secret", "service", "svc", "serviceaccount", "sa", "token",
}

// CheckPlannable refuses a command that might deploy in spite of the kubeconfig that it is given.
func (c Call) CheckPlannable() error {
	driver := os.Getenv(helmDriver)
	if _, inCluster := helmrelease.KindFor(driver); !inCluster && driver != "memory" && c.Tool != Kubectl {
		return fmt.Errorf("with HELM_DRIVER=%s, Helm would record the release outside the simulated cluster", driver)
	}
	name, verb, subcommand := c.Words()[0], c.Verb(), c.subcommand()
	switch {
	case c.Program() == Other:
		return fmt.Errorf("%s is not helm or kubectl, and %w", name, ErrUnknownProgram)
	case verb != "" && !slices.Contains(ownCommands[c.Tool], verb):
		return fmt.Errorf("%s %s is no deploy command of %s itself, and %w", name, verb, c.Tool, ErrUnknownProgram)
	case verb == "create" && subcommand != "" && !slices.Contains(createCommands, subcommand):
		return fmt.Errorf("%s create %s is no command of kubectl itself, and %w", name, subcommand, ErrUnknownProgram)
	case c.Has("--post-renderer"):
		return fmt.Errorf("a post-renderer is a program of its own, and %w", ErrUnknownProgram)
	}
	return nil
}
