package workloads_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
	"github.com/ssa-sim/ssa-sim/internal/testing/fixture"
	"github.com/ssa-sim/ssa-sim/sim"
)

type world struct {
	t         *testing.T
	simulator *sim.Simulator
}

func newWorld(t *testing.T, objects ...api.Object) world {
	simulator, err := sim.New(sim.Options{
		ReadyWorkloads:    true,
		GarbageCollection: true,
		AdmissionPlugins:  sim.OptionalAdmissionPlugins(),
	})
	require.NoError(t, err)
	w := world{t, simulator}
	w.do(sim.Apply, objects...)
	return w
}

func (w world) do(verb sim.Verb, objects ...api.Object) {
	for _, object := range objects {
		_, err := w.simulator.Do(w.t.Context(), sim.Request{Verb: verb, Manager: "ci", Object: api.Wrap(object)})
		require.NoError(w.t, err)
	}
}

// column returns one value of each object of a kind.
func (w world) column(apiVersion, kind string, path ...string) (values []any) {
	list, err := w.simulator.List(w.t.Context(), schema.FromAPIVersionAndKind(apiVersion, kind), "",
		metav1.ListOptions{})
	require.NoError(w.t, err)
	for _, item := range list.Items {
		values = append(values, jsonvalue.At(item.Object, path...))
	}
	return values
}

func (w world) problems() (text string) {
	for _, p := range w.simulator.Problems() {
		text += fmt.Sprintf("%s certain=%t %d/%d: %v\n", p.Workload.Kind, p.IsCertain, p.Ready, p.Wanted, p.Cause)
	}
	return text
}

const password = "env: [{name: P, valueFrom: {secretKeyRef: {name: login, key: password}}}]"

func quota(hard string) api.Object {
	return fixture.Named("v1", "ResourceQuota", "q", "spec: {hard: {"+hard+"}}")
}

func node(name, fields string) api.Object {
	return fixture.Merged(fixture.Named("v1", "Node", name, "metadata: {labels: {pool: "+name+"}}"), fields)
}

func as(kind string, deployment api.Object) api.Object {
	return jsonvalue.With(deployment, kind, "kind")
}

func TestAnUpgradeEndsAsOnACluster(t *testing.T) {
	web := fixture.Deployment
	const inPlace = "strategy: {rollingUpdate: {maxSurge: 0, maxUnavailable: 1}}"
	cronJob := fixture.Named("batch/v1", "CronJob", "nightly",
		`spec: {schedule: "@daily", jobTemplate: {spec: {template:
		{spec: {serviceAccountName: nobody, restartPolicy: Never, containers: [{name: a, image: a}]}}}}}`)
	for name, c := range map[string]struct {
		writes []api.Object
		want   string
	}{
		"a new image": {[]api.Object{web("image: 'app:2'", "", "replicas: 2")}, `^$`},
		"Pod Security": {[]api.Object{
			fixture.Named("v1", "Namespace", "default",
				"metadata: {labels: {pod-security.kubernetes.io/enforce: baseline}}"),
			web("", "hostNetwork: true", "replicas: 2"),
		}, `^Deployment certain=true 2/2: .*violates PodSecurity`},
		"a full quota": {
			[]api.Object{
				quota("pods: 2"), web("image: 'app:2'", "", "replicas: 2"),
			}, `certain=true 2/2: .*exceeded quota`},
		"a full quota, and no surge": {
			[]api.Object{quota("pods: 2"), web("image: 'app:2'", "", "replicas: 2, "+inPlace)}, `^$`},
		"a quota that is raised later": {
			[]api.Object{quota("pods: 2"), web("image: 'app:2'", "", "replicas: 2"), quota("pods: 3")}, `^$`},
		"Recreate without an account": {
			[]api.Object{web("", "serviceAccountName: nobody", "replicas: 2, strategy: {type: Recreate}")},
			`certain=true 0/2: .*"nobody" not found`},
		"an account that comes later": {
			[]api.Object{
				web("", "serviceAccountName: a", "replicas: 2"), fixture.Named("v1", "ServiceAccount", "a", ""),
			}, `^$`},
		"a missing key": {
			[]api.Object{fixture.Secret("stringData: {user: u}"), web(password, "", "replicas: 2")},
			`certain=true 2/2: couldn't find key password in Secret default/login`},
		"a Secret that comes later": {
			[]api.Object{web(password, "", "replicas: 2"), fixture.Secret("stringData: {password: p}")}, `^$`},
		"a Secret that a Job may make": {
			[]api.Object{fixture.Job("setup:1"), web(password, "", "replicas: 2")}, `certain=false .*unless Job`},
		"a volume that nothing mounts": {
			[]api.Object{web("", "volumes: [{name: v, secret: {secretName: login}}]", "replicas: 2")}, `^$`},
		"no Node fits": {
			[]api.Object{
				node("a", ""), web("", "nodeSelector: {pool: gpu}", "replicas: 2"),
			}, `certain=false .*no Node fits`},
		"a CronJob without an account": {[]api.Object{cronJob}, `^CronJob certain=true .*"nobody" not found`},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, web("", "", "replicas: 2, strategy: {type: Recreate}"))
			w.do(sim.Apply, c.writes...)
			require.Regexp(t, c.want, w.problems())
		})
	}
}

func TestARollbackReusesItsReplicaSet(t *testing.T) {
	w := newWorld(t, fixture.Deployment("", "", ""), fixture.Deployment("image: 'app:2'", "", ""))
	w.do(sim.Apply, fixture.Deployment("", "", ""))
	revisions := w.column("apps/v1", "ReplicaSet", "metadata", "annotations", "deployment.kubernetes.io/revision")
	require.ElementsMatch(t, []any{"2", "3"}, revisions)
	require.Equal(t, []any{"Running"}, w.column("v1", "Pod", "status", "phase"))
}

func TestAStatefulSetDeletesClaimsByItsPolicy(t *testing.T) {
	database := func(replicas int) api.Object {
		return as("StatefulSet", fixture.Deployment("", "", fmt.Sprintf(`replicas: %d,
			persistentVolumeClaimRetentionPolicy: {whenScaled: Delete}, volumeClaimTemplates: [{metadata: {name: data},
			spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}]`, replicas)))
	}
	w := newWorld(t, database(3))
	require.Len(t, w.column("v1", "PersistentVolumeClaim"), 3)
	w.do(sim.Apply, database(1))
	require.Equal(t, []any{"data-web-0"}, w.column("v1", "PersistentVolumeClaim", "metadata", "name"))
}

func TestADaemonSetRunsOnTheNodesThatItSelects(t *testing.T) {
	w := newWorld(t, node("a", ""), node("b", ""))
	w.do(sim.Apply,
		as("DaemonSet", fixture.Deployment("", "nodeSelector: {pool: b}, tolerations: [{operator: Exists}]", "")))
	require.Equal(t, []any{"b"}, w.column("v1", "Pod", "spec", "nodeName"))
}

func TestADeletionFreesItsQuota(t *testing.T) {
	web := fixture.Deployment("", "", "replicas: 2")
	w := newWorld(t, quota("pods: 2"), web)
	require.Equal(t, []any{"2"}, w.column("v1", "ResourceQuota", "status", "used", "pods"))
	w.do(sim.Delete, web)
	require.Equal(t, []any{"0"}, w.column("v1", "ResourceQuota", "status", "used", "pods"))
}
