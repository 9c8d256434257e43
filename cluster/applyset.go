package cluster

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/retry"
	"k8s.io/utils/ptr"

	"github.com/ssa-sim/ssa-sim/internal/applyset"
	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
	"github.com/ssa-sim/ssa-sim/internal/kubeapi"
	"github.com/ssa-sim/ssa-sim/sim"
)

// A set is an ApplySet as the cluster has it.
type set struct {
	applyset.Parent
	resources []metav1.APIResource
	// live and definition are the parent and its CRD. Either may be nil.
	live, definition object
	// defined has the kinds that the batch itself brings, and whether each has namespaces.
	defined map[schema.GroupKind]bool
}

func (b *batchRun) readSet(ctx context.Context) (*set, error) {
	c := b.client
	resources, err := c.resources()
	if err != nil {
		return nil, err
	}
	s := &set{resources: resources, defined: b.defined}
	reference := b.ApplySet
	if kind, name, ok := strings.Cut(reference, "/"); ok {
		if resource, err := c.resourceNamed(kind); err == nil && resource.Group != "" { // Find reports a kind that is unknown.
			reference = resource.Name + "." + resource.Group + "/" + name
		}
	}
	if s.Parent, err = applyset.Find(reference, b.Namespace, resources); err != nil {
		return nil, err
	}
	at, err := c.locate(ctx, wrap(s.Manifest(applyset.Contents{}, nil)))
	if err == nil {
		s.live, err = at.Get(ctx)
	}
	if err == nil && s.Definition != "" {
		s.definition, err = c.server.CRD(s.Definition).Get(ctx)
	}
	return s, err
}

// members lists the objects that carry the set's label, where contents say to look.
func (c *Client) members(ctx context.Context, s *set, contents applyset.Contents) (members []object, err error) {
	for _, kind := range contents.Kinds() {
		i := slices.IndexFunc(s.resources, func(r metav1.APIResource) bool { return r.Group == kind.Group && r.Kind == kind.Kind })
		if i < 0 {
			if _, isNew := s.defined[kind]; isNew {
				continue
			}
			return nil, fmt.Errorf("the ApplySet has members of kind %v, which the cluster does not serve", kind)
		}
		namespaces := []string{""}
		if s.resources[i].Namespaced {
			namespaces = s.Namespaces(contents)
		}
		for _, namespace := range namespaces {
			found, err := c.at(s.resources[i], namespace, "").List(ctx, applyset.PartOfLabel+"="+s.ID())
			if err != nil {
				return nil, err
			}
			members = append(members, found...)
		}
	}
	return members, nil
}

// contents returns where the objects of a batch are.
func (b *batchRun) contents(ctx context.Context) (contents applyset.Contents, err error) {
	for _, o := range b.Objects {
		kind := o.GroupVersionKind().GroupKind()
		_, isNew := b.defined[kind]
		if _, err := b.client.locate(ctx, o); err != nil && (!isNew || !errors.As(err, &notServed{})) {
			return contents, fmt.Errorf("%s %q: %w", o.GetKind(), o.GetName(), err)
		}
		contents.Add(kind, o.GetNamespace())
	}
	return contents, nil
}

// applySet widens the parent before it writes a member, and narrows it only after
// the pruning, so that no member is lost track of if it is cut short.
func (b *batchRun) applySet(ctx context.Context) error {
	if b.Subresource != "" {
		return errors.New("an ApplySet cannot be applied to a subresource")
	}
	s, err := b.readSet(ctx)
	if err != nil {
		return err
	}
	recorded, err := s.Read(s.live)
	if err = errors.Join(s.CheckType(s.definition), err); err != nil {
		return fmt.Errorf("the ApplySet parent %s %q cannot be used:\n%w", s.Kind, s.Name, err)
	}
	current, err := b.contents(ctx)
	if err != nil {
		return err
	}
	for i, o := range b.Objects {
		if b.Objects[i], err = b.asMember(ctx, s, o); err != nil {
			return fmt.Errorf("%s %q: %w", o.GetKind(), o.GetName(), err)
		}
	}
	searched := recorded.Union(current)
	b.applyParent(ctx, s, searched, true)
	if b.failed {
		return errors.New("no member was written, because the ApplySet parent could not be")
	}
	applied := map[string]bool{jsonvalue.TextAt(s.live, "metadata", "uid"): true}
	for _, object := range b.Objects {
		r := b.apply(ctx, object, b.Options)
		b.report(r)
		if r.Object != nil {
			applied[string(r.Object.GetUID())] = true
		}
	}
	if b.failed {
		return errors.New("nothing was pruned, because a member failed")
	}
	members, err := b.client.members(ctx, s, searched)
	if err != nil {
		return fmt.Errorf("nothing was pruned: %w", err)
	}
	for _, member := range members {
		if !applied[jsonvalue.TextAt(member, "metadata", "uid")] && !b.failed {
			b.prune(ctx, wrap(member))
		}
	}
	if !b.failed && !b.DryRun {
		b.applyParent(ctx, s, current, false)
	}
	return nil
}

// asMember returns an object with the set's label, unless the cluster has it in another set.
func (b *batchRun) asMember(ctx context.Context, s *set, o *unstructured.Unstructured) (*unstructured.Unstructured, error) {
	var live object
	at, err := b.client.locate(ctx, o)
	if err == nil {
		live, err = at.Get(ctx)
	}
	if err != nil && !errors.As(err, &notServed{}) {
		return nil, err
	}
	if err := s.CheckMember(jsonvalue.At(live, "metadata", "labels", applyset.PartOfLabel)); err != nil {
		return nil, err
	}
	member, err := s.AddMember(o.Object)
	return wrap(member), err
}

func (b *batchRun) applyParent(ctx context.Context, s *set, contents applyset.Contents, reportUnchanged bool) {
	parent, options := wrap(s.Manifest(contents, s.live)), Options{Manager: applyset.Manager, DryRun: b.DryRun}
	r := b.apply(ctx, parent, options)
	if conflict := r.Err; r.Outcome == sim.Conflict {
		b.failed, options.Force = false, true
		r = b.apply(ctx, parent, options)
		r.Warnings = append(r.Warnings, fmt.Sprintf("the parent's update was forced, as kubectl forces it: %v", conflict))
	}
	if reportUnchanged || r.Outcome != sim.Unchanged {
		b.report(r)
	}
}

// prune deletes a member, unless it has left the set since it was listed.
func (b *batchRun) prune(ctx context.Context, member *unstructured.Unstructured) {
	r := Report{Request: sim.Request{Verb: sim.Delete, Object: member, Manager: b.Manager, DryRun: b.DryRun}}
	r.Outcome, r.Progress = sim.Deleted, NotWritten
	deleted, err := b.deleteMember(ctx, member, &r.Result)
	if !deleted && err == nil {
		return
	}
	if err != nil {
		r.Outcome, r.Err = sim.Rejected, err
	}
	b.note(err)
	b.report(r)
}

func (b *batchRun) deleteMember(ctx context.Context, member *unstructured.Unstructured, result *Result) (deleted bool, err error) {
	at, err := b.client.locate(ctx, member)
	if err != nil {
		return false, err
	}
	live := member
	err = retry.RetryOnConflict(contended, func() error {
		if live.GetUID() != member.GetUID() || live.GetLabels()[applyset.PartOfLabel] != member.GetLabels()[applyset.PartOfLabel] {
			return nil
		}
		options := metav1.DeleteOptions{
			PropagationPolicy: ptr.To(metav1.DeletePropagationBackground),
			Preconditions:     &metav1.Preconditions{UID: ptr.To(live.GetUID()), ResourceVersion: ptr.To(live.GetResourceVersion())},
		}
		if b.DryRun {
			options.DryRun = []string{metav1.DryRunAll} // A server reads no parameters beside a body.
		}
		body, _ := json.Marshal(options) // Strings always encode.
		answer, err := kubeapi.Send(ctx, at.Request(http.MethodDelete, "").Param("fieldManager", b.Manager).SetHeader("Content-Type", runtime.ContentTypeJSON).Body(body))
		result.Warnings, result.Progress = answer.Warnings, progressOf(err, b.DryRun)
		deleted = err == nil || apierrors.IsNotFound(err)
		if !apierrors.IsConflict(err) {
			return err
		}
		current, readErr := at.Get(ctx)
		live = &unstructured.Unstructured{Object: current}
		return cmp.Or(readErr, err)
	})
	if deleted {
		return true, nil
	}
	return false, err
}

// contended paces the attempts at a write that others keep coming before.
var contended = wait.Backoff{Steps: 50, Duration: 5 * time.Millisecond, Jitter: 5}

// progressOf says what became of a single write.
func progressOf(err error, dryRun bool) Progress {
	switch {
	case dryRun:
		return NotWritten
	case err == nil:
		return Written
	case kubeapi.Unanswered(err):
		return PerhapsWritten
	}
	return NotWritten
}
