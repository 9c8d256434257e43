package conformance

import (
	"cmp"
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	cryptorand "crypto/rand"
	"crypto/x509/pkix"
	"encoding/base64"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	admissionv1 "k8s.io/api/admission/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/cert"

	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
	"github.com/ssa-sim/ssa-sim/internal/testing/fixture"
	"github.com/ssa-sim/ssa-sim/sim"
	"github.com/ssa-sim/ssa-sim/sim/server"
	"github.com/ssa-sim/ssa-sim/sim/testing/testcluster"
)

// A pair is a real server and a simulator, which get the same requests and must give the same answers.
type pair struct {
	*testing.T
	real, simulated *realServer
	stock           *testcluster.Client
	namespace       string
}

var pairs atomic.Int32

func newPair(t *testing.T, config *rest.Config, options sim.Options, labels any) pair {
	options.KubernetesVersion = testcluster.Version()
	options.RequireNamespaces = true
	options.CallWebhooks = true
	simulator, err := sim.New(options)
	require.NoError(t, err)
	listening := httptest.NewServer(server.New(simulator, server.Options{}))
	t.Cleanup(listening.Close)
	p := pair{T: t, stock: testcluster.NewClient(t, config), namespace: fmt.Sprint("admit-", pairs.Add(1))}
	p.real, err = connect(config)
	require.NoError(t, err)
	p.simulated, err = connect(&rest.Config{Host: listening.URL})
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, p.real.cleanUp(context.Background())) })
	p.apply(jsonvalue.With(fixture.Map("{apiVersion: v1, kind: Namespace, metadata: {name: "+p.namespace+"}}"), labels,
		"metadata", "labels"))
	return p
}

// chosenByAdmission matches the name of a token's volume, and the port of a webhook that is down.
var chosenByAdmission = regexp.MustCompile(
	`kube-api-access-\w{5}|context deadline exceeded.*|net/http: request canceled.*`)

// do returns the answer as text. Unlike elsewhere, the wording of a refusal counts.
func (p pair) do(request sim.Request) string {
	request.Manager = "test"
	request.Object = api.Wrap(jsonvalue.With(request.Object.Object, p.namespace, "metadata", "namespace"))
	var answers [2]string
	for i, s := range []*realServer{p.real, p.simulated} {
		got, err := s.do(p.Context(), request)
		require.NoError(p, err)
		essence := got.essence("")
		if got.Status != nil {
			essence["message"] = got.Status.Message
		}
		answers[i] = chosenByAdmission.ReplaceAllString(string(mustEncode(essence)), "")
	}
	require.Equal(p, answers[0], answers[1])
	return answers[0]
}

// apply also lets the real server's caches catch up.
func (p pair) apply(o object) string {
	answer := p.do(sim.Request{
		Verb:        sim.Apply,
		Subresource: jsonvalue.TextAt(o, "subresource"),
		Object:      api.Wrap(jsonvalue.With(o, nil, "subresource")),
	})
	if strings.Contains(jsonvalue.TextAt(o, "kind"), "Policy") {
		p.stock.Settle(o)
	}
	time.Sleep(300 * time.Millisecond)
	return answer
}

func TestPluginsAgreeWithARealServer(t *testing.T) {
	configs := map[bool]*rest.Config{false: testcluster.Config(t), true: testcluster.WithAllPlugins(t)}
	for _, c := range fixture.Objects(string(fixture.File("sim/conformance/testdata/plugins.yaml"))) {
		t.Run(jsonvalue.TextAt(c.Object, "name"), func(t *testing.T) {
			var options sim.Options
			if c.Object["optional"] == true {
				options.AdmissionPlugins = sim.OptionalAdmissionPlugins()
			}
			p := newPair(t, configs[options.AdmissionPlugins != nil], options, c.Object["labels"])
			last := ""
			for _, step := range jsonvalue.ListAt(c.Object, "steps") {
				last = p.apply(jsonvalue.MapAt(step))
			}
			assert.Contains(t, last, c.Object["want"])
		})
	}
}

func TestCertificatePluginsAgreeWithARealServer(t *testing.T) {
	p := newPair(t, testcluster.Config(t), sim.Options{}, nil)
	key, err := ecdsa.GenerateKey(elliptic.P256(), cryptorand.Reader)
	require.NoError(t, err)
	request := func(name, organization string) object {
		signed, err := cert.MakeCSR(key, &pkix.Name{CommonName: "a", Organization: []string{organization}}, nil, nil)
		require.NoError(t, err)
		return jsonvalue.With(fixture.Map(
			"{apiVersion: certificates.k8s.io/v1, kind: CertificateSigningRequest, metadata: {name: "+name+`},
  spec: {signerName: kubernetes.io/kube-apiserver-client, usages: [client auth]}}`),
			base64.StdEncoding.EncodeToString(signed), "spec", "request")
	}
	assert.Contains(t, p.apply(request("master", "system:masters")), "is not allowed")
	p.apply(request("plain", "shop"))
	p.apply(fixture.Map(`{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: clerk},
  rules: [{apiGroups: [certificates.k8s.io], resources: ["*"], verbs: [get, patch]}]}`))
	p.apply(fixture.Map("{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRoleBinding, metadata: {name: " +
		"clerk}, roleRef: {kind: ClusterRole, name: clerk}, subjects: [{kind: User, name: clerk}]}"))
	for _, s := range []*realServer{p.real, p.simulated} {
		patch := func(subresource, user, status string) error {
			r := s.request(http.MethodPatch, "/apis/certificates.k8s.io/v1/certificatesigningrequests/plain/"+
				subresource).SetHeader("Content-Type", string(types.MergePatchType))
			if user != "" {
				r = r.SetHeader("Impersonate-User", user)
			}
			return r.Body(mustEncode(fixture.Map("status: " + status))).Do(t.Context()).Error()
		}
		const approved = `{conditions: [{type: Approved, status: "True"}]}`
		require.ErrorContains(t, patch("approval", "clerk", approved), "user not permitted to approve")
		require.NoError(t, patch("approval", "", approved))
		require.ErrorContains(t, patch("status", "clerk",
			`{conditions: [{type: Approved, status: "True"}, {type: Failed, status: "True"}]}`),
			"user not permitted to sign")
	}
}

func (p pair) installWebhook(kind, name, settings string, clientConfig object) {
	configuration := fixture.Map(fmt.Sprintf(
		`{apiVersion: admissionregistration.k8s.io/v1, kind: %sWebhookConfiguration, metadata: {name: %s}, webhooks: [{
  name: %[2]s.example.com, sideEffects: None, admissionReviewVersions: [v1],
      namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: %s}},
  rules: [{operations: ["*"], apiGroups: [""], apiVersions: [v1], resources: [configmaps]}], %s}]}`, kind, name,
		p.namespace, settings))
	jsonvalue.MapAt(jsonvalue.ListAt(configuration, "webhooks")[0])["clientConfig"] = clientConfig
	p.apply(configuration)
	time.Sleep(time.Second)
}

func TestAdmissionWebhooksAgreeWithARealServer(t *testing.T) {
	p := newPair(t, testcluster.Config(t), sim.Options{}, nil)
	appending := func(letter string) object {
		return testcluster.Webhook(t, func(r *admissionv1.AdmissionRequest) *admissionv1.AdmissionResponse {
			trail := jsonvalue.TextAt(fixture.Map(`{"x": `+cmp.Or(string(r.Object.Raw), "null")+"}"), "x", "data",
				"trail")
			if trail == "" {
				return &admissionv1.AdmissionResponse{Allowed: true}
			}
			return testcluster.Patched(fmt.Sprintf(`[{"op": "add", "path": "/data/trail", "value": "%s%s"}, {"op": `+
				`"add", "path": "/data/dry", "value": "%v"}]`, trail, letter, *r.DryRun))
		})
	}
	p.installWebhook("Mutating", "a", "reinvocationPolicy: IfNeeded", appending("a"))
	p.installWebhook("Mutating", "b",
		`matchConditions: [{name: c, expression: "object != null && object.metadata.name != 'spared'"}]`,
		appending("b"))
	assert.Contains(t, p.apply(configMap("twice", `{trail: "-"}`)), `"trail":"-aba"`)
	assert.Contains(t, p.apply(configMap("spared", `{trail: "-"}`)), `"trail":"-a"`)
	assert.Contains(t, p.do(sim.Request{
		Verb:   sim.Create,
		DryRun: true,
		Object: fixture.ConfigMap("dry", `{trail: "-"}`),
	}), `"dry":"true"`)

	// This one reads and writes the API that is calling it. The two servers take turns.
	var calls atomic.Int32
	p.installWebhook("Validating", "reader", "objectSelector: {matchLabels: {read: it}}",
		testcluster.Webhook(t, func(r *admissionv1.AdmissionRequest) *admissionv1.AdmissionResponse {
			caller := []*realServer{p.simulated, p.real}[calls.Add(1)%2]
			collection := "/api/v1/namespaces/" + p.namespace + "/"
			caller.request(http.MethodPost,
				collection+
					"secrets").Body(mustEncode(object{"metadata": object{"generateName": "seen-"}})).Do(t.Context())
			trail := jsonvalue.TextAt(caller.get(t.Context(), collection+"configmaps/twice"), "data", "trail")
			return &admissionv1.AdmissionResponse{
				Allowed:  r.Operation != admissionv1.Delete,
				Warnings: []string{"read " + trail},
				Result:   &metav1.Status{Message: "it stays"},
			}
		}))
	labelled := func(name, label string) object {
		return jsonvalue.With(configMap(name, "{}"), "it", "metadata", "labels", label)
	}
	assert.Contains(t, p.apply(labelled("guarded", "read")), "read -aba")
	assert.Contains(t, p.do(sim.Request{
		Verb:   sim.Delete,
		Object: fixture.ConfigMap("guarded", "{}"),
	}), "denied the request: it stays")

	slow := testcluster.Webhook(t, func(*admissionv1.AdmissionRequest) *admissionv1.AdmissionResponse {
		time.Sleep(1500 * time.Millisecond)
		return &admissionv1.AdmissionResponse{}
	})
	p.installWebhook("Validating", "ignored",
		"objectSelector: {matchLabels: {ignore: it}}, timeoutSeconds: 1, failurePolicy: Ignore", slow)
	p.installWebhook("Validating", "needed", "objectSelector: {matchLabels: {need: it}}, timeoutSeconds: 1", slow)
	assert.Contains(t, p.apply(labelled("passes", "ignore")), `"outcome":"created"`)
	assert.Contains(t, p.apply(labelled("fails", "need")), `failed calling webhook \"needed.example.com\"`)
}

func TestAConversionWebhookAgreesWithARealServer(t *testing.T) {
	p := newPair(t, testcluster.Config(t), sim.Options{}, nil)
	fieldIn := map[any]string{"hooks.example.com/v1": "old", "hooks.example.com/v2": "new"}
	clientConfig := testcluster.ServeTLS(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		review := fixture.Map(string(body))
		wanted := jsonvalue.At(review, "request", "desiredAPIVersion")
		converted := []any{}
		for _, item := range jsonvalue.ListAt(review, "request", "objects") {
			o := jsonvalue.MapAt(item)
			from := fieldIn[jsonvalue.At(item, "apiVersion")]
			converted = append(converted, jsonvalue.With(jsonvalue.With(jsonvalue.With(o, nil, from), o[from],
				fieldIn[wanted]), wanted, "apiVersion"))
		}
		review["response"] = object{
			"uid":              jsonvalue.At(review, "request", "uid"),
			"convertedObjects": converted,
			"result":           object{"status": "Success"},
		}
		w.Header().Set("Content-Type", "application/json")
		_, _ = w.Write(mustEncode(review))
	}))
	p.apply(jsonvalue.With(fixture.Map(`{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition,
		metadata: {name: hooks.hooks.example.com}, spec: {
  group: hooks.example.com, scope: Namespaced, names: {kind: Hook, plural: hooks},
	conversion: {strategy: Webhook, webhook: {conversionReviewVersions: [v1]}}, versions: [
  {name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, properties: {old: {type: string}}}}},
  {name: v2, served: true, storage: false, schema: {openAPIV3Schema: {type: object,
	properties: {new: {type: string}}}}}]}}`), clientConfig, "spec", "conversion", "webhook", "clientConfig"))
	p.do(sim.Request{
		Verb:   sim.Create,
		Object: fixture.Object("{apiVersion: hooks.example.com/v1, kind: Hook, metadata: {name: h}, old: a}"),
	})
	assert.Contains(t,
		p.apply(fixture.Map("{apiVersion: hooks.example.com/v2, kind: Hook, metadata: {name: h}, new: b}")),
		"using hooks.example.com/v1: .old")
	assert.Contains(t, p.apply(
		fixture.Map("{apiVersion: hooks.example.com/v2, kind: Hook, metadata: {name: h}, new: a}")), `"new":"a"`)
}
