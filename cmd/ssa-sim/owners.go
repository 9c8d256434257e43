package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/ssa-sim/ssa-sim/cmd/ssa-sim/internal/complete"
	"github.com/ssa-sim/ssa-sim/cmd/ssa-sim/internal/connection"
	"github.com/ssa-sim/ssa-sim/cmd/ssa-sim/internal/report"
	"github.com/ssa-sim/ssa-sim/owners"
	"github.com/ssa-sim/ssa-sim/sim/cluster"
)

func newOwners() *cobra.Command {
	transfer := newReassign("transfer", "Give a manager's fields to another's apply, which can then prune them")
	transfer.command.Use += " --to NEW"
	transfer.command.Example += " --to ci"
	transfer.command.Flags().StringVar(&transfer.reassignment.To, "to", "", "the manager whose apply gains them")
	requireFlags(transfer.command, "to")
	release := newReassign("release", "Leave a manager's fields unowned")
	release.command.Flags().BoolVar(&release.reassignment.Force, "force", false,
		"release an object's last manager too, after which the server does not track it")
	must(complete.Flags(transfer.command, transfer.connection))
	must(complete.Flags(release.command, release.connection))
	return group("owners", "Fix the ownership of fields on a real cluster", transfer.command, release.command)
}

// A reassignCommand is the flags of ssa-sim owners transfer or release.
type reassignCommand struct {
	command      *cobra.Command
	input        *inputFlags
	connection   *connection.Settings
	many         *selectionFlags
	asJSON       func() bool
	dryRun       func() bool
	reassignment owners.Reassignment
}

func newReassign(verb, short string) *reassignCommand {
	command := &cobra.Command{
		Use:   verb + " (KIND/NAME | -f FILE | [KIND] -l SELECTOR | [KIND] -A) [PATH...] --from OLD",
		Short: short,
		Long: short + `. No value changes.
A PATH is written as in conflicts; without one, all of the manager's fields move.

Exit status: 0 for success; 1 if an object failed, or the manager owns nothing
there; 2 for a wrong call.`,
		Example: "  ssa-sim owners " + verb + " deployment/web .spec.replicas --dry-run --from kubectl-edit",
	}
	r := &reassignCommand{
		command:    command,
		input:      addOptionalInputFlags(command),
		connection: addConnectionFlags(command),
		many:       addSelectionFlags(command),
		asJSON:     addOutputFlag(command),
		dryRun:     addDryRunFlag(command),
	}
	command.Flags().StringVar(&r.reassignment.From, "from", "", "the manager that loses the fields")
	requireFlags(command, "from")
	command.ValidArgsFunction = complete.Object(r.connection)
	command.RunE = r.run
	return r
}

func (r *reassignCommand) run(command *cobra.Command, args []string) error {
	isPath := func(word string) bool { return strings.HasPrefix(word, ".") }
	if first := slices.IndexFunc(args, isPath); first >= 0 {
		r.reassignment.Path = args[first]
		r.reassignment.MorePaths = args[first+1:]
		args = args[:first]
	}
	if err := checkPaths(r.reassignment.MorePaths); err != nil {
		return err
	}
	if r.reassignment.From == "" || command.Flags().Changed("to") && r.reassignment.To == "" {
		return errors.New("a manager's name cannot be empty")
	}
	client, in, err := r.connection.Connect()
	if err != nil {
		return err
	}
	ctx, stop := untilSignal(command)
	defer stop()
	objects, err := r.objects(ctx, client, in, args)
	if err != nil {
		return err
	}
	out := report.Reassignments{Out: newPrinter(), AsJSON: r.asJSON(), Reassignment: r.reassignment, DryRun: r.dryRun()}
	for object, err := range objects {
		var result owners.Reassigned
		if err == nil && r.mayOwn(object) {
			result, err = client.Reassign(ctx, object, r.reassignment, r.dryRun())
		}
		if errors.Is(err, owners.ErrLastManager) {
			err = fmt.Errorf("%w. Give --force to release it all the same", err)
		}
		out.Add(object, result, err)
		if ctx.Err() != nil {
			break
		}
	}
	if succeeded, err := out.Close(); err != nil || succeeded {
		return err
	}
	return errRefused
}

// mayOwn avoids a second read of the listed objects in which the manager has no entry.
func (r *reassignCommand) mayOwn(object *unstructured.Unstructured) bool {
	return r.input.files != nil ||
		slices.ContainsFunc(object.GetManagedFields(), func(e metav1.ManagedFieldsEntry) bool {
			return e.Manager == r.reassignment.From
		})
}

func (r *reassignCommand) objects(
	ctx context.Context, client *cluster.Client, in string, args []string,
) (iter.Seq2[*unstructured.Unstructured, error], error) {
	kind, name, _ := strings.Cut(strings.Join(args, "/"), "/")
	many := r.many.selector != "" || r.many.allNamespaces
	switch {
	case r.input.files == nil && many && name == "":
		return client.Each(ctx, r.many.in(in, kind)), nil
	case r.input.files == nil && !many && name != "":
		object, err := client.Get(ctx, kind, in, name)
		return withoutErrors(object), err
	case r.input.files != nil && !many && kind == "":
		objects, _, err := r.input.objects()
		for _, object := range objects {
			object.SetNamespace(cmp.Or(object.GetNamespace(), in)) // A kind without namespaces ignores it.
		}
		return withoutErrors(objects...), err
	}
	return nil, errors.New(
		"name the objects in one way: KIND/NAME, or -f, or -l and -A with or without a KIND; a PATH starts with a dot")
}

func withoutErrors(objects ...*unstructured.Unstructured) iter.Seq2[*unstructured.Unstructured, error] {
	return func(yield func(*unstructured.Unstructured, error) bool) {
		for _, object := range objects {
			if !yield(object, nil) {
				return
			}
		}
	}
}
