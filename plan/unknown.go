package plan

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/ssa-sim/ssa-sim/internal/fieldset"
	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
	"github.com/ssa-sim/ssa-sim/internal/mergeschema"
	"github.com/ssa-sim/ssa-sim/internal/survey"
	"github.com/ssa-sim/ssa-sim/sim"
)

// Unknown is the outcome for an object that cannot be judged. Its Change's error says why.
const Unknown sim.Outcome = "unknown"

// ErrUnknown is wrapped by the error of a run in which an outcome is [Unknown].
var ErrUnknown = errors.New("the plan cannot tell what would happen")

// doubt returns why a change may be wrong, if it rests on something that was not read.
func (a *attempt) doubt(change Change) error {
	if a.isRedacted() && a.live != nil {
		entries, _ := fieldset.EntriesOf(a.live)
		disputed := slices.ContainsFunc(entries, func(e fieldset.Entry) bool {
			return e.Manager != a.Manager && slices.ContainsFunc(secretKeys(a.config), func(key string) bool {
				return e.Fields.Field("data").Field(key) != nil || e.Fields.Field("stringData").Field(key) != nil
			})
		})
		if change.Err == nil && (disputed && !a.request().Force || a.live["immutable"] == true) {
			return errors.New("whether the apply succeeds depends on the Secret's values, which are redacted")
		}
	}
	if change.Outcome != sim.Rejected {
		return nil
	}
	status := sim.StatusOf(change.Err)
	if status.Code == http.StatusInternalServerError && a.needsConversion(a.input) {
		return change.Err
	}
	for _, needed := range slices.Concat(survey.Needs(a.config), survey.Needs(a.live)) {
		depends := status.Code == http.StatusForbidden && needed.Kind != "Namespace"
		if needed.Kind == "Namespace" {
			depends = strings.Contains(status.Message, "AdmissionPolicy") && a.dump.selectsNamespaces
		}
		if depends && needed.Name != "" && !a.dump.covers(needed) {
			return fmt.Errorf("%v was not read, and may decide this refusal: %w", needed, withoutValues(change.Err, wrap(a.config), wrap(a.live)))
		}
	}
	return nil
}

// needsConversion reports an object whose CRD converts through a webhook.
func (r *run) needsConversion(input *entry) bool {
	definitions, err := r.base.List(definitionKind.WithVersion("v1"), "", metav1.ListOptions{})
	return err == nil && slices.ContainsFunc(definitions.Items, func(crd unstructured.Unstructured) bool {
		return mergeschema.DefinedKind(crd.Object) == input.key().GroupKind && jsonvalue.At(crd.Object, "spec", "conversion", "strategy") == "Webhook"
	})
}

func (a *attempt) isRedacted() bool {
	return a.dump.survey != nil && a.dump.survey.Redacted && isSecret(a.input.APIVersion, a.input.Kind)
}

func secretKeys(secret map[string]any) []string {
	return slices.AppendSeq(slices.Collect(maps.Keys(jsonvalue.MapAt(secret, "data"))), maps.Keys(jsonvalue.MapAt(secret, "stringData")))
}

// withValuesOf returns a live Secret with a manifest's values for the keys that both have.
func withValuesOf(config, live map[string]any) map[string]any {
	for key := range jsonvalue.MapAt(live, "data") {
		if text, given := jsonvalue.At(config, "stringData", key).(string); given {
			live = jsonvalue.With(live, base64.StdEncoding.EncodeToString([]byte(text)), "data", key)
		} else if text, given := jsonvalue.At(config, "data", key).(string); given {
			if _, err := base64.StdEncoding.DecodeString(text); err == nil {
				live = jsonvalue.With(live, text, "data", key)
			}
		}
	}
	return live
}

// gaps collects what a plan does not check, as topics with examples. The zero value is ready to use.
type gaps struct {
	mu       sync.Mutex
	examples map[string][]string
}

func (g *gaps) add(topic, example string) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.examples == nil {
		g.examples = map[string][]string{}
	}
	if topic != "" && !slices.Contains(g.examples[topic], example) {
		g.examples[topic] = append(g.examples[topic], example)
	}
}

var uncalledWebhook = regexp.MustCompile(`^The webhook (.*) matches this request, and was not called\.$`)

// takeWebhooks moves the notes on webhooks to the list, if anyone reads that.
func (g *gaps) takeWebhooks(notes []string, listed bool) []string {
	return slices.DeleteFunc(notes, func(note string) bool {
		match := uncalledWebhook.FindStringSubmatch(note)
		if match != nil {
			g.add("webhooks, which match but are not called", match[1])
		}
		return match != nil && listed
	})
}

// few names the first of some things, and counts the rest.
func few(names []string) string {
	const most = 6
	if len(names) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
	}
	return strings.Join(names, ", ")
}

func (r *run) notChecked(inputs []*entry) (list []string) {
	if r.dump.survey == nil {
		r.gaps.add("namespaces, policies and webhooks that the dump lacks (ssa-sim dump finds them)", "")
		for _, input := range inputs {
			if !r.dump.kinds[input.key().GroupKind] {
				r.gaps.add("kinds that the dump lacks, whose objects are planned as new", input.Kind)
			}
		}
	} else {
		for _, unread := range r.dump.survey.Unread {
			r.gaps.add("what could not be read ("+unread.Reason+")", unread.What.String())
		}
	}
	for _, e := range r.dump.entries {
		if strings.HasSuffix(e.Kind, "AdmissionPolicy") && (bytes.Contains(e.JSON, []byte("userInfo")) || bytes.Contains(e.JSON, []byte("authorizer"))) {
			r.gaps.add("who applies, which these policies ask, and is taken to be an administrator", e.Metadata.Name)
		}
	}
	for _, text := range r.Schemas {
		var keys map[string]json.RawMessage
		if json.Unmarshal(text, &keys) == nil && keys["definitions"] != nil && keys["paths"] == nil && keys["swagger"] == nil {
			r.gaps.add("the fields that a definitions-only schema omits, which are merged as untyped", "")
		}
	}
	for _, topic := range slices.Sorted(maps.Keys(r.gaps.examples)) {
		list = append(list, strings.TrimSuffix(topic+": "+few(slices.Sorted(slices.Values(r.gaps.examples[topic]))), ": "))
	}
	return list
}
