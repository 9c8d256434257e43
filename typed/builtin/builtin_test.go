package builtin_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/ssa-sim/ssa-sim/internal/mergeschema"
	"github.com/ssa-sim/ssa-sim/typed/builtin"
)

func ExampleSchemas() {
	_, err := builtin.Schemas().Type(schema.GroupVersionKind{Group: "apps", Version: "v1", Kind: "Deployment"})
	fmt.Println(err)
	_, err = builtin.Schemas().Type(schema.GroupVersionKind{
		Group:   "extensions",
		Version: "v1beta1",
		Kind:    "Deployment",
	})
	fmt.Println(err)
	// Output:
	// <nil>
	// no schema for kind "Deployment" in "extensions/v1beta1"
}

func TestEveryKindCompiles(t *testing.T) {
	resources := (*mergeschema.Catalog)(builtin.Schemas()).Resources()
	require.Len(t, resources, 69)
	for _, resource := range resources {
		_, err := builtin.Schemas().Type(resource.GVK())
		require.NoError(t, err)
	}
}
