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

// Check refuses an object whose namespace is no string.
func Check(object map[string]any) error {
	given := jsonvalue.At(object, "metadata", "namespace")
	if _, isText := given.(string); given != nil && !isText {
		return fmt.Errorf("%w must be a string, not %s", ErrRefused, jsonvalue.TypeName(given))
	}
	return nil
}

// Resolve returns the namespace of an object that names the given one, or none.
// That of a cluster-scoped object is empty, whatever it names.
func (c Choice) Resolve(given string, namespaced bool) (string, error) {
	chosen := cmp.Or(c.Name, metav1.NamespaceDefault)
	if namespaced && c.Enforced && given != "" && given != chosen {
		return "", fmt.Errorf("%w %q is not the namespace %q that was asked for", ErrRefused, given, chosen)
	}
	return Or(given, chosen, namespaced), nil
}

// Or returns the namespace of an object that names one or else goes to a fallback, or "" if its kind has none.
func Or(given, fallback string, namespaced bool) string {
	if !namespaced {
		return ""
	}
	return cmp.Or(given, fallback, metav1.NamespaceDefault)
}

// Set returns an object in a namespace, or in none.
func Set(object map[string]any, name string) map[string]any {
	if name == "" {
		return jsonvalue.With(object, nil, "metadata", "namespace")
	}
	return jsonvalue.With(object, name, "metadata", "namespace")
}
