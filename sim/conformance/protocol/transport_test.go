package protocol_test

import (
	"bytes"
	"errors"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	cbor "k8s.io/apimachinery/pkg/runtime/serializer/cbor/direct"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"

	"github.com/ssa-sim/ssa-sim/escape"
	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/internal/testing/fixture"
	"github.com/ssa-sim/ssa-sim/sim"
	"github.com/ssa-sim/ssa-sim/sim/internal/planner/deploy"
	"github.com/ssa-sim/ssa-sim/sim/testing/testcluster"
	"github.com/ssa-sim/ssa-sim/transport"
)

// wrapped returns a client of the same namespace as stock, whose requests go through the transport.
func wrapped(t *testing.T, config *rest.Config, stock *testcluster.Client, o transport.Options) *testcluster.Client {
	config = rest.CopyConfig(config)
	config.Wrap(transport.Wrapper(o))
	client := testcluster.NewClient(t, config)
	client.Namespace = stock.Namespace
	return client
}

var applyAsCI = api.Patch{Type: types.ApplyYAMLPatchType, Manager: "ci"}

func TestAVersionMayHaveAnyName(t *testing.T) {
	testcluster.OnBoth(t, func(t *testing.T, config *rest.Config) {
		stock := testcluster.NewClient(t, config)
		group := stock.Namespace + ".example.com"
		stock.Install(fixture.CRD(group, fixture.Version("stable", "a: {type: string}, b: {type: string}")))
		stock.Apply("other", fixture.Widget(group+"/stable", "a: x, b: x"))
		stored := wrapped(t, config, stock, transport.Options{}).
			Apply("ci", fixture.Widget(group+"/stable", "unset_k8s_io__a: true"))
		assert.Equal(t, api.Object{"b": "x"}, stored["spec"])
	})
}

func TestAConflictIsAnsweredAsAServerWould(t *testing.T) {
	config := testcluster.Stock(t).Config()
	stock := testcluster.NewClient(t, config)
	stock.Apply("other", fixture.Settings("a: x"))
	_, err := wrapped(t, config, stock, transport.Options{}).Send(fixture.Settings("unset_k8s_io__a: true"), applyAsCI)
	assert.True(t, apierrors.HasStatusCause(err, metav1.CauseTypeFieldManagerConflict), "%v", err)
}

// roundTrip sends one request through the transport to a simulator in which other owns .data.a.
func roundTrip(t *testing.T, path string, header http.Header, body []byte) reply {
	cluster := testcluster.Stock(t)
	_, err := cluster.Simulator().Do(t.Context(), sim.Request{
		Verb:    sim.Apply,
		Manager: "other",
		Object:  fixture.ConfigMap("s", "{a: x}"),
	})
	require.NoError(t, err)
	address := cluster.Config().Host + "/api/v1/namespaces/default/" + path + "?fieldManager=ci"
	if strings.HasPrefix(header.Get("Content-Type"), "application/apply-patch") {
		address += "&force=true"
	}
	request, err := http.NewRequestWithContext(t.Context(), http.MethodPatch, address, bytes.NewReader(body))
	require.NoError(t, err)
	request.Header = header
	response, err := transport.Wrapper(transport.Options{})(cluster.Config().Transport).RoundTrip(request)
	require.NoError(t, err)
	defer func() { _ = response.Body.Close() }()
	answer, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	return reply{response.StatusCode, response.Header, string(answer)}
}

type reply struct {
	code   int
	header http.Header
	body   string
}

func contentType(patchType types.PatchType) http.Header {
	return http.Header{"Content-Type": {string(patchType)}}
}

var marked = fixture.ConfigMap("s", `{b: kept, unset_k8s_io__a: "true"}`).Object

func TestACBORApplyHasItsMarkersRead(t *testing.T) {
	body, err := cbor.Marshal(marked)
	require.NoError(t, err)
	answer := roundTrip(t, "configmaps/s", contentType(types.ApplyCBORPatchType), body)
	assert.Equal(t, api.Object{"b": "kept"}, fixture.Map(answer.body)["data"])
}

func TestAClientMayAskForMetadataAlone(t *testing.T) {
	header := contentType(types.ApplyYAMLPatchType)
	header.Set("Accept", "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1")
	answer := roundTrip(t, "configmaps/s", header, []byte(fixture.JSON(marked)))
	assert.Equal(t, "PartialObjectMetadata", fixture.Map(answer.body)["kind"])
}

func TestMarkersAreRefusedWhereTheyCannotBeRead(t *testing.T) {
	header := contentType(types.ApplyYAMLPatchType)
	answer := roundTrip(t, "configmaps/s/scale", header, []byte(fixture.JSON(marked)))
	assert.Equal(t, http.StatusBadRequest, answer.code)
	assert.Contains(t, answer.body, "markers cannot be applied at")
}

func TestMarkersInAnotherWriteAreWarnedOf(t *testing.T) {
	for patchType, body := range map[types.PatchType]string{
		types.MergePatchType: `{"data": {"unset_k8s_io__a": "true"}}`,
		types.JSONPatchType:  `[{"op": "add", "path": "/data/unset_k8s_io__a", "value": "true"}]`,
	} {
		answer := roundTrip(t, "configmaps/s", contentType(patchType), []byte(body))
		assert.Contains(t, answer.header.Get("Warning"), "only a server-side apply reads markers")
	}
}

// killAfterTheHandOver leaves .data.theirs with ci, and a record of how to give it back to other.
func killAfterTheHandOver(t *testing.T, config *rest.Config, stock *testcluster.Client) {
	stock.Apply("ci", fixture.Settings("ours: x"))
	stock.Apply("other", fixture.Settings("theirs: x"))
	killed := false
	dying := testcluster.Intercept(config, func(r *http.Request, next http.RoundTripper) (*http.Response, error) {
		if killed {
			return nil, errors.New("killed")
		}
		killed = testcluster.IsWrite(r) && strings.Contains(r.URL.Path, "configmaps")
		return next.RoundTrip(r)
	})
	forced := applyAsCI
	forced.Force = true
	_, err := wrapped(t, dying, stock, transport.Options{}).Send(fixture.Settings("unset_k8s_io__theirs: true"), forced)
	require.ErrorContains(t, err, "perhaps written")
}

func TestAnInterruptedHandOverIsUndoneBeforeAnApplyWithoutMarkers(t *testing.T) {
	testcluster.OnBoth(t, func(t *testing.T, config *rest.Config) {
		stock := testcluster.NewClient(t, config)
		killAfterTheHandOver(t, config, stock)
		client := wrapped(t, config, stock, transport.Options{FinishInterrupted: true})
		for range 2 { // The second apply has nothing to finish.
			stored := client.Apply("ci", fixture.Settings("ours: z"))
			assert.Equal(t, api.Object{"ours": "z", "theirs": "x"}, stored["data"])
			assert.Equal(t, []string{"other"}, testcluster.ManagersAt(stored, ".data.theirs"))
		}
	})
}

func TestAnApplyThatChangesNothingTakesTwoRequestsAtMost(t *testing.T) {
	config := testcluster.Stock(t).Config()
	requests := 0
	counted := testcluster.Intercept(config, func(r *http.Request, next http.RoundTripper) (*http.Response, error) {
		requests++
		return next.RoundTrip(r)
	})
	client := wrapped(t, counted, testcluster.NewClient(t, config), transport.Options{})
	for _, spec := range []string{"unset_k8s_io__paused: true", "unset_k8s_io__replicas: true"} {
		client.Apply("ci", fixture.Deployment("", "", spec))
		requests = 0
		client.Apply("ci", fixture.Deployment("", "", spec))
		assert.LessOrEqual(t, requests, 2, spec)
	}
}

func TestAFieldThatACRDHasGainedCanBeUnset(t *testing.T) {
	config := testcluster.Stock(t).Config()
	client := wrapped(t, config, testcluster.NewClient(t, config), transport.Options{})
	for _, name := range []string{"a", "b"} {
		client.Apply("test", fixture.CRD("example.com", fixture.Version("v1", name+": {type: string}")))
		stored := client.Apply("ci", fixture.Widget("example.com/v1", "unset_k8s_io__"+name+": true"))
		assert.Equal(t, []string{"ci"}, testcluster.ManagersAt(stored, ".spec."+name))
	}
}

func TestAClaimThatMayHarmIsWarnedOfAndThenNamed(t *testing.T) {
	for _, markers := range []deploy.Markers{deploy.AsData, deploy.ByProtocol} {
		options := sim.Options{Syntax: escape.Syntax{Mode: escape.Off}}
		if markers == deploy.AsData {
			options.Syntax.Mode = escape.Both // The simulator reads them itself.
		}
		simulator, err := sim.New(options)
		require.NoError(t, err)
		apply := func(manager string, object api.Object) (deploy.Result, error) {
			request := sim.Request{
				Verb:    sim.Apply,
				Manager: manager,
				Object:  api.Wrap(api.InNamespace(object, "default")),
			}
			return deploy.Simulated{Simulator: simulator, Markers: markers}.Write(t.Context(), request)
		}
		_, err = apply("helm", fixture.Deployment("livenessProbe: {httpGet: {port: 80}}", "", ""))
		require.NoError(t, err)
		claimed, err := apply("security", fixture.Named("apps/v1", "Deployment", "web", `spec: {template: {spec: {
			unset_k8s_io__securityContext: true,
			containers: [{name: app, unset_k8s_io: false, livenessProbe: {unset_k8s_io__tcpSocket: true}}]}}}`))
		require.NoError(t, err)
		assert.Regexp(t, `securityContext guards nothing.*livenessProbe from being pruned`, claimed.Warnings)
		_, err = apply("helm", fixture.Deployment("", "", ""))
		assert.ErrorContains(t, err, `because "security" claims the absence of`)
	}
}
