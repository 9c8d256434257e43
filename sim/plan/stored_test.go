package plan_test

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ssa-sim/ssa-sim/internal/manifest"
	"github.com/ssa-sim/ssa-sim/internal/testing/fixture"
	"github.com/ssa-sim/ssa-sim/sim/plan"
	"github.com/ssa-sim/ssa-sim/sim/testing/testplan"
)

// The dumps in testdata/stored were written by the releases that their folders name, and must never be edited. The
// cluster had the release shop, with the Secret login and the ConfigMaps settings and leaves.

func storedFile(t *testing.T, name string) []plan.Document {
	documents, err := manifest.Reader{}.ReadFile(filepath.Join("testdata", "stored", name))
	require.NoError(t, err)
	return documents
}

func TestEachReleasesDumpsOfManifestsStillPlan(t *testing.T) {
	manifests := storedFile(t, "manifests.yaml")
	for _, release := range []string{"8480c95", "c9a85db"} {
		for _, name := range []string{"manifests.yaml", "manifests-redacted.yaml"} {
			planned := testplan.Run(plan.Options{HelmRelease: "shop"}, manifests, storedFile(t, release+"/"+name))
			require.NoError(t, planned.Err, release, name)
			assert.Equal(t, "login unchanged, settings configured, leaves deleted", planned.Outcomes(), release, name)
		}
		options := plan.Options{Manager: "helm", ApplySet: "set"}
		planned := testplan.Run(options, manifests, storedFile(t, release+"/applyset.yaml"))
		require.NoError(t, planned.Err, release)
		assert.Equal(t, "login configured, settings configured, set created", planned.Outcomes(), release)
	}
}

func TestAReleasesDumpsOfACommandStillPlan(t *testing.T) {
	for _, name := range []string{"command.yaml", "command-redacted.yaml"} {
		run := testplan.SimulateDump(t, "shop", storedFile(t, "c9a85db/"+name))
		run.Client.Apply("helm", fixture.Settings("mode: fast"))
		run.Client.Delete(fixture.Named("v1", "ConfigMap", "leaves", ""))
		planned := run.Predict(false)
		require.NoError(t, planned.Err, name)
		assert.Equal(t, "leaves deleted, settings configured", planned.Outcomes(), name)
		assert.Contains(t, run.Get("/apis/autoscaling"), `"preferredVersion":{"groupVersion":"autoscaling/v2"`, name)
	}
}
