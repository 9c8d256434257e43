package api

import (
	"cmp"
	"errors"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
)

// ErrNamespaceRefused is wrapped by the error for a manifest whose namespace cannot be used.
var ErrNamespaceRefused = errors.New("the object's namespace")

// NamespaceChoice is the namespace of a command line or of a kubeconfig's context.
type NamespaceChoice struct {
	// Name is "default" if it is empty.
	Name string
	// Enforced is set if -n gave it. A manifest may then name no other.
	Enforced bool
}

// CheckNamespace refuses an object whose namespace is no string.
func CheckNamespace(object map[string]any) error {
	given := jsonvalue.At(object, "metadata", "namespace")
	if _, isText := given.(string); given != nil && !isText {
		return fmt.Errorf("%w must be a string, not %s", ErrNamespaceRefused, jsonvalue.TypeName(given))
	}
	return nil
}

// Resolve returns the namespace of an object that names the given one, or none.
// That of a cluster-scoped object is empty, whatever it names.
func (c NamespaceChoice) Resolve(given string, namespaced bool) (string, error) {
	chosen := cmp.Or(c.Name, metav1.NamespaceDefault)
	if namespaced && c.Enforced && given != "" && given != chosen {
		return "", fmt.Errorf("%w %q is not the namespace %q that was asked for", ErrNamespaceRefused, given, chosen)
	}
	return NamespaceOr(given, chosen, namespaced), nil
}

// NamespaceOr returns the namespace of an object that names one or else goes to a fallback, or "" if its kind has none.
func NamespaceOr(given, fallback string, namespaced bool) string {
	if !namespaced {
		return ""
	}
	return cmp.Or(given, fallback, metav1.NamespaceDefault)
}

// InNamespace returns an object in a namespace, or in none.
func InNamespace(object map[string]any, name string) map[string]any {
	if name == "" {
		return jsonvalue.With(object, nil, "metadata", "namespace")
	}
	return jsonvalue.With(object, name, "metadata", "namespace")
}
