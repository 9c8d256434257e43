package plan

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/ssa-sim/ssa-sim/internal/namespace"
	"github.com/ssa-sim/ssa-sim/internal/parallel"
	"github.com/ssa-sim/ssa-sim/internal/survey"
	"github.com/ssa-sim/ssa-sim/plan/internal/tools"
	"github.com/ssa-sim/ssa-sim/sim"
	"github.com/ssa-sim/ssa-sim/typed"
)

// read returns the inputs, with their namespaces, and makes all that their plans share.
func (r *run) read(manifests, live []Document) (inputs []*entry, err error) {
	if inputs, err = parallel.Map(manifests, readHeader); err != nil {
		return nil, err
	}
	if r.HelmRelease != "" {
		if inputs, err = r.withChartsCRDs(inputs); err != nil {
			return nil, err
		}
	}
	for _, input := range inputs {
		if err := input.checkName(); err != nil && (r.Tool != "argocd" || input.Metadata.GenerateName == "") {
			return nil, err
		}
	}
	if r.dump, err = readDump(live, r.Untracked); err != nil {
		return nil, err
	}
	if err := errors.Join(r.followSurvey(), r.chooseTool(inputs)); err != nil {
		return nil, err
	}
	return inputs, r.prepare(inputs)
}

// followSurvey makes the simulator like the cluster that the dump was taken from.
func (r *run) followSurvey() error {
	r.UnknownServiceRanges = true
	s := r.dump.survey
	if s == nil {
		return nil
	}
	r.KubernetesVersion, r.Namespace = cmp.Or(r.KubernetesVersion, s.KubernetesVersion), cmp.Or(r.Namespace, s.Namespace)
	r.RequireNamespaces, r.AdmissionPlugins = true, sim.OptionalAdmissionPlugins()
	for _, document := range s.Schemas {
		encoded, err := json.Marshal(document)
		if err != nil {
			return err
		}
		r.Schemas = append([][]byte{encoded}, r.Schemas...)
	}
	return nil
}

func (r *run) chooseTool(inputs []*entry) (err error) {
	if r.HelmRelease != "" && r.Tool != "" {
		return errors.New("a Helm release is applied by Helm, not by another tool")
	}
	if r.Application == "" && (r.Tool == "flux" || r.Tool == "argocd") {
		r.Application = r.dump.application(r.Tool, inputs)
	}
	if r.tool, err = tools.Named(r.Tool, r.Application); err != nil {
		return err
	}
	if r.Application == "" && r.tool.Decorate != nil {
		r.tool.Decorate = nil
		r.gaps.add("the metadata that "+r.tool.Name+" adds, since no application is named", "")
	}
	r.gaps.add(r.tool.Unforetold, "")
	if r.HelmRelease != "" {
		if r.helm, err = r.readRelease(); err != nil {
			return err
		}
		r.tool = r.helm.release.Tool()
	}
	if r.Manager = cmp.Or(r.Manager, r.tool.Manager); r.Manager == "" {
		return errors.New("a plan needs a field manager")
	}
	return nil
}

func (r *run) prepare(inputs []*entry) (err error) {
	r.parameters = r.dump.parameterKinds(inputs)
	if r.base, err = r.newSimulator(r.Schemas, inputs); err != nil {
		return err
	}
	for _, input := range inputs {
		if input.isDefinition() && !r.leavesCRD(input) {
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
			return fmt.Errorf("%s: %w", input.Place, err)
		}
	}
	if r.tool.Forces { // These tools send namespaces and CRDs first.
		rank := func(e *entry) int { return slices.Index([]string{"Namespace", definitionKind.Kind}, e.Kind) }
		slices.SortStableFunc(inputs, func(a, b *entry) int { return rank(b) - rank(a) })
	}
	return r.assumeNamespaces(inputs)
}

// newSimulator returns one with what admission reads, and the dump's CRDs for that and for the inputs.
func (r *run) newSimulator(schemas [][]byte, inputs []*entry) (*sim.Simulator, error) {
	options := r.Options.Options
	options.Schemas = schemas
	simulator, err := sim.New(options)
	if err != nil {
		return nil, err
	}
	for _, e := range slices.Concat(r.dump.definitionsFor(inputs, r.parameters, r.ApplySet != "" && inputs != nil), r.admissionObjects()) {
		object, err := e.object()
		if err == nil {
			_, err = load(simulator, e.Place, object)
		}
		if errors.Is(err, typed.ErrUnknownKind) {
			r.gaps.add("admission by objects whose kind has no schema", e.Kind)
		} else if err != nil {
			return nil, err
		}
	}
	return simulator, nil
}

// admissionObjects returns the live objects that admission reads, but for policies whose parameters are unread.
func (r *run) admissionObjects() (found []*entry) {
	for _, e := range r.dump.entries {
		if kind := e.key().GroupKind; !survey.AdmissionReads(kind) && !r.parameters[kind] {
			continue
		}
		if parameters, has := e.parameters(); has && !r.dump.covers(parameters) {
			r.gaps.add("policies whose parameters were not read", e.Metadata.Name)
			continue
		}
		found = append(found, e)
	}
	return found
}

// installForSchema lets a CRD among the manifests describe the others. Its own
// plan, which reports any fault, starts from the dump like theirs.
func (r *run) installForSchema(input *entry) {
	if object, err := input.object(); err == nil {
		_, _ = r.base.Do(sim.Request{Verb: sim.Apply, Object: &unstructured.Unstructured{Object: object}, Manager: r.Manager, Force: true})
	}
}

// assumeNamespaces adds the namespaces that could not be read, and the service account that a controller gives each.
func (r *run) assumeNamespaces(inputs []*entry) error {
	assumed := map[survey.Ref]bool{}
	for _, input := range inputs {
		if r.dump.survey == nil || input.Metadata.Namespace == "" {
			continue
		}
		if in := survey.Namespace(input.Metadata.Namespace); !r.dump.covers(in) {
			assumed[in] = true
		}
		if account := (survey.Ref{APIVersion: "v1", Kind: "ServiceAccount", Namespace: input.Metadata.Namespace, Name: "default"}); input.Kind == "Pod" && r.dump.objects[keyFor(account)] == nil {
			assumed[account] = true
		}
	}
	for ref := range assumed {
		if _, err := load(r.base, ref.String(), stub(ref)); err != nil {
			return err
		}
	}
	return nil
}

func stub(ref survey.Ref) map[string]any {
	return namespace.Set(map[string]any{"apiVersion": ref.APIVersion, "kind": ref.Kind, "metadata": map[string]any{"name": ref.Name}}, ref.Namespace)
}

func load(simulator *sim.Simulator, place string, object map[string]any) ([]string, error) {
	warnings, err := simulator.Load(&unstructured.Unstructured{Object: object})
	if err != nil {
		return nil, fmt.Errorf("%s: %w", place, err)
	}
	return warnings, nil
}
