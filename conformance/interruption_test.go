package conformance

import (
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	admissionv1 "k8s.io/api/admission/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/rest"

	"github.com/ssa-sim/ssa-sim/cluster"
	"github.com/ssa-sim/ssa-sim/internal/fixture"
	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
	"github.com/ssa-sim/ssa-sim/internal/testcluster"
	"github.com/ssa-sim/ssa-sim/marker"
	"github.com/ssa-sim/ssa-sim/plan"
	"github.com/ssa-sim/ssa-sim/sim"
)

const podSecurity = ".spec.template.spec.securityContext"

func interruptible(name, securityContext string) object {
	return fixture.Map(fmt.Sprintf(`{apiVersion: apps/v1, kind: Deployment, metadata: {name: %s, labels: {interrupted: "yes"}}, spec: {selector: {matchLabels: {a: b}},
  template: {metadata: {labels: {a: b}}, spec: {containers: [{name: app, image: "app:1"}]%s}}}}`, name, securityContext))
}

func runAs(name string, user int64) object {
	return partOf(interruptible(name, ""), user, "spec", "template", "spec", "securityContext", "runAsUser")
}

func (r remote) send(request sim.Request) answer {
	stock, err := connect(r.config)
	require.NoError(r, err)
	stock.touched = []string{stock.collection(r.Context(), request.Object) + "/" + request.Object.GetName()}
	got, err := stock.do(r.Context(), request)
	require.NoError(r, err)
	return got
}

func (r remote) read(kind, name string) object {
	found, err := r.client.Get(r.Context(), kind, "", name)
	if apierrors.IsNotFound(err) {
		return nil
	}
	require.NoError(r, err)
	return found.Object
}

// installHardening adds a webhook that sets a field which nobody owns, on creation alone.
func installHardening(r remote) {
	clientConfig := testcluster.Webhook(r, func(*admissionv1.AdmissionRequest) *admissionv1.AdmissionResponse {
		return testcluster.Patched(`[{"op": "add", "path": "/spec/template/spec/securityContext/runAsNonRoot", "value": true}]`)
	})
	configuration := fixture.Map(`{apiVersion: admissionregistration.k8s.io/v1, kind: MutatingWebhookConfiguration, metadata: {name: harden}, webhooks: [{
  name: harden.example.com, sideEffects: None, admissionReviewVersions: [v1], objectSelector: {matchLabels: {interrupted: "yes"}},
  rules: [{operations: [CREATE], apiGroups: [apps], apiVersions: [v1], resources: [deployments]}]}]}`)
	jsonvalue.MapAt(jsonvalue.ListAt(configuration, "webhooks")[0])["clientConfig"] = clientConfig
	r.create("setup", configuration)
	require.Eventually(r, func() bool {
		got := r.send(sim.Request{Verb: sim.Create, DryRun: true, Object: wrap(interruptible("probe", ""))})
		return jsonvalue.At(got.Object, "spec", "template", "spec", "securityContext", "runAsNonRoot") == true
	}, 20*time.Second, 50*time.Millisecond)
}

func TestNothingIsLostAtAnyPointBetweenRequests(t *testing.T) {
	t.Run("no webhook", func(t *testing.T) {
		onBothServers(t, func(t *testing.T, config *rest.Config) { interruptEverywhere(newRemote(t, config, nil), false) })
	})
	t.Run("webhook", func(t *testing.T) {
		r := newRemote(t, testcluster.Config(t), nil)
		installHardening(r)
		interruptEverywhere(r, true)
	})
}

func interruptEverywhere(r remote, hardened bool) {
	runs := 0
	for _, event := range []string{"crash", "status", "rival", "delete"} {
		for _, owner := range []string{"", "us", "them"} { // who has set the target, if the object exists
			for _, force := range []bool{false, true} {
				for point, reached := 0, true; reached; point++ {
					runs++
					run := interruptedApply{remote: r, name: fmt.Sprint("interrupted-", runs), event: event, owner: owner, force: force, point: point, hardened: hardened}
					reached = run.check()
				}
			}
		}
	}
	assert.Greater(r, runs, 80)
}

// An interruptedApply unsets runAsUser, and meets an event before its nth request for the object.
type interruptedApply struct {
	remote
	name, event, owner string
	force, hardened    bool
	point              int
	// setters have set the target, and named has those whom the output names as losing it.
	setters, named []string
}

func (a *interruptedApply) marked() object {
	return interruptible(a.name, ", securityContext: {unset_k8s_io__runAsUser: true}")
}

func (a *interruptedApply) interrupt() {
	switch a.event {
	case "status":
		a.send(sim.Request{Verb: sim.Patch, Subresource: "status", Manager: "controller", Object: wrap(partOf(a.marked(), int64(1), "status", "observedGeneration"))})
	case "rival":
		if got := a.send(sim.Request{Verb: sim.Apply, Manager: "rival", Force: true, Object: wrap(runAs(a.name, 7))}); got.Status == nil {
			a.setters = []string{"rival"}
		}
	case "delete":
		a.send(sim.Request{Verb: sim.Delete, Object: wrap(a.marked())})
		a.setters = nil
	}
}

func (a *interruptedApply) applyWith(r remote, force bool) error {
	result, err := r.apply("us", force, a.marked())
	change := plan.Explain(sim.Request{Verb: sim.Apply, Manager: "us", Object: wrap(a.marked())}, result.Result, err, marker.Editor{Type: result.Type})
	for _, taken := range change.Taken {
		a.named = append(a.named, taken.Managers...)
	}
	for _, warning := range result.Warnings {
		a.named = append(a.named, strings.Trim(strings.Fields(warning)[0], `"`))
	}
	return err
}

// check reports whether the apply got as far as the point.
func (a *interruptedApply) check() (reached bool) {
	about := fmt.Sprintf("%s before request %d, owner %q, force %v", a.event, a.point, a.owner, a.force)
	if a.owner != "" {
		a.must("us", false, interruptible(a.name, ""))
		a.must(a.owner, false, jsonvalue.With(interruptible(a.name, ""), int64(5), "spec", "template", "spec", "securityContext", "runAsUser"))
	}
	if a.owner == "them" {
		a.setters = []string{"them"}
	}
	sent := 0
	err := a.applyWith(newRemote(a.T, a.config, func(request *http.Request, next http.RoundTripper) (*http.Response, error) {
		if strings.HasSuffix(request.URL.Path, a.name) {
			sent++
			if sent == a.point+1 {
				reached = true
				a.interrupt()
			}
		}
		if reached && a.event == "crash" {
			return nil, errors.New("crashed")
		}
		return next.RoundTrip(request)
	}), a.force)
	forced := a.force
	if reached && a.event == "crash" {
		// What the forced apply had not done for good, one without force may not finish.
		forced = a.force && jsonvalue.At(a.read("deployments", a.name), "spec", "template", "spec", "securityContext", "runAsUser") == nil
		if forced {
			a.named = append(a.named, a.setters...) // The crash took the output with it.
		}
		err = a.applyWith(a.remote, false)
	}
	stored := a.read("deployments", a.name)
	context := jsonvalue.MapAt(stored, "spec", "template", "spec", "securityContext")
	if stored == nil {
		require.Equal(a, "delete", a.event, about)
		return reached
	}
	defer a.send(sim.Request{Verb: sim.Delete, Object: wrap(stored)})
	require.Equal(a, a.hardened, context["runAsNonRoot"] == true, "%s: the admitted value", about)
	require.NotRegexp(a, "undo|pending", string(mustEncode(stored)), about)
	owners := managersAt(a.T, stored, podSecurity+".runAsUser")
	if a.setters != nil && !forced {
		require.True(a, apierrors.IsConflict(err), "%s: %v", about, err)
		require.NotNil(a, context["runAsUser"], about)
		require.Equal(a, a.setters, owners, about)
		return reached
	}
	require.NoError(a, err, about)
	require.NotContains(a, context, "runAsUser", about)
	require.Equal(a, []string{"us"}, owners, about)
	require.Subset(a, a.named, a.setters, about)
	return reached
}

func managersAt(t *testing.T, o object, path string) (managers []string) {
	ownership, err := plan.Blame(wrap(o))
	require.NoError(t, err)
	for _, owned := range ownership {
		for i := 0; owned.Path.String() == path && i < len(owned.Owners); i++ {
			managers = append(managers, owned.Owners[i].Manager)
		}
	}
	return managers
}

func TestPreconditionsHoldUntilTheLastWrite(t *testing.T) {
	onBothServers(t, func(t *testing.T, config *rest.Config) {
		r := newRemote(t, config, nil)
		for _, precondition := range []string{"resourceVersion", "uid"} {
			for point := 1; point <= 3; point++ {
				name, writes := fmt.Sprint("held-", strings.ToLower(precondition), point), 0
				r.create("them", configMap(name, "{gone: v}"))
				marked := jsonvalue.With(configMap(name, "{mine: v, unset_k8s_io__gone: true}"), jsonvalue.At(r.read("cm", name), "metadata", precondition), "metadata", precondition)
				_, err := newRemote(t, config, func(request *http.Request, next http.RoundTripper) (*http.Response, error) {
					if isWrite(request) {
						writes++
					}
					if isWrite(request) && writes == point {
						if precondition == "uid" {
							r.send(sim.Request{Verb: sim.Delete, Object: wrap(configMap(name, "{}"))})
						}
						r.must("rival", true, configMap(name, "{gone: later}"))
					}
					return next.RoundTrip(request)
				}).apply("us", true, marked)
				require.ErrorContains(t, err, "the configuration is for "+precondition)
				assert.Equal(t, "later", jsonvalue.At(r.read("cm", name), "data", "gone"))
				assert.Equal(t, []string{"rival"}, managersAt(t, r.read("cm", name), ".data.gone"))
			}
		}
	})
}

// Release eb0021a created an object as <manager>-pending, and could stop there.
func TestAPendingEntryIsFinishedAndAdmittedValuesStay(t *testing.T) {
	r := newRemote(t, testcluster.Config(t), nil)
	installHardening(r)
	interrupted := jsonvalue.With(interruptible("pending", ""), "v", "metadata", "annotations", "dropped")
	t.Cleanup(func() { deleteAll(t, r.config, interrupted) })
	r.send(sim.Request{Verb: sim.Create, Manager: "us-pending", Object: wrap(interrupted)})
	stored := r.must("us", false, jsonvalue.With(interruptible("pending", ""), int64(3), "spec", "replicas"))
	assert.Equal(t, object{"runAsNonRoot": true}, jsonvalue.At(stored, "spec", "template", "spec", "securityContext"))
	assert.Nil(t, jsonvalue.At(stored, "metadata", "annotations"))
	assert.Len(t, wrap(stored).GetManagedFields(), 1)
	assert.Equal(t, []string{"us"}, managersAt(t, stored, ".spec.replicas"))
}

func TestAPodUnderALimitRangeTakesMarkers(t *testing.T) {
	r := newRemote(t, testcluster.Config(t), nil)
	r.create("setup", fixture.Map("{apiVersion: v1, kind: Namespace, metadata: {name: limited}}"))
	r.create("setup", fixture.Map("{apiVersion: v1, kind: LimitRange, metadata: {name: l, namespace: limited}, spec: {limits: [{type: Container, default: {cpu: 1}}]}}"))
	pod := fixture.Map(`{apiVersion: v1, kind: Pod, metadata: {name: p, namespace: limited, labels: {unset_k8s_io__debug: "true"}},
  spec: {containers: [{name: app, image: i, resources: {limits: {unset_k8s_io__memory: true}}}]}}`)
	r.create("us", pod)
	stored := r.must("us", false, jsonvalue.With(pod, "v", "metadata", "labels", "more"))
	assert.Equal(t, "1", jsonvalue.At(jsonvalue.ListAt(stored, "spec", "containers")[0], "resources", "limits", "cpu"))
}

func TestAMarkerMeetsAManagerOfAnotherVersion(t *testing.T) {
	onBothServers(t, func(t *testing.T, config *rest.Config) {
		r := newRemote(t, config, nil)
		const autoscaler = "{apiVersion: autoscaling/%s, kind: HorizontalPodAutoscaler, metadata: {name: versions}, spec: {%s}}"
		r.create("old", fixture.Map(fmt.Sprintf(autoscaler, "v1", "maxReplicas: 3, targetCPUUtilizationPercentage: 50, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: a}")))
		marked := fixture.Map(fmt.Sprintf(autoscaler, "v2", "unset_k8s_io__metrics: true"))
		_, err := r.apply("us", false, marked)
		require.EqualError(t, err, `Apply failed with 1 conflict: conflict with "old": .spec.targetCPUUtilizationPercentage`)
		stored := r.must("us", true, marked)
		assert.Equal(t, int64(80), jsonvalue.At(jsonvalue.ListAt(stored, "spec", "metrics")[0], "resource", "target", "averageUtilization"))
		assert.Empty(t, managersAt(t, stored, ".spec.targetCPUUtilizationPercentage"))
		assert.Equal(t, []string{"old"}, managersAt(t, stored, ".spec.maxReplicas"))
	})
}

func TestTheLongestManagerNameTakesMarkers(t *testing.T) {
	onBothServers(t, func(t *testing.T, config *rest.Config) {
		r, manager := newRemote(t, config, nil), strings.Repeat("m", 128)
		r.create("them", configMap("long", "{gone: v}"))
		assert.Equal(t, []string{manager}, managersAt(t, r.must(manager, true, configMap("long", "{unset_k8s_io__gone: true}")), ".data.gone"))
	})
}

func TestARefusedApplyGivesBackWhatItTook(t *testing.T) {
	onBothServers(t, func(t *testing.T, config *rest.Config) {
		r := newRemote(t, config, nil)
		r.create("them", configMap("refused", "{gone: v}"))
		before := r.read("cm", "refused")
		result, err := newRemote(t, config, func(request *http.Request, next http.RoundTripper) (*http.Response, error) {
			if strings.Contains(request.Header.Get("Content-Type"), "apply") {
				request.URL.RawQuery += "&dryRun=refuse"
			}
			return next.RoundTrip(request)
		}).apply("us", true, configMap("refused", "{unset_k8s_io__gone: true}"))
		require.True(t, apierrors.IsInvalid(err), "%v", err)
		assert.Equal(t, cluster.NotWritten, result.Progress)
		assert.Equal(t, stable(before, ""), stable(r.read("cm", "refused"), ""))
	})
}
