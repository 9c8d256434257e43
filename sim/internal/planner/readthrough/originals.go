package readthrough

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/utils/ptr"

	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/internal/fieldset"
	"github.com/ssa-sim/ssa-sim/internal/helmrelease"
	"github.com/ssa-sim/ssa-sim/internal/secret"
	"github.com/ssa-sim/ssa-sim/sim/internal/planner/dump"
)

// An original is an object as the simulator was given it.
type original struct {
	object api.Object
	// warnings are about the object itself, whatever is done to it.
	warnings    []string
	hasStandIns bool
	// isAssumed is set for a redacted Secret that is taken to have its manifest's values, at the assumed paths.
	isAssumed bool
	assumed   fieldset.Set
}

func (s *Source) keep(found []api.Object) (objects []*unstructured.Unstructured) {
	for _, object := range found {
		kept := s.originalOf(object)
		objects = append(objects, api.Wrap(kept.object))
		ref := api.RefTo(object)
		if dump.IsPolicy(ref) && !s.options.KnowsDeployer {
			text, _ := json.Marshal(object) // It was decoded from JSON.
			s.Unchecked.AddPolicy(ref, text)
		}
		s.mu.Lock()
		if s.originals[ref.Key()] == nil {
			s.originals[ref.Key()] = kept
		}
		if parameters, has := dump.ParametersOf(object); has {
			s.parameters.Insert(parameters.GroupKind())
		}
		s.mu.Unlock()
	}
	return objects
}

func (s *Source) originalOf(object api.Object) *original {
	kept := &original{object: object, hasStandIns: s.survey.Redacted && secret.HasStandIns(object)}
	if s.cluster.dump != nil && fieldset.ManagedFields(object) == nil {
		kept.warnings = []string{"the live object has no managedFields, so all its fields count as owned by " +
			"before-first-apply; was it dumped without --show-managed-fields?"}
	}
	if !kept.hasStandIns {
		return kept
	}
	s.Unchecked.Add("the values of redacted Secrets, which are stand-ins in the dump", "")
	if s.options.Manifest == nil || !secret.Is(object) {
		return kept
	}
	if config := s.options.Manifest(api.RefTo(object)); config != nil {
		kept.object, kept.assumed = secret.AssumeValues(object, config)
		kept.hasStandIns = false
		kept.isAssumed = true
		kept.warnings = append(kept.warnings,
			"its values are redacted in the dump and cannot be compared, so they are taken to be the manifest's")
	}
	return kept
}

// Stored implements sim.Source.
func (s *Source) Stored(object *unstructured.Unstructured, warnings []string, err error) error {
	ref := api.RefTo(object.Object)
	if err != nil {
		place := ref.String()
		if s.cluster.dump != nil && s.cluster.dump.Find(ref) != nil {
			place = s.cluster.dump.Find(ref).Document.Place + ": " + place
		}
		return s.Refuse(context.Background(), fmt.Errorf("%s: %w", place, err))
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if kept := s.originals[ref.Key()]; kept != nil {
		kept.warnings = slices.Concat(kept.warnings, warnings)
	}
	return nil
}

func (s *Source) lookUp(ref api.Ref) original {
	s.mu.Lock()
	defer s.mu.Unlock()
	return ptr.Deref(s.originals[ref.Key()], original{})
}

// Original returns an object as the cluster has it, or nil if it has none or was not asked.
func (s *Source) Original(ref api.Ref) api.Object { return s.lookUp(ref).object }

// WarningsAbout returns what is odd about an object as it was read.
func (s *Source) WarningsAbout(ref api.Ref) []string { return s.lookUp(ref).warnings }

// HasStandIns reports an object that has values of a redacted dump in place of the cluster's.
func (s *Source) HasStandIns(ref api.Ref) bool { return s.lookUp(ref).hasStandIns }

// Assumed returns the paths at which a redacted Secret is taken to have its manifest's values.
func (s *Source) Assumed(ref api.Ref) (paths fieldset.Set, isAssumed bool) {
	kept := s.lookUp(ref)
	return kept.assumed, kept.isAssumed
}

// IsRedacted reports a redacted dump.
func (s *Source) IsRedacted() bool { return s.survey.Redacted }

// IsParameter reports a kind that a policy of the cluster reads.
func (s *Source) IsParameter(kind schema.GroupKind) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.parameters.Has(kind)
}

// Forget frees an object that nothing will ask about again.
func (s *Source) Forget(ref api.Ref) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.originals, ref.Key())
}

// Originals returns all that has been read.
func (s *Source) Originals() (objects []api.Object) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, kept := range s.originals {
		objects = append(objects, kept.object)
	}
	return objects
}

// MaySayWhatIsSecret reports a Secret, or a policy that may read one.
func MaySayWhatIsSecret(ref api.Ref) bool {
	isSecret := secret.IsKind(ref.APIVersion, ref.Kind) && !helmrelease.IsRecordName(ref.Kind, ref.Name)
	return isSecret || dump.IsPolicy(ref)
}

// Secrets returns the objects for secret.Know: all that has been read of a real cluster, or those of a dump.
func (s *Source) Secrets() (objects []api.Object) {
	if s.cluster.reader != nil {
		return s.cluster.reader.Objects()
	}
	for _, entry := range s.cluster.dump.Entries {
		if MaySayWhatIsSecret(entry.Ref) {
			objects = append(objects, entry.Object())
		}
	}
	return objects
}
