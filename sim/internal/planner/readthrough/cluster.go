// Package readthrough lets a simulator stand in for a cluster that is only read.
//
// A [Cluster] is a real one or a dump. A [Source] gives a simulator its objects, and keeps track of what could not be
// told. A [Front] serves the simulator with the cluster's own version, discovery and OpenAPI.
package readthrough

import (
	"cmp"
	"context"
	"errors"
	"sync"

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
	// config may write, and is only for a client that makes dry runs.
	config *rest.Config
	// openAPI maps a request to a function that reads its document once.
	openAPI sync.Map
	// releasesAhead has the Helm releases whose objects have been read ahead.
	releasesAhead sync.Map
	warning       string
}

// Connection says how to read a cluster.
type Connection struct {
	// Identity is what a dump records of the cluster.
	Identity dump.Cluster
	// Namespace is the client's default one.
	Namespace string
	// Planner is for a client that impersonates the deployer. What the plan needs for itself, and the deployer may not
	// read, is then read as this user. The zero value is the client's own.
	Planner *rest.ImpersonationConfig
}

// Connect reads a cluster's version and discovery. Its client can send nothing but gets and lists.
func Connect(ctx context.Context, config *rest.Config, how Connection) (_ *Cluster, err error) {
	c := &Cluster{config: rest.CopyConfig(config)}
	c.config.Wrap(apiclient.LimitInFlight())
	config, err = ReadOnly(c.config)
	if err != nil {
		return nil, err
	}
	if how.Planner != nil {
		config.Wrap(apiclient.FallingBackTo(*how.Planner))
	}
	c.client, err = apiclient.NewCluster(config)
	if err != nil {
		return nil, err
	}
	survey, err := c.discover(ctx)
	if err != nil {
		return nil, err
	}
	survey.Cluster = how.Identity
	survey.Namespace = cmp.Or(how.Namespace, metav1.NamespaceDefault)
	builtIn, err := sim.New(withFeatures(sim.Options{KubernetesVersion: survey.KubernetesVersion}, survey.Discovery))
	if err != nil {
		return nil, err
	}
	c.reader = dump.NewReader(c.client, survey, func(gvk schema.GroupVersionKind) bool {
		_, err := builtIn.Type(gvk)
		return err == nil
	})
	return c, nil
}

func (c *Cluster) discover(ctx context.Context) (dump.Survey, error) {
	found, err := c.client.Discover(ctx)
	if err != nil {
		return dump.Survey{}, err
	}
	actual, err := apiclient.VersionOf(found.Version)
	survey := dump.Survey{Version: found.Version, Discovery: found.Lists, Undiscovered: found.Failed}
	survey.KubernetesVersion, c.warning = dump.NearestVersion(actual, sim.KubernetesVersions())
	if c.warning != "" {
		survey.ClusterVersion = actual
	}
	return survey, err
}

// Warning says that a real cluster's version is not simulated, or is empty.
func (c *Cluster) Warning() string { return c.warning }

// ConfigOf returns nil for a dump. Its clients may write.
func ConfigOf(c *Cluster) *rest.Config { return c.config }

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
