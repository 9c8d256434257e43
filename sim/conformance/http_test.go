package conformance

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	kjson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/client-go/rest"

	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
	"github.com/ssa-sim/ssa-sim/internal/testing/fixture"
	"github.com/ssa-sim/ssa-sim/sim/testing/testcluster"
)

// A browser sends ordinary HTTP requests, and checks the answers that kube-apiserver gives to them.
type browser struct {
	*testing.T
	stock *testcluster.Client
	// prefix is that of the core group in the namespace.
	prefix string
	client *http.Client
	host   string
}

func browse(t *testing.T, test func(b browser)) {
	testcluster.OnBoth(t, func(t *testing.T, config *rest.Config) {
		client, err := rest.HTTPClientFor(config)
		require.NoError(t, err)
		stock := testcluster.NewClient(t, config)
		test(browser{t, stock, "/api/v1/namespaces/" + stock.Namespace, client, config.Host})
	})
}

// open takes a method, a path and perhaps an Accept header, with spaces between them.
func (b browser) open(line string, body object) *http.Response {
	b.Helper()
	words := append(strings.Fields(line), "application/json")
	var content io.Reader
	if body != nil {
		content = bytes.NewReader(mustEncode(body))
	}
	request, err := http.NewRequestWithContext(b.Context(), words[0], b.host+words[1], content)
	require.NoError(b, err)
	request.Header.Set("Accept", words[2])
	request.Header.Set("Content-Type", "application/json")
	if words[0] == http.MethodPatch {
		request.Header.Set("Content-Type", string(types.MergePatchType))
	}
	response, err := b.client.Do(request)
	require.NoError(b, err)
	return response
}

// gets requires a status code, and returns the answer if it is JSON.
func (b browser) gets(code int, line string, body object) (answer object) {
	b.Helper()
	response := b.open(line, body)
	text, err := io.ReadAll(response.Body)
	require.NoError(b, errors.Join(err, response.Body.Close()))
	require.Equal(b, code, response.StatusCode, "%s: %.300s", line, text)
	_ = kjson.Unmarshal(text, &answer)
	return answer
}

const asTable = " application/json;as=Table;v=v1;g=meta.k8s.io"

func TestHTTPLists(t *testing.T) {
	browse(t, func(b browser) {
		maps := b.prefix + "/configmaps"
		for _, name := range []string{"a", "b", "c"} {
			b.stock.Create("test", configMap(name, "{}"))
		}
		b.gets(200, "GET /api/v1/namespaces/default/services/kubernetes", nil)
		assert.NotContains(b, jsonvalue.ListAt(b.gets(200, "GET "+maps, nil), "items")[0], "kind")
		assert.EqualValues(b, 1, jsonvalue.At(b.gets(200, "GET "+maps+"?limit=2", nil), "metadata",
			"remainingItemCount"))
		b.gets(400, "GET "+maps+"?resourceVersion=abc", nil)
		b.gets(422, "GET "+maps+"?resourceVersionMatch=Exact", nil)
		b.gets(422, "GET "+maps+"?watch=true&sendInitialEvents=true", nil)
		b.gets(200, "GET "+maps+" application/vnd.kubernetes.protobuf", nil)
		b.gets(200, "GET "+b.prefix+"/events?fieldSelector=involvedObject.name%3Da", nil)
		b.gets(200, "GET /readyz/ping", nil)
		const aggregated = " application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList"
		assert.Equal(b, "APIGroupDiscoveryList", b.gets(200, "GET /apis"+aggregated, nil)["kind"])
	})
}

func TestHTTPWatchList(t *testing.T) {
	browse(t, func(b browser) {
		b.stock.Create("test", configMap("a", "{}"))
		stream := b.open("GET "+b.prefix+"/configmaps?watch=true&sendInitialEvents=true&allowWatchBookmarks=true"+
			"&resourceVersionMatch=NotOlderThan", nil)
		defer func() { _ = stream.Body.Close() }()
		events := json.NewDecoder(stream.Body)
		next := func() (event object) {
			require.NoError(b, events.Decode(&event))
			return event
		}
		first := next()
		if strings.Contains(jsonvalue.TextAt(first, "object", "message"), "RequestWatchProgress") {
			b.Skip("this server's etcd is too old for watch-list: set KUBE_VERSION")
		}
		assert.Equal(b, "ADDED", first["type"])
		assert.Equal(b, object{metav1.InitialEventsAnnotationKey: "true"},
			jsonvalue.At(next(), "object", "metadata", "annotations"))
		b.stock.Delete(configMap("a", "{}"))
		assert.Equal(b, "DELETED", next()["type"])
	})
}

func TestHTTPWrites(t *testing.T) {
	browse(t, func(b browser) {
		maps := b.prefix + "/configmaps"
		for _, name := range []string{"a", "b", "c", "d"} {
			b.stock.Create("test", jsonvalue.With(configMap(name, "{}"), name, "metadata", "labels", "name"))
		}
		b.gets(201, "POST "+maps+"?dryRun=All", jsonvalue.With(configMap("z", "{}"), "5", "metadata",
			"resourceVersion"))
		b.gets(422, "PATCH "+maps+"/a?force=false", object{})
		b.gets(409, "DELETE "+maps+"/a?uid=wrong", nil)
		b.gets(422, "DELETE "+maps+"/a", object{"propagationPolicy": "Bogus"})
		held := b.gets(200, "DELETE "+maps+"/a", object{"propagationPolicy": "Foreground"})
		assert.Equal(b, []any{"foregroundDeletion"}, jsonvalue.At(held, "metadata", "finalizers"))
		assert.Equal(b, "configmaps", jsonvalue.At(b.gets(200, "DELETE "+maps+"/b", nil), "details", "kind"))
		assert.Len(b, b.gets(200, "DELETE "+maps+"?labelSelector=name%3Dc", nil)["items"], 1)
		b.gets(403, "DELETE /api/v1/namespaces/default?dryRun=All", nil)
		b.gets(200, "PUT "+b.prefix+"/finalize", api.NamespaceRef(b.stock.Namespace).Stub())
	})
}

func TestHTTPSubresourcesAndReviews(t *testing.T) {
	browse(t, func(b browser) {
		pods := b.prefix + "/pods"
		b.stock.Create("test", fixture.Named("v1", "ServiceAccount", "default", ""))
		b.stock.Create("test", fixture.Pod("p", ""))
		b.stock.Create("test", fixture.Pod("q", ""))
		columns := jsonvalue.ListAt(b.gets(200, "GET "+pods+asTable, nil), "columnDefinitions")
		assert.Equal(b, "Ready", jsonvalue.At(columns[1], "name"))
		b.gets(201, "POST "+pods+"/p/binding", fixture.Named("v1", "Binding", "p", "target: {kind: Node, name: one}"))
		assert.Len(b, b.gets(200, "GET "+pods+"?fieldSelector=spec.nodeName%3Done", nil)["items"], 1)
		assert.EqualValues(b, 30, jsonvalue.At(b.gets(200, "DELETE "+pods+"/p", nil), "metadata",
			"deletionGracePeriodSeconds"))
		b.gets(201, "POST "+pods+"/q/eviction", fixture.Named("policy/v1", "Eviction", "q", ""))

		issued := b.gets(201, "POST "+b.prefix+"/serviceaccounts/default/token", object{"spec": object{}})
		asked := object{"spec": object{"token": jsonvalue.At(issued, "status", "token")}}
		review := b.gets(201, "POST /apis/authentication.k8s.io/v1/tokenreviews", asked)
		assert.Equal(b, true, jsonvalue.At(review, "status", "authenticated"))
		asked = fixture.Map("spec: {resourceAttributes: {verb: get, resource: pods}}")
		review = b.gets(201, "POST /apis/authorization.k8s.io/v1/selfsubjectaccessreviews", asked)
		assert.Equal(b, true, jsonvalue.At(review, "status", "allowed"))
	})
}

func TestHTTPCustomResources(t *testing.T) {
	browse(t, func(b browser) {
		group := b.stock.Namespace + ".example.com"
		crd := fixture.CRD(group, fixture.Merged(fixture.Version("v1", "colour: {type: string}"),
			"selectableFields: [{jsonPath: .spec.colour}], "+
				"additionalPrinterColumns: [{name: Colour, type: string, jsonPath: .spec.colour}]"))
		rival := fixture.Merged(crd, "metadata: {name: gizmos."+group+"}, spec: {names: {plural: gizmos}}")
		b.stock.Install(crd)
		b.stock.Install(rival)
		assert.Regexp(b, `"status":"False","type":"NamesAccepted"`, fixture.JSON(b.stock.Get(rival)))
		b.stock.Delete(rival)

		widgets := "/apis/" + group + "/v1/namespaces/" + b.stock.Namespace + "/widgets"
		red := fixture.Merged(fixture.Widget(group+"/v1", "colour: red"), "metadata: {finalizers: [example.com/hold]}")
		b.gets(201, "POST "+widgets, red)
		row := jsonvalue.ListAt(b.gets(200, "GET "+widgets+"/w"+asTable, nil), "rows")[0]
		assert.Equal(b, []any{"w", "red"}, jsonvalue.At(row, "cells"))
		assert.Empty(b, b.gets(200, "GET "+widgets+"?fieldSelector=spec.colour%3Dblue", nil)["items"])
		assert.Equal(b, "field label not supported: status.size",
			b.gets(400, "GET "+widgets+"?fieldSelector=status.size%3Da", nil)["message"])
		large := jsonvalue.With(red, strings.Repeat("x", 1_800_000), "spec", "colour")
		b.gets(500, "POST "+widgets, jsonvalue.With(large, "large", "metadata", "name"))

		b.stock.Delete(crd)
		b.stock.Settle()
		assert.NotEmpty(b, api.Metadata(b.gets(200, "GET "+widgets+"/w", nil), "deletionTimestamp"))
		b.gets(200, "PATCH "+widgets+"/w", fixture.Map("metadata: {finalizers: null}"))
	})
}

func TestHTTPListsTheStatusOfACustomResourceBeforeItsScale(t *testing.T) {
	browse(t, func(b browser) {
		group := b.stock.Namespace + ".example.com"
		b.stock.Install(fixture.CRD(group, fixture.Merged(fixture.Version("v1", "replicas: {type: integer}"),
			"subresources: {status: {}, scale: {specReplicasPath: .spec.replicas, statusReplicasPath: .status.n}}")))
		resources := jsonvalue.ListAt(b.gets(200, "GET /apis/"+group+"/v1", nil), "resources")
		assert.Equal(b, "widgets/status", jsonvalue.At(resources[1], "name"))
	})
}
