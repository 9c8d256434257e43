// Package api has the values that several packages pass each other, and that belong to none of them.
package api

import (
	"errors"
	"net/http"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	utilnet "k8s.io/apimachinery/pkg/util/net"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/ssa-sim/ssa-sim/internal/fieldset"
	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
)

// ErrNoOwners is wrapped by the error for live objects that have no managedFields.
var ErrNoOwners = errors.New(
	"no managedFields, so conflicts cannot be found: take the dump with kubectl get --show-managed-fields")

// Progress says how much of a write reached the cluster. Package cluster describes the states.
type Progress string

// The states that a write can end in.
const (
	NotWritten     Progress = "not written"
	Written        Progress = "written"
	PartlyWritten  Progress = "partly written"
	PerhapsWritten Progress = "perhaps written"
)

// A Patch is one PATCH request for an object. An apply is a patch too.
type Patch struct {
	Type        types.PatchType
	Body        map[string]any
	Subresource string

	Manager         string
	FieldValidation string
	Force           bool
	DryRun          bool
}

// An Answer is what a server sent for a request. It has the warnings even if the request failed.
type Answer struct {
	Object   map[string]any
	Created  bool
	Warnings []string
}

// OwnershipPatch gives live the managedFields of wanted, unless somebody has written since live was read.
func OwnershipPatch(live, wanted map[string]any, manager string) Patch {
	entries := fieldset.ManagedFields(wanted)
	if entries == nil {
		entries = []any{map[string]any{}} // This is how a server is told to clear them.
	}
	metadata := map[string]any{
		"resourceVersion": jsonvalue.At(live, "metadata", "resourceVersion"),
		"managedFields":   entries,
	}
	return Patch{Type: types.MergePatchType, Manager: manager, Body: map[string]any{"metadata": metadata}}
}

// Unanswered reports an error that leaves open what became of a request.
func Unanswered(err error) bool {
	if err == nil {
		return false
	}
	var status apierrors.APIStatus
	if !errors.As(err, &status) {
		return true
	}
	return status.Status().Code > http.StatusInternalServerError || apierrors.IsServerTimeout(err)
}

// IsOptimisticLockFailure reports a write that failed because somebody else's came first.
func IsOptimisticLockFailure(err error) bool {
	return apierrors.IsConflict(err) && !apierrors.HasStatusCause(err, metav1.CauseTypeFieldManagerConflict)
}

// StatusOf returns the Status that a server sends for an error. It is a 500 for an error that has none.
func StatusOf(err error) metav1.Status {
	status := metav1.Status{Status: metav1.StatusSuccess}
	var known apierrors.APIStatus
	switch {
	case errors.As(err, &known):
		status = known.Status()
	case err != nil:
		status = metav1.Status{Status: metav1.StatusFailure, Code: http.StatusInternalServerError, Message: err.Error()}
	}
	status.TypeMeta = metav1.TypeMeta{APIVersion: "v1", Kind: "Status"}
	return status
}

// AddWarnings adds warnings to a response. Like a server, it drops those that have control characters.
func AddWarnings(header http.Header, warnings ...string) {
	const miscellaneous = 299
	for _, warning := range warnings {
		if value, err := utilnet.NewWarningHeader(miscellaneous, "-", warning); err == nil {
			header.Add("Warning", value)
		}
	}
}

// ErrConversionWebhook is wrapped by the error for a conversion that only a webhook could make.
var ErrConversionWebhook = errors.New("conversion webhooks are not simulated, and this one may not be called")

// InvalidOptions returns a server's refusal of a request's options, or nil if there are no errors.
func InvalidOptions(kind string, errs field.ErrorList) error {
	if len(errs) == 0 {
		return nil
	}
	return apierrors.NewInvalid(schema.GroupKind{Group: metav1.GroupName, Kind: kind}, "", errs)
}

// A Judgement is what a cluster has said in a dry run of a request that it accepts.
type Judgement struct {
	// Mutated is the cluster's result, or nil if that is the simulator's own.
	Mutated Object
	// NewWebhooks names the webhook configurations that the cluster does not have as the simulator does.
	NewWebhooks []string
	Warnings    []string
}

// Administrator is the user of a simulator's request that names none. The UID tells it from a real user of that name.
const (
	Administrator    = "admin"
	AdministratorUID = "ssa-sim-administrator"
)

// AsksWho reports CEL, or a text that has some, whose value may depend on the user.
func AsksWho(text string) bool {
	return strings.Contains(text, "userInfo") || strings.Contains(text, "authorizer")
}

// ErrUncertain is wrapped by the error of a step that may well succeed on a cluster.
var ErrUncertain = errors.New("it may succeed or fail")
