# The ConfigMap after the second step of conflict.yaml, as kubectl get -o yaml --show-managed-fields prints it.
apiVersion: v1
kind: ConfigMap
metadata:
  name: settings
  namespace: default
  managedFields:
  - manager: ci
    operation: Apply
    apiVersion: v1
    time: "2026-01-05T10:00:00Z"
    fieldsType: FieldsV1
    fieldsV1: {"f:data": {"f:size": {}}}
  - manager: kubectl-edit
    operation: Update
    apiVersion: v1
    time: "2026-01-06T03:12:00Z"
    fieldsType: FieldsV1
    fieldsV1: {"f:data": {"f:color": {}, "f:debug": {}}}
data: {color: red, debug: "on", size: large}
