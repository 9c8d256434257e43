package merge

import (
	"fmt"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/ssa-sim/ssa-sim/internal/fieldset"
	"github.com/ssa-sim/ssa-sim/typed"
)

// Mutate merges config into live as a mutating admission policy does. Markers
// remove their targets, but nothing conflicts, nothing is pruned, and
// managedFields stay as they are, so earlier owners keep their claims on what it
// removes. Manager and Force are not used.
//
// Mutate does not change its arguments, but the result may share untouched
// subtrees with them.
func Mutate(t *typed.Type, live, config *unstructured.Unstructured, opts Options) (*unstructured.Unstructured, error) {
	r, err := begin(t, config, opts)
	if err != nil {
		return nil, err
	}
	defer r.end()
	if err := r.readManagers(live, nil); err != nil {
		return nil, fmt.Errorf("failed to decode managed fields: %w", err)
	}
	before := r.content(live)
	merged, err := r.mergeConfig(before, config.Object, nil)
	if err != nil {
		return nil, err
	}
	var managedFields []any
	if live != nil {
		managedFields, _ = fieldset.ManagedFields(live.Object).([]any)
	}
	after := r.unset(before, merged.value.(map[string]any), merged.targets)
	return &unstructured.Unstructured{Object: withManagedFields(after, managedFields)}, nil
}
