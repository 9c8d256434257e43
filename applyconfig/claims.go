package applyconfig

import (
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/ssa-sim/ssa-sim/internal/fieldset"
	"github.com/ssa-sim/ssa-sim/internal/gotype"
	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
	"github.com/ssa-sim/ssa-sim/internal/secret"
	"github.com/ssa-sim/ssa-sim/typed"
)

// Claims returns the paths whose absence a manager owns in an object, which must have its managedFields.
//
// managedFields do not say why a field is absent. So the paths include a zero that the manager applied and the server
// does not store, such as `paused: false`, and they leave out a claimed field to which the server gave a default.
func Claims(live runtime.Object, manager string) ([]string, error) {
	claimed, _, err := claimsOf(live, manager)
	var paths []string
	for _, path := range claimed {
		paths = append(paths, path.String())
	}
	return paths, err
}

// KeepClaims is [Editor.KeepClaims] for a built-in kind.
func KeepClaims(config runtime.ApplyConfiguration, live runtime.Object, manager string) (*Request, error) {
	return Editor{}.KeepClaims(config, live, manager)
}

// KeepClaims returns config with a marker for each of the manager's [Claims] in live. A claim is left out if config now
// gives the field a value, or no longer has the list item that the field is in.
func (e Editor) KeepClaims(config runtime.ApplyConfiguration, live runtime.Object, manager string) (*Request, error) {
	content, t, err := e.open(config)
	if err != nil {
		return nil, err
	}
	claimed, apiVersion, err := claimsOf(live, manager)
	if err != nil {
		return nil, err
	}
	if len(claimed) > 0 && apiVersion != content["apiVersion"] {
		return nil, fmt.Errorf("the claims of %q are in %s, and the configuration is in %v", manager, apiVersion,
			content["apiVersion"])
	}
	claimed = slices.DeleteFunc(claimed, func(path typed.Path) bool { return supersedes(content, path) })
	return e.mark(content, t, claimed)
}

func claimsOf(live runtime.Object, manager string) (claimed []typed.Path, apiVersion string, err error) {
	content, err := gotype.Content(live)
	if err != nil {
		return nil, "", err
	}
	entries, err := fieldset.EntriesOf(content)
	if err != nil {
		return nil, "", err
	}
	if len(entries) == 0 && jsonvalue.TextAt(content, "metadata", "uid") != "" {
		return nil, "", errors.New("the object has no managedFields, so its claims are unknown")
	}
	i := fieldset.IndexOf(entries, fieldset.Entry{Manager: manager, Operation: metav1.ManagedFieldsOperationApply})
	if i < 0 {
		return nil, "", nil
	}
	owned := entries[i].Fields
	if _, isSecret := live.(*corev1.Secret); isSecret || secret.Is(content) {
		// A server stores these under data, and a marker for one would remove it there.
		owned = fieldset.Without(owned, fieldset.Of([]string{fieldset.FieldKey("stringData")}))
	}
	absent := fieldset.Topmost(fieldset.Absent(owned, content))
	return fieldset.Intersection(absent, fieldset.Leaves(owned)).Paths(), entries[i].APIVersion, nil
}

// supersedes reports whether a configuration sets a claimed path, or has dropped a list item on the way to it.
func supersedes(config map[string]any, claim typed.Path) bool {
	if _, isSet := fieldset.Lookup(config, claim); isSet {
		return true
	}
	if secret.Is(config) && len(claim) == 2 && claim[0].String() == ".data" {
		return jsonvalue.At(config, "stringData", *claim[1].FieldName) != nil
	}
	for depth, element := range claim[:len(claim)-1] {
		if _, isSet := fieldset.Lookup(config, claim[:depth+1]); !isSet && element.FieldName == nil {
			return true
		}
	}
	return false
}
