package cluster

import (
	"context"
	"fmt"
	"iter"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/internal/kubeapi"
)

// A Selection names many objects.
type Selection struct {
	// Kind is named as kubectl takes it. If it is empty, all kinds but Events are meant, and in one namespace only
	// the kinds that have namespaces.
	Kind string
	// Namespace is empty for all of them.
	Namespace string
	// Selector is a label selector.
	Selector string
}

// Each yields the selected objects, and holds only a page of them at a time. A kind that cannot be listed yields an
// error, and the others follow.
func (c *Client) Each(ctx context.Context, selection Selection) iter.Seq2[*unstructured.Unstructured, error] {
	return func(yield func(*unstructured.Unstructured, error) bool) {
		resources, err := c.selected(ctx, selection)
		if err != nil {
			yield(nil, err)
			return
		}
		for _, resource := range resources {
			at := c.cluster.At(resource, selection.Namespace, "")
			for object, err := range at.Each(ctx, kubeapi.Query{Labels: selection.Selector}) {
				if err != nil {
					err = fmt.Errorf("listing %v: %w", at.Resource.GroupResource(), err)
				}
				if !yield(api.Wrap(object), err) {
					return
				}
			}
		}
	}
}

func (c *Client) selected(ctx context.Context, selection Selection) ([]metav1.APIResource, error) {
	if selection.Kind != "" {
		resource, err := c.cluster.ResourceNamed(ctx, selection.Kind)
		return []metav1.APIResource{resource}, err
	}
	resources, err := c.cluster.Resources(ctx)
	return slices.DeleteFunc(resources, func(r metav1.APIResource) bool {
		hasOwners := slices.Contains(r.Verbs, "list") && slices.Contains(r.Verbs, "patch") && r.Name != "events"
		return !hasOwners || selection.Namespace != "" && !r.Namespaced
	}), err
}

// Resources returns what the cluster serves, each kind in its preferred version.
func (c *Client) Resources(ctx context.Context) ([]metav1.APIResource, error) {
	return c.cluster.Resources(ctx)
}
