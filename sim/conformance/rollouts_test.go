package conformance

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
	"github.com/ssa-sim/ssa-sim/internal/testing/fixture"
	"github.com/ssa-sim/ssa-sim/sim/plan"
	"github.com/ssa-sim/ssa-sim/sim/testing/testcluster"
	"github.com/ssa-sim/ssa-sim/sim/testing/testplan"
)

var upgrades = flag.Int("upgrades", 16, "how many random upgrades to plan and run on a whole cluster")

// An upgrade gives a healthy workload a new template, in a namespace that has been given rules since.
type upgrade struct {
	kind, strategy    string
	before, after     int
	level             string
	quota, limitRange string
	// pod and container are fields of the new template, and objects come with it.
	pod, container string
	objects        []object
}

func oneOf[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

var strategies = map[string][]string{
	"Deployment": {
		"strategy: {}",
		"strategy: {type: Recreate}",
		"strategy: {rollingUpdate: {maxSurge: 0, maxUnavailable: 1}}",
		"strategy: {rollingUpdate: {maxSurge: 2, maxUnavailable: 50%}}",
	},
	"StatefulSet": {"podManagementPolicy: OrderedReady", "podManagementPolicy: Parallel"},
	"DaemonSet":   {"updateStrategy: {}", "updateStrategy: {rollingUpdate: {maxSurge: 1, maxUnavailable: 0}}"},
	"Job":         {"backoffLimit: 1"},
}

func randomUpgrade(random *rand.Rand) upgrade {
	u := upgrade{kind: oneOf(random, "Deployment", "Deployment", "Deployment", "StatefulSet", "DaemonSet", "Job")}
	u.strategy = oneOf(random, strategies[u.kind]...)
	u.before = 1 + random.IntN(3)
	u.after = oneOf(random, u.before, u.before, 1+random.IntN(4))
	switch u.kind {
	case "DaemonSet":
		u.before, u.after = 2, 2
	case "Job":
		u.before, u.after = 0, 1
	}
	u.level = oneOf(random, "privileged", "privileged", "privileged", "baseline", "baseline", "baseline", "restricted")
	room := u.before + random.IntN(3)
	u.quota = oneOf(random, "", "", fmt.Sprint("pods: ", room), fmt.Sprintf("limits.memory: %dMi", 64*room))
	u.limitRange = oneOf(random, "", "", "max: {memory: 100Mi}", "default: {memory: 32Mi}")
	u.pod = oneOf(random, "hostPID: false", "hostPID: false", "hostPID: false", "hostPID: true")
	u.container = oneOf(random, limited(64), limited(64), limited(32), limited(128), "resources: {}")
	u.addReference(random)
	return u
}

func limited(mebibytes int) string {
	return fmt.Sprintf("resources: {limits: {memory: %dMi}}", mebibytes)
}

func (u *upgrade) addReference(random *rand.Rand) {
	key := oneOf(random, "a", "a", "b")
	optional := oneOf(random, false, false, true)
	var named object
	switch random.IntN(4) {
	case 0:
		u.pod += ", serviceAccountName: shop"
		named = fixture.Named("v1", "ServiceAccount", "shop", "")
	case 1:
		u.container += fmt.Sprintf(
			", env: [{name: A, valueFrom: {secretKeyRef: {name: login, key: %s, optional: %t}}}]", key, optional)
		named = fixture.Secret("stringData: {a: x}")
	case 2:
		u.container += ", volumeMounts: [{name: v, mountPath: /v}]"
		u.pod += fmt.Sprintf(
			", volumes: [{name: v, configMap: {name: settings, items: [{key: %s, path: p}], optional: %t}}]", key,
			optional)
		named = fixture.Settings("a: x")
	}
	if named != nil && random.IntN(4) > 0 {
		u.objects = append(u.objects, named)
	}
}

func (u upgrade) workload(image string, replicas int, pod, container string) object {
	apiVersion := "apps/v1"
	spec := u.strategy + ", selector: {matchLabels: {app: web}}"
	switch u.kind {
	case "Job":
		apiVersion = "batch/v1"
		spec = u.strategy
		pod += ", restartPolicy: Never"
	case "Deployment", "StatefulSet":
		spec += fmt.Sprint(", replicas: ", replicas)
	}
	return fixture.Named(apiVersion, u.kind, "web", fmt.Sprintf(
		"spec: {%s, template: {metadata: {labels: {app: web}}, spec: {%s, containers: [{name: app, image: %q, %s}]}}}",
		spec, pod, image, container))
}

// settle waits until a number of Pods have an image and are all that is there, or until no Pod has changed for longer
// than the controllers pause between their attempts. It looks at no workload's status, as the plan does.
func settle(c *testcluster.Client, image string, wanted int, quiet time.Duration) (finished bool, ready int) {
	var seen []object
	for changed := time.Now(); time.Since(changed) < quiet; time.Sleep(500 * time.Millisecond) {
		pods := c.List("v1", "Pod")
		if !slices.EqualFunc(pods, seen, func(a, b object) bool { return jsonvalue.Equal(a, b) }) {
			seen, changed = pods, time.Now()
		}
		updated := 0
		ready = 0
		for _, pod := range pods {
			if jsonvalue.At(pod, "status", "phase") == "Pending" {
				continue
			}
			ready++
			if jsonvalue.At(jsonvalue.ListAt(pod, "spec", "containers")[0], "image") == image {
				updated++
			}
		}
		if updated == wanted && len(pods) == wanted {
			return true, ready
		}
	}
	return false, ready
}

func (u upgrade) prepare(t *testing.T, c *testcluster.Client) {
	if u.before > 0 {
		c.Apply("ci", u.workload("app:1", u.before, "hostPID: false", limited(64)))
		finished, _ := settle(c, "app:1", u.before, time.Minute)
		require.True(t, finished, "the first version did not start")
	}
	c.Apply("test", fixture.Named("v1", "Namespace", c.Namespace,
		"metadata: {labels: {pod-security.kubernetes.io/enforce: "+u.level+"}}"))
	if u.limitRange != "" {
		c.Apply("test", fixture.Named("v1", "LimitRange", "l", "spec: {limits: [{type: Container, "+u.limitRange+"}]}"))
	}
	if u.quota != "" {
		quota := c.Apply("test", fixture.Named("v1", "ResourceQuota", "q", "spec: {hard: {"+u.quota+"}}"))
		for jsonvalue.At(c.Get(quota), "status", "used") == nil {
			time.Sleep(200 * time.Millisecond)
		}
	}
	c.Settle()
}

func TestAPlanHasTheVerdictOfAWholeCluster(t *testing.T) {
	config := testcluster.Whole(t)
	var failures atomic.Int64
	var running errgroup.Group
	running.SetLimit(24) // They mostly wait.
	for seed := range uint64(*upgrades) {
		planAndRun := func(t *testing.T) {
			u := randomUpgrade(rand.New(rand.NewPCG(seed, 0)))
			w := testplan.New(t, config)
			defer w.Stock.Delete(fixture.Named("v1", "Namespace", w.Stock.Namespace, ""))
			u.prepare(t, w.Stock)
			manifests := append(u.objects, u.workload("app:2", u.after, u.pod, u.container))
			planned, err := plan.Run(t.Context(), testplan.Documents(manifests...), w.Read(),
				plan.Options{Manager: "ci"})
			require.NoError(t, err)
			for _, manifest := range manifests {
				w.Stock.Apply("ci", manifest)
			}
			finished, ready := settle(w.Stock, "app:2", u.after, 12*time.Second)
			require.Equal(t, finished, !planned.Tally.Failed(), "%+v: %v %v", u, planned.StuckRollouts, planned.Risks)
			if !finished {
				failures.Add(1)
				require.Equal(t, ready, planned.StuckRollouts[0].Remaining, "%+v: %v", u, planned.StuckRollouts)
			}
		}
		running.Go(func() error {
			t.Run(fmt.Sprint(seed), planAndRun)
			return nil
		})
	}
	require.NoError(t, running.Wait())
	t.Logf("%d of %d upgrades fail", failures.Load(), *upgrades)
	require.GreaterOrEqual(t, int(failures.Load()), *upgrades/4)
}
