package plan

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ssa-sim/ssa-sim/internal/adoption"
	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
	"github.com/ssa-sim/ssa-sim/internal/namespace"
	"github.com/ssa-sim/ssa-sim/internal/parallel"
	"github.com/ssa-sim/ssa-sim/internal/survey"
	"github.com/ssa-sim/ssa-sim/plan/internal/tools"
	"github.com/ssa-sim/ssa-sim/sim"
)

// A helmRun is what the records of a release say about its upgrade.
type helmRun struct {
	release tools.HelmRelease
	// recorded is false if the records were not read. An upgrade is then assumed, and Helm's own updates are adopted.
	recorded                     bool
	installs, serverSide, adopts bool
	// previous is the manifest that Helm compares with, and byKey the same with namespaces resolved.
	previous []map[string]any
	byKey    map[key]map[string]any
	refusal  error
}

// withChartsCRDs returns the inputs after the objects of the crds folder. It leaves out hooks, which are no part of a release.
func (r *run) withChartsCRDs(inputs []*entry) ([]*entry, error) {
	definitions, err := parallel.Map(r.Helm.CRDs, readHeader)
	if err != nil {
		return nil, err
	}
	for _, e := range definitions {
		e.besideRelease = true
	}
	return append(definitions, slices.DeleteFunc(inputs, func(e *entry) bool {
		if hook, _ := e.Metadata.Annotations.HelmHook.(string); hook != "" && !strings.HasPrefix(hook, "test") {
			r.gaps.add("Helm's hooks", e.Kind+" "+cmp.Or(e.Metadata.Name, e.Metadata.GenerateName))
		}
		return e.Metadata.Annotations.HelmHook != nil
	})...), nil
}

func (r *run) readRelease() (*helmRun, error) {
	if !slices.Contains([]string{"", "auto", "true", "false"}, r.Helm.ServerSide) {
		return nil, fmt.Errorf("server-side must be auto, true or false, not %q", r.Helm.ServerSide)
	}
	h := &helmRun{release: tools.HelmRelease{Name: r.HelmRelease, Namespace: cmp.Or(r.Namespace, metav1.NamespaceDefault)}, serverSide: r.Helm.ServerSide != "false", adopts: true}
	history, err := r.dump.history(h.release)
	if err != nil {
		return nil, err
	}
	h.recorded = history != nil || r.dump.survey != nil && r.dump.survey.HelmRelease == r.HelmRelease && r.dump.survey.Namespace == h.release.Namespace
	if !h.recorded {
		r.gaps.add("what Helm would delete, whether it owns the objects, and whether it applies client-side, since there is no record of the release", "")
		return h, nil
	}
	current, err := history.Current()
	if h.installs, h.refusal = current == nil, err; current == nil {
		return h, nil
	}
	if cmp.Or(r.Helm.ServerSide, "auto") == "auto" {
		h.serverSide = history.Last().ServerSide()
	}
	h.adopts = !current.ServerSide()
	h.previous, err = current.Objects()
	return h, err
}

// leavesCRD reports an object of the crds folder that Helm does not write.
func (r *run) leavesCRD(input *entry) bool {
	return input.besideRelease && r.helm.recorded && !r.helm.installs && input.isDefinition()
}

// upgrade plans helm upgrade --install.
func (r *run) upgrade(inputs []*entry) error {
	h := r.helm
	if h.refusal != nil {
		return r.refuse(Target{"helm.sh/v1", "Release", h.release.Namespace, h.release.Name}, h.refusal.Error())
	}
	h.byKey = map[key]map[string]any{}
	for i, object := range h.previous {
		ref := survey.RefTo(object)
		ref.Namespace, _ = namespace.Choice{Name: h.release.Namespace}.Resolve(ref.Namespace, !r.isUnscoped(ref))
		h.previous[i] = namespace.Set(object, ref.Namespace)
		h.byKey[keyFor(ref)] = h.previous[i]
	}
	if home := survey.Namespace(h.release.Namespace); r.Helm.CreateNamespace && h.installs && r.dump.objects[keyFor(home)] == nil && r.dump.covers(home) {
		encoded, _ := json.Marshal(jsonvalue.With(stub(home), home.Name, "metadata", "labels", "name")) // It holds only strings.
		created, err := readHeader(Document{Place: "--create-namespace", JSON: encoded})
		if err != nil {
			return err
		}
		created.besideRelease = true
		inputs = append([]*entry{created}, inputs...)
	}
	if err := r.applyAll(inputs); err != nil {
		return err
	}
	return r.deleteWhatLeft(inputs)
}

// isUnscoped also knows the kinds that only the dump has.
func (r *run) isUnscoped(ref survey.Ref) bool {
	unscoped, known := r.unscoped[ref.GVK().GroupKind()]
	if !known {
		ref.Namespace = ""
		found := r.dump.objects[keyFor(ref)]
		return found != nil && found.Metadata.Namespace == ""
	}
	return unscoped
}

func (r *run) refuse(target Target, reason string) error {
	return r.report(Change{Verb: sim.Apply, Manager: r.Manager, Target: target, Result: sim.Result{Outcome: sim.Rejected}, Err: apierrors.NewBadRequest(reason)})
}

func (r *run) deleteWhatLeft(inputs []*entry) error {
	stays := map[key]bool{}
	for _, input := range inputs {
		stays[input.key()] = !input.besideRelease
	}
	var notes []string
	if r.failed {
		notes = []string{"Helm deletes it only once the failures are mended."}
	}
	for _, object := range r.helm.previous {
		ref := survey.RefTo(object)
		live, unread := r.dump.objects[keyFor(ref)], r.dump.whyUnread(ref)
		change := Change{Verb: sim.Delete, Manager: r.Manager, Target: Target(ref), Result: sim.Result{Outcome: sim.Deleted, Notes: slices.Clone(notes)}}
		switch {
		case stays[keyFor(ref)] || live == nil && r.dump.covers(ref):
			continue
		case live == nil:
			change.Outcome, change.Err = Unknown, fmt.Errorf("it has left the chart, so Helm deletes it unless it is to be kept, but %s", cmp.Or(unread, "the dump lacks its kind"))
		case live.Metadata.Annotations.ResourcePolicy == "keep":
			change.Outcome, change.Notes = sim.Unchanged, []string{"It has left the chart, and Helm keeps it because of its resource policy."}
		}
		stays[keyFor(ref)] = true
		if err := r.report(change); err != nil {
			return err
		}
	}
	return nil
}

func (a *attempt) sendAsHelm() (Change, error) {
	h := a.helm
	original, inRelease := h.byKey[a.input.key()]
	if a.input.besideRelease && (h.recorded && !h.installs || a.live != nil && !h.serverSide) {
		return a.without(sim.Unchanged, nil, "It is in the chart's crds folder, which Helm does not upgrade."), nil
	}
	if missing := h.release.Lacks(a.live); a.live != nil && !inRelease && !a.input.besideRelease && !a.Helm.TakeOwnership && missing != nil {
		reason := fmt.Sprintf("it exists without %s, so Helm applies nothing unless it is given --take-ownership", strings.Join(missing, ", "))
		if h.recorded {
			return a.without(sim.Rejected, apierrors.NewBadRequest(reason)), nil
		}
		a.warnings = append(a.warnings, "if it is new to the release: "+reason)
	}
	switch {
	case h.serverSide && h.adopts && !a.input.besideRelease:
		return a.applyServerSide(adoption.Updaters(a.Manager))
	case h.serverSide:
		return a.applyServerSide(nil)
	}
	if !inRelease {
		original = a.config
	}
	return a.patchClientSide(original), nil
}

func (a *attempt) patchClientSide(original map[string]any) Change {
	if a.ServerDryRun != nil {
		a.gaps.add("the server's dry run, since Helm patches client-side", "")
	}
	request := sim.Request{Verb: sim.Create, Object: wrap(a.config), Manager: a.Manager, FieldValidation: metav1.FieldValidationWarn}
	if live, err := a.simulator.Get(a.input.ref().GVK(), a.input.Metadata.Namespace, a.input.Metadata.Name); err == nil {
		request.Verb = sim.Patch
		if request.Body, request.PatchType, err = tools.HelmPatch(original, a.config, live.Object, a.helm.installs && a.Helm.TakeOwnership); err != nil {
			return a.without(sim.Rejected, apierrors.NewBadRequest("Helm cannot make its patch: "+err.Error()))
		}
	}
	result, err := a.simulator.Do(request)
	return a.explain(request, result, err)
}
