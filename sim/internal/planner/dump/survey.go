// Package dump is the one reader of a cluster, and holds what was read.
//
// A [Reader] asks a cluster for each thing once, and remembers the answer, absences and lists included. That record
// is a dump: a [Survey] of what was asked, and the objects that were found. A [Dump] indexes one, or the objects that
// kubectl printed. What a Survey does not cover is unknown, never absent.
package dump

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	utilversion "k8s.io/apimachinery/pkg/util/version"
	"k8s.io/apimachinery/pkg/version"

	"github.com/ssa-sim/ssa-sim/internal/api"
)

// currentFormat is that of the Surveys that a Reader writes.
const currentFormat = 2

// A Survey is part of a format that users store.
type Survey struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	// Format is 2 if the Survey records every read. An older one leaves out the reads of an ApplySet.
	Format            int    `json:"format,omitempty"`
	KubernetesVersion string `json:"kubernetesVersion,omitempty"`
	// Cluster is empty if the dump does not say which cluster it is of.
	Cluster Cluster `json:"cluster,omitzero"`
	// ClusterVersion is set if the cluster's own version is not the one that is simulated.
	ClusterVersion string `json:"clusterVersion,omitempty"`
	// Namespace is that of the manifests which named none.
	Namespace string `json:"namespace,omitempty"`
	// HelmRelease names the release whose records were listed.
	HelmRelease string `json:"helmRelease,omitempty"`
	// Redacted is set if the values of Secrets have been replaced.
	Redacted bool `json:"redacted,omitempty"`
	// Searched has what was asked for and answered. What it covers and the dump lacks does not exist.
	Searched []api.Ref `json:"searched,omitempty"`
	// Selected is Searched for the lists that had a selector.
	Selected []Selection  `json:"selected,omitempty"`
	Unread   []api.Unread `json:"unread,omitempty"`
	// NotServed has the kinds that were asked for in a version which the cluster does not serve.
	NotServed []api.Ref `json:"notServed,omitempty"`
	// HasPods is set if the Pods of the workloads that change were looked for. Earlier releases did not.
	HasPods bool `json:"hasPods,omitempty"`
	// Nodes have only what scheduling needs. They are nil if they were not read.
	Nodes *[]Node `json:"nodes,omitempty"`
	// Namespaces are those of which every kind was listed.
	Namespaces []string `json:"namespaces,omitempty"`
	// Tracked has the objects of Flux and Argo CD, for each namespace in which they were looked for.
	Tracked map[string][]Tracked `json:"tracked,omitempty"`
	// Schemas describe the kinds whose CRDs could not be read.
	Schemas []api.Object `json:"schemas,omitempty"`

	// The rest is only in the dump of a command, which asks the cluster what it is and what it serves.
	Version   *version.Info            `json:"version,omitempty"`
	Discovery []metav1.APIResourceList `json:"discovery,omitempty"`
	// DiscoveryInOrder is set if Discovery has the cluster's order. Older dumps have it in a random one.
	DiscoveryInOrder bool `json:"discoveryInOrder,omitempty"`
	// Undiscovered has the API versions that the cluster lists, and could not describe.
	Undiscovered []string `json:"undiscovered,omitempty"`
	// Dependents has what goes with each object that was deleted, by the object's uid.
	Dependents map[string][]api.Ref `json:"dependents,omitempty"`
}

// A Cluster says where a dump was taken. It has no credentials.
type Cluster struct {
	Context string `json:"context,omitempty"`
	Server  string `json:"server,omitempty"`
}

func (c Cluster) String() string {
	switch {
	case c.Context == "":
		return "the server " + c.Server
	case c.Server == "":
		return fmt.Sprintf("the context %q", c.Context)
	}
	return fmt.Sprintf("the context %q at %s", c.Context, c.Server)
}

// Failures returns an error for each read that the cluster failed to answer. A read that is forbidden is no failure.
func (s Survey) Failures() (failures []error) {
	for _, unread := range s.Unread {
		if !strings.HasPrefix(unread.Reason, Forbidden) && unread.Reason != noCRD {
			failures = append(failures, fmt.Errorf("%v: %w", unread.What, unread))
		}
	}
	return failures
}

// inOrder sorts what was asked concurrently, so that two dumps of one state are the same.
func (s Survey) inOrder() Survey {
	s.Searched = byText(s.Searched)
	s.Selected = byText(s.Selected)
	s.Unread = byText(s.Unread)
	s.NotServed = byText(s.NotServed)
	return s
}

func byText[T api.Ref | api.Unread | Selection](items []T) []T {
	texts := map[T]string{}
	for _, item := range items {
		texts[item] = fmt.Sprintf("%#v", item)
	}
	return slices.SortedFunc(maps.Keys(texts), func(a, b T) int { return strings.Compare(texts[a], texts[b]) })
}

// join adds the Survey of another dump of the same cluster.
func (s *Survey) join(other Survey) error {
	if s.Cluster.Server != "" && other.Cluster.Server != "" && s.Cluster.Server != other.Cluster.Server {
		return fmt.Errorf("it is a dump of %v, and an earlier one is of %v", other.Cluster, s.Cluster)
	}
	s.Format = min(s.Format, other.Format)
	s.Cluster = cmp.Or(s.Cluster, other.Cluster)
	s.Redacted = s.Redacted || other.Redacted
	s.HasPods = s.HasPods && other.HasPods
	s.Nodes = cmp.Or(other.Nodes, s.Nodes)
	if s.Namespace != other.Namespace {
		s.Namespace = "" // Neither is the default then.
	}
	if other.KubernetesVersion != "" {
		s.KubernetesVersion = other.KubernetesVersion
		s.ClusterVersion = other.ClusterVersion
	}
	if other.Discovery != nil {
		s.Version = other.Version
		s.Discovery = other.Discovery
		s.DiscoveryInOrder = other.DiscoveryInOrder
		s.Undiscovered = other.Undiscovered
	}
	s.Searched = append(s.Searched, other.Searched...)
	s.Selected = append(s.Selected, other.Selected...)
	s.NotServed = append(s.NotServed, other.NotServed...)
	s.Schemas = append(s.Schemas, other.Schemas...)
	s.Unread = slices.DeleteFunc(append(s.Unread, other.Unread...), func(unread api.Unread) bool {
		return slices.Contains(s.Searched, unread.What)
	})
	s.Namespaces = append(s.Namespaces, other.Namespaces...)
	s.Dependents = joined(s.Dependents, other.Dependents)
	s.Tracked = joined(s.Tracked, other.Tracked)
	return nil
}

func joined[T any](earlier, later map[string]T) map[string]T {
	all := maps.Collect(maps.All(earlier))
	maps.Copy(all, later)
	return all
}

// A Selection is the objects of a collection that match some selectors.
type Selection struct {
	Of     api.Ref `json:"of"`
	Labels string  `json:"labels,omitempty"`
	Fields string  `json:"fields,omitempty"`
}

// NearestVersion returns one of the simulated versions, which are in order, and a warning if it is not the actual one.
func NearestVersion(actual string, simulated []string) (nearest, warning string) {
	nearest = simulated[0]
	parsed, err := utilversion.ParseMajorMinor(actual)
	for _, candidate := range simulated {
		if err == nil && parsed.AtLeast(utilversion.MustParseMajorMinor(candidate)) {
			nearest = candidate
		}
	}
	if err != nil || parsed.String() != nearest {
		warning = fmt.Sprintf("the cluster runs Kubernetes %s, which is not simulated: the rules of %s are used",
			actual, nearest)
	}
	return nearest, warning
}
