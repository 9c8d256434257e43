package scenario

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/ssa-sim/ssa-sim/internal/fieldset"
	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
	"github.com/ssa-sim/ssa-sim/internal/pathtext"
	"github.com/ssa-sim/ssa-sim/merge"
	"github.com/ssa-sim/ssa-sim/sim"
)

type expectation struct {
	Outcome   sim.Outcome         `json:"outcome"`
	Conflicts []conflict          `json:"conflicts"`
	Code      int32               `json:"code"`
	Error     string              `json:"error"`
	Values    map[string]any      `json:"values"`
	Absent    []string            `json:"absent"`
	Owners    map[string][]string `json:"owners"`
}

type conflict struct {
	Manager string `json:"manager"`
	Field   string `json:"field"`
}

func (e *expectation) validate() error {
	if e == nil {
		return nil
	}
	if !slices.Contains([]sim.Outcome{"", sim.Created, sim.Configured, sim.Unchanged, sim.Deleted, sim.Conflict,
		sim.Rejected}, e.Outcome) {
		return fmt.Errorf(
			"expect.outcome must be created, configured, unchanged, deleted, conflict or rejected, not %q", e.Outcome)
	}
	for _, path := range slices.Concat(e.Absent, slices.Sorted(maps.Keys(e.Values)),
		slices.Sorted(maps.Keys(e.Owners))) {
		if !strings.HasPrefix(path, ".") {
			return fmt.Errorf("expect: the path %q must begin with a dot", path)
		}
	}
	return nil
}

// unmet describes each expectation that an exchange does not meet.
func (e *expectation) unmet(exchange Exchange) (faults []string) {
	if e == nil {
		return nil
	}
	want := func(ok bool, what string, wanted, got any) {
		if !ok {
			faults = append(faults, fmt.Sprintf("%s: want %v, got %v", what, wanted, got))
		}
	}
	result := exchange.Result
	want(e.Outcome == "" || e.Outcome == result.Outcome, "outcome", e.Outcome, result.Outcome)
	code, message := int32(0), ""
	if exchange.Err != nil {
		code = sim.StatusOf(exchange.Err).Code
		message = exchange.Err.Error()
	}
	want(e.Code == 0 || e.Code == code, "code", e.Code, code)
	want(strings.Contains(message, e.Error), "error", fmt.Sprintf("one with %q", e.Error), fmt.Sprintf("%q", message))
	wanted := describeConflicts(e.Conflicts)
	got := describeConflicts(conflictsOf(exchange.Err))
	if e.Conflicts != nil {
		want(slices.Equal(wanted, got), "conflicts", wanted, got)
	}
	var object map[string]any
	if result.Object != nil {
		object = result.Object.Object
	} else if result.Outcome.Failed() && result.Previous != nil {
		object = result.Previous.Object
	}
	for _, path := range slices.Sorted(maps.Keys(e.Values)) {
		value, present := valueAt(object, path)
		want(present && jsonvalue.Equal(value, e.Values[path]), path, show(e.Values[path], true), show(value, present))
	}
	for _, path := range e.Absent {
		value, present := valueAt(object, path)
		want(!present, path, show(nil, false), show(value, present))
	}
	owners := ownersByPath(object, len(e.Owners) > 0)
	for _, path := range slices.Sorted(maps.Keys(e.Owners)) {
		wanted, got := asSet(e.Owners[path]), asSet(owners[path])
		want(slices.Equal(wanted, got), "owners of "+path, wanted, got)
	}
	return faults
}

func asSet(names []string) []string { return slices.Compact(slices.Sorted(slices.Values(names))) }

func conflictsOf(err error) (conflicts []conflict) {
	if refusal := (*merge.ConflictError)(nil); errors.As(err, &refusal) {
		for _, c := range refusal.Conflicts {
			conflicts = append(conflicts, conflict{c.Manager, c.Path.String()})
		}
	}
	return conflicts
}

func describeConflicts(conflicts []conflict) []string {
	var written []string
	for _, c := range conflicts {
		written = append(written, c.Manager+" "+c.Field)
	}
	return asSet(written)
}

func valueAt(object map[string]any, written string) (any, bool) {
	path, found := pathtext.Resolve(object, written)
	if !found {
		return nil, false
	}
	return fieldset.Lookup(object, path)
}

func show(value any, present bool) string {
	if !present {
		return "nothing there"
	}
	text, _ := json.Marshal(value) // It came from JSON.
	return string(text)
}

func ownersByPath(object map[string]any, needed bool) map[string][]string {
	owners := map[string][]string{}
	entries := fieldset.StoredEntries(object)
	for i := 0; needed && i < len(entries); i++ {
		for _, path := range entries[i].Fields.Paths() {
			owners[path.String()] = append(owners[path.String()], entries[i].Manager)
		}
	}
	return owners
}
