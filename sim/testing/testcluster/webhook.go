package testcluster

import (
	"encoding/base64"
	"encoding/json"
	"encoding/pem"
	"io"
	"net/http"
	"net/http/httptest"
	"path"
	"testing"

	admissionv1 "k8s.io/api/admission/v1"
	"k8s.io/utils/ptr"

	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
	"github.com/ssa-sim/ssa-sim/internal/testing/fixture"
)

// Webhook serves an admission webhook on loopback until the test ends, and returns its clientConfig.
func Webhook(t testing.TB, review func(*admissionv1.AdmissionRequest) *admissionv1.AdmissionResponse) map[string]any {
	return ServeTLS(t, ReviewHandler(review))
}

// ReviewHandler answers AdmissionReviews.
func ReviewHandler(review func(*admissionv1.AdmissionRequest) *admissionv1.AdmissionResponse) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var body admissionv1.AdmissionReview
		if err := json.NewDecoder(r.Body).Decode(&body); err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		body.Response = review(body.Request)
		body.Response.UID = body.Request.UID
		body.Request = nil
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(body) // The caller may have timed out.
	})
}

// ServeTLS serves a handler on loopback until the test ends, and returns a webhook's clientConfig for it.
func ServeTLS(t testing.TB, handler http.Handler) map[string]any {
	listening := httptest.NewTLSServer(handler)
	t.Cleanup(listening.Close)
	authority := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: listening.Certificate().Raw})
	return map[string]any{"url": listening.URL, "caBundle": base64.StdEncoding.EncodeToString(authority)}
}

// Patched is the answer of a webhook that makes a JSON patch.
func Patched(operations string) *admissionv1.AdmissionResponse {
	return &admissionv1.AdmissionResponse{
		Allowed:   true,
		PatchType: ptr.To(admissionv1.PatchTypeJSONPatch),
		Patch:     []byte(operations),
	}
}

// WebhookConfiguration returns a "Mutating" or "Validating" one for a namespace. settings has its rules, as YAML.
func WebhookConfiguration(kind, name, namespace, settings string, clientConfig api.Object) api.Object {
	webhook := fixture.Merged(api.Object{"name": name + ".example.com", "clientConfig": clientConfig}, settings+`,
		sideEffects: None, admissionReviewVersions: [v1],
		namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: `+namespace+`}}`)
	configuration := fixture.Named("admissionregistration.k8s.io/v1", kind+"WebhookConfiguration", name, "")
	return jsonvalue.With(configuration, []any{webhook}, "webhooks")
}

// Converting returns a CRD with a conversion webhook on loopback. fieldIn has, for each version, what it calls one
// field of the spec.
func Converting(t testing.TB, crd api.Object, fieldIn map[string]string) api.Object {
	fieldOf := func(apiVersion string) string { return fieldIn[path.Base(apiVersion)] }
	clientConfig := ServeTLS(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body) // The caller may have timed out.
		review := fixture.Map(string(body))
		wanted := jsonvalue.TextAt(review, "request", "desiredAPIVersion")
		var converted []any
		for _, item := range jsonvalue.ListAt(review, "request", "objects") {
			object := jsonvalue.MapAt(item)
			from := fieldOf(jsonvalue.TextAt(object, "apiVersion"))
			if value := jsonvalue.At(object, "spec", from); value != nil {
				object = jsonvalue.With(jsonvalue.With(object, nil, "spec", from), value, "spec", fieldOf(wanted))
			}
			converted = append(converted, jsonvalue.With(object, wanted, "apiVersion"))
		}
		review["response"] = api.Object{
			"uid":              jsonvalue.At(review, "request", "uid"),
			"convertedObjects": converted,
			"result":           api.Object{"status": "Success"},
		}
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(review)
	}))
	crd = fixture.Merged(crd, "spec: {conversion: {strategy: Webhook, webhook: {conversionReviewVersions: [v1]}}}")
	return jsonvalue.With(crd, clientConfig, "spec", "conversion", "webhook", "clientConfig")
}
