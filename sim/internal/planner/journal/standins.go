package journal

import (
	"errors"
	"fmt"
	"slices"

	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/internal/fieldset"
	"github.com/ssa-sim/ssa-sim/internal/helmrelease"
)

// This file finds the runs that a redacted dump cannot tell about.

const takeWholeDump = "take the dump with --show-secrets"

var (
	errReusesValues = errors.New("the command reuses the values of the release, which the redacted dump lacks: " +
		takeWholeDump + ", or give the upgrade all its values, without --reuse-values")
	errNeedsHooks = errors.New("the release has hooks, which the redacted dump lacks: " + takeWholeDump)
)

// checkStandIns returns an error if a write may have ended otherwise with the values that a dump has redacted.
func (j *Journal) checkStandIns(r Record) error {
	if r.Err == nil {
		return j.checkAssumedValues(r)
	}
	if !r.Skipped && j.source.HasStandIns(r.Ref) {
		return fmt.Errorf("it fails, perhaps only because its secret values are redacted: %s", takeWholeDump)
	}
	return nil
}

// checkAssumedValues returns an error if a write has passed that a Secret's real values could have made fail.
func (j *Journal) checkAssumedValues(r Record) error {
	assumed, isAssumed := j.source.Assumed(r.Ref)
	if !isAssumed {
		return nil
	}
	live := j.source.Original(r.Ref)
	isDisputed := slices.ContainsFunc(fieldset.StoredEntries(live), func(e fieldset.Entry) bool {
		return e.Manager != r.Request.Manager && fieldset.Intersection(e.Fields, assumed) != nil
	})
	if isDisputed && !r.Request.Force || live["immutable"] == true {
		return errors.New("whether the apply succeeds depends on the Secret's values, which are redacted")
	}
	return nil
}

// checkRelease returns an error if Helm has needed a part of a record that a dump has dropped.
func (j *Journal) checkRelease(failedEarly bool, values helmrelease.Values) error {
	if j.reusedStandIns {
		return errReusesValues
	}
	if j.newRecord != nil || !j.source.IsRedacted() {
		return nil
	}
	for _, history := range j.histories() {
		// An upgrade that fails before it makes a record may have failed to render without the old values.
		current := history.Current
		if failedEarly && current != nil && current.HasStandIns() && values.MayReuse(current) {
			return errReusesValues
		}
		if history.Last != nil && history.Last.DroppedHooks && j.entries[api.RefTo(history.Sources[0]).Key()] != nil {
			return errNeedsHooks
		}
	}
	return nil
}
