package readthrough

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/internal/dump"
	"github.com/ssa-sim/ssa-sim/sim"
)

// Fail notes a reason why the run cannot tell what the cluster would do.
func (s *Source) Fail(reason error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !slices.ContainsFunc(s.unknown, func(known error) bool { return known.Error() == reason.Error() }) {
		s.unknown = append(s.unknown, reason)
	}
}

// Unknown returns the reasons that Fail has been given, and each read that has failed, whoever wanted it.
func (s *Source) Unknown(clientFailed bool) []error {
	for _, failure := range s.origin.Survey().Failures() {
		s.Fail(failure)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	reasons := slices.Clone(s.unknown)
	slices.SortFunc(reasons, func(a, b error) int { return strings.Compare(a.Error(), b.Error()) })
	if clientFailed && (s.keptWaiting.Load() || s.reading.Load() > 0) {
		reasons = append(reasons, errors.New("the command gave up while the cluster had yet to answer a read"))
	}
	return reasons
}

func (s *Source) noteHangUp() {
	if s.reading.Load() > 0 {
		s.keptWaiting.Store(true)
	}
}

// ErrUnknown is wrapped by the answer to a request that the simulator cannot answer as the cluster would.
var ErrUnknown = errors.New("ssa-sim cannot tell what the cluster would answer")

// A refusal is the answer to such a request. It is a 403, which clients do not send again.
type refusal struct{ reason error }

func (r refusal) Error() string { return ErrUnknown.Error() + ": " + r.reason.Error() }

func (refusal) Unwrap() error { return ErrUnknown }

func (r refusal) Status() metav1.Status {
	return metav1.Status{
		Status:  metav1.StatusFailure,
		Code:    http.StatusForbidden,
		Reason:  metav1.StatusReasonForbidden,
		Message: r.Error(),
	}
}

// refuse fails the run, and returns the answer to its request.
func (s *Source) refuse(reason error) error {
	s.Fail(reason)
	return refusal{reason}
}

// failToRead is refuse for a failed read. It names the permission that is missing.
func (s *Source) failToRead(err error) error {
	var unread api.Unread
	if !errors.As(err, &unread) {
		return s.refuse(err)
	}
	if unread.Reason != dump.Forbidden {
		return s.refuse(fmt.Errorf("%v: %w", unread.What, unread))
	}
	resource, _ := s.resourceFor(unread.What.GVK())
	permission := "get "
	if unread.What.Name == "" {
		permission = "list "
	}
	permission += schema.GroupResource{Group: resource.Group, Resource: resource.Name}.String()
	if unread.What.Namespace != "" {
		permission += " in the namespace " + unread.What.Namespace
	}
	return s.refuse(fmt.Errorf("the permission to %s is missing", permission))
}

// checkNotAssumed refuses a request for an object that admission could not read, and that only seems to exist.
func (s *Source) checkNotAssumed(ref api.Ref) error {
	s.mu.Lock()
	unread, failed := s.unread[ref.Key()]
	s.mu.Unlock()
	if !failed || ref.Name == "" {
		return nil
	}
	return s.failToRead(unread)
}

// CheckRefusal fails the run if admission has refused an object, and something that it could not read may be why.
func (s *Source) CheckRefusal(object api.Object, result sim.Result) {
	i := slices.IndexFunc(result.TypedNotes, func(note sim.Note) bool { return note.Kind == sim.AdmissionRefused })
	if i < 0 {
		return
	}
	isPolicy := strings.HasSuffix(result.TypedNotes[i].Subject, "AdmissionPolicy")
	readsNamespaces := isPolicy && slices.ContainsFunc(s.Originals(), func(original api.Object) bool {
		if !strings.Contains(api.RefTo(original).Kind, "AdmissionPolicy") {
			return false
		}
		text, _ := json.Marshal(original) // It was decoded from JSON.
		return dump.ReadsNamespaces(text)
	})
	s.mu.Lock()
	failed := slices.Collect(maps.Values(s.unread))
	s.mu.Unlock()
	for _, unread := range failed {
		mayDecide := unread.What.Name != "" && slices.Contains(dump.AdmissionNeeds(object), unread.What)
		switch {
		case unread.What.IsNamespace():
			mayDecide = mayDecide && readsNamespaces
		case isPolicy:
			mayDecide = !dump.AdmissionReads(unread.What.GroupKind()) // It is a policy's parameter.
		}
		if mayDecide {
			s.Fail(fmt.Errorf("admission refuses %v, perhaps only because of this: %w", api.RefTo(object), unread))
		}
	}
}
