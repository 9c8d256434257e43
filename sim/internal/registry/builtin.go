package registry

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	kubeversion "k8s.io/apimachinery/pkg/version"
	apiadmission "k8s.io/apiserver/pkg/admission"
	"k8s.io/apiserver/pkg/endpoints/deprecation"
	apirest "k8s.io/apiserver/pkg/registry/rest"
	serverstorage "k8s.io/apiserver/pkg/server/storage"

	"github.com/ssa-sim/ssa-sim/internal/mergeschema"
	"github.com/ssa-sim/ssa-sim/sim/internal/release"
	"github.com/ssa-sim/ssa-sim/sim/internal/storage"
)

// builtIn has the kinds of one release. All simulators of that release share it.
type builtIn struct {
	release   *release.Release
	resources func() []mergeschema.Resource

	kinds    sync.Map // GroupVersionKind to *Kind
	groups   sync.Map // a group's name to a func() (Storages, error)
	backends sync.Map // GroupResource to *storage.Backend
}

var builtIns sync.Map // *release.Release to *builtIn

func builtInOf(from *release.Release) *builtIn {
	b := &builtIn{release: from}
	b.resources = sync.OnceValue(func() []mergeschema.Resource {
		return slices.DeleteFunc(from.Schemas().Resources(), func(r mergeschema.Resource) bool { return r.Plural == "" || b.introduced(r.GVK()) > from.Minor })
	})
	known, _ := builtIns.LoadOrStore(from, b)
	return known.(*builtIn)
}

// introduced returns the minor version that first served a kind.
func (b *builtIn) introduced(gvk schema.GroupVersionKind) uint {
	object, _ := SchemeOf(gvk.Group).New(gvk) // Without a Go type, it is nil.
	if lifecycle, ok := object.(interface{ APILifecycleIntroduced() (major, minor int) }); ok {
		_, minor := lifecycle.APILifecycleIntroduced()
		return uint(minor)
	}
	return 0
}

// whyUnserved explains a kind that Kubernetes has removed or not yet introduced, and names what to use.
func (b *builtIn) whyUnserved(gvk schema.GroupVersionKind) string {
	switch _, builtIn := Rank(gvk.Group); {
	case !builtIn && gvk.Group != "extensions":
		return ""
	case gvk.Kind == "PodSecurityPolicy":
		return "Kubernetes 1.25 removed it: use Pod Security Admission, by labelling namespaces"
	}
	var versions []string
	for _, r := range b.resources() {
		if r.Kind == gvk.Kind && (r.Group == gvk.Group || gvk.Group == "extensions") {
			versions = append(versions, r.GVK().GroupVersion().String())
		}
	}
	if versions != nil {
		return fmt.Sprintf("Kubernetes %v does not serve that version: use %s", b.release, versions[len(versions)-1])
	}
	if minor := b.introduced(gvk); minor > b.release.Minor {
		return fmt.Sprintf("it came with Kubernetes 1.%d, and %v is simulated", minor, b.release)
	}
	return ""
}

// kind returns nil for one that the release lacks.
func (b *builtIn) kind(gvk schema.GroupVersionKind) *Kind {
	if known, ok := b.kinds.Load(gvk); ok {
		return known.(*Kind)
	}
	t, err := b.release.Schemas().Type(gvk)
	if err != nil || b.introduced(gvk) > b.release.Minor {
		return nil
	}
	resource, _ := t.Catalog().Resource(gvk)
	codec := &builtInCodec{t: t, scheme: SchemeOf(gvk.Group), hub: schema.GroupVersion{Group: storedAs(schema.GroupResource{Group: gvk.Group}).Group, Version: runtime.APIVersionInternal}}
	k := &Kind{Resource: resource, Type: t, Codec: codec, Stored: storedAs(gvk.GroupVersion().WithResource(resource.Plural).GroupResource())}
	zero, err := codec.scheme.New(gvk)
	if err != nil {
		return nil
	}
	zero.GetObjectKind().SetGroupVersionKind(gvk)
	if deprecation.IsDeprecated(zero, 1, int(b.release.Minor)) {
		k.Deprecation = deprecation.WarningMessage(zero)
	}
	k.Empty, _ = codec.toJSON(nil, zero, nil) // A zero value always encodes.
	k.FieldLabel = func(label, value string) (string, string, error) {
		return codec.scheme.ConvertFieldLabel(gvk, label, value)
	}
	k.served = sync.OnceValues(func() (*served, error) { return b.serve(k) })
	k.Scheme = sync.OnceValue(func() apiadmission.ObjectInterfaces { return b.objectInterfaces(k, codec.scheme) })
	k.decorate = decoratorOf(k)
	known, _ := b.kinds.LoadOrStore(gvk, k)
	return known.(*Kind)
}

// storedAs knows that the Events of two groups are the same objects.
func storedAs(resource schema.GroupResource) schema.GroupResource {
	if resource.Group == "events.k8s.io" {
		resource.Group = ""
	}
	return resource
}

// versionsOf returns the served kinds that share a stored resource, the one that is stored first.
func (b *builtIn) versionsOf(stored schema.GroupResource) []mergeschema.Resource {
	versions := slices.DeleteFunc(slices.Clone(b.resources()), func(r mergeschema.Resource) bool {
		return storedAs(schema.GroupResource{Group: r.Group, Resource: r.Plural}) != stored
	})
	slices.SortStableFunc(versions, func(a, b mergeschema.Resource) int {
		return kubeversion.CompareKubeAwareVersionStrings(b.Version, a.Version)
	})
	return versions
}

func (b *builtIn) options() storage.Options {
	return storage.Options{
		Codec: func(resource schema.GroupResource) storage.Codec {
			return b.kind(b.versionsOf(resource)[0].GVK()).Codec.(*builtInCodec)
		},
		Made: func(resource schema.GroupResource, backend *storage.Backend) {
			b.backends.LoadOrStore(resource, backend)
		},
	}
}

func (b *builtIn) serve(k *Kind) (*served, error) {
	build, _ := b.groups.LoadOrStore(k.Resource.Group, sync.OnceValues(func() (Storages, error) {
		enabled := serverstorage.NewResourceConfig()
		for _, r := range b.resources() {
			enabled.EnableResources(r.GVK().GroupVersion().WithResource(r.Plural))
		}
		return NewStorages(k.Resource.Group, enabled, b.options())
	}))
	storages, err := build.(func() (Storages, error))()
	if err != nil {
		return nil, err
	}
	s := &served{endpoints: map[string]*Endpoint{}}
	if backend, ok := b.backends.Load(k.Stored); ok {
		s.backend = backend.(*storage.Backend)
	}
	for path, upstream := range storages[k.Resource.Version] {
		if plural, subresource, _ := strings.Cut(path, "/"); plural == k.Resource.Plural && (subresource != Status || k.Resource.Status) {
			s.endpoints[subresource] = newEndpoint(upstream, b.bodyOf(k, upstream))
		}
	}
	return s, nil
}

func (b *builtIn) bodyOf(k *Kind, s apirest.Storage) *Kind {
	if gvk := KindOf(s, k.GVK().GroupVersion()); gvk != k.GVK() {
		return b.kind(gvk)
	}
	return nil
}

// KindOf returns what a storage takes in a version of its group, as endpoints.GetResourceKind does.
func KindOf(s apirest.Storage, version schema.GroupVersion) schema.GroupVersionKind {
	if provider, ok := s.(apirest.GroupVersionKindProvider); ok {
		return provider.GroupVersionKind(version)
	}
	return version.WithKind(reflect.TypeOf(s.New()).Elem().Name())
}

func (b *builtIn) objectInterfaces(k *Kind, scheme *runtime.Scheme) apiadmission.ObjectInterfaces {
	var kinds []*Kind
	for _, version := range b.versionsOf(k.Stored) {
		kinds = append(kinds, b.kind(version.GVK()))
	}
	return &apiadmission.RuntimeObjectInterfaces{
		ObjectCreater: scheme, ObjectTyper: scheme, ObjectDefaulter: scheme, ObjectConvertor: scheme, EquivalentResourceMapper: equivalents(kinds),
	}
}

// equivalents tells admission that a rule for one version of a resource may cover the others.
func equivalents(versions []*Kind) runtime.EquivalentResourceMapper {
	mapper := runtime.NewEquivalentResourceRegistryWithIdentity(func(resource schema.GroupResource) string { return storedAs(resource).String() })
	for _, version := range versions {
		endpoints, _ := version.Endpoints() // A request has reported any failure.
		for subresource, endpoint := range endpoints {
			mapper.RegisterKindFor(version.GVR(), subresource, cmp.Or(endpoint.Body, version).GVK())
		}
	}
	return mapper
}
