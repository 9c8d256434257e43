package remedy

import (
	"context"
	"errors"
	"regexp"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/structured-merge-diff/v4/fieldpath"

	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/internal/fieldset"
	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
	"github.com/ssa-sim/ssa-sim/internal/kinds"
	"github.com/ssa-sim/ssa-sim/marker"
	"github.com/ssa-sim/ssa-sim/sim"
	"github.com/ssa-sim/ssa-sim/typed"
)

// mostExperiments bounds the search for the cause of one refusal.
const mostExperiments = 64

// A search looks for the fewest fields that get the wanted object accepted, if they are taken away or left as they are.
type search struct {
	Case
	left   int
	gaveUp bool
}

// An edit gives a path a value, or removes it if that is nil.
type edit struct {
	path  fieldpath.Path
	value any
}

func (s *search) causes(ctx context.Context) []Cause {
	refusal := s.try(ctx, nil)
	if !isRefusal(refusal) {
		return nil
	}
	var removals []edit
	for _, path := range s.foreign() {
		removals = append(removals, edit{path: path})
	}
	if paths := s.fewest(ctx, removals, refusal); paths != nil {
		return s.Case.causes(Stays, paths)
	}
	// What a new object may not have either is the manifest's own fault, and the server has said so.
	if s.hasManifest() && !s.isAcceptedAsNew(ctx) {
		return nil
	}
	var reversals []edit
	for _, path := range fieldset.Differences(s.Type.Root(), api.Declared(s.Live), api.Declared(s.Wanted)) {
		live, _ := fieldset.Lookup(s.Live, path)
		reversals = append(reversals, edit{path, live})
	}
	s.left = mostExperiments
	paths := s.fewest(ctx, reversals, refusal)
	if paths == nil || !s.hasManifest() {
		return nil
	}
	s.gaveUp = false
	return s.Case.causes(Immutable, paths)
}

func (s *search) isAcceptedAsNew(ctx context.Context) bool {
	_, works := s.Case.try(ctx, s.replacement(nil))
	return works
}

// try returns the answer to an update to the wanted object, with some edits.
func (s *search) try(ctx context.Context, edits []edit) error {
	if s.left == 0 {
		s.gaveUp = true
		return errGaveUp
	}
	s.left--
	object := s.Wanted
	for _, e := range edits {
		object = fieldset.Put(object, e.path, e.value)
	}
	object = fieldset.WithManagedFields(object, nil)
	object = jsonvalue.With(object, api.Metadata(s.Live, "resourceVersion"), "metadata", "resourceVersion")
	_, err := s.Backend.Simulator.Do(ctx, sim.Request{
		Verb:            sim.Update,
		Object:          api.Wrap(object),
		Manager:         s.Request.Manager,
		FieldValidation: metav1.FieldValidationIgnore,
		DryRun:          true,
		User:            s.Backend.User,
	})
	return err
}

var errGaveUp = errors.New("the search has made all its experiments")

// fewest returns the paths of some edits that get the object accepted, none of which can be left out, or nil.
func (s *search) fewest(ctx context.Context, edits []edit, refusal error) (paths []fieldpath.Path) {
	slices.SortStableFunc(edits, func(a, b edit) int { return nearness(b.path, refusal) - nearness(a.path, refusal) })
	chosen := s.oneByOne(ctx, edits, refusal)
	if chosen == nil && len(edits) > 1 && s.try(ctx, edits) == nil { // Some faults go only with several fields.
		chosen = edits
	}
	for i := len(chosen) - 1; i >= 0 && len(chosen) > 1; i-- {
		if fewer := slices.Delete(slices.Clone(chosen), i, i+1); s.try(ctx, fewer) == nil {
			chosen = fewer
		}
	}
	for _, e := range chosen {
		paths = append(paths, e.path)
	}
	return paths
}

// oneByOne keeps each edit that leaves the server fewer complaints, and returns them once there is none.
func (s *search) oneByOne(ctx context.Context, edits []edit, refusal error) (chosen []edit) {
	for _, e := range edits {
		with := append(slices.Clip(chosen), e)
		err := s.try(ctx, with)
		if err == nil {
			return with
		}
		if isRefusal(err) && len(complaints(err)) < len(complaints(refusal)) {
			chosen = with
			refusal = err
		}
	}
	return nil
}

func complaints(err error) []metav1.StatusCause {
	if details := api.StatusOf(err).Details; details != nil && details.Causes != nil {
		return details.Causes
	}
	return make([]metav1.StatusCause, 1)
}

var subscript = regexp.MustCompile(`\[[^]]*]`)

// nearness counts the names that a path has in common with a field that the server complains of. It only orders the
// experiments, since a server may well blame the other of two fields.
func nearness(path fieldpath.Path, refusal error) (most int) {
	names := slices.DeleteFunc(slices.Clone(path), func(e fieldpath.PathElement) bool { return e.FieldName == nil })
	for _, complaint := range complaints(refusal) {
		common := 0
		for _, name := range strings.Split(subscript.ReplaceAllString(complaint.Field, ""), ".") {
			if common == len(names) || *names[common].FieldName != name {
				break
			}
			common++
		}
		most = max(most, common)
	}
	return most
}

// foreign returns the topmost fields that the object has now and would keep, though the manifest does not have them.
func (s *search) foreign() []fieldpath.Path {
	editor := marker.Editor{Syntax: s.Backend.ReadSyntax(), Type: (*typed.Type)(s.Type)}
	manifest, _ := editor.Strip(s.Request.Object.Object) // A bad marker is no refusal of the object.
	if !s.hasManifest() {
		manifest = s.patched()
	}
	paths := fieldset.Differences(s.Type.Root(), api.Declared(s.Wanted), api.Declared(manifest))
	return slices.DeleteFunc(paths, func(path fieldpath.Path) bool {
		_, isAsked := fieldset.Lookup(manifest, path)
		_, isLive := fieldset.Lookup(s.Live, path)
		_, stays := fieldset.Lookup(s.Wanted, path)
		return isAsked || !isLive || !stays || fieldset.IsListKey(path) || isProtected(s.Live, path)
	})
}

// patched returns the part of the wanted object that differs from the live one.
func (s *search) patched() api.Object {
	changed := fieldset.OfPaths(fieldset.Differences(s.Type.Root(), api.Declared(s.Live), api.Declared(s.Wanted)))
	part := jsonvalue.MapAt(fieldset.Extract(s.Type.Root(), s.Wanted, changed))
	for _, path := range changed.Paths() {
		value, _ := fieldset.Lookup(s.Wanted, path)
		part = fieldset.Put(part, path, value)
	}
	return part
}

// isProtected reports what names an object, and what a controller keeps in it. No fix removes those.
func isProtected(object api.Object, path fieldpath.Path) bool {
	return slices.Contains([]string{".apiVersion", ".kind", ".metadata.name", ".metadata.namespace"}, path.String()) ||
		kinds.Controlled(api.RefTo(object).GroupKind(), path)
}
