// Package namespace decides, as kubectl does, which namespace a manifest goes to.
package namespace

import (
	"cmp"
	"errors"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
)

// ErrRefused is wrapped by the error for a manifest whose namespace cannot be used.
var ErrRefused = errors.New("the object's namespace")

// Choice is the namespace of a command line or of a kubeconfig's context.
type Choice struct {
	// Name is "default" if it is empty.
	Name string
	// Enforced is set if -n gave it. A manifest may then name no other.
	Enforced bool
}

// Resolve returns the namespace of an object whose metadata.namespace is given,
// as a JSON value. That of a cluster-scoped object is empty, whatever it names.
func (c Choice) Resolve(given any, namespaced bool) (string, error) {
	name, isText := given.(string)
	chosen := cmp.Or(c.Name, metav1.NamespaceDefault)
	switch {
	case given != nil && !isText:
		return "", fmt.Errorf("%w must be a string, not %s", ErrRefused, jsonvalue.TypeName(given))
	case !namespaced:
		return "", nil
	case c.Enforced && name != "" && name != chosen:
		return "", fmt.Errorf("%w %q is not the namespace %q that was asked for", ErrRefused, name, chosen)
	}
	return cmp.Or(name, chosen), nil
}

// Set returns an object in a namespace, or in none.
func Set(object map[string]any, name string) map[string]any {
	if name == "" {
		return jsonvalue.With(object, nil, "metadata", "namespace")
	}
	return jsonvalue.With(object, name, "metadata", "namespace")
}
