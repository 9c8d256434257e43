package cluster

import (
	"cmp"
	"context"
	"iter"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/internal/deploy"
	"github.com/ssa-sim/ssa-sim/internal/dump"
	"github.com/ssa-sim/ssa-sim/plan"
	"github.com/ssa-sim/ssa-sim/sim"
)

// DumpOptions add to what [Client.Dump] reads.
type DumpOptions struct {
	// HelmRelease names a release in the batch's namespace, whose records and objects are read too.
	HelmRelease string
	// HelmDriver is the value of HELM_DRIVER, which says where Helm keeps its records. The default is in Secrets.
	HelmDriver string
	// Cluster is what the dump says that it is of.
	Cluster Identity
	// ShowSecrets keeps the values of Secrets, those in the release too. Otherwise they are redacted.
	ShowSecrets bool
}

// An Identity has the Context and the Server of a cluster, and no credentials.
type Identity = dump.Cluster

// Dump reads all that [plan.Run] needs to plan a batch: the live objects, their CRDs, what admission
// reads, and the cluster's version. It never writes. A read that the server refuses is no error: the first
// document says what was looked for and what failed, so that the plan can say what it does not know.
func (c *Client) Dump(ctx context.Context, batch Batch, options DumpOptions) ([]plan.Document, error) {
	reader, manifests, err := c.readBatch(ctx, batch, options.Cluster)
	if err != nil {
		return nil, err
	}
	if err := reader.ReadFor(ctx, manifests); err != nil {
		return nil, err
	}
	if options.HelmRelease != "" {
		if err := reader.ReadRelease(ctx, options.HelmRelease, options.HelmDriver); err != nil {
			return nil, err
		}
	}
	return documentsOf(reader, options.ShowSecrets)
}

func documentsOf(reader *dump.Reader, showSecrets bool) (documents []plan.Document, err error) {
	encoded, err := reader.Documents(showSecrets)
	if err != nil {
		return nil, err
	}
	for _, text := range encoded {
		documents = append(documents, plan.Document{Place: "the cluster", JSON: text})
	}
	return documents, nil
}

// newReader returns a reader that has read nothing but the cluster's version.
func (c *Client) newReader(ctx context.Context, survey dump.Survey) (*dump.Reader, error) {
	actual, err := c.cluster.Version(ctx)
	if err != nil {
		return nil, err
	}
	version, warning := dump.NearestVersion(actual, sim.KubernetesVersions())
	survey.KubernetesVersion = version
	if warning != "" {
		survey.ClusterVersion = actual
	}
	builtIn, err := sim.New(sim.Options{KubernetesVersion: version})
	if err != nil {
		return nil, err
	}
	return dump.NewReader(c.cluster, survey, func(gvk schema.GroupVersionKind) bool {
		_, err := builtIn.Type(gvk)
		return err == nil
	}), nil
}

// readBatch returns a reader that has read the batch's ApplySet, if it has one, and the objects with their namespaces.
func (c *Client) readBatch(ctx context.Context, batch Batch, of Identity) (*dump.Reader, []api.Object, error) {
	run, d, err := c.begin(ctx, batch)
	if err != nil {
		return nil, nil, err
	}
	survey := dump.Survey{Namespace: cmp.Or(batch.Namespace, metav1.NamespaceDefault), Cluster: of}
	reader, err := c.newReader(ctx, survey)
	if err != nil {
		return nil, nil, err
	}
	manifests := make([]api.Object, len(run.Manifests))
	for i, m := range run.Manifests {
		manifests[i] = run.Config(m)
	}
	if batch.ApplySet != "" {
		run.Cluster = recording{d, reader}
		err = run.ReadApplySet(ctx)
	}
	return reader, manifests, err
}

// recording is a cluster whose objects are read into a dump.
type recording struct {
	deploy.Cluster
	reader *dump.Reader
}

func (r recording) Get(ctx context.Context, ref api.Ref) (api.Object, error) {
	return r.reader.Get(ctx, ref)
}

func (r recording) List(ctx context.Context, collection api.Ref, selector string) iter.Seq2[api.Object, error] {
	return r.reader.List(ctx, collection, selector)
}
