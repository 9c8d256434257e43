package handlers

import (
	"fmt"
	"net/http"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ssa-sim/ssa-sim/internal/api"
)

var statusType = metav1.TypeMeta{APIVersion: "v1", Kind: "Status"}

// A failure gives a Status to an error that has none.
type failure struct {
	error
	code   int32
	reason metav1.StatusReason
}

func (f failure) Unwrap() error { return f.error }

func (f failure) Status() metav1.Status {
	return metav1.Status{Status: metav1.StatusFailure, Code: f.code, Reason: f.reason, Message: f.Error()}
}

func badRequest(format string, args ...any) error {
	return apierrors.NewBadRequest(fmt.Sprintf(format, args...))
}

// withStatus makes a 500 of an error that has no Status, as a server does.
func withStatus(err error) error {
	if _, ok := err.(apierrors.APIStatus); ok || err == nil {
		return err
	}
	status := api.StatusOf(err) // It may wrap one.
	return failure{err, status.Code, status.Reason}
}

func timedOut(cause error) error {
	return failure{cause, http.StatusGatewayTimeout, metav1.StatusReasonTimeout}
}

func notFound(cause error) error {
	return failure{cause, http.StatusNotFound, metav1.StatusReasonNotFound}
}
