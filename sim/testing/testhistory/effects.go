package testhistory

import (
	"cmp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/structured-merge-diff/v4/fieldpath"

	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/internal/fieldset"
	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
	"github.com/ssa-sim/ssa-sim/internal/kinds"
	"github.com/ssa-sim/ssa-sim/internal/mergeschema"
	"github.com/ssa-sim/ssa-sim/sim"
	"github.com/ssa-sim/ssa-sim/sim/plan"
)

// Departures returns where an object's spec is not what the user asked for.
func Departures(t *testing.T, schemas *sim.Simulator, change plan.Change, final api.Object) []fieldpath.Path {
	schema, err := schemas.Type(change.Target.GVK())
	require.NoError(t, err)
	specOf := func(object api.Object) api.Object { return api.Object{"spec": object["spec"]} }
	asked := cmp.Or(change.Attempted, change.Object).Object
	isGenerated := func(path fieldpath.Path) bool { return kinds.Generated(change.Target.GroupKind(), path) }
	paths := fieldset.Differences((*mergeschema.Type)(schema).Root(), specOf(asked), specOf(final))
	return slices.DeleteFunc(paths, isGenerated)
}

// AssertListed requires each departure, each loss of ownership and any restart to be an effect of a fix.
func AssertListed(t *testing.T, schemas *sim.Simulator, change plan.Change, fix plan.Fix, final api.Object) {
	effects := strings.ReplaceAll(strings.Join(fix.Effects, " \n")+" ", ", ", " ")
	isListed := func(path fieldpath.Path) bool {
		for depth := len(path); depth > 0; depth-- {
			if strings.Contains(effects, " "+path[:depth].String()+" ") {
				return true
			}
		}
		return strings.Contains(effects, " "+path.String()+".") || kinds.Generated(change.Target.GroupKind(), path)
	}
	for _, path := range Departures(t, schemas, change, final) {
		assert.True(t, isListed(path), "%v changes", path)
	}
	if api.Metadata(final, "uid") != string(change.Previous.GetUID()) {
		assert.Contains(t, effects, "deletes ")
		return
	}
	for _, entry := range fieldset.StoredEntries(change.Previous.Object) {
		isOthers := entry.Manager != "ci" && entry.Subresource != "status"
		for _, path := range fieldset.Difference(entry.Fields, fieldset.OwnedBy(final, entry)).Paths() {
			assert.True(t, !isOthers || isListed(path), "%s loses %v", entry.Manager, path)
		}
	}
	template := func(object api.Object) any { return jsonvalue.At(object, "spec", "template") }
	restarts := !jsonvalue.Equal(template(change.Previous.Object), template(final))
	assert.Equal(t, restarts, strings.Contains(effects, "restarts the Pods"))
}
