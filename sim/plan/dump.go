package plan

import (
	"cmp"
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/internal/managers"
	"github.com/ssa-sim/ssa-sim/sim/internal/planner/deploy"
	"github.com/ssa-sim/ssa-sim/sim/internal/planner/dump"
	"github.com/ssa-sim/ssa-sim/sim/internal/planner/readthrough"
)

// DumpOptions say what a dump has.
type DumpOptions = dump.Options

// Dump reads from a real cluster all that [Run] needs to plan some manifests, whichever tool applies them. Of the
// options, only the namespace, the Helm release with its driver, the ApplySet, the deployer and ShowSecrets count.
//
// A read that is forbidden is no error: the first document says what was looked for and what failed, so that the plan
// can say what it does not know. An error beside the documents names the reads that got no answer.
func Dump(ctx context.Context, manifests []Document, cluster *Cluster, options Options) ([]Document, error) {
	inputs, err := readManifests(manifests)
	if err != nil {
		return nil, err
	}
	options.Namespace = cmp.Or(options.Namespace, cluster.Namespace())
	if err := readAhead(ctx, cluster, inputs, options); err != nil {
		return nil, err
	}
	// Only a run shows what the controllers read. Whatever it fails on, the plan of the dump will report.
	_, _ = Run(ctx, manifests, cluster, Options{
		Manager:     "ssa-sim",
		Force:       true,
		Namespace:   options.Namespace,
		HelmRelease: options.HelmRelease,
		Markers:     MarkersByProtocol,
		Helm:        HelmOptions{Driver: options.Helm.Driver, ServerSide: "true", TakeOwnership: true},
		ApplySet:    options.ApplySet,
		Each:        func(Change) {},
		Deployer:    options.Deployer,
	})
	for _, tool := range gitOpsToolsIn(cluster) {
		_, _ = Run(ctx, manifests, cluster, Options{Tool: tool, Namespace: options.Namespace, Each: func(Change) {}})
	}
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	return cluster.Dump(DumpOptions{ShowSecrets: options.Report.ShowSecrets, WithoutDiscovery: true})
}

// gitOpsToolsIn returns those that have marked some object which has been read.
func gitOpsToolsIn(cluster *Cluster) []string {
	tools := sets.New[string]()
	if reader := readthrough.ReaderOf(cluster); reader != nil {
		for _, object := range reader.Objects() {
			tracked := dump.TrackingOf(object)
			if tracked.Kustomization != "" {
				tools.Insert(managers.FluxTool)
			}
			if tracked.Application != "" {
				tools.Insert(managers.ArgoCDTool)
			}
		}
	}
	return sets.List(tools)
}

// DumpNamespaces reads from a real cluster all that is in some namespaces, and the cluster-wide objects that plans
// need. Any deploy into those namespaces can be planned against the result. Its error is like that of [Dump].
func DumpNamespaces(
	ctx context.Context, cluster *Cluster, namespaces []string, options DumpOptions,
) ([]Document, error) {
	if reader := readthrough.ReaderOf(cluster); reader != nil {
		if err := reader.ReadNamespaces(ctx, namespaces); err != nil {
			return nil, err
		}
	}
	return cluster.Dump(options)
}

// readAhead reads from a real cluster, several at once, the objects that a run is sure to ask for. Their Secrets are
// then known before any change is masked.
func readAhead(ctx context.Context, cluster *Cluster, inputs []*deploy.Manifest, options Options) error {
	reader := readthrough.ReaderOf(cluster)
	if reader == nil {
		return nil
	}
	source, err := readthrough.NewSource(cluster, readthrough.Options{})
	if err != nil {
		return err
	}
	in := cmp.Or(options.Namespace, metav1.NamespaceDefault)
	var manifests []*deploy.Manifest
	for _, m := range inputs {
		manifests = append(manifests, new(*m))
	}
	how := deploy.Options{Namespace: api.NamespaceChoice{Name: in}, ApplySet: options.ApplySet, Imitates: true}
	plain, err := deploy.NewRun(ctx, deploy.Plain(), manifests, source, how)
	if err != nil {
		return err
	}
	var configs []api.Object
	for _, m := range plain.Manifests {
		configs = append(configs, plain.Config(m))
	}
	if err := reader.ReadFor(ctx, configs); err != nil {
		return err
	}
	if options.ApplySet != "" {
		if err := plain.ReadApplySet(ctx); err != nil && !api.IsUnread(err) {
			return err
		}
	}
	if options.HelmRelease == "" {
		return nil
	}
	released, err := releasedObjects(ctx, source, options.HelmRelease, in, options.Helm.Driver)
	if err != nil {
		return err
	}
	return reader.ReadAll(ctx, append(released, api.NamespaceRef(in))...)
}

// releasedObjects names the objects of a Helm release's current revision.
func releasedObjects(
	ctx context.Context, source *readthrough.Source, release, namespace, driver string,
) (refs []api.Ref, err error) {
	history, err := source.HelmHistory(ctx, release, namespace, driver)
	if err != nil || history == nil || history.Current == nil {
		return nil, err
	}
	refs, err = history.Current.Refs()
	for i, ref := range refs {
		refs[i].Namespace = api.NamespaceOr(ref.Namespace, namespace, source.IsNamespaced(ctx, ref))
	}
	return refs, err
}
