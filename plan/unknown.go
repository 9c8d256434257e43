package plan

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/internal/deploy"
	"github.com/ssa-sim/ssa-sim/internal/dump"
	"github.com/ssa-sim/ssa-sim/internal/fieldset"
	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
	"github.com/ssa-sim/ssa-sim/internal/mergeschema"
	"github.com/ssa-sim/ssa-sim/sim"
)

// The outcomes that only a plan has.
const (
	// Unknown is the outcome for an object that cannot be judged. Its Change's error says why.
	Unknown sim.Outcome = api.Unknown
	// Replaced is the outcome for an object that is deleted, and then created again.
	Replaced sim.Outcome = api.Replaced
)

// ErrUnknown is wrapped by the error of a run in which an outcome is [Unknown].
var ErrUnknown = errors.New("the plan cannot tell what would happen")

func (c Change) asUnknown(reason error) Change {
	c.Outcome = Unknown
	c.Err = reason
	c.Object = nil
	c.Attempted = nil
	c.Findings = Findings{}
	return c
}

// whyUnknown returns why a change may be wrong, if it rests on something that was not read.
func (a *attempt) whyUnknown(report deploy.Report, change Change) error {
	if change.Err == nil && a.dependsOnRedactedValues(report.Request) {
		return errors.New("whether the apply succeeds depends on the Secret's values, which are redacted")
	}
	if change.Err != nil && a.hasStandIns && !a.isRedacted() && !report.Skipped {
		return errors.New("the apply fails, perhaps only because values of the object are redacted in the dump")
	}
	if change.Outcome != sim.Rejected || report.Skipped {
		return nil
	}
	config := api.Unwrap(report.Request.Object)
	refusal := change.Err
	code := sim.StatusOf(change.Err).Code
	if code == http.StatusInternalServerError && a.run.needsConversion(report.Ref) {
		return refusal
	}
	for _, needed := range slices.Concat(dump.AdmissionNeeds(config), dump.AdmissionNeeds(a.live)) {
		if needed.Name == "" || a.run.dump.Covers(needed) {
			continue
		}
		mayDecide := code == http.StatusForbidden
		if needed.IsNamespace() {
			mayDecide = wasRefusedByPolicy(change) && a.run.policiesReadNamespaces()
		}
		if mayDecide {
			return fmt.Errorf("%v was not read, and may decide this refusal: %w", needed, refusal)
		}
	}
	return nil
}

func (a *attempt) dependsOnRedactedValues(request sim.Request) bool {
	if !a.isRedacted() {
		return false
	}
	entries, _ := fieldset.EntriesOf(a.live) // The simulator has loaded them.
	disputed := slices.ContainsFunc(entries, func(e fieldset.Entry) bool {
		return e.Manager != request.Manager && fieldset.Intersection(e.Fields, a.assumed) != nil
	})
	return disputed && !request.Force || a.live["immutable"] == true
}

func wasRefusedByPolicy(change Change) bool {
	return slices.ContainsFunc(change.TypedNotes, func(note sim.Note) bool {
		isPolicyPlugin := note.Subject == "ValidatingAdmissionPolicy" || note.Subject == "MutatingAdmissionPolicy"
		return note.Kind == sim.AdmissionRefused && isPolicyPlugin
	})
}

func (r *run) policiesReadNamespaces() bool {
	return slices.ContainsFunc(r.dump.Entries, func(e *dump.Entry) bool {
		return strings.Contains(e.Ref.Kind, "AdmissionPolicy") && dump.ReadsNamespaces(e.Document.JSON)
	})
}

// needsConversion reports an object whose CRD converts through a webhook.
func (r *run) needsConversion(ref api.Ref) bool {
	crds, err := r.shared.Simulator.List(api.CRDRef("").GVK(), "", metav1.ListOptions{})
	return err == nil && slices.ContainsFunc(crds.Items, func(crd unstructured.Unstructured) bool {
		strategy := jsonvalue.At(crd.Object, "spec", "conversion", "strategy")
		return mergeschema.DefinedKind(crd.Object) == ref.GroupKind() && strategy == "Webhook"
	})
}

// findMisplaced finds the signs of a wrong namespace or a wrong dump, either of which would plan every object as new,
// and so find no conflict. A Survey makes such objects unknown instead.
func (r *run) findMisplaced() map[*deploy.Manifest]string {
	inputs := r.deploy.Manifests
	if r.dump.Survey != nil || len(inputs) == 0 {
		return nil
	}
	planned := sets.New[api.Key]()
	for _, m := range inputs {
		planned.Insert(m.Ref.Key())
	}
	elsewhere := map[api.Key]string{}
	for _, e := range r.dump.Entries {
		if !planned.Has(e.Ref.Key()) {
			elsewhere[e.Ref.At("", e.Ref.Name).Key()] = e.Ref.Key().Namespace
		}
	}
	warnings := map[*deploy.Manifest]string{}
	anyFound := false
	for _, m := range inputs {
		other := elsewhere[m.Ref.At("", m.Ref.Name).Key()]
		if r.dump.Find(m.Ref) != nil {
			anyFound = true
		} else if other != "" {
			warnings[m] = fmt.Sprintf("it is planned as new, but the dump has an object of this kind and name "+
				"in the namespace %q: is -n missing?", other)
		}
	}
	if !anyFound && !r.options.Untracked && len(warnings) == 0 && len(r.dump.Entries) > 0 {
		warnings[inputs[0]] = "the dump has none of the objects, so all are planned as new: is it the right one?"
	}
	return warnings
}
