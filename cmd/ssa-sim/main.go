// Command ssa-sim simulates Kubernetes server-side apply, with markers that
// unset a field and own its absence.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/go-logr/logr"
	"github.com/spf13/cobra"
	_ "k8s.io/client-go/plugin/pkg/client/auth" // OIDC, as in kubectl.
	klog "k8s.io/klog/v2"

	"github.com/ssa-sim/ssa-sim/cmd/ssa-sim/internal/child"
	"github.com/ssa-sim/ssa-sim/cmd/ssa-sim/internal/heap"
	"github.com/ssa-sim/ssa-sim/cmd/ssa-sim/internal/printable"
)

// The exit statuses of a failure.
const (
	// exitRefused is for a conflict, a refusal or a failed expectation.
	exitRefused = 1
	// exitUsage is for a wrong call or input that cannot be read.
	exitUsage = 2
	// exitChanges is for a plan with changes, under --exit-code.
	exitChanges = 3
)

// An exitStatus ends a command that has said all that there is to say.
type exitStatus int

func (s exitStatus) Error() string { return fmt.Sprint("exit status ", int(s)) }

const errRefused exitStatus = exitRefused

func main() {
	heap.Tighten()
	heap.Limit(850 << 20)          // With the program itself, that is under 1 GiB.
	klog.SetLogger(logr.Discard()) // What matters of it reaches the user as an error or a warning.
	command, err := newRoot().ExecuteC()
	status := exitStatus(0)
	switch {
	case errors.As(err, &status):
		os.Exit(int(status))
	case err != nil:
		fmt.Fprintf(os.Stderr, "%s: %s\n", nameOf(command), printable.Lines(withAdvice(err), "  "))
		os.Exit(exitUsage)
	}
}

func newRoot() *cobra.Command {
	root := group("ssa-sim", "Simulate Kubernetes server-side apply, and unset fields",
		newReplay(), newPlan(), newDump(), newBlame(), newApply(), newExec(), newOwners(), newAudit(), newServe(),
		newEnvtest(), newEtcd(), newAPIServer(), newMarkers(),
		group("crd", "Work with CustomResourceDefinitions", newEmbed()),
		group("applyset", "Work with ApplySets", newApplySetParent()),
		group("schemas", "Work with a cluster's schemas", newSchemasPull()),
		newVersion(), newHelmPlugin(),
	)
	nameAsKubectlPlugin(root)
	root.Long = `ssa-sim computes what a server-side apply does, with its managedFields and
conflicts, as an API server would. It also reads markers that unset a field and
own its absence.

Exit status: 0 for success, 1 for a conflict, a refusal or a failed expectation,
2 for a wrong call or input that cannot be read.`
	root.Example = `  ssa-sim plan -- helm upgrade --install shop ./chart -n shop
  ssa-sim replay examples/unset-a-field.yaml
  ssa-sim blame deployment/web .spec.replicas`
	root.Version = version()
	root.SilenceErrors = true
	root.SilenceUsage = true
	root.SetOut(os.Stdout)
	root.SetFlagErrorFunc(func(command *cobra.Command, err error) error {
		return fmt.Errorf("%w (see %s --help)", err, nameOf(command))
	})
	return root
}

// group makes a command that only holds others, and refuses an unknown one.
func group(name, short string, commands ...*cobra.Command) *cobra.Command {
	parent := &cobra.Command{
		Use:   name,
		Short: short,
		Args:  cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			return command.Help()
		},
	}
	parent.AddCommand(commands...)
	return parent
}

// cleanUpTime is how long a command that only reads gets to clean up after a signal.
const cleanUpTime = 2 * time.Second

var errInterrupted = errors.New("interrupted, so there is no result")

type runFunc = func(*cobra.Command, []string) error

// endingAtSignal makes a command that only reads end soon after a signal, whatever it waits for, and with no verdict.
func endingAtSignal(run runFunc) runFunc {
	return func(command *cobra.Command, args []string) error {
		ctx, stop := signal.NotifyContext(command.Context(), child.Signals()...)
		defer stop()
		command.SetContext(ctx)
		done := make(chan error, 1)
		go func() { done <- run(command, args) }()
		select {
		case err := <-done:
			if ctx.Err() == nil {
				return err
			}
		case <-ctx.Done():
			select {
			case <-done:
			case <-time.After(cleanUpTime):
			}
		}
		return errInterrupted
	}
}

func untilSignal(command *cobra.Command) (context.Context, context.CancelFunc) {
	return signal.NotifyContext(command.Context(), os.Interrupt, syscall.SIGTERM)
}
