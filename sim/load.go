package sim

import (
	"fmt"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
)

// Load stores objects as a dump of a cluster has them: with their status and
// managedFields, and without validation or admission. CRDs among them are loaded
// first. If one object cannot be loaded, none is.
//
// Fields that a built-in kind has only in a newer Kubernetes are kept, and
// named in the warnings.
func (s *Simulator) Load(objects ...*unstructured.Unstructured) (warnings []string, err error) {
	copies := make([]map[string]any, len(objects))
	for i, object := range objects {
		if object == nil {
			return nil, fmt.Errorf("object %d is nil", i+1)
		}
		copied, err := jsonvalue.Copy(object.Object)
		if err != nil {
			return nil, fmt.Errorf("%s %q: %w", object.GetKind(), object.GetName(), err)
		}
		copies[i] = jsonvalue.MapAt(copied)
	}
	return s.server.Load(copies)
}

// Default returns an object with the defaults that a server gives its kind. It does not validate the object, and
// stores nothing.
func (s *Simulator) Default(object *unstructured.Unstructured) (*unstructured.Unstructured, error) {
	copied, err := jsonvalue.Copy(object.Object)
	if err != nil {
		return nil, err
	}
	defaulted, err := s.server.Default(jsonvalue.MapAt(copied))
	return api.Wrap(defaulted), err
}
