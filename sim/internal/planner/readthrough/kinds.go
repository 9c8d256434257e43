package readthrough

import (
	"cmp"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/version"

	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
	"github.com/ssa-sim/ssa-sim/internal/mergeschema"
	"github.com/ssa-sim/ssa-sim/sim"
	"github.com/ssa-sim/ssa-sim/sim/internal/apihttp"
)

// kinds has a cluster's resources by kind, the preferred version first. Group and Version are set.
type kinds struct {
	byKind map[schema.GroupKind][]metav1.APIResource
	// isComplete is set if they come from the cluster's discovery. Otherwise it may serve more.
	isComplete bool
}

func (k kinds) add(resource metav1.APIResource) {
	kind := apihttp.KindOf(resource).GroupKind()
	k.byKind[kind] = append(k.byKind[kind], resource)
}

func (k kinds) addLists(lists []metav1.APIResourceList) {
	for _, list := range lists {
		for _, resource := range list.APIResources {
			resource.Group = apihttp.VersionOf(list).Group
			resource.Version = apihttp.VersionOf(list).Version
			if !strings.Contains(resource.Name, "/") {
				k.add(resource)
			}
		}
	}
}

// addCRD only reads the names, since a dump may have hundreds of CRDs that are not worth compiling.
func (k kinds) addCRD(crd api.Object) {
	delete(k.byKind, mergeschema.DefinedKind(crd))
	for _, kind := range mergeschema.ServedKinds(crd) {
		k.add(metav1.APIResource{
			Name:       jsonvalue.TextAt(crd, "spec", "names", "plural"),
			Group:      kind.Group,
			Version:    kind.Version,
			Kind:       kind.Kind,
			Namespaced: jsonvalue.At(crd, "spec", "scope") != "Cluster",
		})
	}
}

// resourceFor returns the resource of a kind, in that version if there is one.
func (k kinds) resourceFor(gvk schema.GroupVersionKind) (metav1.APIResource, bool) {
	versions := k.byKind[gvk.GroupKind()]
	if versions == nil {
		return metav1.APIResource{}, false
	}
	same := slices.IndexFunc(versions, func(r metav1.APIResource) bool { return r.Version == gvk.Version })
	return versions[max(same, 0)], true
}

// learnKinds takes a dump without discovery to serve the built-in kinds, and those of its CRDs and of the schemas.
func (s *Source) learnKinds() error {
	s.kinds = kinds{byKind: map[schema.GroupKind][]metav1.APIResource{}, isComplete: s.survey.Discovery != nil}
	if s.survey.DiscoveryInOrder {
		s.kinds.addLists(s.survey.Discovery)
		return nil
	}
	known, err := s.simulatorWith(s.cluster.dump.SchemaDocuments())
	if err != nil {
		return err
	}
	if s.kinds.isComplete {
		s.survey.Discovery = inUsualOrder(s.survey.Discovery, known.Discovery())
		s.kinds.addLists(s.survey.Discovery)
		return nil
	}
	s.kinds.addLists(known.Discovery())
	for entry := range s.cluster.dump.Select(api.CRDRef(""), labels.Everything()) {
		s.kinds.addCRD(entry.Object())
	}
	return nil
}

func (s *Source) simulatorWith(schemas [][]byte) (*sim.Simulator, error) {
	return sim.New(sim.Options{
		KubernetesVersion: s.survey.KubernetesVersion,
		Schemas:           slices.Concat(s.options.Schemas, schemas),
	})
}

// discovery returns the cluster's, or makes one for a dump that lacks it.
func (s *Source) discovery() ([]metav1.APIResourceList, error) {
	if s.kinds.isComplete {
		return s.survey.Discovery, nil
	}
	schemas := s.cluster.dump.SchemaDocuments()
	for crd := range s.cluster.dump.Select(api.CRDRef(""), labels.Everything()) {
		schemas = append(schemas, crd.Document.JSON)
	}
	simulator, err := s.simulatorWith(schemas)
	if err != nil {
		return nil, err
	}
	return simulator.Discovery(), nil
}

// inUsualOrder sorts the discovery of an older dump as a server does: the built-in groups in their own order, then the
// others by name, and in each group the most stable version first.
func inUsualOrder(lists, builtIn []metav1.APIResourceList) []metav1.APIResourceList {
	rank := func(group string) uint {
		isOfGroup := func(list metav1.APIResourceList) bool { return apihttp.VersionOf(list).Group == group }
		return uint(slices.IndexFunc(builtIn, isOfGroup)) // The -1 of another group comes last.
	}
	return slices.SortedFunc(slices.Values(lists), func(first, second metav1.APIResourceList) int {
		a, b := apihttp.VersionOf(first), apihttp.VersionOf(second)
		return cmp.Or(
			cmp.Compare(rank(a.Group), rank(b.Group)),
			strings.Compare(a.Group, b.Group),
			version.CompareKubeAwareVersionStrings(b.Version, a.Version),
		)
	})
}

// HasVersion reports whether a kind is known in that very version. Nothing is known of a custom kind whose CRD a dump
// lacks, or of an API that the cluster could not describe.
func (s *Source) HasVersion(gvk schema.GroupVersionKind) (has, known bool) {
	resource, hasKind := s.kinds.resourceFor(gvk)
	if hasKind && resource.Version == gvk.Version {
		return true, true
	}
	if s.kinds.isComplete {
		return false, !slices.Contains(s.survey.Undiscovered, gvk.GroupVersion().String())
	}
	mayBeCustom := strings.Contains(gvk.Group, ".")
	return false, hasKind || !mayBeCustom
}

// Serves is false only if the cluster is known to lack a kind in a version.
func (s *Source) Serves(gvk schema.GroupVersionKind) bool {
	if !s.kinds.isComplete && s.cluster.dump.RecordsEveryRead() {
		return !s.cluster.dump.IsKnownUnserved(gvk) // The cluster may serve more than is simulated.
	}
	has, known := s.HasVersion(gvk)
	return has || !known
}
