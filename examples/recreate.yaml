apiVersion: ssa-sim/v1
kind: Scenario
description: A Deployment cannot switch to Recreate while the rollingUpdate that the server filled in stays.
steps:
- manager: helm
  apply: manifests/web.yaml

- name: Nobody owns the default, so no apply prunes it.
  manager: operator
  apply:
    apiVersion: apps/v1
    kind: Deployment
    metadata: {name: web}
    spec:
      strategy: {type: Recreate}
  expect: {outcome: rejected, code: 422}

- name: A marker removes it in the same request.
  manager: operator
  apply:
    apiVersion: apps/v1
    kind: Deployment
    metadata: {name: web}
    spec:
      strategy:
        type: Recreate
        rollingUpdate: {k8s_io__value: unset}
  expect:
    values: {.spec.strategy: {type: Recreate}}
