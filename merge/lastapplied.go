package merge

import (
	"encoding/json"
	"fmt"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	kjson "k8s.io/apimachinery/pkg/util/json"

	"github.com/ssa-sim/ssa-sim/escape"
	"github.com/ssa-sim/ssa-sim/internal/fieldset"
	"github.com/ssa-sim/ssa-sim/marker"
	"github.com/ssa-sim/ssa-sim/typed"
)

// A server helps the manager named kubectl to move from client-side apply, and back.
const (
	kubectl            = "kubectl"
	lastApplied        = "kubectl.kubernetes.io/last-applied-configuration"
	maxAnnotationsSize = 256 << 10
)

// clientSideFields returns the paths that kubectl may take without conflict:
// those that client-side apply last set, and that still have that value.
func (r *request) clientSideFields(live map[string]any) fieldset.Set {
	text, _, _ := unstructured.NestedString(live, "metadata", "annotations", lastApplied)
	var config map[string]any
	if kjson.Unmarshal([]byte(text), &config) != nil || !r.isOfKind(config) {
		return nil
	}
	if r.validate(r.t, live, refuseDuplicates) != nil || r.validate(r.t, config, refuseDuplicates) != nil {
		return nil
	}
	stock := request{Options: Options{Syntax: escape.Syntax{Mode: escape.Off}}}
	applied := stock.mergeMap(r.t.Root().Map, nil, config, position{root: true}).owned
	drift := stock.compareMaps(r.t.Root().Map, config, live, audience{})
	return fieldset.Difference(applied, fieldset.Union(drift.written, drift.removed))
}

// refreshLastApplied rewrites the annotation, if the object has it, to the
// values of config, so that client-side apply can take over again.
func (r *request) refreshLastApplied(result *unstructured.Unstructured, config map[string]any) error {
	annotations := result.GetAnnotations()
	if annotations[lastApplied] == "" {
		return nil
	}
	values, err := marker.Editor{Syntax: r.Syntax, Type: (*typed.Type)(r.t)}.Strip(config)
	if err != nil {
		return err
	}
	applied := unstructured.Unstructured{Object: values}
	own := applied.GetAnnotations()
	delete(own, lastApplied)
	applied.SetAnnotations(own)
	text, err := json.Marshal(values)
	if err != nil {
		return fmt.Errorf("failed to build last-applied annotation: %w", err)
	}
	annotations[lastApplied] = string(text) + "\n"
	size := 0
	for key, value := range annotations {
		size += len(key) + len(value)
	}
	if size > maxAnnotationsSize {
		delete(annotations, lastApplied)
	}
	result.SetAnnotations(annotations)
	return nil
}
