package apihttp

import (
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func TestDiscoveryIsServedInEachForm(t *testing.T) {
	widgets := []metav1.APIResource{{Name: "widgets", Kind: "Widget"}, {Name: "widgets/status", Kind: "Widget"}}
	lists := []metav1.APIResourceList{
		{GroupVersion: "v1"},
		{GroupVersion: "example.com/v2", APIResources: widgets},
		{GroupVersion: "example.com/v1", APIResources: widgets},
	}
	get := func(path, accept string) string {
		request := httptest.NewRequest(http.MethodGet, path, nil)
		request.Header.Set("Accept", accept)
		info, err := RequestInfo(request)
		require.NoError(t, err)
		require.True(t, IsDiscovery(info))
		recorder := httptest.NewRecorder()
		assert.Equal(t, ServeDiscovery(recorder, request, lists), recorder.Body.Len() > 0)
		return recorder.Body.String()
	}
	assert.Contains(t, get("/api", ""), `"versions":["v1"]`)
	assert.Contains(t, get("/apis", ""), `"preferredVersion":{"groupVersion":"example.com/v2"`)
	assert.Contains(t, get("/apis/example.com", ""), `"kind":"APIGroup"`)
	assert.Contains(t, get("/apis/example.com/v1", ""), `"name":"widgets/status"`)
	assert.Contains(t, get("/apis", aggregated), `"subresource":"status"`)
	assert.Empty(t, get("/apis/example.com/v3", ""))
}

func TestAnErrorIsSentAsItsStatus(t *testing.T) {
	recorder := httptest.NewRecorder()
	RespondWithError(recorder, apierrors.NewTooManyRequests("wait", 3))
	assert.Equal(t, http.StatusTooManyRequests, recorder.Code)
	assert.Equal(t, "3", recorder.Header().Get("Retry-After"))
	assert.Contains(t, recorder.Body.String(), `"kind":"Status"`)
}
