package protocol_test

import (
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"

	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
	"github.com/ssa-sim/ssa-sim/internal/testing/essence"
	"github.com/ssa-sim/ssa-sim/internal/testing/fixture"
	"github.com/ssa-sim/ssa-sim/sim"
	"github.com/ssa-sim/ssa-sim/sim/testing/testcluster"
	"github.com/ssa-sim/ssa-sim/transport"
)

var (
	sequences = flag.Uint64("sequences", 300, "how many random sequences of writes to run on the stock simulator")
	firstSeed = flag.Uint64("first-seed", 0, "the seed of the first sequence")
	onReal    = flag.Uint64("real-sequences", 60, "how many to run on a real server")
)

// A subject is a kind, with the values that each of some fields may be given. UNSET stands for a marker.
type subject struct {
	apiVersion, kind string
	// first is the object that a sequence may start from.
	first  string
	fields [][]string
	status []string
}

const widgetProperties = `size: {type: integer}, mode: {type: string, default: auto},
	box: {type: object, properties: {width: {type: integer}, depth: {type: integer, default: 1}}},
	params: {type: object, additionalProperties: {type: string}},
	limits: {type: object, additionalProperties: {type: string}, default: {a: x}},
	tags: {type: array, items: {type: string}, x-kubernetes-list-type: set},
	parts: {type: array, x-kubernetes-list-type: map, x-kubernetes-list-map-keys: [name], items: {type: object,
		required: [name], properties: {name: {type: string}, count: {type: integer}, note: {type: string}}}}`

var labelChoices = []string{
	"metadata: {labels: {a: x}}", "metadata: {labels: {a: UNSET}}", "metadata: {labels: {b: z}}",
}

func inSpec(choices ...string) (fields []string) {
	for _, choice := range choices {
		fields = append(fields, "spec: {"+choice+"}")
	}
	return fields
}

func inContainer(choices ...string) (fields []string) {
	for _, choice := range choices {
		fields = append(fields, "spec: {template: {spec: {containers: [{name: app, "+choice+"}]}}}")
	}
	return fields
}

func subjects(group string) []subject {
	widget := subject{group + "/v1", "Widget", "spec: {size: 1}", [][]string{
		labelChoices,
		inSpec("size: 1", "size: 2", "size: UNSET"),
		inSpec("mode: manual", "mode: UNSET"),
		inSpec("box: {width: 1}", "box: {width: UNSET}", "box: {depth: 2}", "box: {depth: UNSET}", "box: UNSET"),
		inSpec("params: {a: x}", "params: {a: UNSET}", "params: {a: z, b: UNSET}", "params: {b: x}", "params: UNSET"),
		inSpec("limits: {b: x}", "limits: {a: UNSET}", "limits: {b: UNSET}", "limits: UNSET"),
		inSpec("tags: [a]", "tags: [b, a]", "tags: [{value: a, unset_k8s_io: true}]", "tags: UNSET"),
		inSpec("parts: [{name: a, count: 1}]", "parts: [{name: b}, {name: a, note: x}]",
			"parts: [{name: a, count: UNSET}]",
			"parts: [{name: a, count: UNSET, unset_k8s_io: false}]", "parts: [{name: a, unset_k8s_io: true}]",
			"parts: UNSET"),
	}, []string{"status: {phase: Up}", "status: {phase: UNSET}", "status: {ready: x, phase: UNSET}"}}
	deployment := subject{"apps/v1", "Deployment", `spec: {selector: {matchLabels: {app: a}},
		template: {metadata: {labels: {app: a}}, spec: {containers: [{name: app, image: a}]}}}`, [][]string{
		labelChoices,
		inSpec("replicas: 2", "replicas: UNSET"),
		inSpec("paused: true", "paused: UNSET"),
		inSpec("strategy: {type: Recreate, rollingUpdate: UNSET}", "strategy: {rollingUpdate: {maxSurge: 2}}",
			"strategy: UNSET"),
		inContainer("env: [{name: A, value: x}]", "env: [{name: A, unset_k8s_io: true}]", "resources: UNSET",
			"resources: {limits: {cpu: 1}}", "unset_k8s_io: false, resources: {limits: {cpu: UNSET}}",
			"livenessProbe: {tcpSocket: {port: 80}}", "unset_k8s_io: false, livenessProbe: UNSET",
			"unset_k8s_io: false, livenessProbe: {tcpSocket: UNSET}", "unset_k8s_io: false, imagePullPolicy: UNSET"),
	}, []string{"status: {replicas: 1}", "status: {replicas: UNSET}"}}
	service := subject{"v1", "Service", "spec: {ports: [{name: a, port: 80}]}", [][]string{
		inSpec("selector: {b: p}", "selector: UNSET"),
		inSpec("type: NodePort", "type: UNSET"),
		inSpec("clusterIP: UNSET", "sessionAffinity: ClientIP", "sessionAffinity: UNSET"),
		inSpec("ports: [{name: a, port: 80, nodePort: UNSET}]", "ports: [{name: b, port: 81}]",
			"ports: [{port: 81, unset_k8s_io: true}]", "ports: [{port: 80, targetPort: UNSET, unset_k8s_io: false}]"),
	}, nil}
	login := subject{"v1", "Secret", "stringData: {a: x}", [][]string{
		labelChoices,
		{"data: {a: eA==}", "data: {a: UNSET}", "stringData: {a: z}", "stringData: {a: UNSET, b: x}", "data: UNSET"},
	}, nil}
	return []subject{widget, widget, widget, deployment, service, login}
}

func oneOf[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

func (s subject) object(name string, fields ...string) api.Object {
	object := fixture.Named(s.apiVersion, s.kind, name, "")
	for _, field := range fields {
		object = fixture.Merged(object, strings.ReplaceAll(field, "UNSET", "{k8s_io__value: unset}"))
	}
	return object
}

func (s subject) randomWrite(random *rand.Rand, name string) api.Patch {
	patch := api.Patch{Type: types.ApplyYAMLPatchType, Manager: oneOf(random, "a", "b", "c"), Force: random.IntN(3) > 0}
	var fields []string
	for _, choices := range s.fields {
		if random.IntN(len(s.fields)+1) < 2 {
			fields = append(fields, oneOf(random, choices...))
		}
	}
	hasMarkers := strings.Contains(strings.ToUpper(fmt.Sprint(fields)), "UNSET")
	switch {
	case s.status != nil && random.IntN(6) == 0:
		patch.Subresource = "status"
		fields = []string{oneOf(random, s.status...), oneOf(random, "", oneOf(random, labelChoices...))}
	case !hasMarkers && random.IntN(3) == 0:
		patch = api.Patch{Type: types.MergePatchType, Manager: "editor"}
	}
	patch.Body = s.object(name, fields...)
	return patch
}

// A pair is a simulator that reads markers, and a stock server behind the transport.
type pair struct {
	native   *sim.Simulator
	stock    *testcluster.Client
	hasWrite bool
	// refusals counts the writes that only the transport refuses.
	refusals, writes int
}

func newPair(t *testing.T, config *rest.Config) *pair {
	native, err := sim.New(sim.Options{KubernetesVersion: testcluster.Version()})
	require.NoError(t, err)
	p := &pair{native: native}
	watched := testcluster.Intercept(config, func(r *http.Request, next http.RoundTripper) (*http.Response, error) {
		response, err := next.RoundTrip(r)
		p.hasWrite = p.hasWrite || err == nil && testcluster.IsWrite(r) && response.StatusCode < http.StatusBadRequest
		return response, err
	})
	p.stock = wrapped(t, watched, testcluster.NewClient(t, config), transport.Options{})
	crd := fixture.CRD(p.stock.Namespace+".example.com", fixture.Version("v1", widgetProperties))
	p.stock.Install(crd)
	_, err = native.Do(t.Context(), sim.Request{Verb: sim.Create, Object: api.Wrap(crd)})
	require.NoError(t, err)
	return p
}

func outcomeOf(stored api.Object, err error) api.Object {
	if err != nil {
		return api.Object{"code": int64(api.StatusOf(err).Code)}
	}
	return essence.Of(stored, "")
}

// write returns how the two differ. If the transport refuses what a stock server cannot do, neither writes.
func (p *pair) write(t *testing.T, patch api.Patch) (differences []string) {
	p.hasWrite = false
	p.writes++
	got, err := p.stock.Send(patch.Body, patch)
	if err != nil && p.hasWrite {
		return []string{"the transport wrote, and then failed: " + err.Error()}
	}
	if apierrors.IsBadRequest(err) && strings.Contains(err.Error(), "a stock server cannot") {
		p.refusals++
		return nil
	}
	request := sim.Request{Verb: sim.Apply, Manager: patch.Manager, Force: patch.Force, Subresource: patch.Subresource}
	if patch.Type == types.MergePatchType {
		request.Verb = sim.Patch
	}
	request.Object = api.Wrap(p.stock.In(patch.Body))
	want, wantErr := p.native.Do(t.Context(), request)
	differences = essence.Differences("", outcomeOf(api.Unwrap(want.Object), wantErr), outcomeOf(got, err))
	if differences != nil {
		differences = append(differences, fmt.Sprint("errors: ", errors.Join(wantErr, err)))
	}
	return differences
}

func (p *pair) randomSequence(seed uint64) (named api.Object, patches []api.Patch) {
	random := rand.New(rand.NewPCG(seed, 0))
	s := oneOf(random, subjects(p.stock.Namespace+".example.com")...)
	name := fmt.Sprint("s", seed)
	if first := s.object(name, s.first); s.kind == "Deployment" || random.IntN(3) > 0 {
		patches = append(patches,
			api.Patch{Type: types.ApplyYAMLPatchType, Manager: oneOf(random, "first", "a"), Body: first})
	}
	for range 6 {
		patches = append(patches, s.randomWrite(random, name))
	}
	return s.object(name), patches
}

func (p *pair) runSequence(t *testing.T, seed uint64) {
	named, patches := p.randomSequence(seed)
	var story strings.Builder
	for _, patch := range patches {
		body := strings.TrimSpace(strings.TrimPrefix(fixture.JSON(jsonvalue.With(patch.Body, nil, "apiVersion")),
			"---"))
		fmt.Fprintf(&story, "%s %s force=%t %s\n", patch.Manager, patch.Subresource, patch.Force, body)
		if differences := p.write(t, patch); differences != nil {
			t.Errorf("seed %d:\n%s%s", seed, &story, strings.Join(differences, "\n"))
			break
		}
	}
	p.stock.Delete(named)
	_, _ = p.native.Do(t.Context(), sim.Request{Verb: sim.Delete, Object: api.Wrap(p.stock.In(named))})
}

func TestTheTransportAgreesWithTheSimulator(t *testing.T) {
	testcluster.OnBoth(t, func(t *testing.T, config *rest.Config) {
		count := *sequences
		if strings.HasSuffix(t.Name(), "real") {
			count = *onReal
		}
		p := newPair(t, config)
		for i := range count {
			p.runSequence(t, *firstSeed+i)
		}
		t.Logf("the transport alone refuses %d of %d writes", p.refusals, p.writes)
		require.Less(t, p.refusals, p.writes/50+1)
	})
}
