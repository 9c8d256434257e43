package testcluster

import (
	"slices"
	"strings"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/discovery"

	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/internal/mergeschema"
	"github.com/ssa-sim/ssa-sim/internal/testing/fixture"
)

// Install applies objects that concern the whole cluster, such as CRDs and policies, until the test ends.
func (c *Client) Install(objects ...api.Object) {
	c.t.Helper()
	for _, object := range objects {
		c.Apply("test", object)
		c.t.Cleanup(func() { c.Delete(object) })
	}
	c.Settle(objects...)
}

// Settle waits until a real server acts on what has been written. It must be given the CRDs and policies among that,
// which a busy server takes seconds over. For the rest, which only has to reach an informer, it pauses.
func (c *Client) Settle(written ...api.Object) {
	c.t.Helper()
	version, err := c.cluster.Version(c.t.Context())
	require.NoError(c.t, err)
	if strings.HasSuffix(version, "ssa-sim") {
		return
	}
	pause := time.After(2 * time.Second)
	for _, object := range written {
		if mergeschema.IsCRD(object) {
			c.awaitCRD(object)
		}
	}
	if slices.ContainsFunc(written, isPolicyOrBinding) {
		c.awaitPolicies()
	}
	<-pause
}

func isPolicyOrBinding(object api.Object) bool {
	return strings.HasPrefix(api.RefTo(object).Kind, "ValidatingAdmissionPolicy")
}

func (c *Client) eventually(check func(*assert.CollectT)) {
	c.t.Helper()
	require.EventuallyWithT(c.t, check, time.Minute, 100*time.Millisecond)
}

// awaitCRD also waits for aggregated discovery and for OpenAPI, which follow later.
func (c *Client) awaitCRD(crd api.Object) {
	c.t.Helper()
	require.NoError(c.t, c.cluster.AwaitCRD(c.t.Context(), crd))
	client, err := discovery.NewDiscoveryClientForConfig(c.config)
	require.NoError(c.t, err)
	c.eventually(func(t *assert.CollectT) {
		_, discovered, _, err := client.GroupsAndMaybeResources()
		require.NoError(t, err)
		published, err := client.OpenAPIV3().Paths()
		require.NoError(t, err)
		for _, kind := range mergeschema.ServedKinds(crd) {
			require.NotNil(t, discovered[kind.GroupVersion()], "discovery lacks %s", kind)
			require.NotNil(t, published["apis/"+kind.GroupVersion().String()], "OpenAPI lacks %s", kind)
		}
	})
}

// awaitPolicies adds one more policy for a moment. A server that enforces it has compiled those before it.
func (c *Client) awaitPolicies() {
	c.t.Helper()
	name := uniqueName()
	refusal := `validations: [{expression: "object.metadata.name != '` + name + `'"}]`
	for _, object := range fixture.Policy(name, "podtemplates", refusal, "validationActions: [Deny]") {
		c.Apply("test", object)
		defer c.Delete(object)
	}
	probe := fixture.Named("v1", "PodTemplate", name, "template: {spec: {containers: [{name: app, image: app}]}}")
	c.eventually(func(t *assert.CollectT) {
		_, err := c.Send(probe, api.Patch{Type: types.ApplyYAMLPatchType, Manager: "test", DryRun: true})
		require.ErrorContains(t, err, "ValidatingAdmissionPolicy '"+name+"'")
	})
}
