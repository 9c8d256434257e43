package report

import (
	"encoding/json"
	"path"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/kube-openapi/pkg/validation/spec"
	"k8s.io/kube-openapi/pkg/validation/strfmt"
	"k8s.io/kube-openapi/pkg/validation/validate"

	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
	"github.com/ssa-sim/ssa-sim/internal/testing/fixture"
	"github.com/ssa-sim/ssa-sim/sim/plan"
)

// strictly follows the schema's references, and refuses the properties that it does not describe.
func strictly(node any, definitions api.Object) any {
	schema := jsonvalue.MapAt(node)
	if schema == nil {
		return node
	}
	if ref := jsonvalue.TextAt(schema, "$ref"); ref != "" {
		return strictly(definitions[path.Base(ref)], definitions)
	}
	strict := api.Object{}
	for key, value := range schema {
		strict[key] = strictly(value, definitions)
	}
	if schema["properties"] != nil {
		strict["additionalProperties"] = false
	}
	return strict
}

func TestTheDocumentIsAsItsSchemaSays(t *testing.T) {
	published := fixture.Map(string(fixture.File("docs/plan.schema.json")))
	encoded, err := json.Marshal(strictly(published, jsonvalue.MapAt(published, "definitions")))
	require.NoError(t, err)
	var schema spec.Schema
	require.NoError(t, json.Unmarshal(encoded, &schema))
	check := func(document api.Object) error { return validate.AgainstSchema(&schema, document, strfmt.Default) }

	all := changes(t)
	target := all[0].Target
	full := Ending{Failure: "helm exits with 1", Unknown: plan.ErrUnknown}
	full.Prediction.StuckRollouts = []plan.StuckRollout{{Target: target, Cause: "no account"}}
	full.Prediction.MissingRoles = []api.Object{fixture.Named("rbac.authorization.k8s.io/v1", "Role", "r", "")}
	for _, class := range plan.RiskClasses() {
		full.Prediction.Risks = append(full.Prediction.Risks,
			plan.Risk{Classes: []plan.RiskClass{class}, Target: target})
	}
	options := PlanOptions{Format: "document"}
	empty := fixture.Map(printedPlan(t, options, Ending{}, nil))
	assert.NoError(t, check(empty))
	assert.Equal(t, "passes", empty["verdict"])
	assert.Error(t, check(jsonvalue.With(empty, true, "more")))

	text, _, _ := strings.Cut(printedPlan(t, options, full, all), "\n")
	document := fixture.Map(text)
	assert.NoError(t, check(document))
	assert.Equal(t, "unknown", document["verdict"])
	assert.Len(t, document["changes"], len(all))
	assert.Len(t, document["failures"], 4)
}
