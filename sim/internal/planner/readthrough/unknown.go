package readthrough

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
	"github.com/ssa-sim/ssa-sim/sim"
	"github.com/ssa-sim/ssa-sim/sim/internal/planner/dump"
	"github.com/ssa-sim/ssa-sim/sim/internal/planner/unchecked"
)

// Fail notes a reason why the run cannot tell what the cluster would do.
func (s *Source) Fail(reason error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.unknown[reason.Error()] = reason
}

// Unknown returns the reasons that Fail has been given, and each read that has failed, whoever wanted it.
func (s *Source) Unknown(clientFailed bool) []error {
	for _, failure := range s.cluster.survey().Failures() {
		s.Fail(failure)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	var reasons []error
	for _, text := range slices.Sorted(maps.Keys(s.unknown)) {
		reasons = append(reasons, s.unknown[text])
	}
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

// ReasonOf returns why an answer is not known, or nil if the error is one that the cluster would give too.
func ReasonOf(err error) error {
	var refused refusal
	switch {
	case errors.As(err, &refused):
		return refused.reason
	case api.IsUnread(err) || errors.Is(err, api.ErrConversionWebhook) || errors.Is(err, api.ErrUncertain):
		return err
	}
	return nil
}

// Refuse fails the run, and returns the answer to its request.
func (s *Source) Refuse(ctx context.Context, reason error) error {
	if !IsTrial(ctx) {
		s.Fail(reason)
	}
	return refusal{reason}
}

// failToRead is Refuse for a failed read. It names the permission that is missing.
func (s *Source) failToRead(ctx context.Context, err error) error {
	var unread api.Unread
	if !errors.As(err, &unread) {
		return s.Refuse(ctx, err)
	}
	if unread.Reason != dump.Forbidden {
		return s.Refuse(ctx, fmt.Errorf("%v: %w", unread.What, unread))
	}
	return s.Refuse(ctx, s.lacksPermission(unread.What))
}

// CheckNotAssumed refuses a request for an object that admission could not read, and that only seems to exist.
func (s *Source) CheckNotAssumed(ctx context.Context, ref api.Ref) error {
	s.mu.Lock()
	unread, failed := s.unread[ref.Key()]
	s.mu.Unlock()
	if !failed || ref.Name == "" {
		return nil
	}
	return s.failToRead(ctx, unread)
}

// CheckRefusal returns an error if admission has refused an object, and something that it could not read may be why.
func (s *Source) CheckRefusal(object api.Object, result sim.Result) error {
	i := slices.IndexFunc(result.Notes, func(note sim.Note) bool { return note.Kind == sim.AdmissionRefused })
	if i < 0 {
		return s.checkIPFamilies(object, result)
	}
	if result.Notes[i].Subject == "PodSecurity" {
		s.Unchecked.Add(unchecked.PodSecurityExemptions, "")
	}
	isPolicy := strings.HasSuffix(result.Notes[i].Subject, "AdmissionPolicy")
	readsNamespaces := isPolicy && slices.ContainsFunc(s.Originals(), func(original api.Object) bool {
		if !strings.Contains(api.RefTo(original).Kind, "AdmissionPolicy") {
			return false
		}
		text, _ := json.Marshal(original) // It was decoded from JSON.
		return dump.ReadsNamespaces(text)
	})
	s.mu.Lock()
	failed := slices.SortedFunc(maps.Values(s.unread), func(a, b api.Unread) int {
		return strings.Compare(a.What.String(), b.What.String())
	})
	s.mu.Unlock()
	for _, unread := range failed {
		mayDecide := unread.What.Name != "" && slices.Contains(dump.AdmissionNeeds(object), unread.What)
		switch {
		case unread.What.IsNamespace():
			mayDecide = mayDecide && readsNamespaces
		case isPolicy:
			mayDecide = s.IsParameter(unread.What.GroupKind())
		}
		if mayDecide {
			return fmt.Errorf("admission refuses %v, perhaps only because %v is not known: %w",
				api.RefTo(object), unread.What, unread)
		}
	}
	return nil
}

// checkIPFamilies is CheckRefusal for a Service that asks for IPv6, which a cluster may have or lack.
func (s *Source) checkIPFamilies(service api.Object, result sim.Result) error {
	spec := jsonvalue.MapAt(service, "spec")
	needsIPv6 := spec["ipFamilyPolicy"] == "RequireDualStack" ||
		slices.Contains(jsonvalue.ListAt(spec, "ipFamilies"), "IPv6")
	primary := api.Ref{APIVersion: "networking.k8s.io/v1", Kind: "ServiceCIDR", Name: "kubernetes"}
	if result.Outcome != sim.Rejected || service["kind"] != "Service" || !needsIPv6 || s.Original(primary) != nil {
		return nil
	}
	return fmt.Errorf("%v is refused, perhaps only because the cluster's ServiceCIDR is not known", api.RefTo(service))
}
