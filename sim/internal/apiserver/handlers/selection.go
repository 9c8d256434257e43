package handlers

import (
	"context"
	"maps"

	"k8s.io/apimachinery/pkg/apis/meta/internalversion"
	internalvalidation "k8s.io/apimachinery/pkg/apis/meta/internalversion/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/sim/internal/apiserver/registry"
	"github.com/ssa-sim/ssa-sim/sim/internal/apiserver/storage"
)

// A selection is the objects that a list or a watch is about.
type selection struct {
	kind      *registry.Kind
	namespace string
	labels    labels.Selector
	fields    fields.Selector
	// byContent is set if the fields are more than the name and the namespace.
	byContent bool
}

// selection checks the options, and makes sure that the store has what they select.
func (s *Server) selection(ctx context.Context, collection api.Ref, options metav1.ListOptions) (*selection, error) {
	kind, err := s.StoredKind(ctx, collection.GVK())
	if err != nil {
		return nil, err
	}
	var parsed internalversion.ListOptions
	err = internalversion.Convert_v1_ListOptions_To_internalversion_ListOptions(&options, &parsed, nil)
	if err != nil {
		return nil, badRequest("%v", err)
	}
	if err := api.InvalidOptions("ListOptions", internalvalidation.ValidateListOptions(&parsed, true)); err != nil {
		return nil, err
	}
	chosen := &selection{kind: kind, labels: parsed.LabelSelector}
	if kind.Resource.Namespaced {
		chosen.namespace = collection.Namespace
	}
	chosen.fields, err = parsed.FieldSelector.Transform(func(label, value string) (string, string, error) {
		if label == "metadata.name" || label == "metadata.namespace" {
			return label, value, nil
		}
		chosen.byContent = true
		return kind.FieldLabel(label, value)
	})
	if err != nil {
		return nil, badRequest("%v", err)
	}
	return chosen, s.Require(ctx, kind, chosen.query(options))
}

func (s *selection) query(options metav1.ListOptions) storage.Query {
	key := storage.Key{Resource: s.kind.Stored, Namespace: s.namespace}
	name, isOneObject := s.fields.RequiresExactMatch("metadata.name")
	if isOneObject && name != "" && (s.namespace != "" || !s.kind.Resource.Namespaced) {
		key.Name = name
		return storage.Query{Key: key}
	}
	return storage.Query{Key: key, Labels: options.LabelSelector, Fields: options.FieldSelector}
}

func (s *selection) isEverything() bool { return s.labels.Empty() && s.fields.Empty() }

func (s *selection) has(record *storage.Record) bool {
	switch {
	case record == nil || record.Key.Resource != s.kind.Stored:
		return false
	case s.namespace != "" && record.Key.Namespace != s.namespace:
		return false
	case !s.labels.Empty() && !s.labels.Matches(labels.Set(api.Wrap(record.Content).GetLabels())):
		return false
	case s.fields.Empty():
		return true
	}
	set := fields.Set{"metadata.name": record.Key.Name, "metadata.namespace": record.Key.Namespace}
	if s.byContent {
		more, _ := s.kind.Fields(record) // An object that cannot be decoded has no fields to match.
		maps.Copy(set, more)
	}
	return s.fields.Matches(set)
}
