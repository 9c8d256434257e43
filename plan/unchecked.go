package plan

import (
	"encoding/json"
	"slices"

	"github.com/ssa-sim/ssa-sim/internal/dump"
)

// takeWebhookNotes moves the notes on uncalled webhooks to the list, if anyone reads that, and returns the others.
func (r *run) takeWebhookNotes(change Change) []string {
	if r.options.NotChecked == nil {
		return change.Notes
	}
	return r.unchecked.TakeNotes(change.Result)
}

func (r *run) noteWhatTheDumpLacks() {
	if r.dump.Survey != nil {
		r.unchecked.AddSurvey(*r.dump.Survey)
	} else {
		r.NotChecked("namespaces, policies and webhooks that the dump lacks (ssa-sim dump finds them)", "")
	}
	for m := range r.inputs {
		if r.dump.Survey == nil && !r.dump.HasKind(m.Ref.GroupKind()) {
			r.NotChecked("kinds that the dump lacks, whose objects are planned as new", m.Ref.Kind)
		}
	}
	for _, e := range r.dump.Entries {
		if dump.IsPolicy(e.Ref) {
			r.unchecked.AddPolicy(e.Ref, e.Document.JSON)
		}
	}
	if slices.ContainsFunc(r.options.Schemas, hasOnlyDefinitions) {
		r.NotChecked("the fields that a definitions-only schema omits, which are merged as untyped", "")
	}
}

func hasOnlyDefinitions(document []byte) bool {
	var keys map[string]json.RawMessage
	if json.Unmarshal(document, &keys) != nil {
		return false
	}
	return keys["definitions"] != nil && keys["paths"] == nil && keys["swagger"] == nil
}
