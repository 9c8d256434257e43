package handlers

import (
	"context"
	"reflect"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/utils/ptr"

	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
	"github.com/ssa-sim/ssa-sim/internal/kinds"
)

// This file takes over what a real cluster makes of a request in a dry run.

func (s *Server) askCluster(ctx context.Context, request Request) (*api.Judgement, error) {
	if s.config.Judge == nil || request.User == Self {
		return nil, nil
	}
	return s.config.Judge(ctx, s, request)
}

// takeMutations gives an object, which admission has yet to see, the content of the cluster's result.
func (c *call) takeMutations(object runtime.Object) error {
	if c.judgement == nil || c.judgement.Mutated == nil || c.Subresource != "" {
		return nil
	}
	proposed, err := c.body.Codec.Encode(&c.transaction.Fields, object, nil)
	if err != nil {
		return err
	}
	content := kinds.WithoutGenerated(c.judgement.Mutated, proposed)
	metadata := jsonvalue.MapAt(proposed, "metadata")
	for _, name := range []string{"labels", "annotations", "finalizers", "ownerReferences"} {
		metadata = jsonvalue.With(metadata, jsonvalue.At(content, "metadata", name), name)
	}
	content = jsonvalue.With(content, metadata, "metadata")
	content = jsonvalue.With(content, proposed["status"], "status")
	mutated, err := c.body.Default(content)
	if err != nil {
		return err
	}
	mutated.(metav1.Object).SetManagedFields(object.(metav1.Object).GetManagedFields())
	reflect.ValueOf(object).Elem().Set(reflect.ValueOf(mutated).Elem())
	return nil
}

func (c *call) passOnWarnings() {
	for _, warning := range ptr.Deref(c.judgement, api.Judgement{}).Warnings {
		addOnce(&c.mu, &c.result.Warnings, warning)
	}
}
