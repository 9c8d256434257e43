// Package typed compiles schemas for merging.
//
// A schema tells server-side apply how an object splits into separately owned
// parts: which lists are keyed, and by what, which are sets, and which values
// are atomic. [Load] reads your own schemas; package builtin has those of
// Kubernetes itself.
package typed

import (
	"fmt"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/ssa-sim/ssa-sim/internal/manifest"
	"github.com/ssa-sim/ssa-sim/internal/mergeschema"
)

// ErrUnknownKind is wrapped by the error that [Schemas.Type] returns for a
// kind that it does not have.
var ErrUnknownKind = mergeschema.ErrUnknownKind

// Schemas is a set of kinds. It is safe for concurrent use.
type Schemas mergeschema.Catalog

// Type is the compiled schema of one version of a kind. It is safe for
// concurrent use.
type Type mergeschema.Type

// Load reads schemas from YAML or JSON. Each argument may hold several
// documents, or a List, of these sorts:
//
//   - a CustomResourceDefinition, of which every version is loaded;
//   - an OpenAPI v3 or v2 document, or just its definitions, in which a kind is
//     a definition with x-kubernetes-group-version-kind;
//   - a structured-merge-diff schema, in which a kind is the type whose name
//     ends in .<version>.<Kind>, or else the type named as the kind.
//
// OpenAPI documents may refer to one another's definitions, and to ObjectMeta.
// Where two documents describe one kind, the later counts.
func Load(documents ...[]byte) (*Schemas, error) {
	var parsed []map[string]any
	for i, data := range documents {
		found, err := manifest.Parse(data)
		if err == nil && len(found) == 0 {
			err = manifest.ErrEmpty
		}
		if err != nil {
			return nil, fmt.Errorf("schema %d: %w", i+1, err)
		}
		parsed = append(parsed, found...)
	}
	catalog, err := mergeschema.Load(nil, parsed...)
	return (*Schemas)(catalog), err
}

// Type returns the schema of a kind.
func (s *Schemas) Type(gvk schema.GroupVersionKind) (*Type, error) {
	if s == nil {
		return nil, fmt.Errorf("%w for kind %q: the Schemas are nil", ErrUnknownKind, gvk.Kind)
	}
	t, err := (*mergeschema.Catalog)(s).Type(gvk)
	return (*Type)(t), err
}
