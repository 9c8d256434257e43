// Package remedy finds out why a write fails or leaves a field behind, and what would fix that.
//
// It finds a cause by taking fields away until the request passes. [Diagnose] keeps a fix only if that works on a fork,
// followed by the user's request and by a second one. A [Run] then tries those fixes, and others for rollouts that
// cannot finish, on the whole deploy.
package remedy

import (
	"cmp"
	"context"
	"errors"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/structured-merge-diff/v4/fieldpath"

	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/internal/fieldset"
	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
	"github.com/ssa-sim/ssa-sim/internal/mergeschema"
	"github.com/ssa-sim/ssa-sim/merge"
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
	// Previous is the manifest of the last deploy, or nil if that is not known.
	Previous   api.Object
	Err        error
	LeftBehind []fieldpath.Path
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
	Flag     Kind = "flag"
	Drop     Kind = "drop"
	Keep     Kind = "keep"
	Edit     Kind = "edit"
	Create   Kind = "create"
	Marker   Kind = "marker"
	Patch    Kind = "patch"
	Release  Kind = "release"
	Transfer Kind = "transfer"
	Force    Kind = "force"
	Orphan   Kind = "orphan"
	Replace  Kind = "replace"
)

// byHarm has the kinds in the order of what they lose and disturb.
var byHarm = []Kind{Flag, Drop, Keep, Edit, Create, Marker, Patch, Release, Transfer, Force, Orphan, Replace}

// A Fix is some steps after which the user's deploy succeeds.
type Fix struct {
	Kind        Kind
	Description string
	// Paths are the fields that it is about.
	Paths []fieldpath.Path
	// Manifest is the corrected manifest, or nil if that stays as it is. edits make it, and correct others.
	Manifest api.Object
	edits    map[api.Key]deploy.Edit
	// Steps come before the deploy.
	Steps []Step
	// Flag is the one that is left out.
	Flag string
	// Effects are what it changes beside what the manifest asks for. They quote no value.
	Effects []string
	// known are the effects that no comparison of the object shows.
	known []string
	// withholds is set if the user's change has not arrived after it.
	withholds bool
	losesData bool
}

// inOrder puts first the fixes that lose no data, then those that bring the change, and then those that harm least.
func inOrder(fixes []Fix) []Fix {
	rank := func(fix Fix) int {
		rank := slices.Index(byHarm, fix.Kind)
		if fix.withholds {
			rank += len(byHarm)
		}
		if fix.losesData {
			rank += 2 * len(byHarm)
		}
		return rank
	}
	slices.SortStableFunc(fixes, func(a, b Fix) int { return cmp.Compare(rank(a), rank(b)) })
	return fixes
}

// A Diagnosis has the causes, and the fixes that work, least harmful first.
type Diagnosis struct {
	Causes []Cause
	Fixes  []Fix
	// Notes are sentences about the cause.
	Notes []string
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
	} else if isRefusal(c.Err) {
		d.Fixes = c.fixesForNulls(ctx)
	}
	if slices.ContainsFunc(d.Causes, func(cause Cause) bool { return c.isGrowth(cause.Path) }) {
		d.Notes = []string{"A claim can grow only if it is bound, and its StorageClass has allowVolumeExpansion: true."}
	}
	return d
}

// isRefusal reports a judgement of the object, as opposed to one of the request or of the moment.
func isRefusal(err error) bool { return apierrors.IsInvalid(err) || apierrors.IsForbidden(err) }

func (c Case) causes(reason Reason, paths []fieldpath.Path) (causes []Cause) {
	if len(paths) == 0 {
		return nil
	}
	lives, defaults := fieldset.NewFinder(c.Live), fieldset.NewFinder(c.defaultsAt(paths))
	others := c.others()
	for _, path := range paths {
		live, isPresent := lives.Lookup(path)
		byDefault, _ := defaults.Lookup(path)
		causes = append(causes, Cause{
			Path:      path,
			Reason:    reason,
			Owners:    ownersAt(others, path),
			IsDefault: isPresent && jsonvalue.Equal(live, byDefault),
		})
	}
	return causes
}

// defaultsAt returns the live object with the server's defaults in place of some paths.
func (c Case) defaultsAt(paths []fieldpath.Path) api.Object {
	// What cannot be defaulted has no defaults.
	defaulted, _ := c.Backend.Simulator.Default(api.Wrap(fieldset.RemoveAll(c.Live, paths)))
	return api.Unwrap(defaulted)
}

// others returns the entries of the live object, but for the request's own.
func (c Case) others() []fieldset.Entry {
	return slices.DeleteFunc(fieldset.StoredEntries(c.Live), func(entry fieldset.Entry) bool {
		return entry.Manager == c.Request.Manager && entry.Applied() == c.isApply() && entry.Subresource == ""
	})
}

// ownersAt returns the entries that own a path or something beneath it.
func ownersAt(entries []fieldset.Entry, path fieldpath.Path) (owners []fieldset.Entry) {
	keys := fieldset.Keys(path)
	for _, entry := range entries {
		if entry.Fields.Descend(keys) != nil {
			owners = append(owners, entry)
		}
	}
	return owners
}

func (c Case) ref() api.Ref { return api.RefTo(c.Live) }

func (c Case) isApply() bool { return c.Request.Verb == sim.Apply }

// hasManifest is false for a patch of which only the body is known.
func (c Case) hasManifest() bool {
	return !jsonvalue.Equal(c.Request.Object.Object, api.RefTo(c.Request.Object.Object).Stub())
}
