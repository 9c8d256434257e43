package merge

import (
	"errors"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/ssa-sim/ssa-sim/internal/fieldset"
	"github.com/ssa-sim/ssa-sim/internal/mergeschema"
)

// versioned is an object's content with the schema of its version.
type versioned struct {
	t       *mergeschema.Type
	content map[string]any
}

// convert returns an object in the given version. If the error wraps
// mergeschema.ErrUnknownKind, the version has no schema.
func (r *request) convert(object versioned, apiVersion string) (versioned, error) {
	if object.t.APIVersion() == apiVersion {
		return object, nil
	}
	if r.Convert != nil {
		converted, err := r.Convert(&unstructured.Unstructured{Object: object.content}, apiVersion)
		if err != nil {
			return object, err
		}
		object.content = converted.Object
	} else {
		object.content = maps.Clone(object.content)
		object.content["apiVersion"] = apiVersion
	}
	object.t = r.t
	if apiVersion != r.t.APIVersion() {
		var err error
		object.t, err = r.t.Sibling(apiVersion)
		if err != nil {
			return object, err
		}
	}
	return object, r.validate(object.t, object.content, refuseDuplicates)
}

// reconcileOtherVersions does for the managers of other versions what reading
// them did for the rest, and drops those whose version is gone.
func (r *request) reconcileOtherVersions(live map[string]any) (failure error) {
	inOtherVersion := func(entry fieldset.Entry) bool { return entry.APIVersion != r.t.APIVersion() }
	if !slices.ContainsFunc(r.managers, inOtherVersion) {
		return nil
	}
	types := map[string]*mergeschema.Type{r.t.APIVersion(): r.t}
	kept := r.managers[:0]
	for _, entry := range r.managers {
		t, known := types[entry.APIVersion]
		if !known {
			converted, err := r.convert(versioned{r.t, live}, entry.APIVersion)
			if err == nil {
				t = converted.t
			} else if !errors.Is(err, mergeschema.ErrUnknownKind) {
				failure = err
			}
			types[entry.APIVersion] = t
		}
		if t != nil {
			if entry.APIVersion != r.t.APIVersion() {
				_ = entry.ReadFields(t.Root(), nil) // They have been read once, without the schema.
			}
			kept = append(kept, entry)
		}
	}
	clear(r.managers[len(kept):])
	r.managers = kept
	return failure
}
