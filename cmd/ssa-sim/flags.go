package main

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/ssa-sim/ssa-sim/cmd/ssa-sim/internal/connection"
	"github.com/ssa-sim/ssa-sim/escape"
	"github.com/ssa-sim/ssa-sim/sim/cluster"
)

// A choice is a flag that takes one of a few words.
type choice struct {
	value   string
	allowed []string
}

func addChoice(command *cobra.Command, name, shorthand, usage, initial string, allowed ...string) *choice {
	c := &choice{initial, allowed}
	command.Flags().VarP(c, name, shorthand, usage+": "+strings.Join(allowed, ", "))
	must(command.RegisterFlagCompletionFunc(name, cobra.FixedCompletions(allowed, cobra.ShellCompDirectiveNoFileComp)))
	return c
}

func (c *choice) String() string { return c.value }

func (c *choice) Type() string { return "string" }

func (c *choice) Set(value string) error {
	c.value = value
	if !slices.Contains(c.allowed, value) {
		return fmt.Errorf("want one of %s", strings.Join(c.allowed, ", "))
	}
	return nil
}

// must is for mistakes in how a command is put together, which any test shows.
func must(err error) {
	if err != nil {
		panic(err)
	}
}

func requireFlags(command *cobra.Command, flags ...string) {
	for _, name := range flags {
		must(command.MarkFlagRequired(name))
	}
}

type syntaxFlags struct {
	mode   *choice
	prefix string
}

func addSyntaxFlags(command *cobra.Command) *syntaxFlags {
	return addSyntaxFlagsWithDefault(command, "both")
}

// addSyntaxFlagsWithDefault takes the words in which the help gives the default.
func addSyntaxFlagsWithDefault(command *cobra.Command, initial string) *syntaxFlags {
	usage := "which markers are read (default " + initial + ")"
	f := &syntaxFlags{mode: addChoice(command, "markers", "", usage, "", "both", "value", "prefix", "off")}
	command.Flags().StringVar(&f.prefix, "escape-prefix", "", `what escapes a marker's key (default "__")`)
	return f
}

// over returns a syntax with the flags that were given in place of its own values.
func (f *syntaxFlags) over(syntax escape.Syntax) (_ escape.Syntax, err error) {
	if f.mode.value != "" {
		syntax.Mode, err = escape.ParseMode(f.mode.value)
	}
	if f.prefix != "" {
		syntax.Prefix = f.prefix
	}
	return syntax, errors.Join(err, syntax.Validate())
}

func (f *syntaxFlags) syntax() (escape.Syntax, error) { return f.over(escape.Syntax{}) }

// applyFlags are those that plan and apply share with kubectl apply.
type applyFlags struct {
	manager, applySet string
	force, prune      bool
	showSecrets       bool
}

func addApplyFlags(command *cobra.Command) *applyFlags {
	f, flags := &applyFlags{}, command.Flags()
	flags.StringVar(&f.manager, "field-manager", "", "the manager that applies")
	flags.BoolVar(&f.force, "force-conflicts", false, "take conflicting fields from their owners")
	flags.StringVar(&f.applySet, "applyset", "",
		"the [RESOURCE/]NAME of the ApplySet parent; a Secret if no resource is given")
	flags.BoolVar(&f.prune, "prune", false, "delete the members of the ApplySet that are not in the input")
	addShowSecrets(command, &f.showSecrets)
	command.MarkFlagsRequiredTogether("applyset", "prune")
	return f
}

func (f *applyFlags) check() error {
	if f.prune != (f.applySet != "") {
		return errors.New("--applyset and --prune go together")
	}
	return nil
}

func addShowSecrets(command *cobra.Command, show *bool) {
	command.Flags().BoolVar(show, "show-secrets", false, "print the values of Secrets")
}

// addDryRunFlag returns a function that reports whether a dry run was asked for.
func addDryRunFlag(command *cobra.Command) func() bool {
	dryRun := addChoice(command, "dry-run", "", "have the server judge each object and store nothing", "none", "none",
		"server", "true", "false")
	command.Flags().Lookup("dry-run").NoOptDefVal = "server"
	return func() bool { return dryRun.value == "server" || dryRun.value == "true" }
}

func addConnectionFlags(command *cobra.Command) *connection.Settings {
	return connection.New(command.Flags())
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
