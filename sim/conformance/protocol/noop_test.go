package protocol_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/rest"

	"github.com/ssa-sim/ssa-sim/applyconfig"
	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
	"github.com/ssa-sim/ssa-sim/internal/testing/fixture"
	"github.com/ssa-sim/ssa-sim/sim/testing/testcluster"
	"github.com/ssa-sim/ssa-sim/transport"
	"github.com/ssa-sim/ssa-sim/typed"
)

// repeatable has applies of which a second one changes nothing, though the merge alone often would.
func repeatable(group string) map[string]api.Object {
	web, named := fixture.Deployment, fixture.Named
	database := fixture.Merged(web("", "", `volumeClaimTemplates: [{metadata: {name: data},
		spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}]`), "kind: StatefulSet")
	return map[string]api.Object{
		"a ConfigMap":             fixture.Settings("a: b"),
		"a plain Deployment":      web("", "", "replicas: 2"),
		"a port without protocol": web("ports: [{containerPort: 80}]", "", ""),
		"a probe":                 web("livenessProbe: {httpGet: {port: 80}}", "", ""),
		"a fieldRef":              web("env: [{name: A, valueFrom: {fieldRef: {fieldPath: metadata.name}}}]", "", ""),
		"a quantity":              web("resources: {limits: {cpu: 1000m, memory: 1024Mi}}", "", ""),
		"a false that is dropped": web("", "hostNetwork: false", ""),
		"an empty status":         fixture.Merged(web("", "", ""), "status: {}"),
		"a claim":                 web("", "unset_k8s_io__nodeName: true", ""),
		"a claim on replicas":     web("", "", "unset_k8s_io__replicas: true"),
		"a claim on a strategy":   web("", "", "unset_k8s_io__strategy: true"),
		"volumeClaimTemplates":    database,
		"a Service":               fixture.Service("web", "ports: [{port: 80}]"),
		"stringData":              fixture.Secret("stringData: {a: b}"),
		"a Job":                   fixture.Job("app:1"),
		"a custom resource":       fixture.Widget(group+"/v1", "unset_k8s_io__mode: true, box: {width: 1}"),
		"a NetworkPolicy": named("networking.k8s.io/v1", "NetworkPolicy", "n",
			"spec: {podSelector: {}, ingress: [{ports: [{port: 80}]}]}"),
		"a RoleBinding": named("rbac.authorization.k8s.io/v1", "RoleBinding", "r",
			"roleRef: {kind: Role, name: r}, subjects: [{kind: User, name: u}]"),
	}
}

func discovered(t *testing.T, config *rest.Config, group string) *applyconfig.Memory {
	paths, err := discovery.NewDiscoveryClientForConfigOrDie(config).OpenAPIV3().Paths()
	require.NoError(t, err)
	document, err := paths["apis/"+group+"/v1"].Schema("application/json")
	require.NoError(t, err)
	schemas, err := typed.Load(document)
	require.NoError(t, err)
	return applyconfig.NewMemory(applyconfig.Editor{Schemas: schemas})
}

func TestAMemoryKnowsTheAppliesThatChangeNothing(t *testing.T) {
	testcluster.OnBoth(t, func(t *testing.T, config *rest.Config) {
		stock := testcluster.NewClient(t, config)
		group := stock.Namespace + ".example.com"
		stock.Install(fixture.CRD(group, fixture.Version("v1", widgetProperties)))
		client := wrapped(t, config, stock, transport.Options{})
		memory := discovered(t, config, group)
		require.Len(t, repeatable(group), 18)
		for name, object := range repeatable(group) {
			verdict, err := memory.Check(applyconfig.FromContent(object), nil, "ci")
			require.NoError(t, err, name)
			require.True(t, verdict.Changes, name)
			stored := client.Apply("ci", object)
			verdict.RememberObject(api.Wrap(stored))
			again := client.Apply("ci", object)
			if object["kind"] == "Job" { // A real server gives it a new resourceVersion at its second apply.
				stored = jsonvalue.With(stored, api.Metadata(again, "resourceVersion"), "metadata", "resourceVersion")
			}
			require.Equal(t, stored, again, name)
			require.Equal(t, again, client.Apply("ci", object), name)

			annotated := fixture.Merged(api.RefTo(stored).Stub(), "metadata: {annotations: {a: b}}")
			stored = stock.Patch("other", annotated, "")
			verdict, err = memory.Check(applyconfig.FromContent(object), api.Wrap(stored), "ci")
			require.NoError(t, err, name)
			require.False(t, verdict.Changes, name)
			stock.Delete(object)
		}
	})
}

func TestAMemoryIsNeverWronglySure(t *testing.T) {
	config := testcluster.Stock(t).Config()
	p := newPair(t, config)
	memory := discovered(t, config, p.stock.Namespace+".example.com")
	skipped := 0
	for seed := range *sequences {
		_, patches := p.randomSequence(*firstSeed + seed)
		for _, patch := range append(patches, patches[len(patches)/2:]...) {
			skipped += checkTwice(t, p.stock, memory, patch)
		}
	}
	require.Greater(t, skipped, int(*sequences))
}

// checkTwice sends a write twice, and returns how often the memory has rightly said that it would change nothing.
func checkTwice(t *testing.T, client *testcluster.Client, memory *applyconfig.Memory, patch api.Patch) (skipped int) {
	for range 2 {
		live := client.Get(patch.Body)
		verdict, _ := memory.Check(applyconfig.FromContent(patch.Body), api.Wrap(live), patch.Manager)
		stored, err := client.Send(patch.Body, patch)
		if patch.Subresource != "" || !strings.Contains(string(patch.Type), "apply") {
			return 0
		}
		if !verdict.Changes {
			skipped++
			require.NoError(t, err)
			require.Equal(t, live, stored, "%s applies %s", patch.Manager, fixture.JSON(patch.Body))
		}
		if err == nil {
			verdict.RememberObject(api.Wrap(stored))
		}
	}
	return skipped
}
