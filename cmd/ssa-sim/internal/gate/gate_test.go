package gate_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ssa-sim/ssa-sim/cmd/ssa-sim/internal/gate"
	"github.com/ssa-sim/ssa-sim/sim/plan"
)

func TestAGateStopsForItsClassesUnlessTheObjectIsAllowed(t *testing.T) {
	prediction := plan.Prediction{
		NotChecked: []string{plan.NoContainerRan},
		Risks: []plan.Risk{
			{
				Classes: []plan.RiskClass{plan.DataLossRisk, plan.DeletionRisk},
				Target:  plan.Target{APIVersion: "v1", Kind: "Namespace", Name: "old"},
			},
			{
				Classes: []plan.RiskClass{plan.RestartRisk},
				Target:  plan.Target{APIVersion: "apps/v1", Kind: "Deployment", Namespace: "shop", Name: "web"},
			},
		},
	}
	for _, test := range []struct{ failOn, allow, want string }{
		{"hook unchecked", "", "[]"},
		{"restart deletion hook", "", "[restart deletion]"},
		{"restart deletion", "Namespace//old", "[restart]"},
		{"restart data-loss", "deployment.apps/shop/w*", "[data-loss]"},
		{"restart", "Deployment/other/* Job/shop/web", "[restart]"},
		{"restart deletion", "*/*/*", "[]"},
	} {
		g, err := gate.New(strings.Fields(test.failOn), strings.Fields(test.allow))
		require.NoError(t, err)
		assert.Equal(t, test.want, fmt.Sprint(g.Causes(prediction)), test)
	}
	g, err := gate.New([]string{"unchecked"}, nil)
	require.NoError(t, err)
	assert.True(t, g.Stops(plan.Prediction{NotChecked: []string{"webhooks"}}))
}

func TestAWrongFlagIsRefusedWithWhatIsWanted(t *testing.T) {
	_, err := gate.New([]string{"deletions"}, nil)
	assert.ErrorContains(t, err, "data-loss, deletion, ")
	for _, pattern := range []string{"Secret/login", "Secret/shop/["} {
		_, err = gate.New(nil, []string{pattern})
		assert.ErrorContains(t, err, "KIND/NAMESPACE/NAME")
	}
}
