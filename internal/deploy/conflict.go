package deploy

import (
	"cmp"
	"errors"
	"regexp"
	"slices"
	"strconv"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/structured-merge-diff/v4/fieldpath"

	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/internal/fieldset"
	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
	"github.com/ssa-sim/ssa-sim/merge"
)

// ownerInCause captures, from a server's words, the quoted manager, the subresource, and an updater's version.
var ownerInCause = regexp.MustCompile(
	`^conflict with ("(?:[^"\\]|\\.)*")(?: with subresource "(\w+)")?(?: using (\S+))?`)

// asConflictError gives a server's conflict the structure that one of package
// merge has. It returns a conflict that it cannot read as it is.
func asConflictError(err error, live, config api.Object) error {
	if errors.As(err, new(*merge.ConflictError)) {
		return err
	}
	entries, _ := fieldset.EntriesOf(live) // Without them, the objects may still have the paths.
	owned := map[string]fieldpath.Path{}
	for _, path := range fieldset.OwnedByAny(entries).Paths() {
		owned[path.String()] = path
	}
	structured := &merge.ConflictError{}
	for _, cause := range causesInOrder(api.StatusOf(err)) {
		path, found := owned[cause.Field]
		if !found {
			path, found = resolveInEither(cause.Field, live, config)
		}
		conflict, understood := ownerOf(cause, entries)
		if !found || !understood {
			return err
		}
		conflict.Path = path
		conflict.APIVersion = cmp.Or(conflict.APIVersion, jsonvalue.TextAt(config, "apiVersion"))
		structured.Conflicts = append(structured.Conflicts, conflict)
	}
	return structured
}

// causesInOrder puts the causes, which come in no order, in that of the message.
func causesInOrder(status metav1.Status) []metav1.StatusCause {
	position := func(cause metav1.StatusCause) int {
		return strings.Index(status.Message, strings.TrimPrefix(cause.Message, "conflict")+":")
	}
	return slices.SortedStableFunc(slices.Values(status.Details.Causes), func(a, b metav1.StatusCause) int {
		return cmp.Compare(position(a), position(b))
	})
}

func resolveInEither(field string, live, config api.Object) (fieldpath.Path, bool) {
	if path, found := fieldset.Resolve(live, field); found {
		return path, true
	}
	return fieldset.Resolve(config, field)
}

func ownerOf(cause metav1.StatusCause, entries []fieldset.Entry) (conflict merge.Conflict, understood bool) {
	match := ownerInCause.FindStringSubmatch(cause.Message)
	if match == nil {
		return conflict, false
	}
	conflict.Manager, _ = strconv.Unquote(match[1]) // The pattern has matched a quoted string.
	conflict.Subresource = match[2]
	conflict.APIVersion = match[3]
	if conflict.APIVersion != "" {
		conflict.Operation = metav1.ManagedFieldsOperationUpdate
		return conflict, true
	}
	conflict.Operation = metav1.ManagedFieldsOperationApply
	for _, e := range entries {
		if e.Applied() && e.Manager == conflict.Manager && e.Subresource == conflict.Subresource {
			conflict.APIVersion = e.APIVersion
		}
	}
	return conflict, true
}
