package cluster

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// A Selection names many objects.
type Selection struct {
	// Kind is named as kubectl takes it. If it is empty, all kinds but Events are meant, and in one namespace only those that have namespaces.
	Kind string
	// Namespace is empty for all of them.
	Namespace string
	// Selector is a label selector.
	Selector string
}

// Each yields the selected objects, and holds only a page of them at a time. A kind that cannot be listed yields an error, and the others follow.
func (c *Client) Each(ctx context.Context, selection Selection) iter.Seq2[*unstructured.Unstructured, error] {
	return func(yield func(*unstructured.Unstructured, error) bool) {
		resources, err := c.selected(ctx, selection)
		if err != nil {
			yield(nil, err)
		}
		for _, resource := range resources {
			at := c.at(resource, selection.Namespace, "")
			if selection.Namespace == "" {
				at.Namespace = ""
			}
			for o, err := range at.Each(ctx, selection.Selector) {
				if err != nil {
					err = fmt.Errorf("listing %v: %w", at.Resource.GroupResource(), err)
				}
				if !yield(wrap(o), err) {
					return
				}
			}
		}
	}
}

func (c *Client) selected(ctx context.Context, selection Selection) ([]metav1.APIResource, error) {
	if err := c.usable(ctx); err != nil {
		return nil, err
	}
	if selection.Kind != "" {
		resource, err := c.resourceNamed(selection.Kind)
		if err != nil {
			return nil, err
		}
		return []metav1.APIResource{resource}, nil
	}
	resources, err := c.resources()
	return slices.DeleteFunc(resources, func(r metav1.APIResource) bool {
		return !slices.Contains(r.Verbs, "list") || !slices.Contains(r.Verbs, "patch") || r.Name == "events" || selection.Namespace != "" && !r.Namespaced
	}), err
}

// Serves reports whether the cluster serves a kind in a version.
func (c *Client) Serves(ctx context.Context, gvk schema.GroupVersionKind) (bool, error) {
	if err := c.usable(ctx); err != nil {
		return false, err
	}
	_, err := c.resource(ctx, gvk)
	if errors.As(err, &notServed{}) {
		return false, nil
	}
	return err == nil, err
}
