apiVersion: ssa-sim/v1
kind: Scenario
description: A CRD's unknown format and deprecated version give warnings, and a number's format is not checked.
steps:
- manager: ci
  create: &crd
    apiVersion: apiextensions.k8s.io/v1
    kind: CustomResourceDefinition
    metadata: {name: relics.example.com}
    spec:
      group: example.com
      scope: Namespaced
      names: {kind: Relic, plural: relics}
      versions:
      - name: v1alpha1
        served: true
        storage: false
        deprecated: true
        subresources: &subresources {status: {}, scale: {specReplicasPath: .spec.size, statusReplicasPath: .status.size}}
        schema: &schema
          openAPIV3Schema:
            type: object
            properties:
              spec: {type: object, properties: {size: {type: integer, format: int32}, big: {type: integer, format: int32}, note: {type: string, format: prose}}}
              status: {type: object, properties: {size: {type: integer}}}
      - {name: v1, served: true, storage: true, schema: *schema, subresources: *subresources}
- manager: ci
  apply: {apiVersion: example.com/v1alpha1, kind: Relic, metadata: {name: old, finalizers: [bare]}, spec: {big: 4294967296}}
  expect: {outcome: created}
- manager: scaler
  subresource: scale
  patch: {apiVersion: example.com/v1, kind: Relic, metadata: {name: old}, spec: {replicas: 2}}
  expect: {values: {.spec.size: 2}}
- manager: controller
  subresource: status
  apply: {apiVersion: example.com/v1, kind: Relic, metadata: {name: old, labels: {a: b}}, status: {size: 1}}
  expect: {values: {.status.size: 1}, absent: [.metadata.labels]}
- manager: ci
  apply: {apiVersion: example.com/v1, kind: Relic, metadata: {name: old}}
