package plan

import (
	"errors"
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/ssa-sim/ssa-sim/escape"
	"github.com/ssa-sim/ssa-sim/internal/adoption"
	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
	"github.com/ssa-sim/ssa-sim/internal/namespace"
	"github.com/ssa-sim/ssa-sim/internal/survey"
	"github.com/ssa-sim/ssa-sim/marker"
	"github.com/ssa-sim/ssa-sim/merge"
	"github.com/ssa-sim/ssa-sim/sim"
	"github.com/ssa-sim/ssa-sim/typed"
)

// An attempt is the plan of one object.
type attempt struct {
	*run
	input     *entry
	simulator *sim.Simulator
	// config is what the tool sends, and live the object that it meets, or nil.
	config, live    map[string]any
	warnings, notes []string
	// adopted is set once the tool has written to the object beside its apply.
	adopted bool
}

// apply plans one manifest. again is set if the simulator has the result of an earlier one for the same object.
func (r *run) apply(input *entry, simulator *sim.Simulator, again bool) (change Change, err error) {
	a := &attempt{run: r, input: input, simulator: simulator}
	if a.config, err = r.configOf(input); err != nil {
		return Change{}, err
	}
	if reason := r.dump.whyUnread(input.ref()); reason != "" {
		return a.without(Unknown, errors.New(reason)), nil
	}
	if err := a.meetLive(again); err != nil {
		if r.needsConversion(input) {
			return a.without(Unknown, err), nil
		}
		return Change{}, err
	}
	if change, err = a.send(); err != nil {
		return Change{}, err
	}
	if warning := r.strangers[input]; warning != "" {
		a.warnings = append(a.warnings, warning)
	}
	change.Warnings, change.Notes = append(a.warnings, change.Warnings...), append(a.notes, change.Notes...)
	if doubt := a.doubt(change); doubt != nil {
		change.Outcome, change.Err, change.Object, change.Attempted, change.Findings = Unknown, doubt, nil, nil, Findings{}
	}
	if r.ShowSecrets {
		return change, nil
	}
	return change.Masked(wrap(a.config)), nil
}

func (r *run) configOf(input *entry) (map[string]any, error) {
	config, err := input.object()
	if err != nil {
		return nil, err
	}
	config = namespace.Set(config, input.Metadata.Namespace)
	if r.tool.Decorate != nil && !input.besideRelease {
		config = r.tool.Decorate(config)
	}
	if r.parent != nil {
		if config, err = r.parent.AddMember(config); err != nil {
			return nil, fmt.Errorf("%s: %w", input.Place, err)
		}
	}
	return config, nil
}

func wrap(object map[string]any) *unstructured.Unstructured {
	if object == nil {
		return nil
	}
	return &unstructured.Unstructured{Object: object}
}

// meetLive gives the simulator the dump's object, if it has one.
func (a *attempt) meetLive(again bool) (err error) {
	k := a.input.key()
	if again {
		if stored, err := a.simulator.Get(a.input.ref().GVK(), a.input.Metadata.Namespace, a.input.Metadata.Name); err == nil {
			a.live = stored.Object
		}
		return nil
	}
	found := a.dump.objects[k]
	if found == nil {
		return nil
	}
	if a.live, err = found.object(); err != nil {
		return err
	}
	if !found.tracked() {
		a.warnings = []string{"the live object has no managedFields, so all its fields count as owned by before-first-apply; was it dumped without --show-managed-fields?"}
	}
	if a.isRedacted() {
		a.live = withValuesOf(a.config, a.live)
		a.warnings = append(a.warnings, "its values are redacted in the dump and cannot be compared, so they are taken to be the manifest's")
		a.gaps.add("the values of redacted Secrets", k.name)
	}
	newer, err := load(a.simulator, found.Place, a.live)
	if _, known := a.unscoped[k.GroupKind]; !known && errors.Is(err, typed.ErrUnknownKind) {
		err = nil // The request says so too.
	}
	a.warnings = append(a.warnings, newer...)
	return err
}

// without returns a change for which no request is made.
func (a *attempt) without(outcome sim.Outcome, err error, notes ...string) Change {
	result := sim.Result{Outcome: outcome, Notes: notes}
	if err == nil {
		result.Object, result.Previous = wrap(a.live), wrap(a.live)
	}
	return Change{Verb: sim.Apply, Manager: a.Manager, Target: Target(a.input.ref()), Result: result, Err: err}
}

// send does what the tool would.
func (a *attempt) send() (Change, error) {
	if a.tool.Skip != nil {
		if reason := a.tool.Skip(a.config, a.live); reason != "" {
			return a.without(sim.Unchanged, nil, reason), nil
		}
	}
	if a.Syntax.Mode == escape.Off && a.tool.Name != "" {
		if targets, _ := (marker.Editor{Syntax: escape.Syntax{Prefix: a.Syntax.Prefix}}).List(a.config); len(targets) > 0 {
			a.warnings = append(a.warnings, a.tool.Name+" does not read markers, and sends them as they are: run it under ssa-sim exec, and plan with --markers both")
		}
	}
	if a.helm != nil {
		return a.sendAsHelm()
	}
	var first adoption.Rule
	if a.tool.AdoptFirst != nil {
		first = a.tool.AdoptFirst(a.config)
	}
	return a.applyServerSide(first)
}

func (a *attempt) request() sim.Request {
	return sim.Request{Verb: sim.Apply, Object: wrap(a.config), Manager: a.Manager, Force: a.Force || a.tool.Forces}
}

func (a *attempt) applyServerSide(adoptFirst adoption.Rule) (Change, error) {
	before := a.live
	if adoptFirst != nil && a.live != nil {
		var err error
		if before, err = a.adopt(adoptFirst, a.live); err != nil {
			return Change{}, err
		}
	}
	request := a.request()
	result, failure := a.simulator.Do(request)
	if failure == nil && a.tool.AdoptAfter != nil {
		migrated, err := a.adopt(a.tool.AdoptAfter, result.Object.Object)
		if err != nil {
			return Change{}, err
		}
		if !jsonvalue.SameMap(migrated, result.Object.Object) {
			before, _ = a.tool.AdoptAfter(before, a.Manager)
			result, failure = a.simulator.Do(request)
			result.Previous = wrap(before)
		}
	}
	if a.adopted && result.Outcome == sim.Unchanged {
		result.Outcome = sim.Configured
	}
	change := a.explain(request, result, failure)
	if failure == nil && a.tool.Name == "" {
		a.warnOfKubectl(result.Object.Object)
	}
	if a.ServerDryRun != nil && !a.adopted {
		a.askServer(request, &change)
	} else if a.ServerDryRun != nil {
		a.gaps.add("the server's dry run, which cannot follow an adoption", a.input.ref().String())
	}
	if a.adopted && change.Previous != nil {
		change.Previous = wrap(jsonvalue.With(change.Previous.Object, a.live["metadata"], "metadata"))
	}
	return change, nil
}

// adopt stores what a rule makes of an object, and returns it.
func (a *attempt) adopt(rule adoption.Rule, object map[string]any) (map[string]any, error) {
	adopted, from := rule(object, a.Manager)
	if jsonvalue.SameMap(adopted, object) {
		return object, nil
	}
	a.adopted = true
	if from != nil {
		a.notes = append(a.notes, fmt.Sprintf("%s adopts the fields of %s.", a.tool.Name, strings.Join(from, " and ")))
	}
	_, err := load(a.simulator, a.input.Place, adopted)
	return adopted, err
}

// warnOfKubectl is for a plan that names no tool, whose user may well go on to run kubectl.
func (a *attempt) warnOfKubectl(applied map[string]any) {
	migrated, from := adoption.Kubectl(applied, a.Manager)
	if from == nil {
		return
	}
	fork := a.simulator.Fork()
	if _, err := fork.Load(wrap(migrated)); err != nil {
		return
	}
	result, err := fork.Do(a.request())
	var paths []string
	for _, field := range Explain(a.request(), result, err, marker.Editor{Syntax: a.Syntax}).Pruned {
		if !strings.HasSuffix(field.Path, lastApplied) && field.Path != ".metadata.annotations" {
			paths = append(paths, field.Path)
		}
	}
	if paths != nil {
		a.warnings = append(a.warnings, fmt.Sprintf("kubectl apply --server-side would also adopt the fields of %s, and delete %s: plan with --tool kubectl", strings.Join(from, " and "), few(paths)))
	}
}

// explain adds to the findings what a failed request would have changed, and the drift that survives one that succeeds.
func (a *attempt) explain(request sim.Request, result sim.Result, err error) Change {
	t, _ := a.simulator.Type(request.Object.GroupVersionKind()) // Do has reported an unknown kind.
	change := Explain(request, result, err, marker.Editor{Syntax: a.Syntax, Type: t})
	if a.Syntax.Mode == escape.Off && a.tool.Name != "" && len(change.Conflicts)+len(change.LeftBehind) > 0 {
		advised := Explain(request, result, err, marker.Editor{Syntax: escape.Syntax{Prefix: a.Syntax.Prefix}, Type: t})
		change.Conflicts, change.LeftBehind = advised.Conflicts, advised.LeftBehind
		change.Notes = append(change.Notes, a.tool.Name+" does not read markers. A command that runs under ssa-sim exec does.")
	}
	if err == nil {
		change.Drift = drift(result.Object.Object, a.Manager)
		return change
	}
	if change.Previous == nil {
		change.Previous = wrap(a.live)
	}
	if change.Outcome == sim.Conflict {
		request.Force, request.DryRun = true, true
		if forced, err := a.simulator.Do(request); err == nil {
			change.Attempted = forced.Object
			return change
		}
	}
	if merged, err := merge.Apply(t, change.Previous, wrap(a.config), merge.Options{Manager: a.Manager, Force: true, Syntax: a.Syntax}); err == nil {
		change.Attempted = merged
		if fork := a.simulator.Fork(); !a.input.isDefinition() { // Loading fills in the defaults, which would otherwise seem to go.
			if _, err := fork.Load(merged); err == nil {
				change.Attempted, _ = fork.Get(merged.GroupVersionKind(), a.input.Metadata.Namespace, a.input.Metadata.Name)
			}
		}
	}
	return change
}

// meet returns an attempt whose simulator, a fork, holds the live object that a manifest names.
func (r *run) meet(config map[string]any) (*attempt, error) {
	ref := survey.RefTo(config)
	a := &attempt{run: r, input: &entry{APIVersion: ref.APIVersion, Kind: ref.Kind}, simulator: r.base.Fork(), config: config}
	a.input.Metadata.Namespace, a.input.Metadata.Name = ref.Namespace, ref.Name
	return a, a.meetLive(false)
}
