apiVersion: ssa-sim/v1
kind: Scenario
description: An update that only adds an empty list within an atomic list takes that list, although nothing is stored.
steps:
- manager: installer
  apply: {apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: reader}, rules: [{apiGroups: [""], resources: [pods], verbs: [get]}]}
- manager: editor
  update: {apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: reader}, rules: [{apiGroups: [""], resources: [pods], verbs: [get], resourceNames: []}]}
  expect: {outcome: configured, owners: {.rules: [editor]}, absent: [".rules[0].resourceNames"]}
