package admission

import (
	"context"
	"fmt"
	"slices"

	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	apiadmission "k8s.io/apiserver/pkg/admission"
	plugincel "k8s.io/apiserver/pkg/admission/plugin/cel"
	policygeneric "k8s.io/apiserver/pkg/admission/plugin/policy/generic"
	"k8s.io/apiserver/pkg/admission/plugin/policy/matching"
	"k8s.io/apiserver/pkg/admission/plugin/policy/validating"
	"k8s.io/apiserver/pkg/admission/plugin/webhook/matchconditions"
	"k8s.io/apiserver/pkg/authorization/authorizer"
	"k8s.io/apiserver/pkg/cel/environment"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/tools/cache"
	"k8s.io/kubernetes/pkg/kubeapiserver/admission/exclusion"

	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
	"github.com/ssa-sim/ssa-sim/sim/internal/apiserver/listers"
	"github.com/ssa-sim/ssa-sim/sim/internal/apiserver/storage"
)

// Upstream's policy plugins refresh their policies once a second, in a goroutine. So
// the policies are gathered here for each request, and given to upstream's dispatchers.

var (
	validatingPolicies = admissionregistrationv1.Resource("validatingadmissionpolicies")
	validatingBindings = admissionregistrationv1.Resource("validatingadmissionpolicybindings")
	mutatingPolicies   = admissionregistrationv1.Resource("mutatingadmissionpolicies")
	mutatingBindings   = admissionregistrationv1.Resource("mutatingadmissionpolicybindings")
	// exempt from policies are the policies themselves, and the reviews.
	exempt = append(exclusion.Excluded(), validatingPolicies, validatingBindings, mutatingPolicies, mutatingBindings)
)

func policiesExist(bindings schema.GroupResource) concern {
	return func(c *Chain, a apiadmission.Attributes) bool {
		return c.Cluster.Store().Has(bindings, "") && !slices.Contains(exempt, a.GetResource().GroupResource())
	}
}

func runValidatingPolicies(
	ctx context.Context, c *Chain, a apiadmission.Attributes, scheme apiadmission.ObjectInterfaces,
) error {
	hooks, err := gather(ctx, c, &validating.Policy{}, &validating.PolicyBinding{}, compileValidating)
	if err != nil {
		return err
	}
	return validating.NewDispatcher(c.authorizer(),
		policygeneric.NewPolicyMatcher(c.matcher())).Dispatch(ctx, a, scheme, hooks)
}

func (c *Chain) authorizer() authorizer.AuthorizerFunc { return c.Cluster.Informers().Authorize }

func (c *Chain) matcher() *matching.Matcher {
	f := c.Cluster.Informers()
	return matching.NewMatcher(f.Core().V1().Namespaces().Lister(), f.Client())
}

// A compiled policy stays with its record.
type compiled[E policygeneric.Evaluator] struct {
	runtime.Object
	evaluator E
}

// gather returns the policies that have bindings, in the order of their bindings' names.
func gather[P, B runtime.Object, E policygeneric.Evaluator](
	ctx context.Context, c *Chain, policy P, binding B, compile func(P) E,
) (hooks []policygeneric.PolicyHook[P, B, E], err error) {
	store, places := c.Cluster.Store(), map[string]int{}
	for record := range store.List(listers.ResourceOf(binding), "") {
		name := jsonvalue.TextAt(record.Content, "spec", "policyName")
		stored := store.Get(storage.Key{Resource: listers.ResourceOf(policy), Name: name})
		if stored == nil {
			continue
		}
		if _, known := places[name]; !known {
			ready, err := stored.External.Get(func() (runtime.Object, error) {
				decoded := policy.DeepCopyObject().(P)
				err := runtime.DefaultUnstructuredConverter.FromUnstructured(stored.Content, decoded)
				return compiled[E]{decoded, compile(decoded)}, err
			})
			if err != nil {
				return nil, err
			}
			hook := policygeneric.PolicyHook[P, B, E]{
				Policy:    ready.(compiled[E]).Object.(P),
				Evaluator: ready.(compiled[E]).evaluator,
			}
			hook.ParamInformer, hook.ParamScope, hook.ConfigurationError = c.parameters(ctx,
				jsonvalue.MapAt(stored.Content,
					"spec", "paramKind"))
			places[name] = len(hooks)
			hooks = append(hooks, hook)
		}
		decoded, err := listers.Decode(record, binding)
		if err != nil {
			return nil, err
		}
		hooks[places[name]].Bindings = append(hooks[places[name]].Bindings, decoded)
	}
	return hooks, nil
}

// parameters returns where a policy finds the objects of its paramKind, if it has one.
func (c *Chain) parameters(
	ctx context.Context, paramKind map[string]any,
) (informers.GenericInformer, meta.RESTScope, error) {
	if paramKind == nil {
		return nil, nil, nil
	}
	gvk := schema.FromAPIVersionAndKind(jsonvalue.TextAt(paramKind, "apiVersion"), jsonvalue.TextAt(paramKind, "kind"))
	kind, err := c.Cluster.Kind(ctx, gvk)
	if err != nil {
		return nil, nil, fmt.Errorf("failed to find resource referenced by paramKind: '%v'", gvk)
	}
	found := parameters{
		resource: kind.Stored,
		informer: listers.NewInformer(c.Cluster.Store(), kind.Stored,
			func(record *storage.Record) (runtime.Object, error) {
				content, err := kind.Read(record)
				return &unstructured.Unstructured{Object: content}, err
			}),
	}
	if kind.Resource.Namespaced {
		return found, meta.RESTScopeNamespace, nil
	}
	return found, meta.RESTScopeRoot, nil
}

type parameters struct {
	resource schema.GroupResource
	informer cache.SharedIndexInformer
}

func (p parameters) Informer() cache.SharedIndexInformer { return p.informer }

func (p parameters) Lister() cache.GenericLister {
	return cache.NewGenericLister(p.informer.GetIndexer(), p.resource)
}

// A policyCompiler compiles the expressions of one policy, after its variables.
type policyCompiler struct {
	*plugincel.CompositedCompiler
	declared plugincel.OptionalVariableDeclarations
}

func newPolicyCompiler(hasParams bool, variables []admissionregistrationv1.Variable) (policyCompiler, error) {
	compiler, err := plugincel.NewCompositedCompiler(
		environment.MustBaseEnvSet(environment.DefaultCompatibilityVersion()))
	c := policyCompiler{compiler, plugincel.OptionalVariableDeclarations{HasParams: hasParams, HasAuthorizer: true}}
	for i := 0; err == nil && i < len(variables); i++ {
		c.CompileAndStoreVariable(&validating.Variable{
			Name:       variables[i].Name,
			Expression: variables[i].Expression,
		}, c.declared, environment.StoredExpressions)
	}
	return c, err
}

func (c policyCompiler) conditions(expressions []plugincel.ExpressionAccessor) plugincel.ConditionEvaluator {
	return c.CompileCondition(expressions, c.declared, environment.StoredExpressions)
}

// matcher returns nil for a policy without match conditions.
func (c policyCompiler) matcher(
	policy string, conditions []admissionregistrationv1.MatchCondition,
	onFailure *admissionregistrationv1.FailurePolicyType,
) matchconditions.Matcher {
	if len(conditions) == 0 {
		return nil
	}
	var expressions []plugincel.ExpressionAccessor
	for _, condition := range conditions {
		expressions = append(expressions, &matchconditions.MatchCondition{
			Name:       condition.Name,
			Expression: condition.Expression,
		})
	}
	return matchconditions.NewMatcher(c.conditions(expressions), onFailure, "policy", "validate", policy)
}

func compileValidating(policy *validating.Policy) validating.Validator {
	spec := policy.Spec
	c, err := newPolicyCompiler(spec.ParamKind != nil, spec.Variables)
	if err != nil {
		return validating.NewValidator(nil, nil, nil, nil, spec.FailurePolicy, err)
	}
	var checks, audits []plugincel.ExpressionAccessor
	messages := make([]plugincel.ExpressionAccessor, len(spec.Validations))
	for i, v := range spec.Validations {
		checks = append(checks, &validating.ValidationCondition{
			Expression: v.Expression,
			Message:    v.Message,
			Reason:     v.Reason,
		})
		if v.MessageExpression != "" {
			messages[i] = &validating.MessageExpressionCondition{MessageExpression: v.MessageExpression}
		}
	}
	for _, annotation := range spec.AuditAnnotations {
		audits = append(audits, &validating.AuditAnnotationCondition{
			Key:             annotation.Key,
			ValueExpression: annotation.ValueExpression,
		})
	}
	ofMessages := c
	ofMessages.declared.HasAuthorizer = false
	return validating.NewValidator(c.conditions(checks),
		c.matcher(policy.Name, spec.MatchConditions, spec.FailurePolicy),
		c.conditions(audits), ofMessages.conditions(messages), spec.FailurePolicy, nil)
}
