apiVersion: ssa-sim/v1
kind: Scenario
description: From 1.37, managedFields are ignored if one of their keys has more after its JSON value.
steps:
- manager: creator
  create:
    apiVersion: v1
    kind: ConfigMap
    metadata:
      name: padded
      managedFields:
      - {manager: other, operation: Update, apiVersion: v1, fieldsType: FieldsV1,
         fieldsV1: {"f:metadata": {"f:finalizers": {'v:"example.com/hold" 1': {}}}}}
    data: {key: value}
