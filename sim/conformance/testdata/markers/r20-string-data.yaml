apiVersion: ssa-sim/v1
kind: Scenario
description: In a Secret, stringData and data name the same keys.
steps:
- manager: helm
  apply: {apiVersion: v1, kind: Secret, metadata: {name: login}, stringData: {password: example}}
- manager: ci
  apply: {apiVersion: v1, kind: Secret, metadata: {name: login}, stringData: {user: u, token: t}}
- name: a marker in stringData removes the key of data
  manager: ci
  apply: {apiVersion: v1, kind: Secret, metadata: {name: login}, stringData: {user: u, token: {k8s_io__value: unset}}}
  expect: {absent: [.data.token], owners: {.data.token: [ci], .stringData.token: [ci]}}
- name: a marker in data conflicts with whoever wrote through stringData
  manager: security
  apply: &unset {apiVersion: v1, kind: Secret, metadata: {name: login}, data: {unset_k8s_io__password: true}}
  expect: {conflicts: [{manager: helm, field: .data.password}]}
- name: so does one for all of data
  manager: security
  apply: {apiVersion: v1, kind: Secret, metadata: {name: login}, unset_k8s_io__data: true}
  expect: {conflicts: [{manager: helm, field: .data}, {manager: ci, field: .data}]}
- manager: security
  force: true
  apply: *unset
  expect: {absent: [.data.password], values: {.data.user: dQ==}, owners: {.data.password: [security], .stringData.password: [security]}}
- name: a key cannot be set one way and unset the other
  manager: ci
  apply: {apiVersion: v1, kind: Secret, metadata: {name: login}, stringData: {user: u}, data: {unset_k8s_io__user: true}}
  expect: {code: 400}
- manager: ci
  apply: {apiVersion: v1, kind: Secret, metadata: {name: login}, stringData: {unset_k8s_io__user: true}, data: {user: dQ==}}
  expect: {code: 400}
