// Package builtin makes the built-in kinds of a release, around upstream's storages. Those bring each kind's defaults,
// preparation, validation, warnings, deletion, subresources and tables.
package builtin

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"sync"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	kubeversion "k8s.io/apimachinery/pkg/version"
	apiadmission "k8s.io/apiserver/pkg/admission"
	"k8s.io/apiserver/pkg/endpoints/deprecation"
	apirest "k8s.io/apiserver/pkg/registry/rest"
	serverstorage "k8s.io/apiserver/pkg/server/storage"
	"k8s.io/kubernetes/pkg/api/legacyscheme"

	"github.com/ssa-sim/ssa-sim/internal/mergeschema"
	"github.com/ssa-sim/ssa-sim/sim/internal/apiserver/registry"
	"github.com/ssa-sim/ssa-sim/sim/internal/apiserver/release"
	"github.com/ssa-sim/ssa-sim/sim/internal/apiserver/storage"
)

// A Catalog has the kinds of one release. All simulators of that release share it. It is a registry.BuiltIn.
type Catalog struct {
	release   *release.Release
	resources []mergeschema.Resource

	kinds    sync.Map // GroupVersionKind to *registry.Kind
	groups   sync.Map // a group's name to a func() (Storages, error)
	backends sync.Map // GroupResource to *storage.Backend
}

var catalogs sync.Map // *release.Release to a func() *Catalog

// Of returns the catalog of a release.
func Of(from *release.Release) *Catalog {
	known, _ := catalogs.LoadOrStore(from, sync.OnceValue(func() *Catalog {
		c := &Catalog{release: from}
		c.resources = slices.DeleteFunc(from.Schemas().Resources(), func(r mergeschema.Resource) bool {
			return r.Plural == "" || strings.ContainsAny(r.Version, "ab") && !c.hasPrerelease(r)
		})
		return c
	}))
	return known.(func() *Catalog)()
}

// hasPrerelease reports whether the release has an alpha or a beta API, and the feature gate that it needs.
func (c *Catalog) hasPrerelease(r mergeschema.Resource) bool {
	object, _ := SchemeOf(r.Group).New(r.GVK()) // Its schema was made from this type.
	if lifecycle, ok := object.(interface{ APILifecycleRemoved() (major, minor int) }); ok {
		if _, minor := lifecycle.APILifecycleRemoved(); uint(minor) <= c.release.Minor {
			return false
		}
	}
	defer c.release.Hold()()
	storages, _ := c.storagesOfGroup(r.Group) // A group whose storages fail serves nothing.
	return introduced(r.GVK()) <= c.release.Minor && storages[r.Version][r.Plural] != nil
}

// lacks reports a resource that has a schema, and is not served.
func (c *Catalog) lacks(gvk schema.GroupVersionKind) bool {
	described, _ := c.release.Schemas().Resource(gvk)
	return described.Plural != "" && !slices.ContainsFunc(c.resources, func(r mergeschema.Resource) bool {
		return r.GVK() == gvk
	})
}

// Resources lists the kinds that are served. The result must not be changed.
func (c *Catalog) Resources() []mergeschema.Resource { return c.resources }

// Schemas returns those of the kinds.
func (c *Catalog) Schemas() *mergeschema.Catalog { return c.release.Schemas() }

// Rank returns a group's place in discovery. The groups that are not built in come last.
func (*Catalog) Rank(group string) int { return rank(group) }

// introduced returns the minor version that first served a kind.
func introduced(gvk schema.GroupVersionKind) uint {
	object, _ := SchemeOf(gvk.Group).New(gvk) // Without a Go type, it is nil.
	if lifecycle, ok := object.(interface{ APILifecycleIntroduced() (major, minor int) }); ok {
		_, minor := lifecycle.APILifecycleIntroduced()
		return uint(minor)
	}
	return 0
}

// WhyUnserved explains a kind that Kubernetes has removed or not yet introduced, and names what to use.
func (c *Catalog) WhyUnserved(gvk schema.GroupVersionKind) string {
	const removedGroup = "extensions"
	if !HasGroup(gvk.Group) && gvk.Group != removedGroup {
		return ""
	}
	if gvk.Kind == "PodSecurityPolicy" {
		return "Kubernetes 1.25 removed it: use Pod Security Admission, by labelling namespaces"
	}
	for _, r := range slices.Backward(c.resources) {
		if r.Kind == gvk.Kind && (r.Group == gvk.Group || gvk.Group == removedGroup) {
			return fmt.Sprintf("Kubernetes %v does not serve that version: use %v", c.release, r.GVK().GroupVersion())
		}
	}
	if minor := introduced(gvk); minor > c.release.Minor {
		return fmt.Sprintf("it came with Kubernetes 1.%d, and %v is simulated", minor, c.release)
	}
	return ""
}

// Kind returns nil for a kind that the release lacks.
func (c *Catalog) Kind(gvk schema.GroupVersionKind) *registry.Kind {
	if known, ok := c.kinds.Load(gvk); ok {
		return known.(*registry.Kind)
	}
	t, err := c.release.Schemas().Type(gvk)
	if err != nil || c.lacks(gvk) {
		return nil
	}
	zero, err := SchemeOf(gvk.Group).New(gvk)
	if err != nil {
		return nil
	}
	zero.GetObjectKind().SetGroupVersionKind(gvk)
	known, _ := c.kinds.LoadOrStore(gvk, c.newKind(t, zero))
	return known.(*registry.Kind)
}

func (c *Catalog) newKind(t *mergeschema.Type, zero runtime.Object) *registry.Kind {
	gvk := t.GVK()
	resource, _ := t.Catalog().Resource(gvk)
	codec := &codec{t: t, scheme: SchemeOf(gvk.Group), hub: internalVersion, release: c.release}
	k := &registry.Kind{Resource: resource, Type: t, Codec: codec, Stored: storedAs(resource)}
	if deprecation.IsDeprecated(zero, 1, int(c.release.Minor)) {
		k.Deprecation = deprecation.WarningMessage(zero)
	}
	k.Empty, _ = codec.toJSON(nil, zero, nil) // A zero value always encodes.
	k.FieldLabel = func(label, value string) (string, string, error) {
		return codec.scheme.ConvertFieldLabel(gvk, label, value)
	}
	k.Storages = sync.OnceValues(func() (*registry.Storages, error) { return c.storagesOf(k) })
	k.Scheme = sync.OnceValue(func() apiadmission.ObjectInterfaces { return c.objectInterfaces(k, codec.scheme) })
	k.Decorate = decoratorOf(k)
	return k
}

// VersionedScale is Scale as a custom resource's storage takes it, with no internal version.
func (c *Catalog) VersionedScale() *registry.Kind {
	scale := *c.Kind(registry.ScaleKind)
	scale.Codec = &codec{
		t:       scale.Type,
		scheme:  legacyscheme.Scheme,
		hub:     scale.GVK().GroupVersion(),
		release: c.release,
	}
	return &scale
}

// storedAs knows that the Events of two groups are the same objects.
func storedAs(resource mergeschema.Resource) schema.GroupResource {
	if resource.Group == "events.k8s.io" {
		return corev1.Resource(resource.Plural)
	}
	return schema.GroupResource{Group: resource.Group, Resource: resource.Plural}
}

// versionsOf returns the served kinds that share a stored resource, the one that is stored first.
func (c *Catalog) versionsOf(stored schema.GroupResource) (versions []*registry.Kind) {
	for _, resource := range c.resources {
		if storedAs(resource) == stored {
			versions = append(versions, c.Kind(resource.GVK()))
		}
	}
	slices.SortStableFunc(versions, func(a, b *registry.Kind) int {
		return kubeversion.CompareKubeAwareVersionStrings(b.Resource.Version, a.Resource.Version)
	})
	return versions
}

// storagesOfGroup makes those of a group when one of its kinds is first used.
func (c *Catalog) storagesOfGroup(group string) (Storages, error) {
	build, _ := c.groups.LoadOrStore(group, sync.OnceValues(func() (Storages, error) {
		enabled := serverstorage.NewResourceConfig()
		for _, r := range c.release.Schemas().Resources() {
			enabled.EnableResources(r.GVK().GroupVersion().WithResource(r.Plural))
		}
		return NewStorages(group, enabled, storage.Options{
			Codec: func(resource schema.GroupResource) storage.Codec { return c.versionsOf(resource)[0].Codec },
			Made: func(resource schema.GroupResource, made *storage.Backend) {
				c.backends.LoadOrStore(resource, made)
			},
		})
	}))
	return build.(func() (Storages, error))()
}

func (c *Catalog) storagesOf(k *registry.Kind) (*registry.Storages, error) {
	ofGroup, err := c.storagesOfGroup(k.Resource.Group)
	if err != nil {
		return nil, err
	}
	storages := &registry.Storages{Endpoints: map[string]*registry.Endpoint{}}
	if backend, ok := c.backends.Load(k.Stored); ok {
		storages.Backend = backend.(*storage.Backend)
	}
	for path, s := range ofGroup[k.Resource.Version] {
		plural, subresource, _ := strings.Cut(path, "/")
		cameLater := subresource == registry.Status && !k.Resource.Status
		if plural == k.Resource.Plural && !cameLater {
			storages.Endpoints[subresource] = registry.NewEndpoint(s, c.bodyOf(k, s))
		}
	}
	if fields, differs := c.release.Quirks.StatusResets[k.Resource.Plural]; differs {
		storages.Endpoints[registry.Status].ResetFields = registry.Resetting([]string{k.Type.APIVersion()}, fields...)
	}
	return storages, nil
}

func (c *Catalog) bodyOf(k *registry.Kind, s apirest.Storage) *registry.Kind {
	if gvk := KindOf(s, k.GVK().GroupVersion()); gvk != k.GVK() {
		return c.Kind(gvk)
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

func (c *Catalog) objectInterfaces(k *registry.Kind, scheme *runtime.Scheme) apiadmission.ObjectInterfaces {
	return &apiadmission.RuntimeObjectInterfaces{
		ObjectCreater:            scheme,
		ObjectTyper:              scheme,
		ObjectDefaulter:          scheme,
		ObjectConvertor:          scheme,
		EquivalentResourceMapper: registry.Equivalents(c.versionsOf(k.Stored)),
	}
}
