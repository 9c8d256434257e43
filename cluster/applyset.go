package cluster

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/ssa-sim/ssa-sim/internal/applyset"
	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
	"github.com/ssa-sim/ssa-sim/internal/rules"
	"github.com/ssa-sim/ssa-sim/sim"
)

// A set is an ApplySet as the cluster has it.
type set struct {
	applyset.Parent
	resources []metav1.APIResource
	// live and definition are the parent and its CRD. Either may be nil.
	live, definition rules.Object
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
	if s.Parent, err = applyset.Find(b.ApplySet, b.Namespace, resources); err != nil {
		return nil, err
	}
	at, err := c.locate(ctx, wrap(s.Manifest(applyset.Contents{}, nil)))
	if err == nil {
		s.live, err = at.get(ctx)
	}
	if err == nil && s.Definition != "" {
		s.definition, err = c.at(definitions, "", s.Definition).get(ctx)
	}
	return s, err
}

// members lists the objects that carry the set's label, where contents say to look.
func (c *Client) members(ctx context.Context, s *set, contents applyset.Contents) (members []rules.Object, err error) {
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
			found, err := c.at(s.resources[i], namespace, "").list(ctx, applyset.PartOfLabel+"="+s.ID())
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
	for _, object := range b.Objects {
		kind := object.GroupVersionKind().GroupKind()
		at, err := b.client.locate(ctx, object)
		if namespaced, isNew := b.defined[kind]; isNew && errors.As(err, &notServed{}) {
			at, err = b.client.at(metav1.APIResource{Namespaced: namespaced}, object.GetNamespace(), ""), nil
		}
		if err != nil {
			return contents, fmt.Errorf("%s %q: %w", object.GetKind(), object.GetName(), err)
		}
		contents.Add(kind, at.namespace)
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
	for i := 0; err == nil && i < len(b.Objects); i++ {
		var enrolled rules.Object
		if enrolled, err = s.Enrol(b.Objects[i].Object); err != nil {
			err = fmt.Errorf("%s %q: %w", b.Objects[i].GetKind(), b.Objects[i].GetName(), err)
		}
		b.Objects[i] = wrap(enrolled)
	}
	if err != nil {
		return err
	}
	searched := recorded.Union(current)
	if b.applyParent(ctx, s, searched, true); b.failed {
		return errors.New("no member was written, because the ApplySet parent could not be")
	}
	applied := map[string]bool{jsonvalue.TextAt(s.live, "metadata", "uid"): true}
	for _, object := range b.Objects {
		r := b.apply(ctx, object, b.Options)
		if b.report(r); r.Object != nil {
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

// prune deletes a member, unless it has changed since it was listed: it may have left the set.
func (b *batchRun) prune(ctx context.Context, member *unstructured.Unstructured) {
	r := Report{Request: sim.Request{Verb: sim.Delete, Object: member, Manager: b.Manager, DryRun: b.DryRun}}
	a := &application{Options: b.Options, result: Result{Progress: NotWritten}}
	a.address, r.Err = b.client.locate(ctx, member)
	label := []string{"metadata", "labels", applyset.PartOfLabel}
	for live, attempt := member.Object, 1; r.Err == nil; attempt++ {
		if live == nil || wrap(live).GetUID() != member.GetUID() || jsonvalue.At(live, label...) != jsonvalue.At(member.Object, label...) {
			return
		}
		options := rules.Object{"propagationPolicy": "Background", "preconditions": rules.Object{"uid": member.GetUID(), "resourceVersion": wrap(live).GetResourceVersion()}}
		if b.DryRun {
			options["dryRun"] = []any{metav1.DryRunAll} // A server reads no parameters beside a body.
		}
		if _, r.Err = a.write(ctx, a.request(http.MethodDelete, ""), runtime.ContentTypeJSON, b.Manager, options, Written); !apierrors.IsConflict(r.Err) || attempt == maxAttempts {
			break
		}
		live, r.Err = a.get(ctx)
	}
	r.Result = a.result
	if r.Outcome = sim.Deleted; apierrors.IsNotFound(r.Err) {
		r.Err = nil
	} else if r.Err != nil {
		r.Outcome = sim.Rejected
	}
	b.note(r.Err)
	b.report(r)
}
