package main

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/ssa-sim/ssa-sim/cluster"
	"github.com/ssa-sim/ssa-sim/cmd/ssa-sim/internal/report"
	"github.com/ssa-sim/ssa-sim/plan"
)

func newOwners() *cobra.Command {
	return group("owners", "Mend the ownership of fields on a real cluster",
		newReassign("transfer", "Give a manager's fields to another's apply, which can then prune them", " --to ci"),
		newReassign("release", "Leave a manager's fields unowned", ""))
}

// ownersFlags select the objects whose ownership moves.
type ownersFlags struct {
	input      *inputFlags
	connection *clusterFlags
	many       *selectionFlags
}

// selectionFlags are kubectl's -l and -A.
type selectionFlags struct {
	selector      string
	allNamespaces bool
}

func addSelectionFlags(command *cobra.Command) *selectionFlags {
	f := &selectionFlags{}
	command.Flags().StringVarP(&f.selector, "selector", "l", "", "take the objects that have these labels")
	command.Flags().BoolVarP(&f.allNamespaces, "all-namespaces", "A", false, "take the objects of every namespace")
	return f
}

func (f *selectionFlags) in(namespace, kind string) cluster.Selection {
	if f.allNamespaces {
		namespace = ""
	}
	return cluster.Selection{Kind: kind, Namespace: namespace, Selector: f.selector}
}

func newReassign(verb, short, to string) *cobra.Command {
	command := &cobra.Command{
		Use: verb + " (KIND/NAME | -f FILE | [KIND] -l SELECTOR | [KIND] -A) [PATH] --from OLD" + strings.Replace(to, "ci", "NEW", 1), Short: short,
		Long: short + `. No value changes.
PATH is spelled as in conflicts; without it, all of the manager's fields move.

Exit status: 0 for success; 1 if an object failed, or the manager owns nothing
there; 2 for a wrong call.`,
		Example: "  ssa-sim owners " + verb + " deployment/web .spec.replicas --from kubectl-edit" + to + " --dry-run", Args: cobra.MaximumNArgs(3),
	}
	var r plan.Reassignment
	flags, asJSON := ownersFlags{addOptionalInputFlags(command), addClusterFlags(command), addSelectionFlags(command)}, addOutputFlag(command)
	command.Flags().StringVar(&r.From, "from", "", "the manager that loses the fields")
	requireFlags(command, "from")
	if to != "" {
		command.Flags().StringVar(&r.To, "to", "", "the manager whose apply gains them")
		requireFlags(command, "to")
	}
	dryRun := addDryRunFlag(command)
	command.RunE = func(command *cobra.Command, args []string) error {
		if last := len(args) - 1; last >= 0 && strings.HasPrefix(args[last], ".") {
			r.Path, args = args[last], args[:last]
		}
		if r.From == "" || to != "" && r.To == "" {
			return errors.New("a manager's name cannot be empty")
		}
		client, namespace, err := flags.connection.connect()
		if err != nil {
			return err
		}
		ctx, stop := untilSignal(command)
		defer stop()
		objects, err := flags.objects(ctx, client, namespace, args)
		if err != nil {
			return err
		}
		account := report.Reassignments{Out: newPrinter(), AsJSON: asJSON(), Reassignment: r, DryRun: dryRun()}
		for object, err := range objects {
			var result plan.Reassigned
			if err == nil && (flags.input.files != nil || slices.ContainsFunc(object.GetManagedFields(), func(e metav1.ManagedFieldsEntry) bool { return e.Manager == r.From })) {
				result, err = client.Reassign(ctx, object, r, dryRun())
			}
			if account.Add(object, result, err); ctx.Err() != nil {
				break
			}
		}
		if succeeded, err := account.Close(); err != nil || succeeded {
			return err
		}
		return errRefused
	}
	return command
}

func (f ownersFlags) objects(ctx context.Context, client *cluster.Client, in string, args []string) (iter.Seq2[*unstructured.Unstructured, error], error) {
	kind, name, _ := strings.Cut(strings.Join(args, "/"), "/")
	many := f.many.selector != "" || f.many.allNamespaces
	var objects []*unstructured.Unstructured
	var err error
	switch {
	case f.input.files == nil && many && name == "":
		return client.Each(ctx, f.many.in(in, kind)), nil
	case f.input.files == nil && !many && name != "":
		objects = make([]*unstructured.Unstructured, 1)
		objects[0], err = client.Get(ctx, kind, in, name)
	case f.input.files != nil && !many && kind == "":
		objects, _, err = f.input.objects()
		for i := 0; err == nil && i < len(objects); i++ {
			objects[i].SetNamespace(cmp.Or(objects[i].GetNamespace(), in)) // A kind without namespaces ignores it.
		}
	default:
		err = errors.New("name the objects in one way: KIND/NAME, or -f, or -l and -A with or without a KIND; a PATH starts with a dot")
	}
	return func(yield func(*unstructured.Unstructured, error) bool) {
		for _, object := range objects {
			if !yield(object, nil) {
				return
			}
		}
	}, err
}
