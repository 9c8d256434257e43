package merge

import (
	"cmp"
	"errors"
	"regexp"
	"slices"
	"strconv"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/structured-merge-diff/v4/fieldpath"

	"github.com/ssa-sim/ssa-sim/internal/fieldset"
	"github.com/ssa-sim/ssa-sim/internal/gotype"
	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
	"github.com/ssa-sim/ssa-sim/internal/mergeschema"
	"github.com/ssa-sim/ssa-sim/internal/pathtext"
	"github.com/ssa-sim/ssa-sim/typed"
)

// ownerInCause captures, from a server's words, the quoted manager, the subresource, and an updater's version.
var ownerInCause = regexp.MustCompile(
	`^conflict with ("(?:[^"\\]|\\.)*")(?: with subresource "(\w+)")?(?: using (\S+))?`)

// ParseConflict gives a real server's refusal of an apply the structure that [Apply] gives its own. It returns false
// for any other error, such as a conflict of resource versions, and for a path that it cannot read.
//
// Either t, the schema of the applied version, or live, the object with its managedFields, may be nil. A server does
// not say in which version an applier wrote. Without live, that version is taken to be the one of t.
func ParseConflict(err error, t *typed.Type, live runtime.Object) (*ConflictError, bool) {
	var own *ConflictError
	if errors.As(err, &own) {
		return own, true
	}
	var refusal apierrors.APIStatus
	if !errors.As(err, &refusal) || !apierrors.HasStatusCause(err, metav1.CauseTypeFieldManagerConflict) {
		return nil, false
	}
	p := newConflictParser(t, live)
	parsed := &ConflictError{}
	for _, cause := range causesInOrder(refusal.Status()) {
		conflict, ok := p.parse(cause)
		if !ok {
			return nil, false
		}
		parsed.Conflicts = append(parsed.Conflicts, conflict)
	}
	return parsed, true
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

type conflictParser struct {
	t          *mergeschema.Type
	apiVersion string
	live       map[string]any
	entries    []fieldset.Entry
	owned      map[string]fieldpath.Path
}

func newConflictParser(t *typed.Type, live runtime.Object) conflictParser {
	p := conflictParser{t: (*mergeschema.Type)(t), owned: map[string]fieldpath.Path{}}
	p.live, _ = gotype.Content(live)          // Without it, the schema may still have the paths.
	p.entries, _ = fieldset.EntriesOf(p.live) // The same goes for these.
	for _, path := range fieldset.OwnedByAny(p.entries).Paths() {
		p.owned[path.String()] = path
	}
	p.apiVersion = jsonvalue.TextAt(p.live, "apiVersion")
	if t != nil {
		p.apiVersion = p.t.APIVersion()
	}
	return p
}

func (p conflictParser) parse(cause metav1.StatusCause) (conflict Conflict, ok bool) {
	match := ownerInCause.FindStringSubmatch(cause.Message)
	if match == nil {
		return conflict, false
	}
	conflict.Manager, _ = strconv.Unquote(match[1]) // The pattern has matched a quoted string.
	conflict.Subresource = match[2]
	conflict.APIVersion = match[3]
	conflict.Operation = metav1.ManagedFieldsOperationUpdate
	if conflict.APIVersion == "" {
		conflict.Operation = metav1.ManagedFieldsOperationApply
		conflict.APIVersion = p.versionOfApplier(conflict)
	}
	conflict.Path, ok = p.path(cause.Field, conflict.APIVersion)
	return conflict, ok
}

func (p conflictParser) versionOfApplier(conflict Conflict) string {
	applier := fieldset.Entry{
		Manager:     conflict.Manager,
		Operation:   conflict.Operation,
		Subresource: conflict.Subresource,
	}
	if i := fieldset.IndexOf(p.entries, applier); i >= 0 {
		return p.entries[i].APIVersion
	}
	return p.apiVersion
}

func (p conflictParser) path(field, apiVersion string) (fieldpath.Path, bool) {
	if path, ok := p.owned[field]; ok {
		return path, true
	}
	if path, ok := pathtext.Resolve(p.live, field); ok || p.t == nil {
		return path, ok
	}
	t, err := p.t.Sibling(apiVersion)
	if err != nil {
		return nil, false
	}
	path, err := pathtext.Parse(t.Root(), fieldset.HintFrom(p.live), field)
	return path, err == nil
}
