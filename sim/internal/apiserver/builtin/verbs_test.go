package builtin_test

import (
	"cmp"
	"context"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
	"github.com/ssa-sim/ssa-sim/internal/testing/fixture"
	"github.com/ssa-sim/ssa-sim/sim"
	"github.com/ssa-sim/ssa-sim/sim/internal/testing/harness"
)

// bodies are what the subresources take that are created.
var bodies = map[string]api.Object{
	"binding":  fixture.Named("v1", "Binding", "subject", "target: {kind: Node, name: one}"),
	"eviction": fixture.Named("policy/v1", "Eviction", "subject", ""),
	"token":    fixture.Named("authentication.k8s.io/v1", "TokenRequest", "subject", "spec: {}"),
}

// states put a stored object where its storage takes another path.
var states = map[string]func(h harness.Harness, object api.Object){
	"absent": func(h harness.Harness, object api.Object) { _, _ = h.Try(sim.Delete, object) },
	"new":    func(harness.Harness, api.Object) {},
	"going": func(h harness.Harness, object api.Object) {
		h.Must(sim.Patch, fixture.Merged(api.RefTo(object).Stub(), "metadata: {finalizers: [example.com/hold]}"))
		_, _ = h.Try(sim.Delete, object)
	},
	"running": func(h harness.Harness, object api.Object) {
		if object["kind"] == "Pod" {
			_, _ = h.Post(object, "binding", bodies["binding"])
			h.SetStatus(object, `phase: Running, conditions: [{type: Ready, status: "True"}]`)
		}
	},
}

func call(h harness.Harness, object api.Object, subresource, verb string) (err error) {
	ref := api.RefTo(object)
	switch {
	case verb == "get":
		options := sim.GetOptions{Subresource: subresource}
		_, err = h.Simulator.Get(context.Background(), ref.GVK(), ref.Namespace, ref.Name, options)
	case verb == "list":
		list, _ := h.Simulator.List(context.Background(), ref.GVK(), "", metav1.ListOptions{})
		_, err = h.Simulator.Table(ref.GVK(), list.Items)
	case verb == "watch" || verb == "deletecollection": // Package server makes these of the others.
	case bodies[subresource] != nil:
		_, err = h.Post(object, subresource, bodies[subresource])
	case verb == "patch":
		_, applyErr := h.Send(sim.Request{Verb: sim.Apply, Subresource: subresource}, object)
		_, err = h.Send(sim.Request{Verb: sim.Patch, Subresource: subresource}, ref.Stub())
		err = cmp.Or(err, applyErr)
	default:
		_, err = h.Send(sim.Request{Verb: sim.Verb(verb), Subresource: subresource}, object)
	}
	return err
}

// endpointsOf returns a kind's resource and its subresources.
func endpointsOf(discovery []metav1.APIResourceList, kind api.Ref) []metav1.APIResource {
	list := discovery[slices.IndexFunc(discovery, func(l metav1.APIResourceList) bool {
		return l.GroupVersion == kind.APIVersion
	})].APIResources
	plural := list[slices.IndexFunc(list, func(r metav1.APIResource) bool { return r.Kind == kind.Kind })].Name
	return slices.DeleteFunc(slices.Clone(list), func(r metav1.APIResource) bool {
		return !strings.HasPrefix(r.Name+"/", plural+"/")
	})
}

func callEveryVerb(t *testing.T, h harness.Harness, object api.Object, endpoints []metav1.APIResource) {
	for _, endpoint := range endpoints {
		_, subresource, _ := strings.Cut(endpoint.Name, "/")
		for _, verb := range endpoint.Verbs {
			err := call(h.Fork(), object, subresource, verb)
			assert.Less(t, int(sim.StatusOf(err).Code), http.StatusInternalServerError,
				"%s %s: %v", verb, endpoint.Name, err)
			assert.False(t, apierrors.IsMethodNotSupported(err), "%s %s", verb, endpoint.Name)
		}
	}
}

func TestEveryServedVerbIsAnsweredInEveryState(t *testing.T) {
	harness.EachVersion(t, sim.Options{}, func(t *testing.T, empty harness.Harness) {
		discovery := empty.Simulator.Discovery()
		for _, object := range empty.EveryKind() {
			for _, prepare := range states {
				h := empty.Fork()
				h.Create(object)
				prepare(h, object)
				callEveryVerb(t, h, object, endpointsOf(discovery, api.RefTo(object)))
			}
		}
	})
}

func TestAnEvictionUsesUpItsBudget(t *testing.T) {
	h := harness.Start(t, sim.Options{})
	pod := fixture.Pod("subject", "")
	budget := fixture.Named("policy/v1", "PodDisruptionBudget", "all", "spec: {minAvailable: 1, selector: {}}")
	h.Create(pod, budget)
	states["running"](h, pod)
	h.SetStatus(budget, "observedGeneration: 1, disruptionsAllowed: 1, currentHealthy: 2, desiredHealthy: 1")
	_, err := h.Post(pod, "eviction", bodies["eviction"])
	require.NoError(t, err)
	assert.EqualValues(t, 0, jsonvalue.At(h.Get(budget), "status", "disruptionsAllowed"))
}

func TestATokenLastsAsLongAsWhatItIsBoundTo(t *testing.T) {
	account := fixture.Named("v1", "ServiceAccount", "subject", "")
	for _, bound := range []api.Object{
		fixture.Pod("p", "serviceAccountName: subject"), fixture.Secret(""), fixture.Named("v1", "Node", "one", ""),
	} {
		h := harness.Start(t, sim.Options{})
		h.Create(account, bound)
		ref := api.RefTo(bound)
		issued, err := h.Post(account, "token", fixture.Merged(bodies["token"],
			"spec: {boundObjectRef: {apiVersion: v1, kind: "+ref.Kind+", name: "+ref.Name+"}}"))
		require.NoError(t, err)
		review := fixture.Map("{apiVersion: authentication.k8s.io/v1, kind: TokenReview}")
		review = jsonvalue.With(review, jsonvalue.At(issued.Response.Object, "status", "token"), "spec", "token")
		isAuthenticated := func() any {
			result, err := h.Try(sim.Review, review)
			require.NoError(t, err)
			return jsonvalue.At(result.Response.Object, "status", "authenticated")
		}
		assert.Equal(t, true, isAuthenticated())
		h.Must(sim.Delete, bound)
		assert.Nil(t, isAuthenticated())
	}
}

func TestOneObjectIsServedInSeveralVersions(t *testing.T) {
	h := harness.Start(t, sim.Options{})
	autoscaler := func(version, spec string) api.Object {
		return fixture.Named("autoscaling/"+version, "HorizontalPodAutoscaler", "web", "spec: {"+spec+"}")
	}
	h.Apply("old", autoscaler("v1", "maxReplicas: 3, targetCPUUtilizationPercentage: 50, "+
		"scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}"))
	assert.Contains(t, fixture.JSON(h.Apply("new", autoscaler("v2", "minReplicas: 2"))), `"averageUtilization":50`)
	h.Fails(sim.Create, autoscaler("v2beta2", ""), "use autoscaling/v2")
	h.Fails(sim.Create, fixture.Named("policy/v1beta1", "PodSecurityPolicy", "p", ""), "Pod Security Admission")
	h.Fails(sim.Create, fixture.Deployment("", "", "replicas: many"), "spec.replicas")
	h.Create(fixture.CRD("example.com", fixture.Version("v1", "")))
}
