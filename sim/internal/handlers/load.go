package handlers

import (
	"fmt"
	"net/http"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
	"github.com/ssa-sim/ssa-sim/internal/mergeschema"
	"github.com/ssa-sim/ssa-sim/internal/namespace"
	"github.com/ssa-sim/ssa-sim/sim/internal/registry"
	"github.com/ssa-sim/ssa-sim/sim/internal/storage"
)

// Load stores objects as a dump has them, CRDs first, and all or none. The server may keep the objects.
func (s *Server) Load(objects []Object) (warnings []string, err error) {
	defer s.config.Release.Hold()()
	var records []*storage.Record
	err = s.ChangeKinds(func(kinds *registry.Registry) (*registry.Registry, error) {
		records, warnings = nil, nil
		for _, definitions := range []bool{true, false} {
			for _, object := range objects {
				if mergeschema.IsCRD(object) != definitions || api.RefTo(object).IsSurvey() {
					continue
				}
				what := fmt.Sprintf("%s %q", wrap(object).GetKind(), wrap(object).GetName())
				record, newer, err := s.restore(kinds, object)
				if err == nil && definitions && !lacksNames(object) {
					kinds, err = kinds.With(record.Content)
				}
				if err != nil {
					return nil, fmt.Errorf("%s: %w", what, err)
				}
				records = append(records, record)
				for _, path := range newer {
					warnings = append(warnings, fmt.Sprintf("%s: the schema has no field %q, which is kept as it is", what, path))
				}
			}
		}
		return kinds, nil
	})
	if err != nil {
		return nil, err
	}
	if slices.ContainsFunc(records, registry.OutsideDefaultRanges) {
		s.hasForeignServices.Store(true)
	}
	s.store.Restore(records)
	return warnings, nil
}

// Default returns an object as it would be read once it was loaded, but with no metadata that it lacks now.
func (s *Server) Default(object Object) (Object, error) {
	defer s.config.Release.Hold()()
	kind, err := s.StoredKind(api.Wrap(object).GroupVersionKind())
	if err != nil {
		return nil, err
	}
	record, _, err := kind.Restore(object)
	if err != nil {
		return nil, err
	}
	return kind.Read(record)
}

// lacksNames reports a CRD that its cluster never served, because another had its names.
func lacksNames(crd Object) bool {
	return slices.ContainsFunc(jsonvalue.ListAt(crd, "status", "conditions"), func(condition any) bool {
		return jsonvalue.At(condition, "type") == "Established" && jsonvalue.At(condition, "reason") == "NotAccepted"
	})
}

func (s *Server) restore(kinds *registry.Registry, object Object) (*storage.Record, []string, error) {
	target, err := Identify(object)
	if err != nil {
		return nil, nil, err
	}
	kind, err := kinds.Kind(target.Kind)
	switch {
	case err != nil:
		return nil, nil, failure{err, http.StatusNotFound, metav1.StatusReasonNotFound}
	case !kind.IsStored():
		return nil, nil, badRequest("%s is not a kind that a server stores", target.Kind.Kind)
	case target.Name == "":
		return nil, nil, badRequest("metadata.name is required")
	}
	key := kind.Key(target.Namespace, target.Name)
	object = namespace.Set(object, key.Namespace)
	if jsonvalue.TextAt(object, "metadata", "uid") == "" {
		object = jsonvalue.With(object, s.newUID(key, s.Now()), "metadata", "uid")
	}
	if jsonvalue.TextAt(object, "metadata", "creationTimestamp") == "" {
		object = jsonvalue.With(object, timestamp(s.Now()), "metadata", "creationTimestamp")
	}
	record, newer, err := kind.Restore(object)
	if err == nil {
		record.Key = key
	}
	return record, newer, err
}

// Identify returns a request for the object that an object names.
func Identify(object Object) (Request, error) {
	for _, path := range [][]string{{"apiVersion"}, {"kind"}, {"metadata", "name"}, {"metadata", "namespace"}} {
		switch value := jsonvalue.At(object, path...); value.(type) {
		case string, nil:
		default:
			return Request{}, badRequest("%s must be a string, not %s", strings.Join(path, "."), jsonvalue.TypeName(value))
		}
	}
	named := &unstructured.Unstructured{Object: object}
	if named.GetAPIVersion() == "" || named.GetKind() == "" {
		return Request{}, badRequest("the object must have an apiVersion and a kind")
	}
	return Request{Kind: named.GroupVersionKind(), Namespace: named.GetNamespace(), Name: named.GetName()}, nil
}
