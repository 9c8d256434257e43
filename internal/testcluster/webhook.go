package testcluster

import (
	"encoding/base64"
	"encoding/json"
	"encoding/pem"
	"net/http"
	"net/http/httptest"
	"testing"

	admissionv1 "k8s.io/api/admission/v1"
	"k8s.io/utils/ptr"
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
		body.Response.UID, body.Request = body.Request.UID, nil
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
	return &admissionv1.AdmissionResponse{Allowed: true, PatchType: ptr.To(admissionv1.PatchTypeJSONPatch), Patch: []byte(operations)}
}
