package plan

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/internal/dump"
	"github.com/ssa-sim/ssa-sim/sim"
)

// unchecked collects what a plan does not check, as topics with examples. The zero value is ready to use, and it is
// safe for concurrent use.
type unchecked struct {
	mu       sync.Mutex
	examples map[string]sets.Set[string]
}

func (u *unchecked) add(topic, example string) {
	u.mu.Lock()
	defer u.mu.Unlock()
	if u.examples == nil {
		u.examples = map[string]sets.Set[string]{}
	}
	if u.examples[topic] == nil {
		u.examples[topic] = sets.New[string]()
	}
	if example != "" {
		u.examples[topic].Insert(example)
	}
}

// list returns a line for each topic, in order.
func (u *unchecked) list() (lines []string) {
	u.mu.Lock()
	defer u.mu.Unlock()
	for _, topic := range slices.Sorted(maps.Keys(u.examples)) {
		line := topic
		if examples := sets.List(u.examples[topic]); len(examples) > 0 {
			line += ": " + few(examples)
		}
		lines = append(lines, line)
	}
	return lines
}

// few names the first of some things, and counts the rest.
func few(names []string) string {
	const most = 6
	if len(names) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
	}
	return strings.Join(names, ", ")
}

// takeWebhookNotes moves the notes on uncalled webhooks to the list, if anyone reads that, and returns the others.
func (r *run) takeWebhookNotes(change Change) []string {
	if r.options.NotChecked == nil {
		return change.Notes
	}
	return r.unchecked.takeWebhooks(change.Result)
}

func (u *unchecked) takeWebhooks(result sim.Result) []string {
	notes := result.Notes
	for _, note := range result.TypedNotes {
		if note.Kind == sim.WebhookNotCalled {
			u.add("webhooks, which match but are not called", note.Subject)
			notes = slices.DeleteFunc(slices.Clone(notes), func(text string) bool { return text == note.Text })
		}
	}
	return notes
}

// addSurvey notes what a Survey says could not be read, or not simulated.
func (u *unchecked) addSurvey(survey dump.Survey) {
	for _, unread := range survey.Unread {
		u.add("what could not be read ("+unread.Reason+")", unread.What.String())
	}
	if survey.ClusterVersion != "" {
		u.add(fmt.Sprintf("where the cluster's Kubernetes %s differs from %s, which is simulated in its place",
			survey.ClusterVersion, survey.KubernetesVersion), "")
	}
}

// addPolicy notes a policy that depends on the user.
func (u *unchecked) addPolicy(ref api.Ref, text []byte) {
	asksWho := bytes.Contains(text, []byte("userInfo")) || bytes.Contains(text, []byte("authorizer"))
	if asksWho {
		u.add("who applies, which these policies ask, and is taken to be an administrator", ref.Name)
	}
}

func (r *run) noteWhatTheDumpLacks() {
	if r.dump.Survey != nil {
		r.unchecked.addSurvey(*r.dump.Survey)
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
			r.unchecked.addPolicy(e.Ref, e.Document.JSON)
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
