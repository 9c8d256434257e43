package handlers

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
	"github.com/ssa-sim/ssa-sim/internal/mergeschema"
	"github.com/ssa-sim/ssa-sim/sim/internal/apiserver/registry"
	"github.com/ssa-sim/ssa-sim/sim/internal/apiserver/storage"
)

// Load stores objects as a dump has them, CRDs first, and all or none. The server may keep the objects.
func (s *Server) Load(objects []api.Object) (warnings []string, err error) {
	defer s.config.Release.Hold()()
	var crds, others []api.Object
	for _, object := range objects {
		if mergeschema.IsCRD(object) {
			crds = append(crds, object)
		} else if !api.RefTo(object).IsSurvey() {
			others = append(others, object)
		}
	}
	var l loading
	err = s.ChangeKinds(func(kinds *registry.Registry) (*registry.Registry, error) {
		l = loading{server: s, kinds: kinds}
		for _, object := range slices.Concat(crds, others) {
			if err := l.add(object); err != nil {
				return nil, fmt.Errorf("%s: %w", describe(object), err)
			}
		}
		return l.kinds, nil
	})
	if err != nil {
		return nil, err
	}
	if slices.ContainsFunc(l.records, func(r *storage.Record) bool { return s.config.Ranges.Excludes(r.Reserves) }) {
		s.hasOtherRanges.Store(true)
	}
	s.store.Restore(l.records)
	return l.warnings, nil
}

// A loading is one attempt at Load.
type loading struct {
	server   *Server
	kinds    *registry.Registry
	records  []*storage.Record
	warnings []string
}

func (l *loading) add(object api.Object) error {
	record, newer, err := l.server.restore(l.kinds, object)
	if err != nil {
		return err
	}
	l.records = append(l.records, record)
	l.warnings = append(l.warnings, newerFields(object, newer)...)
	if mergeschema.IsCRD(object) && !lacksNames(object) {
		l.kinds, err = l.kinds.With(record.Content)
	}
	return err
}

func newerFields(object api.Object, paths []string) (warnings []string) {
	for _, path := range paths {
		warnings = append(warnings,
			fmt.Sprintf("%s: the schema has no field %q, which is kept as it is", describe(object), path))
	}
	return warnings
}

func describe(object api.Object) string {
	ref := api.RefTo(object)
	return fmt.Sprintf("%s %q", ref.Kind, ref.Name)
}

// Default returns an object as it would be read once it was loaded, but with no metadata that it lacks now.
func (s *Server) Default(object api.Object) (api.Object, error) {
	kind, err := s.StoredKind(context.Background(), api.RefTo(object).GVK())
	if err != nil {
		return nil, err
	}
	defer s.config.Release.Hold()()
	record, _, err := kind.Restore(object)
	if err != nil {
		return nil, err
	}
	return kind.Read(record)
}

// lacksNames reports a CRD that its cluster never served, because another had its names.
func lacksNames(crd api.Object) bool {
	return slices.ContainsFunc(jsonvalue.ListAt(crd, "status", "conditions"), func(condition any) bool {
		return jsonvalue.At(condition, "type") == "Established" && jsonvalue.At(condition, "reason") == "NotAccepted"
	})
}

// restore returns an object's record, and the paths of the fields that its schema lacks.
func (s *Server) restore(kinds *registry.Registry, object api.Object) (*storage.Record, []string, error) {
	target, err := Identify(object)
	if err != nil {
		return nil, nil, err
	}
	kind, err := kinds.Kind(target.GVK())
	switch {
	case err != nil:
		return nil, nil, notFound(err)
	case !kind.IsStored():
		return nil, nil, badRequest("%s is not a kind that a server stores", target.Kind)
	case target.Name == "":
		return nil, nil, badRequest("metadata.name is required")
	}
	key := kind.Key(target.Namespace, target.Name)
	object = api.InNamespace(object, key.Namespace)
	if api.Metadata(object, "uid") == "" {
		object = jsonvalue.With(object, s.newUID(key, s.Now()), "metadata", "uid")
	}
	if api.Metadata(object, "creationTimestamp") == "" {
		object = jsonvalue.With(object, timestamp(s.Now()), "metadata", "creationTimestamp")
	}
	record, newer, err := kind.Restore(object)
	if err == nil {
		record.Key = key
	}
	return record, newer, err
}

// Identify returns what an object names, or refuses it as a server would.
func Identify(object api.Object) (api.Ref, error) {
	for _, path := range [][]string{{"apiVersion"}, {"kind"}, {"metadata", "name"}, {"metadata", "namespace"}} {
		value := jsonvalue.At(object, path...)
		if _, isText := value.(string); !isText && value != nil {
			return api.Ref{}, badRequest("%s must be a string, not %s", strings.Join(path, "."),
				jsonvalue.TypeName(value))
		}
	}
	ref := api.RefTo(object)
	if ref.APIVersion == "" || ref.Kind == "" {
		return api.Ref{}, badRequest("the object must have an apiVersion and a kind")
	}
	return ref, nil
}
