package readthrough

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/internal/apihttp"
	"github.com/ssa-sim/ssa-sim/internal/dump"
	"github.com/ssa-sim/ssa-sim/internal/helmrelease"
	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
	"github.com/ssa-sim/ssa-sim/internal/mergeschema"
	"github.com/ssa-sim/ssa-sim/internal/secret"
	"github.com/ssa-sim/ssa-sim/internal/unchecked"
	"github.com/ssa-sim/ssa-sim/sim"
)

// A Source is a sim.Source that knows what it has failed to read. It is safe for concurrent use.
type Source struct {
	origin Origin
	// isRedacted is set if the origin is a redacted dump.
	isRedacted bool
	// reading counts the reads that are under way. keptWaiting is set once a client has hung up during one.
	reading     atomic.Int64
	keptWaiting atomic.Bool
	// served has the cluster's resources by kind, the preferred version first.
	served map[schema.GroupKind][]metav1.APIResource

	// Unchecked has what the simulator went on without.
	Unchecked unchecked.List

	mu sync.Mutex
	// originals has each object as the cluster has it.
	originals map[api.Key]api.Object
	// unread has the optional reads that failed, and unknown the reasons why the run proves nothing.
	unread  map[api.Key]api.Unread
	unknown []error
}

// NewSource returns a source for an origin whose Survey has discovery.
func NewSource(origin Origin) *Source {
	s := &Source{
		origin:     origin,
		isRedacted: origin.Survey().Redacted,
		served:     map[schema.GroupKind][]metav1.APIResource{},
		originals:  map[api.Key]api.Object{},
		unread:     map[api.Key]api.Unread{},
	}
	for _, list := range origin.Survey().Discovery {
		for _, resource := range list.APIResources {
			resource.Group = apihttp.VersionOf(list).Group
			resource.Version = apihttp.VersionOf(list).Version
			if kind := apihttp.KindOf(resource).GroupKind(); !strings.Contains(resource.Name, "/") {
				s.served[kind] = append(s.served[kind], resource)
			}
		}
	}
	return s
}

// resourceFor returns the cluster's resource for a kind, in that version if it has it.
func (s *Source) resourceFor(gvk schema.GroupVersionKind) (metav1.APIResource, bool) {
	versions := s.served[gvk.GroupKind()]
	if versions == nil {
		return metav1.APIResource{}, false
	}
	same := slices.IndexFunc(versions, func(r metav1.APIResource) bool { return r.Version == gvk.Version })
	return versions[max(same, 0)], true
}

type optionalKey struct{}

// Optional returns a context whose reads may fail without making the run's result unknown.
func Optional(ctx context.Context) context.Context {
	return context.WithValue(ctx, optionalKey{}, true)
}

// Read implements sim.Source.
func (s *Source) Read(ctx context.Context, query sim.Query) ([]*unstructured.Unstructured, error) {
	resource, isServed := s.resourceFor(query.Kind)
	if !isServed {
		return nil, nil
	}
	selection := dump.Selection{
		Of:     api.NewRef(apihttp.KindOf(resource), query.Namespace, query.Name),
		Labels: query.LabelSelector,
		Fields: query.FieldSelector,
	}
	found, err := s.read(ctx, selection)
	switch {
	case query.Optional || ctx.Value(optionalKey{}) != nil:
		return s.orAssumed(selection.Of, found, err)
	case err != nil:
		return nil, s.failToRead(err)
	}
	return s.keep(found), nil
}

func (s *Source) read(ctx context.Context, selection dump.Selection) ([]api.Object, error) {
	s.reading.Add(1)
	defer s.reading.Add(-1)
	// An answer is kept for all who ask, so it must not depend on the first of them waiting for it.
	return s.origin.Read(context.WithoutCancel(ctx), selection)
}

// orAssumed stands in for a namespace or a service account that could not be read, since without them admission
// would refuse everything. It also does the work of the controller that gives each namespace an account.
func (s *Source) orAssumed(ref api.Ref, found []api.Object, err error) ([]*unstructured.Unstructured, error) {
	if err != nil && !api.IsUnread(err) {
		return nil, s.failToRead(err)
	}
	var unread api.Unread
	isUnread := errors.As(err, &unread)
	if isUnread {
		s.Unchecked.Add("what could not be read ("+cmp.Or(unread.Reason, "not in the dump")+")", ref.String())
		s.mu.Lock()
		s.unread[ref.Key()] = unread
		s.mu.Unlock()
	}
	isAccount := ref.At("", "") == dump.ServiceAccountOf(nil).At("", "")
	isNeeded := ref.Name != "" && (ref.IsNamespace() || isAccount)
	if isNeeded && isUnread || isAccount && ref.Name == "default" && len(found) == 0 {
		assumed := jsonvalue.With(ref.Stub(), api.AssumedUID, "metadata", "uid")
		return []*unstructured.Unstructured{api.Wrap(assumed)}, nil
	}
	return s.keep(found), err
}

func (s *Source) keep(found []api.Object) (objects []*unstructured.Unstructured) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, object := range found {
		ref := api.RefTo(object)
		if s.originals[ref.Key()] == nil {
			s.originals[ref.Key()] = object
		}
		if dump.IsPolicy(ref) {
			text, _ := json.Marshal(object) // It was decoded from JSON.
			s.Unchecked.AddPolicy(ref, text)
		}
		if s.HasStandIns(object) {
			s.Unchecked.Add("the values of Secrets, which are stand-ins in the redacted dump", "")
		}
		objects = append(objects, api.Wrap(object))
	}
	return objects
}

// IsRedacted reports a redacted dump.
func (s *Source) IsRedacted() bool { return s.isRedacted }

// HasStandIns reports an object that has values of a redacted dump in place of the cluster's.
func (s *Source) HasStandIns(object api.Object) bool {
	return s.isRedacted && secret.HasStandIns(object)
}

// Describe implements sim.Source.
func (s *Source) Describe(ctx context.Context, kind schema.GroupKind) ([]*unstructured.Unstructured, error) {
	resource, isServed := s.resourceFor(kind.WithVersion(""))
	if !isServed {
		return nil, nil
	}
	documents, err := s.origin.Describe(context.WithoutCancel(ctx), apihttp.KindOf(resource))
	switch {
	case err != nil:
		return nil, s.failToRead(err)
	case len(documents) == 0:
		return nil, nil
	case mergeschema.IsCRD(documents[0]):
		return s.keep(documents), nil
	case jsonvalue.At(documents[0], "info", "title") != apihttp.CustomResourcesTitle:
		return nil, nil // An aggregated API has a server of its own, with rules that nothing describes.
	}
	var described []*unstructured.Unstructured
	for _, document := range documents {
		described = append(described, api.Wrap(document))
	}
	return described, nil
}

// Dependents implements sim.Source.
func (s *Source) Dependents(
	ctx context.Context, owner *unstructured.Unstructured,
) (dependents []*unstructured.Unstructured, err error) {
	original := s.Original(api.RefTo(owner.Object))
	// Helm drops old records at most upgrades, and they own nothing.
	if api.Metadata(original, "uid") != string(owner.GetUID()) || helmrelease.IsRecord(original) {
		return nil, nil
	}
	refs, err := s.origin.Dependents(context.WithoutCancel(ctx), original)
	if err != nil {
		return nil, s.failToRead(err)
	}
	for _, ref := range refs {
		dependents = append(dependents, api.Wrap(ref.Stub()))
	}
	return dependents, nil
}

// Original returns an object as the cluster has it, or nil if it has none or was not asked.
func (s *Source) Original(ref api.Ref) api.Object {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.originals[ref.Key()]
}

// Originals returns all that has been read.
func (s *Source) Originals() []api.Object {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Collect(maps.Values(s.originals))
}

// Serves reports whether the cluster has a kind in that very version.
func (s *Source) Serves(kind api.Ref) bool {
	resource, isServed := s.resourceFor(kind.GVK())
	return isServed && resource.Version == kind.GVK().Version
}
