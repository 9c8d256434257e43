package conformance

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/rest"

	"github.com/ssa-sim/ssa-sim/cluster"
	"github.com/ssa-sim/ssa-sim/escape"
	"github.com/ssa-sim/ssa-sim/internal/fieldset"
	"github.com/ssa-sim/ssa-sim/internal/fixture"
	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
	"github.com/ssa-sim/ssa-sim/internal/testcluster"
	"github.com/ssa-sim/ssa-sim/scenario"
	"github.com/ssa-sim/ssa-sim/sim"
	"github.com/ssa-sim/ssa-sim/transport"
)

// A remote is a server, with our client for it.
type remote struct {
	*testing.T
	config *rest.Config
	client *cluster.Client
}

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

// newRemote returns a remote whose requests pass through intercept, unless that is nil.
func newRemote(t *testing.T, config *rest.Config, intercept func(*http.Request, http.RoundTripper) (*http.Response, error)) remote {
	wrapped := rest.CopyConfig(config)
	if intercept != nil {
		wrapped.Wrap(func(next http.RoundTripper) http.RoundTripper {
			return roundTripper(func(r *http.Request) (*http.Response, error) { return intercept(r, next) })
		})
	}
	client, err := cluster.New(wrapped)
	require.NoError(t, err)
	return remote{t, config, client}
}

func (r remote) apply(manager string, force bool, config object) (cluster.Result, error) {
	return r.client.Apply(r.Context(), wrap(config), cluster.Options{Manager: manager, Force: force})
}

func (r remote) must(manager string, force bool, config object) object {
	result, err := r.apply(manager, force, config)
	require.NoError(r, err)
	return result.Object.Object
}

// create makes an object that goes when the test ends.
func (r remote) create(manager string, config object) {
	r.Cleanup(func() { deleteAll(r, r.config, config) })
	r.must(manager, false, config)
}

func isWrite(r *http.Request) bool { return r.Method != http.MethodGet && !r.URL.Query().Has("dryRun") }

func configMap(name, data string) object { return fixture.ConfigMap(name, data).Object }

func TestClusterSwitchesADeploymentToRecreate(t *testing.T) {
	onBothServers(t, func(t *testing.T, config *rest.Config) {
		writes := 0
		r := newRemote(t, config, func(request *http.Request, next http.RoundTripper) (*http.Response, error) {
			if isWrite(request) {
				writes++
			}
			return next.RoundTrip(request)
		})
		web := fixture.Map(string(fixture.File("examples/manifests/web.yaml")))
		r.create("helm", web)
		// The default of replicas, and the canonical form of the quantity, come back at every apply.
		recreate := partOf(web, fixture.Map(`{unset_k8s_io__replicas: true, strategy: {type: Recreate, unset_k8s_io__rollingUpdate: true},
  template: {spec: {containers: [{name: app, resources: {limits: {cpu: 0.5}}}]}}}`), "spec")

		dry, err := r.client.Apply(t.Context(), wrap(recreate), cluster.Options{Manager: "operator", DryRun: true})
		require.NoError(t, err)
		require.Equal(t, 1, writes)
		stored := r.must("operator", false, recreate)
		assert.Equal(t, object{"type": "Recreate"}, jsonvalue.At(stored, "spec", "strategy"))
		assert.Empty(t, differences("", stable(stored, ""), stable(dry.Object.Object, "")))
		require.Equal(t, 4, writes)

		again, err := r.apply("operator", false, recreate)
		require.NoError(t, err)
		assert.Equal(t, sim.Unchanged, again.Outcome)
		assert.Equal(t, 4, writes, "repeating an apply writes nothing")
	})
}

func TestClusterEndsTheMarkerCasesAsTheSimulatorDoes(t *testing.T) {
	onBothServers(t, func(t *testing.T, config *rest.Config) {
		eachScenario(t, "markers", func(t *testing.T, _ string, s *scenario.Scenario) {
			if slices.ContainsFunc(s.Steps, func(step scenario.Step) bool { return step.Requests[0].Verb == sim.Mutate }) {
				t.Skip("a server has no request that mutates")
			}
			stock, err := connect(config)
			require.NoError(t, err)
			defer func() { require.NoError(t, stock.cleanUp(context.Background())) }()
			require.NoError(t, stock.prepare(t.Context(), s))
			r := newRemote(t, config, nil)
			for _, e := range replay(t, s) {
				request := s.Steps[e.Step-1].Requests[0]
				got := r.answer(stock, request, s.Options.Syntax)
				require.Empty(t, differences("", answerOf(e).essence(""), got.essence("")), "step %d: %v", e.Step, got.Status)
			}
		})
	})
}

func TestTheTransportEndsTheMarkerCasesAsTheSimulatorDoes(t *testing.T) {
	onBothServers(t, func(t *testing.T, config *rest.Config) {
		eachScenario(t, "markers", func(t *testing.T, _ string, s *scenario.Scenario) {
			if slices.ContainsFunc(s.Steps, func(step scenario.Step) bool { return step.Requests[0].Verb == sim.Mutate }) {
				t.Skip("a server has no request that mutates")
			}
			wrapped := rest.CopyConfig(config)
			wrapped.Wrap(transport.Wrapper(transport.Options{Syntax: s.Options.Syntax}))
			client, err := connect(wrapped)
			require.NoError(t, err)
			defer func() { require.NoError(t, client.cleanUp(context.Background())) }()
			require.NoError(t, client.prepare(t.Context(), s))
			for _, e := range replay(t, s) {
				got, err := client.do(t.Context(), s.Steps[e.Step-1].Requests[0])
				require.NoError(t, err)
				got.Warnings = slices.DeleteFunc(got.Warnings, ourOwnWarning.MatchString)
				require.Empty(t, differences("", answerOf(e).essence(""), got.essence("")), "step %d: %v", e.Step, got.Status)
			}
		})
	})
}

// ourOwnWarning matches what the transport adds to a server's answer.
var ourOwnWarning = regexp.MustCompile(`^the claim on|^only a server-side apply reads markers|has a value again`)

// answer sends an apply through package cluster, and any other request as it is.
func (r remote) answer(stock *realServer, request sim.Request, syntax escape.Syntax) answer {
	if request.Verb != sim.Apply || request.Subresource == "scale" || jsonvalue.At(request.Object.Object, "spec", "versions") != nil {
		got, err := stock.do(r.Context(), request)
		require.NoError(r, err)
		return got
	}
	stock.touched = append(stock.touched, stock.collection(r.Context(), request.Object)+"/"+request.Object.GetName())
	result, err := r.client.Apply(r.Context(), request.Object, cluster.Options{
		Manager: request.Manager, Force: request.Force, DryRun: request.DryRun, Subresource: request.Subresource, Syntax: syntax,
	})
	result.Warnings = slices.DeleteFunc(result.Warnings, func(warning string) bool { return strings.HasPrefix(warning, "the claim on") })
	return answerOf(scenario.Exchange{Result: result.Result, Err: err})
}

func TestClusterLosesNoWriteOfARacingWriter(t *testing.T) {
	onBothServers(t, func(t *testing.T, config *rest.Config) {
		const applies = 200
		overtaken := 0
		r := newRemote(t, config, func(request *http.Request, next http.RoundTripper) (*http.Response, error) {
			response, err := next.RoundTrip(request)
			if err == nil && response.StatusCode == http.StatusConflict {
				overtaken++
			}
			return response, err
		})
		r.create("ours", configMap("raced", "{key-0: v}"))
		rival, err := connect(config)
		require.NoError(t, err)
		written := 0
		for i := 1; i <= applies; i++ {
			var racer sync.WaitGroup
			racer.Go(func() {
				for range 3 {
					time.Sleep(rand.N(4 * time.Millisecond))
					written++
					patch := mustEncode(object{"data": object{fmt.Sprint("rival-", written): "kept"}})
					assert.NoError(t, rival.request(http.MethodPatch, "/api/v1/namespaces/default/configmaps/raced").
						SetHeader("Content-Type", "application/merge-patch+json").Param("fieldManager", "rival").Body(patch).Do(t.Context()).Error())
				}
			})
			_, err := r.apply("ours", false, configMap("raced", fmt.Sprintf("{key-%d: v, unset_k8s_io__key-%d: true}", i%2, 1-i%2)))
			racer.Wait()
			require.NoError(t, err)
		}

		stored, err := r.client.Get(t.Context(), "cm", "", "raced")
		require.NoError(t, err)
		entries, err := fieldset.EntriesOf(stored.Object)
		require.NoError(t, err)
		require.Len(t, entries, 2)
		assert.Equal(t, []string{".data.key-0", ".data.key-1"}, spelled(entries[0].Fields.Paths()))
		assert.Len(t, stored.Object["data"], written+1)
		assert.Len(t, fieldset.Leaves(entries[1].Fields).Paths(), written, "the rival must own all that it wrote")
		assert.Positive(t, overtaken, "there was no race")
		t.Logf("the rival wrote %d times, and came first %d times", written, overtaken)
	})
}

func TestClusterRepairsAFailureAtEachRequest(t *testing.T) {
	onBothServers(t, func(t *testing.T, config *rest.Config) {
		const first, other = "{ours: new, added: v, unset_k8s_io__theirs: true}", "{ours: other}"
		r, runs := newRemote(t, config, nil), 0
		for _, exists := range []bool{true, false} {
			for _, second := range []string{first, other} {
				// begin returns the name of a fresh object to apply to.
				begin := func() string {
					runs++
					name := fmt.Sprint("repaired-", runs)
					t.Cleanup(func() { deleteAll(t, config, configMap(name, "{}")) })
					if exists {
						r.must("them", false, configMap(name, "{theirs: v, kept: v}"))
						r.must("us", false, configMap(name, "{ours: old, dropped: v}"))
					}
					return name
				}
				finish := func(name string) object {
					return jsonvalue.With(stable(r.must("us", false, configMap(name, second)), ""), nil, "metadata", "name")
				}
				name := begin()
				r.must("us", true, configMap(name, first))
				want := finish(name)

				for failures := 0; ; failures++ {
					name, sent, arrived, applied := begin(), 0, false, false
					// An even number loses a request, and an odd one its answer.
					result, err := newRemote(t, config, func(request *http.Request, next http.RoundTripper) (*http.Response, error) {
						sent++
						if sent-1 > failures/2 || sent-1 == failures/2 && failures%2 == 0 {
							return nil, errors.New("injected")
						}
						response, err := next.RoundTrip(request)
						arrived = arrived || isWrite(request)
						applied = applied || strings.Contains(request.Header.Get("Content-Type"), "apply")
						if err == nil && sent-1 == failures/2 {
							return nil, errors.Join(errors.New("injected"), response.Body.Close())
						}
						return response, err
					}).apply("us", true, configMap(name, first))
					if err == nil {
						require.Greater(t, failures, 8)
						break
					}
					require.ErrorAs(t, err, new(*url.Error))
					require.False(t, arrived && result.Progress == cluster.NotWritten, "a write was denied")
					if !applied { // A hand-over alone is undone, so the force is needed again.
						r.must("us", true, configMap(name, first))
					}
					require.Empty(t, differences("", want, finish(name)), "exists %v, failure %d, then %s", exists, failures, second)
				}
			}
		}
	})
}

func TestClusterSaysWhenAClaimDoesNotHold(t *testing.T) {
	onBothServers(t, func(t *testing.T, config *rest.Config) {
		r := newRemote(t, config, nil)
		service := fixture.Map("{apiVersion: v1, kind: Service, metadata: {name: claimed}, spec: {ports: [{port: 80}]}}")
		r.create("setup", service)
		result, err := r.apply("us", false, partOf(service, true, "spec", "unset_k8s_io__clusterIP"))
		require.ErrorIs(t, err, cluster.ErrClaimLost)
		assert.ErrorContains(t, err, ".spec.clusterIP")
		assert.Equal(t, cluster.Written, result.Progress)
	})
}

func TestClusterWarnsOfAClaimThatBlocksPruning(t *testing.T) {
	r := newRemote(t, stockSimulator(t), nil)
	manager, _ := embeddedCRDs(t)
	r.create("setup", escape.Syntax{}.Escape(manager))
	result, err := r.apply("us", false, fixture.Map("{apiVersion: example.com/v1, kind: MultiDeploymentManager, metadata: {name: a}, spec: {unset_k8s_io__deploymentTemplates: true}}"))
	require.NoError(t, err)
	require.Len(t, result.Warnings, 1)
	assert.Contains(t, result.Warnings[0], "keeps .spec from being pruned")
}

func TestClusterSaysWhatPermissionIsMissing(t *testing.T) {
	config := testcluster.Config(t)
	config.Impersonate.UserName = "stranger"
	result, err := newRemote(t, config, nil).apply("us", false, configMap("a", "{unset_k8s_io__a: true}"))
	require.ErrorContains(t, err, `cannot get resource "configmaps"`)
	assert.Equal(t, cluster.NotWritten, result.Progress)
}

func TestABatchResolvesNamespacesAsKubectlDoes(t *testing.T) {
	client, err := cluster.New(stockSimulator(t))
	require.NoError(t, err)
	apply := func(batch cluster.Batch, manifests string) (namespaces []string, err error) {
		batch.Manager, batch.Namespace, batch.EnforceNamespace, batch.Objects = "ci", "shop", true, fixture.Objects(manifests)
		err = client.ApplyAll(t.Context(), batch, func(r cluster.Report) {
			require.NoError(t, r.Err)
			namespaces = append(namespaces, r.Object.GetNamespace())
		})
		return namespaces, err
	}
	namespaces, err := apply(cluster.Batch{}, `{kind: List, items: [{apiVersion: v1, kind: ConfigMap, metadata: {name: a, namespace: ""}},
  {apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: a, namespace: other}}]}`)
	require.NoError(t, err)
	assert.Equal(t, []string{"shop", ""}, namespaces)
	_, err = apply(cluster.Batch{}, "{apiVersion: v1, kind: ConfigMap, metadata: {name: a, namespace: other}}")
	require.ErrorContains(t, err, `"other" is not the namespace "shop"`)
	_, err = apply(cluster.Batch{ApplySet: "set"}, "")
	require.ErrorContains(t, err, "would prune all")
}

func TestABuiltInKindOutranksACustomOneOfItsName(t *testing.T) {
	onBothServers(t, func(t *testing.T, config *rest.Config) {
		r := newRemote(t, config, nil)
		crd := fixture.Map(`{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: roles.a.io}, spec: {group: a.io, scope: Namespaced,
  names: {kind: Role, plural: roles}, versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]}}`)
		t.Cleanup(func() { deleteAll(t, config, crd) })
		r.create("them", configMap("disputed", "{k: v}"))
		r.create("us", fixture.Map("{apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: x}}"))
		var outcomes []sim.Outcome
		batch := cluster.Batch{Options: cluster.Options{Manager: "us"}, Objects: []*unstructured.Unstructured{
			fixture.ConfigMap("disputed", "{k: w}"), wrap(crd), fixture.Object("{apiVersion: a.io/v1, kind: Role, metadata: {name: x}}"),
		}}
		require.NoError(t, r.client.ApplyAll(t.Context(), batch, func(r cluster.Report) { outcomes = append(outcomes, r.Outcome) }))
		assert.Equal(t, []sim.Outcome{sim.Conflict, sim.Created, sim.Created}, outcomes, "a new CRD is waited for after a conflict too")
		assert.Equal(t, "rbac.authorization.k8s.io/v1", r.read("role", "x")["apiVersion"])
		assert.Equal(t, "a.io/v1", r.read("roles.a.io", "x")["apiVersion"])
	})
}

func TestSchemasAreFetchedOncePerGroupAndFollowACRDThatCannotBeRead(t *testing.T) {
	config, fetches := stockSimulator(t), 0
	r := newRemote(t, config, func(request *http.Request, next http.RoundTripper) (*http.Response, error) {
		if strings.HasPrefix(request.URL.Path, "/openapi/v3/") {
			fetches++
		}
		if strings.Contains(request.URL.Path, "/customresourcedefinitions/") {
			return &http.Response{StatusCode: http.StatusForbidden, Body: http.NoBody}, nil
		}
		return next.RoundTrip(request)
	})
	for _, kind := range []string{"ConfigMap", "Secret"} {
		r.must("us", false, jsonvalue.With(configMap("a", "{unset_k8s_io__a: true}"), kind, "kind"))
	}
	assert.Equal(t, 1, fetches)
	for _, name := range []string{"old", "new"} {
		newRemote(t, config, nil).must("setup", false, fixture.Map(`{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: things.a.io},
  spec: {group: a.io, scope: Cluster, names: {kind: Thing, plural: things}, versions: [{name: v1, served: true, storage: true,
    schema: {openAPIV3Schema: {type: object, properties: {`+name+`: {type: string}}}}}]}}`))
		r.must("us", false, fixture.Map("{apiVersion: a.io/v1, kind: Thing, metadata: {name: a}, unset_k8s_io__"+name+": true}"))
	}
}
