package journal

import (
	"errors"
	"fmt"

	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/plan"
)

// This file finds the runs that a redacted dump cannot tell about.

const takeWholeDump = "take the dump with --show-secrets"

var (
	errReusesValues = errors.New("the command reuses the values of the release, which the redacted dump lacks: " +
		takeWholeDump + ", or give the upgrade all its values, without --reuse-values")
	errNeedsHooks = errors.New("the release has hooks, which the redacted dump lacks: " + takeWholeDump)
)

func (j *Journal) restsOnStandIns(changes []plan.Change, options Options) (reasons []error) {
	if !j.source.IsRedacted() {
		return nil
	}
	for _, change := range changes {
		if change.Err != nil && j.source.HasStandIns(j.source.Original(api.Ref(change.Target))) {
			reasons = append(reasons, fmt.Errorf("%v fails, perhaps only because its secret values are redacted: %s",
				change.Target, takeWholeDump))
		}
	}
	if j.reusedStandIns {
		return append(reasons, errReusesValues)
	}
	if j.newRecord != nil {
		return reasons
	}
	for _, history := range j.histories() {
		// An upgrade that fails before it makes a record may have failed to render without the old values.
		failedEarly := options.Failed && len(changes) == 0 && history.Current != nil
		if failedEarly && history.Current.HasStandIns() && options.HelmValues.MayReuse(history.Current) {
			return append(reasons, errReusesValues)
		}
		if history.Last != nil && history.Last.DroppedHooks && j.entries[api.RefTo(history.Sources[0]).Key()] != nil {
			return append(reasons, errNeedsHooks)
		}
	}
	return reasons
}
