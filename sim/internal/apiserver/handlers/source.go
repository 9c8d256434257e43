package handlers

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/internal/mergeschema"
	"github.com/ssa-sim/ssa-sim/sim/internal/apiserver/registry"
	"github.com/ssa-sim/ssa-sim/sim/internal/apiserver/release"
	"github.com/ssa-sim/ssa-sim/sim/internal/apiserver/storage"
)

// Source is described in package sim.
type Source interface {
	Read(context.Context, api.Query) ([]*unstructured.Unstructured, error)
	Describe(context.Context, schema.GroupKind) ([]*unstructured.Unstructured, error)
	Dependents(context.Context, *unstructured.Unstructured) ([]*unstructured.Unstructured, error)
	Stored(*unstructured.Unstructured, []string, error) error
	HasPods() bool
	Nodes(context.Context) ([]*corev1.Node, bool)
	HasUnreadParameters() bool
}

// The source may be a simulator of another release. So a request gives up its turn while it waits for the source, and
// the functions below are called without one, unless they say otherwise.

// readOptional is what the store calls for admission and for the controllers.
func (s *Server) readOptional(query storage.Query) {
	if kind := s.Kinds().StoredAs(query.Key.Resource); kind != nil {
		_ = s.read(context.Background(), kind, query, true) // The source knows what it has failed to read.
	}
}

func (s *Server) readOptionalInTurn(query storage.Query) {
	resume := s.config.Release.Pause(context.Background())
	defer resume()
	s.readOptional(query)
}

// Require reads what a request is about, unless the store has it. The request may have entered its turn.
func (s *Server) Require(ctx context.Context, kind *registry.Kind, query storage.Query) error {
	if s.store.Knows(query) {
		return nil
	}
	defer s.config.Release.PauseIfEntered(ctx)()
	return withStatus(s.read(ctx, kind, query, false))
}

func (s *Server) read(ctx context.Context, kind *registry.Kind, query storage.Query, optional bool) error {
	if d := kind.Definition; d != nil && d.Lossless != nil && query.Fields == "" {
		kind = d.Lossless
	}
	found, err := s.config.Source.Read(release.Outside(ctx), api.Query{
		Kind:          kind.GVK(),
		Namespace:     query.Key.Namespace,
		Name:          query.Key.Name,
		LabelSelector: query.Labels,
		FieldSelector: query.Fields,
		Optional:      optional,
	})
	if err != nil {
		return err
	}
	return s.fill(query, found)
}

// fill stores what the source has answered, and serves the CRDs among that.
func (s *Server) fill(query storage.Query, found []*unstructured.Unstructured) error {
	defer s.config.Release.Hold()()
	var records []*storage.Record
	for _, object := range found {
		record, newer, err := s.restore(s.Kinds(), object.Object)
		if err := s.config.Source.Stored(object, newerFields(object.Object, newer), err); err != nil {
			return err
		}
		if record.Key.Resource == CRDs && !s.store.Knows(storage.Query{Key: record.Key}) {
			err = s.serve(record)
		}
		if err != nil {
			return err
		}
		records = append(records, record)
	}
	s.store.Fill(query, records)
	return nil
}

func (s *Server) serve(crd *storage.Record) error {
	if lacksNames(crd.Content) {
		return nil
	}
	return s.ChangeKinds(func(kinds *registry.Registry) (*registry.Registry, error) {
		if kinds.Definition(mergeschema.DefinedKind(crd.Content)).Describes(crd) {
			return kinds, nil
		}
		return kinds.With(crd.Content)
	})
}

// Discover asks the source about a kind that is not known yet. The request may have entered its turn.
func (s *Server) Discover(ctx context.Context, kind schema.GroupKind) error {
	if s.config.Source == nil || s.Kinds().Has(kind) {
		return nil
	}
	defer s.config.Release.PauseIfEntered(ctx)()
	documents, err := s.config.Source.Describe(release.Outside(ctx), kind)
	if err != nil || len(documents) == 0 {
		return withStatus(err)
	}
	if mergeschema.IsCRD(documents[0].Object) {
		crd := storage.Key{Resource: CRDs, Name: documents[0].GetName()}
		return withStatus(s.fill(storage.Query{Key: crd}, documents))
	}
	var schemas []api.Object
	for _, document := range documents {
		schemas = append(schemas, document.Object)
	}
	return withStatus(s.ChangeKinds(func(kinds *registry.Registry) (*registry.Registry, error) {
		return kinds.WithSchemas(schemas)
	}))
}

// ReadDependents reads what goes with an object that is being deleted.
func (s *Server) ReadDependents(ctx context.Context, owner *storage.Record) {
	if s.config.Source == nil {
		return
	}
	found, _ := s.config.Source.Dependents(ctx, api.Wrap(owner.Content)) // The source knows what it has failed to read.
	for _, object := range found {
		_, _ = s.Lookup(ctx, api.RefTo(object.Object), true) // The source knows what it has failed to read.
	}
}

// Lookup returns the record of an object, or nil if it does not exist. It fails if that cannot be told.
func (s *Server) Lookup(ctx context.Context, ref api.Ref, optional bool) (*storage.Record, error) {
	kind, err := s.StoredKind(ctx, ref.GVK())
	if err != nil {
		return nil, err
	}
	query := storage.Query{Key: kind.Key(ref.Namespace, ref.Name)}
	if !s.store.Knows(query) {
		err = s.read(ctx, kind, query, optional)
	}
	return s.store.Peek(query.Key), err
}

// ReadsThrough reports whether the server stands in for a cluster.
func (s *Server) ReadsThrough() bool { return s.config.Source != nil }

// HasPods is false if the source knows nothing of Pods.
func (s *Server) HasPods() bool { return s.config.Source == nil || s.config.Source.HasPods() }

// ReadNodes returns the source's Nodes, which are not stored, and whether they are known.
func (s *Server) ReadNodes(ctx context.Context) ([]*corev1.Node, bool) {
	if s.config.Source == nil {
		return nil, true
	}
	return s.config.Source.Nodes(ctx)
}

// HasUnreadParameters reports whether the source has failed to read something that a policy takes as its parameter.
func (s *Server) HasUnreadParameters() bool {
	return s.config.Source != nil && s.config.Source.HasUnreadParameters()
}
