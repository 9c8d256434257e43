apiVersion: ssa-sim/v1
kind: Scenario
description: Somebody changes a label by hand, and the next Helm upgrade fails.
steps:
- name: helm install
  manager: helm
  apply: manifests/web.yaml

- name: kubectl label deployment web tier=back --overwrite
  manager: kubectl-label
  patch:
    apiVersion: apps/v1
    kind: Deployment
    metadata:
      name: web
      labels: {tier: back}

- name: helm upgrade
  manager: helm
  apply: manifests/web.yaml
  expect:
    conflicts: [{manager: kubectl-label, field: .metadata.labels.tier}]

- name: helm upgrade --force-conflicts
  manager: helm
  force: true
  apply: manifests/web.yaml
  expect:
    values: {.metadata.labels.tier: front}
    owners: {.metadata.labels.tier: [helm]}
