apiVersion: ssa-sim/v1
kind: Scenario
description: Requests that fail before or after the merge, each with a server's status.
steps:
- {manager: ci, patch: &settings {apiVersion: v1, kind: ConfigMap, metadata: {name: settings}}, expect: {code: 404}}
- {manager: ci, update: *settings, expect: {code: 404}}
- {manager: ci, delete: *settings, expect: {code: 404}}
- {manager: ci, create: *settings}
- {manager: ci, create: *settings, expect: {code: 409}}
- {manager: ci, subresource: status, patch: *settings, expect: {code: 404}}
- {manager: ci, patch: {apiVersion: v1, kind: ConfigMap, metadata: {name: settings, resourceVersion: "1"}}, expect: {code: 409}}
- {manager: ci, patch: {apiVersion: v1, kind: ConfigMap, metadata: {name: settings, uid: other}}, expect: {code: 422}}
- {manager: ci, update: {apiVersion: v1, kind: ConfigMap, metadata: {name: settings, uid: other}}, expect: {code: 409}}
- {manager: ci, patch: {apiVersion: v1, kind: ConfigMap, metadata: {name: settings, labels: {"a b": c}}}, expect: {code: 422}}
- {manager: ci, patch: {apiVersion: v1, kind: ConfigMap, metadata: {name: settings}, data: {a: 1}}, expect: {code: 422}}
- {manager: ci, update: {apiVersion: v1, kind: ConfigMap, metadata: {name: settings}, data: {a: 1}}, expect: {code: 400}}
- {manager: ci, type: json, patch: *settings, operations: [{op: remove, path: /data/none}], expect: {code: 422}}
- {manager: ci, type: json, patch: *settings, operations: [{op: replace, path: /metadata/name, value: other}], expect: {code: 400}}
- {manager: ci, apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: Capital}}, expect: {code: 422}}
- {manager: ci, apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: settings, finalizers: [bare]}}, expect: {code: 422}}
- {manager: ci, apply: {apiVersion: v1, kind: Secret, metadata: {name: settings}, data: {a: "not base64"}}, expect: {code: 500}}
- {manager: ci, apply: {apiVersion: example.com/v1, kind: Nothing, metadata: {name: a}}, expect: {code: 404}}
- {manager: ci, subresource: status, apply: {apiVersion: apps/v1, kind: Deployment, metadata: {name: none}}, expect: {code: 404}}
- {manager: ci, update: {apiVersion: v1, kind: Service, metadata: {name: put}, spec: {clusterIP: None}}, expect: {outcome: created}}
