package cluster

import (
	"cmp"
	"errors"
	"regexp"
	"slices"
	"strconv"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/structured-merge-diff/v4/fieldpath"

	"github.com/ssa-sim/ssa-sim/internal/fieldset"
	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
	"github.com/ssa-sim/ssa-sim/merge"
	"github.com/ssa-sim/ssa-sim/sim"
)

// ownerInCause captures the quoted manager, the subresource, and an updater's version.
var ownerInCause = regexp.MustCompile(`^conflict with ("(?:[^"\\]|\\.)*")(?: with subresource "(\w+)")?(?: using (\S+))?`)

// asConflictError gives a server's conflict the structure that one of package
// merge has. It returns any other error, and a conflict that it cannot read, as it is.
func asConflictError(err error, live, config object) error {
	if !apierrors.HasStatusCause(err, metav1.CauseTypeFieldManagerConflict) || errors.As(err, new(*merge.ConflictError)) {
		return err
	}
	entries, _ := fieldset.EntriesOf(live) // Without them, the objects may still have the paths.
	owned := map[string]fieldpath.Path{}
	for _, e := range entries {
		for _, path := range e.Fields.Paths() {
			owned[path.String()] = path
		}
	}
	status := sim.StatusOf(err)
	position := func(cause metav1.StatusCause) int { // The causes come in no order, and the message in one.
		return strings.Index(status.Message, strings.TrimPrefix(cause.Message, "conflict")+":")
	}
	structured := &merge.ConflictError{}
	for _, cause := range slices.SortedStableFunc(slices.Values(status.Details.Causes), func(a, b metav1.StatusCause) int { return position(a) - position(b) }) {
		path, found := owned[cause.Field]
		for _, o := range []object{live, config} {
			if !found {
				path, found = fieldset.Resolve(o, cause.Field)
			}
		}
		owner := ownerInCause.FindStringSubmatch(cause.Message)
		if !found || owner == nil {
			return err
		}
		conflict := merge.Conflict{Operation: metav1.ManagedFieldsOperationUpdate, Subresource: owner[2], APIVersion: owner[3], Path: path}
		conflict.Manager, _ = strconv.Unquote(owner[1])
		if conflict.APIVersion == "" {
			conflict.Operation = metav1.ManagedFieldsOperationApply
			for _, e := range entries {
				if e.Applied() && e.Manager == conflict.Manager && e.Subresource == conflict.Subresource {
					conflict.APIVersion = e.APIVersion
				}
			}
		}
		conflict.APIVersion = cmp.Or(conflict.APIVersion, jsonvalue.TextAt(config, "apiVersion"))
		structured.Conflicts = append(structured.Conflicts, conflict)
	}
	return structured
}
