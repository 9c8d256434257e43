package admission

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/managedfields"
	apiadmission "k8s.io/apiserver/pkg/admission"
	plugincel "k8s.io/apiserver/pkg/admission/plugin/cel"
	"k8s.io/apiserver/pkg/admission/plugin/policy/mutating"
	"k8s.io/apiserver/pkg/admission/plugin/policy/mutating/patch"
	"k8s.io/apiserver/pkg/cel/environment"
	"k8s.io/apiserver/pkg/cel/mutation/dynamic"

	"github.com/ssa-sim/ssa-sim/internal/alias"
	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
	"github.com/ssa-sim/ssa-sim/internal/mergeschema"
	"github.com/ssa-sim/ssa-sim/marker"
	"github.com/ssa-sim/ssa-sim/merge"
	"github.com/ssa-sim/ssa-sim/sim/internal/apiserver/registry"
	"github.com/ssa-sim/ssa-sim/typed"
)

func runMutatingPolicies(
	ctx context.Context, c *Chain, a apiadmission.Attributes, scheme apiadmission.ObjectInterfaces,
) error {
	hasRunOnCluster := c.Judgement != nil && c.Judgement.Mutated != nil
	if a.GetOperation() == apiadmission.Delete || hasRunOnCluster {
		return nil
	}
	hooks, err := gather(ctx, c, &mutating.Policy{}, &mutating.PolicyBinding{}, compileMutating)
	if err != nil {
		return err
	}
	return mutating.NewDispatcher(c.authorizer(), c.matcher(), unusedConverters{}).Dispatch(ctx, a, scheme, hooks)
}

// unusedConverters satisfies the dispatcher. Our merge has schemas of its own.
type unusedConverters struct{}

func (unusedConverters) Run(context.Context) {}

func (unusedConverters) GetTypeConverter(schema.GroupVersionKind) managedfields.TypeConverter {
	return managedfields.NewDeducedTypeConverter()
}

func compileMutating(policy *mutating.Policy) mutating.PolicyEvaluator {
	spec := policy.Spec
	c, err := newPolicyCompiler(spec.ParamKind != nil, spec.Variables)
	if err != nil {
		return mutating.PolicyEvaluator{Error: err}
	}
	evaluator := mutating.PolicyEvaluator{
		Matcher:            c.matcher(policy.Name, spec.MatchConditions, spec.FailurePolicy),
		CompositedCompiler: c.CompositedCompiler,
	}
	c.declared.HasPatchTypes = true
	compile := func(expression plugincel.ExpressionAccessor) plugincel.MutatingEvaluator {
		return c.CompileMutatingEvaluator(expression, c.declared, environment.StoredExpressions)
	}
	for _, mutation := range spec.Mutations {
		var patcher patch.Patcher
		switch {
		case mutation.JSONPatch != nil:
			patcher = patch.NewJSONPatcher(
				compile(&patch.JSONPatchCondition{Expression: mutation.JSONPatch.Expression}))
		case mutation.ApplyConfiguration != nil:
			patcher = applyConfiguration{
				compile(&patch.ApplyConfigurationCondition{Expression: mutation.ApplyConfiguration.Expression}),
			}
		default:
			continue // The dispatcher refuses a policy that lacks a patcher.
		}
		evaluator.Mutators = append(evaluator.Mutators, reporting{patcher, policy.Name})
	}
	return evaluator
}

// reporting names the policy that changes an object.
type reporting struct {
	patcher patch.Patcher
	policy  string
}

func (r reporting) Patch(ctx context.Context, request patch.Request, budget int64) (runtime.Object, error) {
	before := request.VersionedAttributes.VersionedObject.Object()
	after, err := r.patcher.Patch(ctx, request, budget)
	if err != nil {
		return nil, err
	}
	was, _ := runtime.DefaultUnstructuredConverter.ToUnstructured(before) // The patchers have converted both.
	is, _ := runtime.DefaultUnstructuredConverter.ToUnstructured(after)
	if !jsonvalue.Equal(was, is) {
		chainFrom(ctx).note(api.AdmissionChanged, r.policy, "The MutatingAdmissionPolicy %q changed the object.")
	}
	return after, nil
}

// applyConfiguration is upstream's patcher of that name with our merge, which reads markers (rule 21).
type applyConfiguration struct{ expression plugincel.MutatingEvaluator }

func (p applyConfiguration) Patch(ctx context.Context, request patch.Request, budget int64) (runtime.Object, error) {
	config, err := p.evaluate(ctx, request, budget)
	if err != nil {
		return nil, err
	}
	mutated, err := chainFrom(ctx).mutate(request.VersionedAttributes, config)
	if err != nil {
		// Without a Status, it is the policy's failure, to which its failurePolicy applies.
		return nil, errors.New("error applying patch: " + err.Error())
	}
	return mutated, nil
}

func (p applyConfiguration) evaluate(ctx context.Context, r patch.Request, budget int64) (map[string]any, error) {
	if err := errors.Join(p.expression.CompilationErrors()...); err != nil {
		return nil, err
	}
	a := r.VersionedAttributes
	review := plugincel.CreateAdmissionRequest(a.Attributes, metav1.GroupVersionResource(r.MatchedResource),
		metav1.GroupVersionKind(a.VersionedKind))
	result, _, err := p.expression.ForInput(ctx, a, review, r.OptionalVariables, r.Namespace, budget)
	if err := cmp.Or(err, result.Error); err != nil {
		return nil, err
	}
	object, ok := result.EvalResult.(*dynamic.ObjectVal)
	if !ok {
		return nil, fmt.Errorf("unsupported return type from ApplyConfiguration expression: %v",
			result.EvalResult.Type())
	}
	if err := object.CheckTypeNamesMatchFieldPathNames(); err != nil {
		return nil, fmt.Errorf("type mismatch: %w", err)
	}
	config, err := jsonvalue.Copy(object.Value())
	if jsonvalue.MapAt(config) == nil {
		return nil, cmp.Or(err, errors.New("the expression's value is not an object"))
	}
	return jsonvalue.MapAt(config), nil
}

func (c *Chain) mutate(a *apiadmission.VersionedAttributes, values map[string]any) (runtime.Object, error) {
	kind, err := c.Cluster.Kinds().Kind(a.VersionedKind)
	if err != nil {
		return nil, err
	}
	live := &unstructured.Unstructured{}
	config := &unstructured.Unstructured{Object: values}
	live.Object, err = runtime.DefaultUnstructuredConverter.ToUnstructured(a.VersionedObject.Object())
	if err != nil {
		return nil, err
	}
	live.Object, _ = registry.Prune(kind.Type, live.Object)
	config.SetGroupVersionKind(a.VersionedKind)
	editor := marker.Editor{Syntax: c.Config.Syntax, Type: (*typed.Type)(kind.Type)}
	config.Object, err = alias.Resolve(config.Object, editor.Syntax)
	if err != nil {
		return nil, err
	}
	mutated, err := merge.Mutate((*typed.Type)(kind.Type), live, config, merge.Options{Syntax: editor.Syntax})
	if err != nil {
		return nil, err
	}
	set, _ := editor.Strip(config.Object) // The merge has accepted the markers.
	if atomics := atomicsIn(kind.Type.Root(), set, ""); atomics != nil {
		return nil, fmt.Errorf("invalid ApplyConfiguration: may not mutate atomic arrays, maps or structs: %s",
			strings.Join(atomics, ", "))
	}
	return mutated.DeepCopy(), nil
}

// atomicsIn returns the paths of the atomic lists and maps that a configuration sets.
func atomicsIn(node *mergeschema.Node, value any, path string) (paths []string) {
	fields, items := jsonvalue.MapAt(value), jsonvalue.ListAt(value)
	if fields != nil && node.Map.Atomic || items != nil && node.List.Atomic {
		return []string{path}
	}
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		if field := node.Map.Fields[name]; field != nil { // Upstream does not look within the entries of a map.
			paths = append(paths, atomicsIn(field.Node, fields[name], path+"."+name)...)
		}
	}
	for i, item := range items {
		paths = append(paths, atomicsIn(node.List.Item, item, fmt.Sprintf("%s[%d]", path, i))...)
	}
	return paths
}
