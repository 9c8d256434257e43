apiVersion: ssa-sim/v1
kind: Scenario
objects: [live.yaml]
steps:
- manager: ci
  apply: marked.yaml
  force: true
- manager: debugger
  apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: settings}, data: {debug: "on"}}
  expect: {outcome: conflict}
