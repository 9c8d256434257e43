apiVersion: ssa-sim/v1
kind: Scenario
description: Two managers fight over a Deployment, until one of them unsets a field and owns its absence.
steps:
- name: The platform team installs the app.
  manager: platform
  apply: manifests/web.yaml

- name: A debugging tool pins it to one node.
  manager: debugger
  apply: &pinned
    apiVersion: apps/v1
    kind: Deployment
    metadata: {name: web}
    spec: {template: {spec: {nodeName: node-7}}}

- name: Applying the manifest again does not help. It does not mention the field, so it has no say.
  manager: platform
  apply: manifests/web.yaml
  expect: {outcome: unchanged}

- name: A marker says that the field must not be set. The debugger disagrees.
  manager: platform
  apply: &unpinned
    apiVersion: apps/v1
    kind: Deployment
    metadata:
      name: web
      labels: {tier: front}
    spec:
      selector:
        matchLabels: {app: web}
      template:
        metadata:
          labels: {app: web}
        spec:
          unset_k8s_io__nodeName: true
          containers:
          - {name: app, image: "web:1.0"}
  expect:
    conflicts: [{manager: debugger, field: .spec.template.spec.nodeName}]

- name: The platform team insists.
  manager: platform
  force: true
  apply: *unpinned
  expect:
    absent: [.spec.template.spec.nodeName]
    owners: {.spec.template.spec.nodeName: [platform]}

- name: Now the absence has an owner, and it is the debugger that conflicts.
  manager: debugger
  apply: *pinned
  expect:
    conflicts: [{manager: platform, field: .spec.template.spec.nodeName}]
