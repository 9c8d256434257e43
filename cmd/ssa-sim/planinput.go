package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/kyaml/filesys"

	"github.com/ssa-sim/ssa-sim/cmd/ssa-sim/internal/connection"
	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/internal/manifest"
	"github.com/ssa-sim/ssa-sim/sim/plan"
)

// manifestFlags say which manifests a plan is about, and which cluster.
type manifestFlags struct {
	input         *inputFlags
	connection    *connection.Settings
	kustomization string
	selector      string
	helmRelease   string
}

func addManifestFlags(command *cobra.Command) *manifestFlags {
	f := &manifestFlags{input: addOptionalInputFlags(command), connection: addConnectionFlags(command)}
	flags := command.Flags()
	flags.StringVarP(&f.kustomization, "kustomize", "k", "", "a folder with a kustomization, in place of -f")
	flags.StringVarP(&f.selector, "selector", "l", "", "take only the manifests that have these labels")
	flags.StringVar(&f.helmRelease, "helm-release", "", "the Helm release that the manifests are for")
	command.MarkFlagsMutuallyExclusive("filename", "kustomize")
	command.MarkFlagsMutuallyExclusive("selector", "helm-release") // What is left out would seem to be deleted.
	return f
}

// documents reads the manifests. For a Helm release it also takes Helm's variables, as helm template did.
func (f *manifestFlags) documents() (documents []manifest.Document, err error) {
	if f.helmRelease != "" {
		if err := f.connection.FollowHelm(); err != nil {
			return nil, err
		}
	}
	switch {
	case f.kustomization != "":
		documents, err = kustomize(f.kustomization)
	case f.input.files != nil:
		documents, err = f.input.read(f.input.files...)
	default:
		err = errors.New("give the manifests with --filename or --kustomize")
	}
	if err != nil || f.selector == "" {
		return documents, err
	}
	return withLabels(documents, f.selector)
}

func withLabels(documents []manifest.Document, labelSelector string) ([]manifest.Document, error) {
	selector, err := labels.Parse(labelSelector)
	if err != nil {
		return nil, fmt.Errorf("--selector: %w", err)
	}
	documents = slices.DeleteFunc(documents, func(document manifest.Document) bool {
		object, err := document.Object()
		return err == nil && !selector.Matches(labels.Set(api.Wrap(object).GetLabels()))
	})
	if len(documents) == 0 {
		return nil, fmt.Errorf("no manifest has the labels %s", selector)
	}
	return documents, nil
}

func kustomize(folder string) ([]manifest.Document, error) {
	options := krusty.MakeDefaultOptions()
	options.Reorder = krusty.ReorderOptionUnspecified // As in kubectl: namespaces first, unless the kustomization says.
	built, err := krusty.MakeKustomizer(options).Run(filesys.MakeFsOnDisk(), folder)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", folder, err)
	}
	text, err := built.AsYaml()
	if err == nil && len(text) == 0 {
		err = manifest.ErrEmpty
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", folder, err)
	}
	return manifest.Reader{}.Read("the output of "+folder, bytes.NewReader(text))
}

// connect returns the current cluster, and warns if its version is not simulated.
func (f *manifestFlags) connect(ctx context.Context) (*plan.Cluster, error) {
	live, err := readCluster(ctx, f.connection)
	if err != nil {
		return nil, err
	}
	warn(live.Warning())
	return live, nil
}

// describeRelease completes options with the Helm release of the flags.
func (f *manifestFlags) describeRelease(options *plan.Options) {
	options.HelmRelease = f.helmRelease
	options.Helm.Driver = os.Getenv("HELM_DRIVER")
}

// planFlags also say where live objects and schemas come from.
type planFlags struct {
	*manifestFlags
	simulator *simulatorFlags
	dumps     []string
	// manifests are what read has read.
	manifests []manifest.Document
}

func addPlanFlags(command *cobra.Command, markers string) *planFlags {
	f := &planFlags{manifestFlags: addManifestFlags(command), simulator: addSimulatorFlags(command, markers)}
	f.input.withSchemas(command)
	command.Flags().StringSliceVar(&f.dumps, "live", nil,
		"a file or folder from ssa-sim dump, or from kubectl get -o yaml --show-managed-fields "+
			"(default: read the cluster)")
	return f
}

// read reads the manifests, completes the options, and returns the cluster or its dump.
func (f *planFlags) read(ctx context.Context, options *plan.Options) (live *plan.Cluster, err error) {
	if options.Manager == "" && f.helmRelease == "" && options.Tool == "" {
		return nil, errors.New("give --field-manager, or --helm-release, or --tool")
	}
	options.KubernetesVersion = f.simulator.version
	options.Syntax, err = f.simulator.syntax.syntax()
	if err != nil {
		return nil, err
	}
	options.Schemas, err = f.input.schemas()
	if err != nil {
		return nil, err
	}
	f.manifests, err = f.documents()
	if err != nil {
		return nil, err
	}
	f.describeRelease(options)
	options.EnforceNamespace = f.connection.NamespaceFlag() != ""
	if f.dumps == nil {
		options.Namespace = f.connection.NamespaceFlag()
		live, err = f.connect(ctx)
		if err != nil {
			return nil, fmt.Errorf("without --live, the cluster is read: %w", err)
		}
		return live, nil
	}
	documents, err := f.input.read(f.dumps...)
	if err != nil {
		return nil, err
	}
	live, err = openDump(f.connection, documents)
	if err != nil {
		return nil, err
	}
	options.Namespace, err = f.connection.OfflineNamespace()
	return live, err
}
