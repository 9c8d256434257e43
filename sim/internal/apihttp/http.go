package apihttp

import (
	"encoding/json"
	"net/http"
	"slices"
	"strconv"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/sets"
	apirequest "k8s.io/apiserver/pkg/endpoints/request"

	"github.com/ssa-sim/ssa-sim/internal/api"
)

var requestInfos = apirequest.RequestInfoFactory{
	APIPrefixes:          sets.NewString("api", "apis"),
	GrouplessAPIPrefixes: sets.NewString("api"),
}

// RequestInfo says what a request is for, as an API server reads its method and its URL.
func RequestInfo(r *http.Request) (*apirequest.RequestInfo, error) {
	info, err := requestInfos.NewRequestInfo(r)
	if err != nil {
		return nil, apierrors.NewBadRequest(err.Error())
	}
	return info, nil
}

// Respond sends a body as JSON.
func Respond[T any](w http.ResponseWriter, code int, body T) {
	if w.Header().Get("Content-Type") == "" {
		w.Header().Set("Content-Type", runtime.ContentTypeJSON)
	}
	w.WriteHeader(code)
	_ = json.NewEncoder(w).Encode(body) // A client that has gone cannot be told.
}

// RespondWithError sends an error's Status.
func RespondWithError(w http.ResponseWriter, err error) {
	status := api.StatusOf(err)
	if status.Details != nil && status.Details.RetryAfterSeconds > 0 {
		w.Header().Set("Retry-After", strconv.Itoa(int(status.Details.RetryAfterSeconds)))
	}
	Respond(w, int(status.Code), status)
}

// CustomResourcesTitle is the title of the OpenAPI document of a group that CRDs define.
const CustomResourcesTitle = "Kubernetes CRD Swagger"

// IsWatch reports a request whose answer is a stream of changes.
func IsWatch(r *http.Request) bool {
	info, err := RequestInfo(r)
	return err == nil && info.Verb == "watch"
}

// NeedsKubelet reports a request that reaches into a container.
func NeedsKubelet(info *apirequest.RequestInfo) bool {
	return slices.Contains([]string{"log", "exec", "attach", "portforward", "proxy"}, info.Subresource)
}
