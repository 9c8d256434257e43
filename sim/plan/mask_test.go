package plan_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/ssa-sim/ssa-sim/internal/testing/fixture"
	"github.com/ssa-sim/ssa-sim/sim/plan"
	"github.com/ssa-sim/ssa-sim/sim/testing/testplan"
)

const password = "hunter|aHVudGVy|271828"

func TestSecretsAreMaskedEverywhere(t *testing.T) {
	const copies = `metadata: {annotations: {
		kubectl.kubernetes.io/last-applied-configuration: hunter2, kapp.k14s.io/original: aHVudGVyMg==}}, `
	w := testplan.Simulated(t)
	w.Stock.Apply("other", fixture.Secret(copies+"data: {key: aHVudGVyMg==}"))
	for _, fields := range []string{
		"data: {key: aHVudGVyMw==}",
		"data: [hunter3]",
		"data: hunter3",
		`data: "x\nhunter3"`,
		"stringData: {key: hunter3}",
		"stringData: {key: 271828}",
		"stringData: {key: {hunter3}}",
		"unset_k8s_io__data: true",
	} {
		assert.NotRegexp(t, password, w.Plan(asCI, fixture.Secret(copies+fields)).JSON(), fields)
		shown := w.Plan(plan.Options{Manager: "ci", Report: plan.ReportOptions{ShowSecrets: true}},
			fixture.Secret(copies+fields))
		assert.Regexp(t, password, shown.JSON(), fields)
	}
	// The error for a malformed marker quotes no value, so there is nothing to mask.
	assert.NotRegexp(t, password, w.Plan(asCI, fixture.Secret("data: {unset_k8s_io__key: hunter3}")).JSON())
}

func TestMaskingNamesThePlaceAndTheType(t *testing.T) {
	for fields, want := range map[string]string{
		"stringData: {key: {hunter2}}": ".stringData.key: expected string, got a map",
		`stringData: {"x y": e}`:       `Secret "login" is invalid: data[x y]: Invalid value: "x y"`,
	} {
		assert.ErrorContains(t, offline(asCI, nil, fixture.Secret(fields)).Changes[0].Err, want)
	}
}

func TestAPolicyCannotQuoteAValue(t *testing.T) {
	for _, action := range []string{"Warn", "Deny"} {
		w := testplan.Simulated(t)
		w.Stock.Install(fixture.Policy("weak", "secrets",
			`validations: [{expression: "false", messageExpression: "'weak: ' + string(object.data.password)"}]`,
			"validationActions: ["+action+"]")...)
		planned := w.Plan(asCI, fixture.Secret("stringData: {password: hunter2}")).JSON()
		assert.Contains(t, planned, "weak: ")
		assert.NotRegexp(t, password, planned)
	}
}

func TestAPolicyCannotQuoteTheSecretThatIsItsParameter(t *testing.T) {
	w := testplan.Simulated(t)
	w.Stock.Apply("admin", fixture.Secret("stringData: {password: hunter2}"))
	w.Stock.Install(fixture.Policy("quoting", "configmaps", `paramKind: {apiVersion: v1, kind: Secret},
		validations: [{expression: "false", messageExpression: "'want ' + string(params.data.password)"}]`,
		"validationActions: [Deny], paramRef: {name: login, parameterNotFoundAction: Deny}")...)
	planned := w.Plan(asCI, fixture.Settings("")).JSON()
	assert.Contains(t, planned, "want ")
	assert.NotRegexp(t, password, planned)
}
