package typed

import (
	"errors"

	"sigs.k8s.io/structured-merge-diff/v4/fieldpath"

	"github.com/ssa-sim/ssa-sim/internal/mergeschema"
	"github.com/ssa-sim/ssa-sim/internal/pathtext"
)

// Path leads to a part of an object. Its String method gives the form that conflicts and blame print:
//
//	.spec.replicas
//	.metadata.labels.app.kubernetes.io/name
//	.spec.template.spec.containers[name="app"].ports[containerPort=80,protocol="TCP"]
//	.metadata.finalizers[="example.com/hold"]
//
// It is fieldpath.Path of structured-merge-diff v4, which is the type of every path in this module. Under this name it
// needs no import of that module.
type Path = fieldpath.Path

// ParsePath reads a path, and checks it against the schema. For a field that the schema lacks, the error names the
// nearest one that it has. The key of a list item may be left out if it has a default.
//
// In a part of an object that has no schema, each dot begins a field. [FindPath] finds a key with dots there.
func (t *Type) ParsePath(text string) (Path, error) {
	if t == nil {
		return nil, errors.New("typed: the type is nil")
	}
	return pathtext.Parse((*mergeschema.Type)(t).Root(), nil, text)
}

// FindPath reads the path of something that an object has, as `ssa-sim blame` does. It needs no schema, and
// also takes a list item by its place, as in .spec.containers[0].
func FindPath(object map[string]any, text string) (path Path, found bool) {
	return pathtext.Resolve(object, text)
}
