package transport

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	utilnet "k8s.io/apimachinery/pkg/util/net"

	"github.com/ssa-sim/ssa-sim/internal/applytrace"
)

// respond answers an apply as a server would. If the server itself did not answer, neither does it.
func respond(r *http.Request, stored map[string]any, trace *applytrace.Trace) (*http.Response, error) {
	if unreachable := (*url.Error)(nil); errors.As(trace.Err, &unreachable) {
		return nil, unreachable.Err
	}
	if trace.Err != nil {
		status := statusOf(trace.Err)
		if trace.Progress == applytrace.PartlyWritten {
			trace.Warnings = append(trace.Warnings, "the apply was cut short after it had written: apply again to finish it")
		}
		return response(r, int(status.Code), status, trace.Warnings)
	}
	if strings.Contains(r.Header.Get("Accept"), "as=PartialObjectMetadata") {
		stored = map[string]any{"apiVersion": "meta.k8s.io/v1", "kind": "PartialObjectMetadata", "metadata": stored["metadata"]}
	}
	if trace.Created {
		return response(r, http.StatusCreated, stored, trace.Warnings)
	}
	return response(r, http.StatusOK, stored, trace.Warnings)
}

func statusOf(err error) metav1.Status {
	status := metav1.Status{Status: metav1.StatusFailure, Code: http.StatusInternalServerError}
	if known := apierrors.APIStatus(nil); errors.As(err, &known) {
		status = known.Status()
	}
	status.TypeMeta, status.Message = metav1.TypeMeta{APIVersion: "v1", Kind: "Status"}, err.Error()
	return status
}

func response[T map[string]any | metav1.Status](r *http.Request, code int, body T, warnings []string) (*http.Response, error) {
	encoded, err := json.Marshal(body)
	if err != nil {
		return nil, err
	}
	header := http.Header{"Content-Type": {runtime.ContentTypeJSON}}
	addWarnings(header, warnings...)
	return &http.Response{
		StatusCode: code, Status: fmt.Sprint(code, " ", http.StatusText(code)), Proto: "HTTP/1.1", ProtoMajor: 1, ProtoMinor: 1,
		Header: header, Body: io.NopCloser(bytes.NewReader(encoded)), ContentLength: int64(len(encoded)), Request: r,
	}, nil
}

func addWarnings(header http.Header, warnings ...string) {
	for _, warning := range warnings {
		if value, err := utilnet.NewWarningHeader(299, "-", warning); err == nil { // A server drops those with control characters too.
			header.Add("Warning", value)
		}
	}
}
