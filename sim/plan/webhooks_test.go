package plan_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/ssa-sim/ssa-sim/internal/testing/fixture"
	"github.com/ssa-sim/ssa-sim/sim/plan"
	"github.com/ssa-sim/ssa-sim/sim/testing/testcluster"
	"github.com/ssa-sim/ssa-sim/sim/testing/testplan"
)

const onConfigMaps = `rules: [{operations: [CREATE], apiGroups: [""], apiVersions: [v1], resources: [configmaps]}]`

// guarded returns a world with a webhook whose Service does not exist yet.
func guarded(t *testing.T, sort, settings string) *testplan.World {
	w := testplan.Simulated(t)
	service := fixture.Map("{service: {name: web, namespace: " + w.Stock.Namespace + "}}")
	w.Stock.Install(testcluster.WebhookConfiguration(sort, "guard", w.Stock.Namespace, settings, service))
	return w
}

func TestAWebhookThatNothingServesIsAFailure(t *testing.T) {
	w := guarded(t, "Validating", onConfigMaps)
	service := fixture.Service("web", "selector: {app: web}, ports: [{port: 443}]")
	assert.ErrorContains(t, w.Plan(asCI, fixture.Settings("")).Changes[0].Err, `service "web" not found`)
	assert.ErrorContains(t, w.Plan(asCI, service, fixture.Settings("")).Changes[1].Err, "no endpoints available")

	planned := w.Plan(asCI, service, fixture.Deployment("", "", ""), fixture.Settings(""))
	assert.Equal(t, "web created, web created, settings created", planned.Outcomes())
	assert.Contains(t, planned.NotChecked, `webhooks, which match but are not called: "guard.example.com" of "guard"`)
	assert.Empty(t, planned.Changes[2].Notes)
}

func TestAWebhookThatSparesSomeUsersSeesTheDeployer(t *testing.T) {
	w := guarded(t, "Validating", onConfigMaps+`, failurePolicy: Ignore,
	  matchConditions: [{name: a, expression: "!('system:masters' in request.userInfo.groups)"}]`)
	assert.Contains(t, w.Plan(asCI, fixture.Settings("")).NotChecked, "guard.example.com")
	options := plan.Options{Manager: "ci", Deployer: plan.Deployer{User: "admin", Groups: []string{"system:masters"}}}
	assert.Empty(t, w.Plan(options, fixture.Settings("")).NotChecked)
}

func TestARefusalThatAMutatingWebhookMayPreventIsUnknown(t *testing.T) {
	w := guarded(t, "Mutating", onConfigMaps+", failurePolicy: Ignore")
	planned := w.Plan(asCI, fixture.Settings("'a b': v"))
	assert.Equal(t, "settings unknown", planned.Outcomes())
	assert.ErrorContains(t, planned.Err, "unless the mutating webhook")
}

func TestAnObjectInItsStoredVersionNeedsNoConversion(t *testing.T) {
	w := testplan.Simulated(t)
	crd := fixture.CRD("example.com", fixture.Version("v1", "a: {type: string}"),
		fixture.Version("v2", "b: {type: string}"))
	w.Stock.Install(testcluster.Converting(t, crd, map[string]string{"v1": "a", "v2": "b"}))
	w.Stock.Apply("ci", fixture.Widget("example.com/v1", "a: x"))
	assert.Equal(t, "w configured", w.Plan(asCI, fixture.Widget("example.com/v1", "a: z")).Outcomes())
}
