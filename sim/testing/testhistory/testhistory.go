// Package testhistory makes random histories of several managers, and checks the fixes for their failures.
package testhistory

import (
	"math/rand/v2"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/types"

	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/internal/testing/fixture"
	"github.com/ssa-sim/ssa-sim/sim/testing/testcluster"
)

// A Kind makes manifests from one choice for each of its slots. The choices of a slot exclude or conflict with another.
type Kind struct {
	slots [][]string
	build func(chosen []string) api.Object
}

func join(parts ...string) string {
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), ", ")
}

// Kinds need [CRD], and the ConfigMap c.
var Kinds = []Kind{
	{
		slots: [][]string{
			{"readinessProbe: {httpGet: {port: 80}}", "readinessProbe: {tcpSocket: {port: 80}}"},
			{"env: [{name: A, value: x}]", "env: [{name: A, valueFrom: {fieldRef: {fieldPath: metadata.name}}}]"},
			{"lifecycle: {preStop: {sleep: {seconds: 5}}}"},
			{"volumes: [{name: v, emptyDir: {}}]", "volumes: [{name: v, configMap: {name: c}}]"},
			{"replicas: 2", "replicas: 3"},
			{"strategy: {type: Recreate}", "strategy: {rollingUpdate: {maxSurge: 2}}"},
		},
		build: func(c []string) api.Object { return fixture.Deployment(join(c[:3]...), c[3], join(c[4:]...)) },
	},
	{
		slots: [][]string{
			{"type: NodePort", "type: ClusterIP"},
			{"sessionAffinity: ClientIP", "sessionAffinity: None"},
		},
		build: func(c []string) api.Object { return fixture.Service("web", join(append(c, "ports: [{port: 80}]")...)) },
	},
	{
		slots: [][]string{{"storageClassName: fast", "storageClassName: slow"}, {"volumeMode: Block"}},
		build: func(c []string) api.Object { return fixture.VolumeClaim(join(c...)) },
	},
	{
		slots: [][]string{
			{"source: {git: a}", "source: {http: a}"},
			{"size: big", "size: small"},
			{"zone: a", "zone: b"},
		},
		build: func(c []string) api.Object { return fixture.Widget("example.com/v1", join(c...)) },
	},
}

const widgetSchema = `size: {type: string, default: small},
  zone: {type: string, x-kubernetes-validations: [{rule: self == oldSelf}]},
  source: {type: object, properties: {git: {type: string}, http: {type: string}},
    x-kubernetes-validations: [{rule: "!(has(self.git) && has(self.http))"}]}`

// Manifest returns one that is valid by itself.
func (k Kind) Manifest(random *rand.Rand) api.Object {
	chosen := make([]string, len(k.slots))
	for i, choices := range k.slots {
		if pick := random.IntN(len(choices) + 1); pick < len(choices) {
			chosen[i] = choices[pick]
		}
	}
	return k.build(chosen)
}

// CRD returns that of the one custom kind.
func CRD() api.Object { return fixture.CRD("example.com", fixture.Version("v1", widgetSchema)) }

// WriteHistory has the manager ci, and two others, write an object a few times.
func (k Kind) WriteHistory(c *testcluster.Client, random *rand.Rand) {
	writers := []string{"ci", "other", "third"}
	for range 1 + random.IntN(5) {
		patch := api.Patch{Type: types.MergePatchType, Manager: writers[random.IntN(len(writers))]}
		if patch.Manager == "ci" || random.IntN(2) == 0 {
			patch.Type = types.ApplyYAMLPatchType
			patch.Force = true
		}
		_, _ = c.Send(k.Manifest(random), patch) // A write that is refused is no part of the history.
	}
}
