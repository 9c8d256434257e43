// Package remedy finds out why a write fails or leaves a field behind, and what would fix that.
//
// It knows no messages and no kinds. It finds a cause by taking fields away until the request passes, and it offers a
// fix only after that has worked on a fork, followed by the user's apply and by a second one.
package remedy

import (
	"context"
	"errors"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/structured-merge-diff/v4/fieldpath"

	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/internal/fieldset"
	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
	"github.com/ssa-sim/ssa-sim/internal/mergeschema"
	"github.com/ssa-sim/ssa-sim/merge"
	"github.com/ssa-sim/ssa-sim/owners"
	"github.com/ssa-sim/ssa-sim/sim"
	"github.com/ssa-sim/ssa-sim/sim/internal/planner/deploy"
)

// A Case is a request that has failed, or has left fields behind.
type Case struct {
	// Backend has the cluster as the user's next request will meet it.
	Backend deploy.Simulated
	Type    *mergeschema.Type
	// Request has the manifest as its Object, unless that is only a stub.
	Request sim.Request
	// Live is the object in the backend, and Wanted what the request makes of it, or would.
	Live, Wanted api.Object
	Err          error
	LeftBehind   []fieldpath.Path
}

// A Cause is a field that is in the way.
type Cause struct {
	Path   fieldpath.Path
	Reason Reason
	// Owners are the other managers that own the field or a part of it.
	Owners    []fieldset.Entry
	IsDefault bool
}

// A Reason says how a field is in the way.
type Reason string

// The reasons. Package plan describes them.
const (
	Owned     Reason = "owned"
	Stays     Reason = "stays"
	Immutable Reason = "immutable"
)

// A Kind is a sort of fix.
type Kind string

// The kinds. Package plan describes them.
const (
	Marker   Kind = "marker"
	Transfer Kind = "transfer"
	Release  Kind = "release"
	Drop     Kind = "drop"
	Force    Kind = "force"
	Replace  Kind = "replace"
)

// A Fix is some steps after which the user's apply succeeds.
type Fix struct {
	Kind Kind
	// Paths are the fields that it is about.
	Paths []fieldpath.Path
	// Manifest is the corrected manifest, or nil if that stays as it is.
	Manifest api.Object
	// Reassignments come before the apply.
	Reassignments []owners.Reassignment
	// Effects are what it changes beside what the manifest asks for. They quote no value.
	Effects []string
}

// A Diagnosis has the causes, and the fixes that work, least harmful first.
type Diagnosis struct {
	Causes []Cause
	Fixes  []Fix
	// GaveUp is set if the search for a cause ended before it had tried all that it knows.
	GaveUp bool
}

// Diagnose works only on forks of the case's backend.
func Diagnose(ctx context.Context, c Case) (d Diagnosis) {
	if c.Live == nil || c.Wanted == nil || c.Type == nil {
		return d
	}
	var conflict *merge.ConflictError
	isConflict := errors.As(c.Err, &conflict)
	if isConflict {
		var paths []fieldpath.Path
		for _, found := range conflict.Conflicts {
			paths = append(paths, found.Path)
		}
		d.Causes = c.causes(Owned, fieldset.Topmost(fieldset.OfPaths(paths)).Paths())
	}
	switch {
	case c.Err == nil:
		d.Causes = c.causes(Stays, c.LeftBehind)
	case isConflict || isRefusal(c.Err):
		s := &search{Case: c, left: mostExperiments}
		d.Causes = append(d.Causes, s.causes(ctx)...)
		d.GaveUp = s.gaveUp
	}
	if d.Causes != nil {
		d.Fixes = c.fixes(ctx, d.Causes)
	}
	return d
}

// isRefusal reports a judgement of the object, as opposed to one of the request or of the moment.
func isRefusal(err error) bool { return apierrors.IsInvalid(err) || apierrors.IsForbidden(err) }

func (c Case) causes(reason Reason, paths []fieldpath.Path) (causes []Cause) {
	if len(paths) == 0 {
		return nil
	}
	defaults := c.defaultsAt(paths)
	for _, path := range paths {
		live, isPresent := fieldset.Lookup(c.Live, path)
		byDefault, _ := fieldset.Lookup(defaults, path)
		causes = append(causes, Cause{
			Path:      path,
			Reason:    reason,
			Owners:    c.othersAt(path),
			IsDefault: isPresent && jsonvalue.Equal(live, byDefault),
		})
	}
	return causes
}

// defaultsAt returns the live object with the server's defaults in place of some paths.
func (c Case) defaultsAt(paths []fieldpath.Path) api.Object {
	without := c.Live
	for _, path := range paths {
		without = fieldset.Put(without, path, nil)
	}
	defaulted, _ := c.Backend.Simulator.Default(api.Wrap(without)) // What cannot be defaulted has no defaults.
	return api.Unwrap(defaulted)
}

// othersAt returns the entries, but for the request's own, that own a path or something beneath it.
func (c Case) othersAt(path fieldpath.Path) (others []fieldset.Entry) {
	entries := fieldset.StoredEntries(c.Live)
	for _, entry := range entries {
		isOurs := entry.Manager == c.Request.Manager && entry.Applied() == c.isApply() && entry.Subresource == ""
		if !isOurs && fieldset.Beneath(entry.Fields, path) != nil {
			others = append(others, entry)
		}
	}
	return others
}

func (c Case) isApply() bool { return c.Request.Verb == sim.Apply }

// hasManifest is false for a patch of which only the body is known.
func (c Case) hasManifest() bool {
	return !jsonvalue.Equal(c.Request.Object.Object, api.RefTo(c.Request.Object.Object).Stub())
}
