apiVersion: ssa-sim/v1
kind: Scenario
description: A repeated key is refused, warned of or ignored, and otherwise the last one counts.
steps:
- manager: ci
  create: {apiVersion: v1, kind: ConfigMap, metadata: {name: twice}, data: {a: one, a: two}}
  expect: {code: 400, error: 'duplicate field "data.a"'}
- manager: ci
  fieldValidation: Warn
  create: {apiVersion: v1, kind: ConfigMap, metadata: {name: twice}, data: {a: one, a: two}, extra: 1}
  expect: {values: {.data.a: two}}
- manager: ci
  patch: {apiVersion: v1, kind: ConfigMap, metadata: {name: twice}, data: {b: one, b: two}}
  expect: {code: 422}
- manager: ci
  type: strategic
  fieldValidation: Warn
  patch: {apiVersion: v1, kind: ConfigMap, metadata: {name: twice}, data: {b: one, b: two}}
  expect: {values: {.data.b: two}}
- manager: ci
  apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: twice}, data: {c: one, c: two}}
  expect: {code: 400, error: 'key "c" already set in map'}
- manager: ci
  fieldValidation: Warn
  apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: twice}, data: {c: one, c: two}}
  expect: {values: {.data.c: two}}
- manager: ci
  fieldValidation: Ignore
  apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: twice}, data: {c: one, c: three}}
  expect: {values: {.data.c: three}}
