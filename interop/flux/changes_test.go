package flux

import (
	corev1 "k8s.io/api/core/v1"

	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
	"github.com/ssa-sim/ssa-sim/internal/testing/fixture"
	"github.com/ssa-sim/ssa-sim/sim/testing/testcluster"
)

// commonKinds has what the library's normalisation may touch: ports without a protocol, quantities, empty values and
// stringData.
func commonKinds() []api.Object {
	const container = "{name: app, image: 'app:1', ports: [{containerPort: 80}], resources: {limits: {cpu: '0.5'}}}"
	const template = "template: {metadata: {labels: {app: web}}, spec: {containers: [" + container + "]}}"
	const workload = "selector: {matchLabels: {app: web}}, " + template
	const job = "spec: {template: {spec: {restartPolicy: Never, containers: [" + container + "]}}}"
	const claim = "spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1024Mi}}}"
	const rbac = "rbac.authorization.k8s.io/v1"
	named := func(apiVersion, kind, fields string) api.Object {
		return fixture.Named(apiVersion, kind, "web", fields)
	}
	return []api.Object{
		named("v1", "ConfigMap", "data: {a: v}"),
		named("v1", "Secret", "stringData: {a: v}, data: {b: dg==}"),
		named("v1", "Service", "spec: {ports: [{port: 80}], selector: {app: web}}"),
		named("v1", "ServiceAccount", "imagePullSecrets: []"),
		named("v1", "PersistentVolumeClaim", claim),
		named("v1", "Pod", "spec: {automountServiceAccountToken: false, containers: ["+container+"]}"),
		named("v1", "LimitRange", "spec: {limits: [{type: Container, max: {cpu: '0.5'}}]}"),
		named("apps/v1", "Deployment", "spec: {"+workload+"}"),
		named("apps/v1", "ReplicaSet", "spec: {"+workload+"}"),
		named("apps/v1", "DaemonSet", "spec: {"+workload+"}"),
		named("apps/v1", "StatefulSet",
			"spec: {"+workload+", volumeClaimTemplates: [{metadata: {name: d}, "+claim+"}]}"),
		named("batch/v1", "Job", job),
		named("batch/v1", "CronJob", "spec: {schedule: '@daily', jobTemplate: {"+job+"}}"),
		named("autoscaling/v2", "HorizontalPodAutoscaler",
			"spec: {maxReplicas: 3, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}}"),
		named("networking.k8s.io/v1", "Ingress", "spec: {defaultBackend: {service: {name: web, port: {number: 80}}}}"),
		named("networking.k8s.io/v1", "NetworkPolicy", "spec: {podSelector: {}, ingress: [{ports: [{port: 80}]}]}"),
		named("policy/v1", "PodDisruptionBudget", "spec: {minAvailable: 1, selector: {}}"),
		named(rbac, "Role", `rules: [{apiGroups: [""], resources: [pods], verbs: [get]}]`),
		named(rbac, "RoleBinding", "roleRef: {kind: Role, name: web}, subjects: [{kind: User, name: ann}]"),
	}
}

func annotated(object api.Object, key, value string) api.Object {
	return jsonvalue.With(object, value, "metadata", "annotations", prefix+key)
}

func writeByHand(c *testcluster.Client) {
	created := fixture.Settings("mode: fast, legacy: a")
	c.Create("kubectl-client-side-apply",
		jsonvalue.With(created, "{}", "metadata", "annotations", corev1.LastAppliedConfigAnnotation))
	c.Patch("kubectl-edit", fixture.Settings("debug: v"), "")
	c.Patch("operator", fixture.Settings("theirs: b, kept: b"), "")
}

func changes() map[string]change {
	all := func(objects ...api.Object) []api.Object { return objects }
	one, two := fixture.Settings("a: v"), fixture.Settings("mode: slow, theirs: c")
	old, invalid := fixture.ConfigMap("old", "{}").Object, fixture.ConfigMap("zero", "{'a b': v}").Object
	lastAndInvalid := fixture.Named("networking.k8s.io/v1", "Ingress", "web", "")
	forced := annotated(fixture.Job("app:2"), "force", "enabled")
	cases := map[string]change{
		"adopts":                 {meanwhile: writeByHand, after: all(two)},
		"merges":                 {meanwhile: writeByHand, after: all(annotated(two, "ssa", "merge"))},
		"ignores":                {meanwhile: writeByHand, after: all(annotated(two, "ssa", "ignore"))},
		"if not present":         {meanwhile: writeByHand, after: all(annotated(two, "ssa", "IfNotPresent"))},
		"reconcile disabled":     {meanwhile: writeByHand, after: all(annotated(two, "reconcile", "disabled"))},
		"prunes":                 {before: all(one, old), after: all(two)},
		"prune disabled":         {before: all(one, annotated(old, "prune", "disabled")), after: all(two)},
		"writes nothing":         {before: all(one, old), after: all(two, invalid)},
		"immutable":              {before: all(one, fixture.Job("app:1")), after: all(two, fixture.Job("app:2"))},
		"forces":                 {before: all(fixture.Job("app:1")), after: all(forced)},
		"forces beside a faulty": {before: all(fixture.Job("app:1")), after: all(forced, lastAndInvalid)},
	}
	for _, object := range commonKinds() {
		labelled := fixture.Merged(object, "metadata: {labels: {version: two}}")
		cases[api.RefTo(object).Kind] = change{before: all(object), after: all(labelled)}
	}
	return cases
}
