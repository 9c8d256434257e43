package readthrough

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"sync"
	"sync/atomic"

	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/ssa-sim/ssa-sim/escape"
	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/internal/helmrelease"
	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
	"github.com/ssa-sim/ssa-sim/internal/mergeschema"
	"github.com/ssa-sim/ssa-sim/sim"
	"github.com/ssa-sim/ssa-sim/sim/internal/apihttp"
	"github.com/ssa-sim/ssa-sim/sim/internal/planner/apiclient"
	"github.com/ssa-sim/ssa-sim/sim/internal/planner/dump"
	"github.com/ssa-sim/ssa-sim/sim/internal/planner/unchecked"
)

// A Source is a sim.Source that knows what it has failed to read. It is safe for concurrent use.
type Source struct {
	cluster *Cluster
	options Options
	origin  origin
	// survey is the cluster's at the start, with the version that is simulated.
	survey dump.Survey
	kinds  kinds
	// reading counts the reads that are under way. keptWaiting is set once a client has hung up during one.
	reading     atomic.Int64
	keptWaiting atomic.Bool

	// Unchecked has what the simulator went on without.
	Unchecked unchecked.List

	mu sync.Mutex
	// originals has each object that was read.
	originals map[api.Key]*original
	// parameters has the kinds that the cluster's policies read.
	parameters sets.Set[schema.GroupKind]
	// unread has the optional reads that failed, and unknown the reasons why the run proves nothing, by their text.
	unread  map[api.Key]api.Unread
	unknown map[string]error
	// hidden has what the run may not read, and has been told does not exist.
	hidden map[api.Key]error
}

// Options add to what a cluster says.
type Options struct {
	// KubernetesVersion, if set, is simulated in place of the cluster's.
	KubernetesVersion string
	// Schemas describe the kinds that the cluster does not.
	Schemas [][]byte
	// ApplySet is the [RESOURCE/]NAME of the plan's parent, or "".
	ApplySet string
	// KnowsDeployer is set if the requests have their true user.
	KnowsDeployer bool
	// Manifest, if set, returns the manifest of an object, or nil. A redacted Secret is taken to have its values.
	Manifest func(api.Ref) api.Object
}

// NewSource returns a source that has read no object yet.
func NewSource(cluster *Cluster, options Options) (*Source, error) {
	s := &Source{
		cluster:    cluster,
		options:    options,
		origin:     cluster.reader,
		survey:     cluster.survey(),
		originals:  map[api.Key]*original{},
		parameters: sets.New[schema.GroupKind](),
		unread:     map[api.Key]api.Unread{},
		hidden:     map[api.Key]error{},
		unknown:    map[string]error{},
	}
	s.survey.KubernetesVersion = cmp.Or(options.KubernetesVersion, s.survey.KubernetesVersion)
	if cluster.dump != nil {
		parent := options.ApplySet[strings.LastIndex(options.ApplySet, "/")+1:]
		s.origin = offline{dump: cluster.dump, survey: s.survey, applySet: parent, unchecked: &s.Unchecked}
	}
	return s, s.learnKinds()
}

// SimulatorOptions returns those of a stock simulator that stands in for the cluster.
func (s *Source) SimulatorOptions() sim.Options {
	options := sim.Options{
		KubernetesVersion:    s.survey.KubernetesVersion,
		Schemas:              s.options.Schemas,
		Syntax:               escape.Syntax{Mode: escape.Off},
		Source:               s,
		ShareResults:         true,
		UnknownServiceRanges: true,
		GarbageCollection:    true,
	}
	if !s.IsFromKubectl() { // Such a dump need not have what these would ask for.
		options.RequireNamespaces = true
		options.AdmissionPlugins = sim.OptionalAdmissionPlugins()
	}
	return withFeatures(options, s.survey.Discovery)
}

// IsFromKubectl reports a dump that does not say what was looked for. What it lacks is new.
func (s *Source) IsFromKubectl() bool { return s.cluster.dump != nil && s.cluster.dump.Survey == nil }

// HasDiscovery is false for a dump that was not taken for a command.
func (s *Source) HasDiscovery() bool { return s.kinds.isComplete }

type (
	optionalKey struct{}
	trialKey    struct{}
)

// Optional returns a context whose reads may be forbidden without making the run's result unknown.
func Optional(ctx context.Context) context.Context {
	return context.WithValue(ctx, optionalKey{}, true)
}

// Trial returns the context of an experiment on a fork. What that cannot read does not touch the run.
func Trial(ctx context.Context) context.Context { return context.WithValue(ctx, trialKey{}, true) }

// IsTrial reports such a context.
func IsTrial(ctx context.Context) bool { return ctx.Value(trialKey{}) != nil }

// kindToRead returns the version in which to ask for a kind, and false if the cluster is known to lack the kind.
func (s *Source) kindToRead(gvk schema.GroupVersionKind) (schema.GroupVersionKind, bool) {
	if resource, isServed := s.kinds.resourceFor(gvk); isServed {
		return apihttp.KindOf(resource), true
	}
	return gvk, !s.kinds.isComplete
}

// Read implements sim.Source.
func (s *Source) Read(ctx context.Context, query sim.Query) ([]*unstructured.Unstructured, error) {
	kind, isServed := s.kindToRead(query.Kind)
	if !isServed {
		return nil, nil
	}
	ref := api.NewRef(kind, query.Namespace, query.Name)
	isOptional := query.Optional || ctx.Value(optionalKey{}) != nil
	if isOptional {
		ctx = apiclient.ForPlanner(ctx)
	}
	found, err := s.read(ctx, dump.Selection{Of: ref, Labels: query.LabelSelector, Fields: query.FieldSelector})
	if query.LabelSelector != "" {
		s.readReleaseAhead(ctx, found)
	}
	switch {
	case s.IsFromKubectl() && len(found) == 0 && (err == nil || api.IsUnread(err)):
		return nil, s.lacking(ref, isOptional)
	case isOptional:
		return s.orAssumed(ctx, ref, found, err)
	case err != nil:
		return nil, s.hide(ctx, ref, err)
	}
	return s.keep(found), nil
}

func (s *Source) read(ctx context.Context, selection dump.Selection) ([]api.Object, error) {
	s.reading.Add(1)
	defer s.reading.Add(-1)
	// An answer is kept for all who ask, so it must not depend on the first of them waiting for it.
	return s.origin.Read(context.WithoutCancel(ctx), selection)
}

var clusterRoleBindings = rbacv1.SchemeGroupVersion.WithKind("ClusterRoleBinding").GroupKind()

// lacking answers for what a dump from kubectl lacks. That is new, but an owner that it lacks is not gone.
func (s *Source) lacking(ref api.Ref, isOptional bool) error {
	lacksRoles := ref.GVK().Group == rbacv1.GroupName && !s.cluster.dump.HasKind(clusterRoleBindings)
	if isOptional && (ref.Name != "" || lacksRoles) {
		return api.Unread{What: ref}
	}
	if !isOptional && !s.cluster.dump.HasKind(ref.GroupKind()) {
		s.Unchecked.Add("kinds that the dump lacks, whose objects are planned as new", ref.Kind)
	}
	return nil
}

// orAssumed stands in for a namespace that could not be read, since without it admission would refuse
// everything. It also does the work of the controller that gives each namespace an account.
func (s *Source) orAssumed(
	ctx context.Context, ref api.Ref, found []api.Object, err error,
) ([]*unstructured.Unstructured, error) {
	if err != nil && !api.IsUnread(err) {
		return nil, s.failToRead(ctx, err)
	}
	var unread api.Unread
	isUnread := errors.As(err, &unread)
	if isUnread {
		s.Unchecked.Add("what could not be read ("+cmp.Or(unread.Reason, "not in the dump")+")", ref.String())
		s.mu.Lock()
		s.unread[ref.Key()] = unread
		s.mu.Unlock()
	}
	isDefaultAccount := ref.At("", ref.Name) == dump.ServiceAccountOf(nil)
	if ref.IsNamespace() && ref.Name != "" && isUnread || isDefaultAccount && len(found) == 0 {
		assumed := jsonvalue.With(ref.Stub(), api.AssumedUID, "metadata", "uid")
		return []*unstructured.Unstructured{api.Wrap(assumed)}, nil
	}
	return s.keep(found), err
}

// Describe implements sim.Source.
func (s *Source) Describe(ctx context.Context, kind schema.GroupKind) ([]*unstructured.Unstructured, error) {
	gvk, isServed := s.kindToRead(kind.WithVersion(""))
	if !isServed {
		return nil, nil
	}
	documents, err := s.origin.Describe(context.WithoutCancel(ctx), gvk)
	switch {
	case err != nil:
		return nil, s.failToRead(ctx, err)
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
		return nil, s.failToRead(ctx, err)
	}
	for _, ref := range refs {
		dependents = append(dependents, api.Wrap(ref.Stub()))
	}
	return dependents, nil
}

// NotChecked returns a line for each thing that the run has gone on without.
func (s *Source) NotChecked() []string {
	survey := s.cluster.survey()
	s.Unchecked.AddSurvey(survey)
	if s.IsFromKubectl() {
		s.Unchecked.Add("namespaces, policies and webhooks that the dump lacks (ssa-sim dump finds them)", "")
	}
	return s.Unchecked.Lines()
}
