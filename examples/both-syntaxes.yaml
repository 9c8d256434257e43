apiVersion: ssa-sim/v1
kind: Scenario
description: The value syntax and the prefix syntax mean the same, for a map key and for a set member.
steps:
- manager: installer
  create:
    apiVersion: v1
    kind: ConfigMap
    metadata: {name: settings, finalizers: [example.com/hold, example.com/backup]}
    data: {mode: fast, debug: "on"}

- name: The value syntax puts a marker where the value would be.
  manager: security
  force: true
  apply:
    apiVersion: v1
    kind: ConfigMap
    metadata:
      name: settings
      finalizers: [{value: example.com/hold, k8s_io__value: unset}]
    data:
      debug: {k8s_io__value: unset}
  expect:
    values: {.data: {mode: fast}, .metadata.finalizers: [example.com/backup]}

- name: The prefix syntax puts one beside it. Managers who agree on an absence share it.
  manager: platform
  apply:
    apiVersion: v1
    kind: ConfigMap
    metadata:
      name: settings
      finalizers: [{value: example.com/hold, unset_k8s_io: true}]
    data:
      unset_k8s_io__debug: "true"
  expect:
    owners: {.data.debug: [security, platform]}
