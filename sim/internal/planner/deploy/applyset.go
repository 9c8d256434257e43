package deploy

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/sim"
	"github.com/ssa-sim/ssa-sim/sim/internal/planner/deploy/applyset"
)

// These end a run with an ApplySet early. Nothing has been pruned then.
var (
	ErrParentFailed = errors.New("no member was written, because the ApplySet parent could not be")
	ErrMemberFailed = errors.New("nothing was pruned, because a member failed")
)

// A ParentError refuses an ApplySet before anything is written.
type ParentError struct {
	Parent api.Ref
	Faults error
}

func (e *ParentError) Error() string {
	return fmt.Sprintf("the ApplySet parent %s %q cannot be used:\n%v", e.Parent.Kind, e.Parent.Name, e.Faults)
}

func (e *ParentError) Unwrap() error { return e.Faults }

// A set is an ApplySet as the cluster has it.
type set struct {
	parent    applyset.Parent
	resources []metav1.APIResource
	// live is the parent, or nil.
	live api.Object
	// current says where the manifests are, and searched where any member may be.
	current, searched applyset.Contents
	// faults are what kubectl would refuse the parent for.
	faults error
}

// applySet widens the parent before it writes a member, and narrows it only after
// the pruning, so that no member is lost track of if it is cut short.
func (r *Run) applySet(ctx context.Context) error {
	if r.Options.Subresource != "" {
		return errors.New("an ApplySet cannot be applied to a subresource")
	}
	s, err := r.readSet(ctx)
	if err != nil {
		return err
	}
	if s.faults == nil {
		s.faults, err = r.checkMembers(ctx, s)
	}
	if err != nil {
		return err
	}
	if s.faults != nil {
		return &ParentError{Parent: s.parent.Ref(), Faults: s.faults}
	}
	if err := r.applyParent(s, s.searched, WidenedParent); err != nil || r.failed.Load() {
		return cmp.Or(err, ErrParentFailed)
	}
	r.parent = &s.parent
	if err := r.stage(Member, r.send, r.Manifests...); err != nil || r.failed.Load() {
		return cmp.Or(err, ErrMemberFailed)
	}
	if err := r.prune(ctx, s); err != nil || r.failed.Load() || r.Options.DryRun {
		return err
	}
	return r.applyParent(s, s.current, NarrowedParent)
}

// ReadApplySet asks the cluster for all that a run with an ApplySet may read beside the manifests' own objects.
func (r *Run) ReadApplySet(ctx context.Context) error {
	s, err := r.readSet(ctx)
	if err != nil {
		return err
	}
	_, err = r.leftovers(ctx, s)
	return err
}

func (r *Run) readSet(ctx context.Context) (_ *set, err error) {
	if len(r.Manifests) == 0 {
		return nil, applyset.ErrNoMembers
	}
	s := &set{}
	s.resources, err = r.Cluster.Resources(ctx)
	if err != nil {
		return nil, err
	}
	s.parent, err = applyset.Find(r.Options.ApplySet, r.Options.Namespace.Name, s.resources)
	if err != nil {
		return nil, err
	}
	s.live, err = r.Cluster.Get(ctx, s.parent.Ref())
	if err != nil && !api.IsUnread(err) { // The parent's own step reports one that was not read.
		return nil, err
	}
	typeFault, err := r.checkParentType(ctx, s)
	if err != nil {
		return nil, err
	}
	recorded, faults := s.parent.Read(s.live)
	s.faults = errors.Join(typeFault, faults)
	for _, m := range r.Manifests {
		s.current.Add(m.Ref.GroupKind(), m.Ref.Namespace)
	}
	s.searched = recorded.Union(s.current)
	return s, nil
}

func (r *Run) checkParentType(ctx context.Context, s *set) (fault, err error) {
	if s.parent.CRD == "" {
		return nil, nil
	}
	if s.live == nil && r.Options.Imitates {
		fault = errors.New("it does not exist, and kubectl does not create a custom resource: " +
			"create it from ssa-sim applyset parent")
	}
	crd, err := r.Cluster.Get(ctx, api.CRDRef(s.parent.CRD))
	if api.IsUnread(err) {
		return fault, nil
	}
	return errors.Join(s.parent.CheckType(crd), fault), err
}

// checkMembers finds a manifest that cannot join the set.
func (r *Run) checkMembers(ctx context.Context, s *set) (fault, err error) {
	for _, m := range r.Manifests {
		live, err := r.Cluster.Get(ctx, m.Ref)
		isNewKind := api.IsNotServed(err) && (r.defined[m.Ref.GroupKind()] != nil || r.Options.Imitates)
		if err != nil && !isNewKind && !api.IsUnread(err) {
			return nil, fmt.Errorf("%s: %w", m.Place, err)
		}
		if err := applyset.CheckInput(m.Decode()); err != nil {
			return nil, fmt.Errorf("%s: %w", m.Place, err)
		}
		if err := s.parent.CheckMember(live); err != nil {
			return fmt.Errorf("%s %q: %w", m.Ref.Kind, m.Ref.Name, err), nil
		}
	}
	return nil, nil
}

func (r *Run) applyParent(s *set, contents applyset.Contents, role Role) error {
	parent := ManifestOf(s.parent.Manifest(contents, s.live))
	apply := func(ctx context.Context, backend Backend, m *Manifest) Report {
		report := Report{Ref: m.Ref}
		report.Request = sim.Request{
			Verb:    sim.Apply,
			Object:  api.Wrap(m.Decode()),
			Manager: applyset.Manager,
			DryRun:  r.Options.DryRun,
		}
		report.Result, report.Err = backend.Write(ctx, report.Request)
		if report.Result.Outcome != sim.Conflict {
			return report
		}
		warning := fmt.Sprintf("the parent's update is forced, as kubectl forces it: %v", report.Err)
		report.Request.Force = true
		report.Result, report.Err = backend.Write(ctx, report.Request)
		report.Result.Warnings = append(report.Result.Warnings, warning)
		return report
	}
	return r.stage(role, apply, parent)
}

func (r *Run) prune(ctx context.Context, s *set) error {
	leftovers, err := r.leftovers(ctx, s)
	var unread api.Unread
	if errors.As(err, &unread) {
		cause := fmt.Errorf("the ApplySet may have members here to prune, but %w", err)
		return r.report(refusalOf(unread.What, r.Options.Manager, cause))
	}
	if err != nil {
		return fmt.Errorf("nothing was pruned: %w", err)
	}
	remove := r.deleteStep(func(listed, live api.Object) bool {
		sameObject := api.Metadata(live, "uid") == api.Metadata(listed, "uid")
		return sameObject && label(live, applyset.PartOfLabel) == s.parent.ID()
	})
	for _, leftover := range leftovers {
		if err := r.stage(Member, remove, leftover); err != nil || r.failed.Load() {
			return err
		}
	}
	return nil
}

// leftovers returns the objects that carry the set's label, and that no manifest is for.
func (r *Run) leftovers(ctx context.Context, s *set) (leftovers []*Manifest, err error) {
	applied := sets.New(storedKey(s.parent.Ref()))
	for _, m := range r.Manifests {
		applied.Insert(storedKey(m.Ref))
	}
	collections, err := r.collections(s)
	if err != nil {
		return nil, err
	}
	for _, collection := range collections {
		for member, err := range r.Cluster.List(ctx, collection, applyset.PartOfLabel+"="+s.parent.ID()) {
			if err != nil {
				return nil, err
			}
			if !applied.Has(storedKey(api.RefTo(member))) {
				leftovers = append(leftovers, toDelete(member))
			}
		}
	}
	return leftovers, nil
}

// storedKey knows that the Events of two groups are the same objects.
func storedKey(ref api.Ref) api.Key {
	key := ref.Key()
	if key.Kind.Group == "events.k8s.io" {
		key.Kind.Group = ""
	}
	return key
}

// collections returns where the set's members may be.
func (r *Run) collections(s *set) (collections []api.Ref, err error) {
	for _, kind := range s.searched.Kinds() {
		i := slices.IndexFunc(s.resources, func(r metav1.APIResource) bool {
			return r.Group == kind.Group && r.Kind == kind.Kind
		})
		switch {
		case i >= 0:
			collections = append(collections, s.collectionsOf(s.resources[i])...)
		case r.defined[kind] != nil:
		case r.Options.Imitates:
			r.Options.NotChecked.Add("members of the ApplySet whose kind is not known", kind.String())
		default:
			return nil, fmt.Errorf("the ApplySet has members of kind %v, which the cluster does not serve", kind)
		}
	}
	return collections, nil
}

func (s *set) collectionsOf(resource metav1.APIResource) (collections []api.Ref) {
	gvk := schema.GroupVersionKind{Group: resource.Group, Version: resource.Version, Kind: resource.Kind}
	if !resource.Namespaced {
		return []api.Ref{api.NewRef(gvk, "", "")}
	}
	for _, in := range s.parent.Namespaces(s.searched) {
		collections = append(collections, api.NewRef(gvk, in, ""))
	}
	return collections
}
