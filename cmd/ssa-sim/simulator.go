package main

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/ssa-sim/ssa-sim/escape"
	"github.com/ssa-sim/ssa-sim/internal/manifest"
	"github.com/ssa-sim/ssa-sim/internal/mergeschema"
	"github.com/ssa-sim/ssa-sim/sim"
	"github.com/ssa-sim/ssa-sim/typed"
)

// simulatorFlags configure a simulator. Those that are given override a scenario's or a cluster's own values.
type simulatorFlags struct {
	syntax                          *syntaxFlags
	version                         string
	plugins                         []string
	requireNamespaces, callWebhooks bool
	// Only the commands that serve have these. They stand in for a cluster, so they are stock unless a flag asks.
	isStock                                      bool
	bootstrap, garbageCollection, readyWorkloads bool
}

// addSimulatorFlags takes the words in which the help gives the default of --markers.
func addSimulatorFlags(command *cobra.Command, markers string) *simulatorFlags {
	f := &simulatorFlags{syntax: addSyntaxFlagsWithDefault(command, markers)}
	versions := sim.KubernetesVersions()
	command.Flags().StringVar(&f.version, "kube-version", "", fmt.Sprintf(
		"the version of Kubernetes, %s to %s (default %s, or the cluster's)", versions[0],
		versions[len(versions)-1], sim.DefaultKubernetesVersion))
	return f
}

func (f *simulatorFlags) withAdmission(command *cobra.Command) *simulatorFlags {
	flags := command.Flags()
	flags.BoolVar(&f.requireNamespaces, "require-namespaces", false,
		"refuse to create an object in a namespace that does not exist")
	flags.StringSliceVar(&f.plugins, "admission-plugins", nil,
		"also run these: "+strings.Join(sim.OptionalAdmissionPlugins(), ", "))
	flags.BoolVar(&f.callWebhooks, "call-webhooks", false,
		"call the webhooks whose URL is on loopback; no other is ever called")
	return f
}

func addServingFlags(command *cobra.Command) *simulatorFlags {
	f := addSimulatorFlags(command, "off")
	f.isStock = true
	command.Flags().BoolVar(&f.garbageCollection, "garbage-collection", false,
		"delete what has lost its owners, and what is in a deleted namespace")
	command.Flags().BoolVar(&f.readyWorkloads, "ready-workloads", false,
		"run the controllers of workloads, which make Pods that are ready at once")
	return f
}

// apply changes options as the flags say.
func (f *simulatorFlags) apply(options *sim.Options) (err error) {
	options.KubernetesVersion = cmp.Or(f.version, options.KubernetesVersion)
	options.RequireNamespaces = options.RequireNamespaces || f.requireNamespaces
	options.AdmissionPlugins = append(options.AdmissionPlugins, f.plugins...)
	options.CallWebhooks = f.callWebhooks
	options.ShareResults = true // The commands only print or send them.
	options.Bootstrap = f.bootstrap
	options.GarbageCollection = f.garbageCollection
	options.ReadyWorkloads = f.readyWorkloads
	if f.isStock && f.syntax.prefix == "" {
		options.Syntax.Mode = escape.Off
	}
	options.Syntax, err = f.syntax.over(options.Syntax)
	return err
}

// newSimulator returns one that knows the schemas of the flags, and the CRDs among documents.
func newSimulator(
	input *inputFlags, flags *simulatorFlags, documents []manifest.Document,
) (_ *sim.Simulator, options sim.Options, err error) {
	if err := flags.apply(&options); err != nil {
		return nil, options, err
	}
	options.Schemas, err = input.schemas()
	if err != nil {
		return nil, options, err
	}
	for _, document := range documents {
		if object, err := document.Object(); err == nil && mergeschema.IsCRD(object) && loadable(document) {
			options.Schemas = append(options.Schemas, document.JSON)
		}
	}
	simulator, err := sim.New(options)
	return simulator, options, err
}

// loadable tells a whole CRD from an apply configuration for part of one.
func loadable(crd manifest.Document) bool {
	_, err := typed.Load(crd.JSON)
	return err == nil
}
