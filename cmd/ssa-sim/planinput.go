package main

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/kyaml/filesys"

	"github.com/ssa-sim/ssa-sim/cluster"
	"github.com/ssa-sim/ssa-sim/internal/manifest"
	"github.com/ssa-sim/ssa-sim/plan"
)

// manifestFlags say which manifests a plan is about, and which cluster.
type manifestFlags struct {
	input                                *inputFlags
	connection                           *clusterFlags
	kustomization, selector, helmRelease string
	// client is set once the cluster has been read.
	client *cluster.Client
}

func addManifestFlags(command *cobra.Command) *manifestFlags {
	f, flags := &manifestFlags{input: addOptionalInputFlags(command), connection: addClusterFlags(command)}, command.Flags()
	flags.StringVarP(&f.kustomization, "kustomize", "k", "", "a folder with a kustomization, in place of -f")
	flags.StringVarP(&f.selector, "selector", "l", "", "take only the manifests that have these labels")
	flags.StringVar(&f.helmRelease, "helm-release", "", "the Helm release that the manifests are for")
	command.MarkFlagsOneRequired("filename", "kustomize")
	command.MarkFlagsMutuallyExclusive("filename", "kustomize")
	command.MarkFlagsMutuallyExclusive("selector", "helm-release") // What is left out would seem to be deleted.
	return f
}

func (f *manifestFlags) documents() (documents []manifest.Document, err error) {
	if f.kustomization != "" {
		documents, err = kustomize(f.kustomization)
	} else {
		documents, err = f.input.read(f.input.files...)
	}
	if err != nil || f.selector == "" {
		return documents, err
	}
	selector, err := labels.Parse(f.selector)
	if err != nil {
		return nil, fmt.Errorf("--selector: %w", err)
	}
	documents = slices.DeleteFunc(documents, func(document manifest.Document) bool {
		object, err := document.Object()
		return err == nil && !selector.Matches(labels.Set((&unstructured.Unstructured{Object: object}).GetLabels()))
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

// dump reads what the cluster has for some manifests.
func (f *manifestFlags) dump(ctx context.Context, documents []manifest.Document, applySet string, redact bool) ([]plan.Document, error) {
	batch := cluster.Batch{ApplySet: applySet}
	var err error
	if f.client, batch.Namespace, err = f.connection.connect(); err != nil {
		return nil, err
	}
	if batch.Objects, err = objectsOf(documents); err != nil {
		return nil, err
	}
	_, warning, err := f.client.KubernetesVersion(ctx)
	if err != nil {
		return nil, err
	}
	warn(warning)
	return f.client.Dump(ctx, batch, cluster.DumpOptions{HelmRelease: f.helmRelease, Redact: redact})
}

// planFlags also say where live objects and schemas come from.
type planFlags struct {
	*manifestFlags
	simulator *simulatorFlags
	dumps     []string
	// manifests are what read has read.
	manifests []manifest.Document
}

func addPlanFlags(command *cobra.Command) *planFlags {
	f := &planFlags{manifestFlags: addManifestFlags(command), simulator: addSimulatorFlags(command)}
	f.input.withSchemas(command)
	command.Flags().StringSliceVar(&f.dumps, "live", nil, "a file or folder from ssa-sim dump, or from kubectl get -o yaml --show-managed-fields (default: read the cluster)")
	return f
}

// crdsFolder matches the source of an object in the crds folder of a chart or a subchart.
var crdsFolder = regexp.MustCompile(`^[^/]+/(charts/[^/]+/)*crds/`)

// read returns the manifests and the live objects, and completes the options.
func (f *planFlags) read(ctx context.Context, options *plan.Options) (manifests, live []plan.Document, err error) {
	options.HelmRelease, options.EnforceNamespace = f.helmRelease, f.connection.namespace() != "" && f.helmRelease == "" && cmp.Or(options.Tool, "kubectl") == "kubectl"
	if options.Manager == "" && f.helmRelease == "" && options.Tool == "" {
		return nil, nil, errors.New("give --field-manager, or --helm-release, or --tool")
	}
	if err := f.simulator.apply(&options.Options); err != nil {
		return nil, nil, err
	}
	if options.Schemas, err = f.input.schemas(); err != nil {
		return nil, nil, err
	}
	documents, err := f.documents()
	if err != nil {
		return nil, nil, err
	}
	f.manifests = documents
	for i, document := range forPlan(documents) {
		if f.helmRelease != "" && crdsFolder.MatchString(documents[i].Source) {
			options.Helm.CRDs = append(options.Helm.CRDs, document)
		} else {
			manifests = append(manifests, document)
		}
	}
	if f.dumps == nil {
		if live, err = f.dump(ctx, documents, options.ApplySet, false); err != nil {
			err = fmt.Errorf("without --live, the cluster is read: %w", err)
		}
		return manifests, live, err
	}
	if options.Namespace, err = f.connection.offlineNamespace(); err != nil {
		return nil, nil, err
	}
	dump, err := f.input.read(f.dumps...)
	return manifests, forPlan(dump), err
}
