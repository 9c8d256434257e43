package plan

import (
	"errors"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/ssa-sim/ssa-sim/internal/applyset"
	"github.com/ssa-sim/ssa-sim/internal/manifest"
	"github.com/ssa-sim/ssa-sim/internal/namespace"
	"github.com/ssa-sim/ssa-sim/internal/parallel"
	"github.com/ssa-sim/ssa-sim/marker"
	"github.com/ssa-sim/ssa-sim/sim"
	"github.com/ssa-sim/ssa-sim/typed"
)

// Document is one object. It stays JSON until it is needed, because decoded
// objects take ten times the memory.
type Document struct {
	// Place says, for errors, where the object came from.
	Place string
	JSON  []byte
}

func (d Document) object() (map[string]any, error) { return manifest.Document(d).Object() }

// Options describe the apply to plan.
type Options struct {
	// Options make the simulator. CRDs in the manifests and in the dump add to its schemas.
	sim.Options
	// Manager is "helm" if it is empty and HelmRelease is not.
	Manager string
	Force   bool
	// Namespace is that of the manifests that have none. It is "default" if empty.
	Namespace string
	// EnforceNamespace refuses a manifest that names another, as kubectl -n does.
	EnforceNamespace bool
	// Untracked accepts live objects of which none has managedFields, for a caller
	// who knows that they were not left out.
	Untracked bool
	// HelmRelease, if set, adds to each manifest what Helm adds.
	HelmRelease string
	// ApplySet, if set, is the [RESOURCE/]NAME of a parent whose leftover members are pruned.
	ApplySet string
	// ShowSecrets leaves the values of Secrets unmasked.
	ShowSecrets bool
}

// batchSize bounds how many decoded objects are in memory at once.
const batchSize = 256

// A run is one call of Run.
type run struct {
	Options
	base   *sim.Simulator
	dump   *dump
	parent *applyset.Parent
	// unscoped says of each served kind whether it has no namespace.
	unscoped map[schema.GroupKind]bool
	// strangers has a warning for each input that the dump suggests is planned against the wrong objects.
	strangers map[*entry]string
	emit      func(Change) error
	steps     int
	failed    bool
}

// Run plans an apply of manifests to the objects in live, on all cores, and
// hands report a Change for each, in order. Conflicts and refusals are Changes.
// The error is for input that cannot be planned; if that is a kind with no
// schema, it wraps [typed.ErrUnknownKind] and the other objects have been reported.
func Run(manifests, live []Document, options Options, report func(Change) error) error {
	if report == nil {
		return errors.New("the function that takes the changes is nil")
	}
	r := &run{Options: options, emit: report}
	inputs, err := r.read(manifests, live)
	if err != nil {
		return err
	}
	r.strangers = r.dump.strangers(inputs, r.Untracked)
	if r.ApplySet != "" {
		return r.applySet(inputs)
	}
	return r.applyAll(inputs)
}

func (r *run) read(manifests, live []Document) ([]*entry, error) {
	if r.Manager == "" && r.HelmRelease != "" {
		r.Manager = "helm"
	}
	if r.Manager == "" {
		return nil, errors.New("a plan needs a field manager")
	}
	inputs, err := parallel.Map(manifests, readHeader)
	if err == nil {
		r.dump, err = readDump(live, r.Untracked)
	}
	if err != nil {
		return nil, err
	}
	return r.prepare(inputs)
}

// prepare makes the simulator from which each object's is forked.
func (r *run) prepare(inputs []*entry) (_ []*entry, err error) {
	if r.base, err = sim.New(r.Options.Options); err != nil {
		return nil, err
	}
	if r.HelmRelease != "" {
		inputs = slices.DeleteFunc(inputs, isHelmHook)
	}
	for _, definition := range r.dump.definitionsFor(inputs, r.ApplySet != "") {
		if _, err := load(r.base, definition); err != nil {
			return nil, err
		}
	}
	for _, input := range inputs {
		if input.isDefinition() {
			r.installForSchema(input)
		}
	}
	r.unscoped = map[schema.GroupKind]bool{}
	for _, resource := range r.base.Resources() {
		r.unscoped[schema.GroupKind{Group: resource.Group, Kind: resource.Kind}] = !resource.Namespaced
	}
	choice := namespace.Choice{Name: r.Namespace, Enforced: r.EnforceNamespace}
	for _, input := range inputs {
		if input.Metadata.Namespace, err = choice.Resolve(input.Metadata.Namespace, !r.unscoped[input.key().GroupKind]); err != nil {
			return nil, fmt.Errorf("%s: %w", input.Place, err)
		}
	}
	return inputs, nil
}

// installForSchema lets a CRD among the manifests describe the others. Its own
// plan, which reports any fault, starts from the dump like theirs.
func (r *run) installForSchema(input *entry) {
	if object, err := input.object(); err == nil {
		_, _ = r.base.Do(sim.Request{Verb: sim.Apply, Object: &unstructured.Unstructured{Object: object}, Manager: r.Manager, Force: true})
	}
}

func load(simulator *sim.Simulator, live *entry) ([]string, error) {
	object, err := live.object()
	if err != nil {
		return nil, err
	}
	return loadObject(simulator, live.Place, object)
}

func loadObject(simulator *sim.Simulator, place string, object map[string]any) ([]string, error) {
	warnings, err := simulator.Load(&unstructured.Unstructured{Object: object})
	if err != nil {
		return nil, fmt.Errorf("%s: %w", place, err)
	}
	return warnings, nil
}

func (r *run) applyAll(inputs []*entry) error {
	// An object that is given twice meets its own first result, so it waits its turn.
	count, turns := map[key]int{}, map[key]*sim.Simulator{}
	for _, input := range inputs {
		count[input.key()]++
	}
	var unknown error
	for batch := range slices.Chunk(inputs, batchSize) {
		changes, err := parallel.Map(batch, func(input *entry) (Change, error) {
			if count[input.key()] > 1 {
				return Change{}, nil
			}
			return r.apply(input, map[key]*sim.Simulator{})
		})
		for i := 0; err == nil && i < len(batch); i++ {
			if count[batch[i].key()] > 1 {
				changes[i], err = r.apply(batch[i], turns)
			}
			if unknown == nil && errors.Is(changes[i].Err, typed.ErrUnknownKind) {
				unknown = fmt.Errorf("%s: %w", batch[i].Place, changes[i].Err)
			}
			if err == nil {
				err = r.report(changes[i])
			}
		}
		if err != nil {
			return err
		}
	}
	return unknown
}

func (r *run) report(change Change) error {
	r.steps++
	change.Step, r.failed = r.steps, r.failed || change.Err != nil
	return r.emit(change)
}

// apply plans one manifest, on the simulator that simulators has for it or else on a new one.
func (r *run) apply(input *entry, simulators map[key]*sim.Simulator) (Change, error) {
	config, err := input.object()
	if err != nil {
		return Change{}, err
	}
	config = namespace.Set(config, input.Metadata.Namespace)
	if r.HelmRelease != "" {
		config = r.asHelmSends(config)
	}
	if r.parent != nil {
		if config, err = r.parent.AddMember(config); err != nil {
			return Change{}, fmt.Errorf("%s: %w", input.Place, err)
		}
	}
	var warnings []string
	if simulators[input.key()] == nil {
		if simulators[input.key()], warnings, err = r.simulatorFor(input.key()); err != nil {
			return Change{}, err
		}
	}
	change := r.do(simulators[input.key()], sim.Request{Verb: sim.Apply, Object: &unstructured.Unstructured{Object: config}, Manager: r.Manager, Force: r.Force})
	if warning := r.strangers[input]; warning != "" {
		warnings = append(warnings, warning)
	}
	change.Warnings = append(warnings, change.Warnings...)
	return change, nil
}

// simulatorFor returns a simulator that holds the dump's object, if it has one, under a key.
func (r *run) simulatorFor(k key) (simulator *sim.Simulator, warnings []string, err error) {
	simulator = r.base.Fork()
	if k.GroupKind == definitionKind {
		if simulator, err = sim.New(sim.Options{Syntax: r.Syntax, Clock: r.Clock, KubernetesVersion: r.KubernetesVersion}); err != nil {
			return nil, nil, err
		}
	}
	live := r.dump.objects[k]
	if live == nil {
		return simulator, nil, nil
	}
	object, err := live.object()
	if err != nil {
		return nil, nil, err
	}
	if !live.tracked() {
		warnings = []string{"the live object has no managedFields, so all its fields count as owned by before-first-apply; was it dumped without --show-managed-fields?"}
	} else if r.HelmRelease != "" {
		object = adoptClientSideFields(object, r.Manager)
	}
	newer, err := loadObject(simulator, live.Place, object)
	if _, known := r.unscoped[k.GroupKind]; !known && errors.Is(err, typed.ErrUnknownKind) {
		err = nil // The request says so too.
	}
	return simulator, append(warnings, newer...), err
}

func (r *run) do(simulator *sim.Simulator, request sim.Request) Change {
	t, _ := simulator.Type(request.Object.GroupVersionKind()) // Do reports an unknown kind.
	result, err := simulator.Do(request)
	change := Explain(request, result, err, marker.Editor{Syntax: r.Syntax, Type: t})
	if r.ShowSecrets {
		return change
	}
	return change.Masked(request.Object)
}
