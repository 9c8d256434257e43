package transport

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/internal/protocol"
)

// respond answers an apply as a server would. If the server itself did not answer, neither does it.
func respond(r *http.Request, result protocol.Result, err error) (*http.Response, error) {
	if err != nil {
		return respondWithFailure(r, result, err)
	}
	stored := result.Object
	if strings.Contains(r.Header.Get("Accept"), "as=PartialObjectMetadata") {
		stored = api.Object{
			"apiVersion": "meta.k8s.io/v1",
			"kind":       "PartialObjectMetadata",
			"metadata":   stored["metadata"],
		}
	}
	if result.Created {
		return response(r, http.StatusCreated, stored, result.Warnings)
	}
	return response(r, http.StatusOK, stored, result.Warnings)
}

var remarks = map[api.Progress]string{
	api.PartlyWritten:  "the apply was cut short after it had written: apply again to finish it",
	api.PerhapsWritten: "the apply was perhaps written: it is safe to apply again",
}

func respondWithFailure(r *http.Request, result protocol.Result, err error) (*http.Response, error) {
	remark, hasRemark := remarks[result.Progress]
	unanswered := errors.As(err, new(*url.Error)) || r.Context().Err() != nil
	switch {
	case unanswered && hasRemark:
		return nil, fmt.Errorf("%w; %s", err, remark)
	case unanswered:
		return nil, err
	case hasRemark:
		result.Warnings = append(result.Warnings, remark)
	}
	status := api.StatusOf(err)
	status.Message = err.Error()
	return response(r, int(status.Code), status, result.Warnings)
}

func response[T api.Object | metav1.Status](
	r *http.Request, code int, body T, warnings []string,
) (*http.Response, error) {
	recorder := httptest.NewRecorder()
	recorder.Header().Set("Content-Type", runtime.ContentTypeJSON)
	api.AddWarnings(recorder.Header(), warnings...)
	recorder.WriteHeader(code)
	if err := json.NewEncoder(recorder).Encode(body); err != nil {
		return nil, err
	}
	answer := recorder.Result()
	answer.Request = r
	return answer, nil
}
