package conformance

import (
	"testing"

	"github.com/stretchr/testify/require"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/runtime"
	apiregistrationv1 "k8s.io/kube-aggregator/pkg/apis/apiregistration/v1"

	"github.com/ssa-sim/ssa-sim/internal/testing/fixture"
	"github.com/ssa-sim/ssa-sim/internal/testing/gotypes"
)

// The engine's own tests have the Go types of client-go. These two come with a server's source.

func TestAnAPIServiceConvertsAsUpstreamHasIt(t *testing.T) {
	gotypes.CheckFilled(t, gotypes.NewFiller(), &apiregistrationv1.APIService{})
}

func TestASchemaConvertsAsUpstreamHasIt(t *testing.T) {
	var crd apiextensionsv1.CustomResourceDefinition
	require.NoError(t, runtime.DefaultUnstructuredConverter.FromUnstructured(fixture.Map(
		`spec: {conversion: {webhook: {clientConfig: {caBundle: aGk=}}}, versions: [{schema: {openAPIV3Schema: {
		maximum: 1.5, minimum: 1, default: {a: [1]}, enum: [a, 1], additionalProperties: true,
		properties: {a: {items: {type: string}}, b: {}}}}}]}`), &crd))
	gotypes.Check(t, &crd, gotypes.Check(t, &crd, nil))
}
