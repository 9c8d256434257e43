apiVersion: ssa-sim/v1
kind: Scenario
description: |
  A MutatingAdmissionPolicy can set fields with an apply configuration, but cannot remove one.
  Here it can, with markers. No real cluster does this: it compiles the expression, and its merge refuses the result.
kubernetesVersion: "1.36"
steps:
- name: a policy that takes Pods off the host's network, and drops a variable
  manager: admin
  apply:
    apiVersion: admissionregistration.k8s.io/v1
    kind: MutatingAdmissionPolicy
    metadata: {name: harden}
    spec:
      matchConstraints: {resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods]}]}
      reinvocationPolicy: Never
      mutations:
      - patchType: ApplyConfiguration
        applyConfiguration:
          expression: |
            Object{spec: Object.spec{
              unset_k8s_io__hostNetwork: true,
              containers: object.spec.containers.map(c, Object.spec.containers{
                name: c.name,
                env: [Object.spec.containers.env{name: "DEBUG", unset_k8s_io: true}]
              })
            }}
- manager: admin
  apply: {apiVersion: admissionregistration.k8s.io/v1, kind: MutatingAdmissionPolicyBinding, metadata: {name: harden}, spec: {policyName: harden}}
- name: the policy acts on the very next request
  manager: ci
  apply:
    apiVersion: v1
    kind: Pod
    metadata: {name: web}
    spec: {hostNetwork: true, containers: [{name: app, image: "app:1", env: [{name: DEBUG, value: "1"}, {name: REGION, value: eu}]}]}
  expect:
    absent: [.spec.hostNetwork, '.spec.containers[name="app"].env[name="DEBUG"]']
    owners: {.spec.hostNetwork: [ci]} # A policy leaves managedFields as they are.
