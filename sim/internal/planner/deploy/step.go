package deploy

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/retry"

	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/internal/fieldset"
	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
	"github.com/ssa-sim/ssa-sim/sim"
	"github.com/ssa-sim/ssa-sim/sim/internal/planner/deploy/internal/adoption"
)

// A step is one call of Run.send.
type step struct {
	run      *Run
	backend  Backend
	manifest *Manifest
	// config is what the tool sends.
	config api.Object

	report Report
	// notes and warnings are the tool's own.
	notes    []string
	warnings []string
}

// contended paces the attempts at a write that others keep coming before.
var contended = wait.Backoff{Steps: 50, Duration: 5 * time.Millisecond, Jitter: 5}

// RetryIfOvertaken repeats a read and the write that builds on it, for as long as another write comes between them.
func RetryIfOvertaken(attempt func() error) error {
	return retry.OnError(contended, api.IsOptimisticLockFailure, attempt)
}

func (s *step) live(ctx context.Context) (api.Object, error) {
	live, err := s.backend.Get(ctx, s.manifest.Ref)
	if api.IsNotServed(err) {
		return nil, nil // The write says so too.
	}
	return live, err
}

func (s *step) applyRequest() sim.Request {
	options := s.run.Options
	return sim.Request{
		Verb:        sim.Apply,
		Object:      api.Wrap(s.config),
		Manager:     options.Manager,
		Force:       options.Force,
		DryRun:      options.DryRun,
		Subresource: options.Subresource,
	}
}

func (s *step) forcedApplyRequest() sim.Request {
	request := s.applyRequest()
	request.Force = true
	return request
}

// write makes the request that counts.
func (s *step) write(ctx context.Context, request sim.Request) error {
	result, err := s.backend.Write(ctx, request)
	s.report.Request = request
	s.report.Result = result
	s.report.Skipped = false
	return err
}

// writeBeside makes one of the tool's other requests.
func (s *step) writeBeside(ctx context.Context, request sim.Request) (api.Object, error) {
	result, err := s.backend.Write(ctx, request)
	s.report.WroteBeside = s.report.WroteBeside || err == nil
	if result.Progress == api.PerhapsWritten {
		s.report.Result.Progress = api.PerhapsWritten
	}
	return api.Unwrap(result.Object), err
}

// skip leaves the object alone. The reason is a sentence, or empty.
func (s *step) skip(ctx context.Context, reason string) error {
	live, err := s.live(ctx)
	s.report.Result.Result = sim.Result{Outcome: sim.Unchanged, Object: api.Wrap(live), Previous: api.Wrap(live)}
	s.report.Skipped = true
	if reason != "" {
		s.notes = append(s.notes, reason)
	}
	return err
}

// finish makes the outcome that of the whole step.
func (s *step) finish(err error) Report {
	result := &s.report.Result
	s.report.Err = err
	switch {
	case err != nil && !result.Outcome.Failed():
		result.Outcome = sim.Rejected
		result.Object = nil
	case s.report.WroteBeside && result.Outcome == sim.Unchanged:
		result.Outcome = sim.Configured
		result.Progress = api.Written
	}
	failedMidway := err != nil && s.report.WroteBeside && result.Progress != api.PerhapsWritten
	if failedMidway {
		result.Progress = api.PartlyWritten
	}
	result.Notes = append(api.Explanations(s.notes...), result.Notes...)
	result.Warnings = append(s.warnings, result.Warnings...)
	return s.report
}

// adopt stores what a rule makes of the object, and reports whether that changed it.
func (s *step) adopt(ctx context.Context, rule adoption.Rule) (changed bool, err error) {
	manager := s.run.Options.Manager
	err = RetryIfOvertaken(func() error {
		live, err := s.live(ctx)
		if live == nil {
			return err
		}
		adopted, from := rule(live, manager)
		if jsonvalue.SameMap(adopted, live) {
			return nil
		}
		patch := jsonvalue.MergePatch(api.Content(live), api.Content(adopted))
		patch = fieldset.WithManagedFields(patch, fieldset.ManagedFields(adopted))
		patch = jsonvalue.With(patch, api.Metadata(live, "resourceVersion"), "metadata", "resourceVersion")
		if _, err := s.writeBeside(ctx, s.patchRequest(types.MergePatchType, encode(patch))); err != nil {
			return err
		}
		changed = true
		if from != nil {
			names := strings.Join(from, " and ")
			s.notes = append(s.notes, fmt.Sprintf("%s adopts the fields of %s.", s.run.Tool.Name(), names))
		}
		return nil
	})
	return changed, err
}

func (s *step) patchRequest(patchType types.PatchType, body []byte) sim.Request {
	return sim.Request{
		Verb:            sim.Patch,
		Object:          api.Wrap(s.config),
		Body:            body,
		PatchType:       patchType,
		Manager:         s.run.Options.Manager,
		FieldValidation: metav1.FieldValidationWarn,
	}
}

func (s *step) createRequest() sim.Request {
	return sim.Request{
		Verb:            sim.Create,
		Object:          api.Wrap(s.config),
		Manager:         s.run.Options.Manager,
		FieldValidation: metav1.FieldValidationWarn,
	}
}

func (s *step) deleteRequest(live api.Object) sim.Request {
	return sim.Request{
		Verb:               sim.Delete,
		Object:             api.Wrap(live),
		Manager:            s.run.Options.Manager,
		PropagationPolicy:  metav1.DeletePropagationBackground,
		GracePeriodSeconds: new(int64),
	}
}

// replace deletes the object, and then makes a request that creates it.
func (s *step) replace(ctx context.Context, live api.Object, create sim.Request) error {
	held, err := s.writeBeside(ctx, s.deleteRequest(live))
	if held != nil {
		s.notes = append(s.notes, "It is created again only once its finalizers have let it go.")
		_, err = s.writeBeside(ctx, s.patchRequest(types.MergePatchType, []byte(`{"metadata":{"finalizers":null}}`)))
	}
	if err != nil {
		return err
	}
	err = s.write(ctx, create)
	s.report.Result.Previous = api.Wrap(live)
	if err != nil {
		s.warnings = append(s.warnings, s.run.Tool.Name()+" deletes the object first, and then fails to create it")
		return err
	}
	s.report.Result.Outcome = sim.Replaced
	return nil
}

func encode(object api.Object) []byte {
	encoded, _ := json.Marshal(object) // It was decoded from JSON.
	return encoded
}

// deleteStep deletes the object that a manifest names, unless stillGoes says otherwise of the object as it is now.
func (r *Run) deleteStep(stillGoes func(listed, live api.Object) bool) action {
	return func(ctx context.Context, backend Backend, m *Manifest) Report {
		listed := m.Decode()
		report := Report{Ref: m.Ref, Skipped: true}
		live := listed
		report.Err = RetryIfOvertaken(func() (err error) {
			report.Skipped = !stillGoes(listed, live)
			if report.Skipped {
				return nil
			}
			report.Request = r.deleteRequest(live)
			report.Result, err = backend.Write(ctx, report.Request)
			if !apierrors.IsConflict(err) {
				return err
			}
			current, readErr := backend.Get(ctx, m.Ref)
			live = current
			return cmp.Or(readErr, err)
		})
		if apierrors.IsNotFound(report.Err) {
			report.Err = nil
			report.Result.Outcome = sim.Deleted
		}
		return report
	}
}

func (r *Run) deleteRequest(live api.Object) sim.Request {
	request := sim.Request{
		Verb:              sim.Delete,
		Object:            api.Wrap(live),
		Manager:           r.Options.Manager,
		DryRun:            r.Options.DryRun,
		PropagationPolicy: metav1.DeletePropagationBackground,
	}
	if uid := api.Metadata(live, "uid"); uid != "" {
		request.Preconditions.UID = new(types.UID(uid))
	}
	if version := api.Metadata(live, "resourceVersion"); version != "" {
		request.Preconditions.ResourceVersion = &version
	}
	return request
}

// toDelete returns the manifest for a deletion. It keeps only the metadata, since a run may delete many objects.
func toDelete(live api.Object) *Manifest {
	metadata := jsonvalue.With(jsonvalue.MapAt(live, "metadata"), nil, "managedFields")
	metadata = jsonvalue.With(metadata, nil, "annotations")
	return ManifestOf(api.Object{"apiVersion": live["apiVersion"], "kind": live["kind"], "metadata": metadata})
}
