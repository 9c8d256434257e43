apiVersion: ssa-sim/v1
kind: Scenario
description: Values that a server adds or drops after the merge, and which nobody owns.
steps:
- manager: ci
  apply: {apiVersion: v1, kind: Node, metadata: {name: worker}}
  expect: {values: {.spec.taints: [{key: node.kubernetes.io/not-ready, effect: NoSchedule}]}, owners: {.spec.taints: []}}
- manager: ci
  apply: {apiVersion: node.k8s.io/v1, kind: RuntimeClass, metadata: {name: small}, handler: runc, overhead: {podFixed: {cpu: "0.0001"}}}
  expect: {values: {.overhead.podFixed.cpu: 100u}}
- manager: ci
  apply: {apiVersion: v1, kind: PodTemplate, metadata: {name: gated}, template: {spec: {containers: [{name: app, image: app, restartPolicy: Never}]}}}
  expect: {absent: ['.template.spec.containers[name="app"].restartPolicy'], values: {'.template.spec.containers[name="app"].imagePullPolicy': Always}}
- manager: ci
  apply: {apiVersion: apps/v1, kind: DaemonSet, metadata: {name: agent}, spec: {selector: {matchLabels: {a: b}}, template: {metadata: {labels: {a: b}}, spec: {containers: [{name: a, image: "a:1"}]}}}}
- manager: ci
  apply: {apiVersion: apps/v1, kind: DaemonSet, metadata: {name: agent}, spec: {selector: {matchLabels: {a: b}}, template: {metadata: {labels: {a: b}}, spec: {containers: [{name: a, image: "a:2"}]}}}}
  expect: {values: {.metadata.annotations.deprecated.daemonset.template.generation: "2"}}
- manager: ci
  apply: {apiVersion: batch/v1, kind: Job, metadata: {name: once}, spec: {template: {spec: {restartPolicy: Never, containers: [{name: a, image: "a:1"}]}}}}
  expect: {values: {.spec.template.metadata.labels.job-name: once}}
- manager: ci
  apply: {apiVersion: batch/v1, kind: Job, metadata: {name: once}, spec: {template: {spec: {restartPolicy: Never, containers: [{name: a, image: "a:2"}]}}}}
  expect: {code: 422, error: spec.template}
