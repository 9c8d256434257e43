// Package readthrough lets a simulator stand in for a cluster that is only read.
//
// A [Cluster] is a real one or a dump. A [Source] gives a simulator its objects, and keeps track of what could not be
// told. A [Front] serves the simulator with the cluster's own version, discovery and OpenAPI.
package readthrough

import (
	"cmp"
	"context"
	"errors"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/rest"
	"k8s.io/utils/ptr"

	"github.com/ssa-sim/ssa-sim/internal/manifest"
	"github.com/ssa-sim/ssa-sim/sim"
	"github.com/ssa-sim/ssa-sim/sim/internal/planner/apiclient"
	"github.com/ssa-sim/ssa-sim/sim/internal/planner/dump"
)

// A Cluster is what a plan reads: a real cluster, of which it remembers each answer, or a dump.
type Cluster struct {
	// reader and client are nil for a dump, and dump for a real cluster.
	reader *dump.Reader
	client *apiclient.Cluster
	dump   *dump.Dump
}

// Connect reads a cluster's version and discovery. Its client can send nothing but gets and lists.
func Connect(ctx context.Context, config *rest.Config, identity dump.Cluster, namespace string) (*Cluster, error) {
	config, err := ReadOnly(config)
	if err != nil {
		return nil, err
	}
	client, err := apiclient.NewCluster(config)
	if err != nil {
		return nil, err
	}
	actual, err := client.Version(ctx)
	if err != nil {
		return nil, err
	}
	survey := dump.Survey{Cluster: identity, Namespace: cmp.Or(namespace, metav1.NamespaceDefault)}
	version, warning := dump.NearestVersion(actual, sim.KubernetesVersions())
	survey.KubernetesVersion = version
	if warning != "" {
		survey.ClusterVersion = actual
	}
	builtIn, err := sim.New(sim.Options{KubernetesVersion: version})
	if err != nil {
		return nil, err
	}
	reader := dump.NewReader(client, survey, func(gvk schema.GroupVersionKind) bool {
		_, err := builtIn.Type(gvk)
		return err == nil
	})
	return &Cluster{reader: reader, client: client}, reader.ReadDiscovery(ctx)
}

// Open indexes a dump.
func Open(documents []manifest.Document) (*Cluster, error) {
	indexed, err := dump.New(documents)
	if err != nil {
		return nil, err
	}
	return &Cluster{dump: indexed}, indexed.CheckOwners()
}

func (c *Cluster) survey() dump.Survey {
	if c.reader != nil {
		return c.reader.Survey()
	}
	return ptr.Deref(c.dump.Survey, dump.Survey{})
}

// Identity says which cluster it is. It is empty if that is not known.
func (c *Cluster) Identity() dump.Cluster { return c.survey().Cluster }

// Namespace returns the default namespace of the client, or of the one that took the dump. It may be empty.
func (c *Cluster) Namespace() string { return c.survey().Namespace }

// Dump returns all that has been read of a real cluster. An error beside the documents names the reads that failed.
func (c *Cluster) Dump(options dump.Options) (documents []manifest.Document, err error) {
	if c.reader == nil {
		return nil, errors.New("the plan reads a dump already")
	}
	encoded, err := c.reader.Documents(options)
	if err != nil {
		return nil, err
	}
	for _, text := range encoded {
		documents = append(documents, manifest.Document{Place: "the cluster", JSON: text})
	}
	return documents, errors.Join(c.survey().Failures()...)
}

// ReaderOf returns nil for a dump.
func ReaderOf(c *Cluster) *dump.Reader { return c.reader }

// DumpOf returns nil for a real cluster.
func DumpOf(c *Cluster) *dump.Dump { return c.dump }
