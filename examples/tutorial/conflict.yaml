apiVersion: ssa-sim/v1
kind: Scenario
steps:
- manager: ci
  apply: &manifest
    apiVersion: v1
    kind: ConfigMap
    metadata: {name: settings}
    data: {color: blue, size: large}
- manager: kubectl-edit
  patch:
    apiVersion: v1
    kind: ConfigMap
    metadata: {name: settings}
    data: {color: red, debug: "on"}
- manager: ci
  apply: *manifest
  expect: {outcome: conflict}
