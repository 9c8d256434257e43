# An apply by 8480c95 was killed after its hand-over of .data.theirs, which the manager "other" owned.
apiVersion: v1
data:
  a: "1"
  theirs: "1"
kind: ConfigMap
metadata:
  creationTimestamp: "2026-12-31T07:23:21Z"
  managedFields:
  - apiVersion: v1
    fieldsType: FieldsV1
    fieldsV1:
      f:data:
        f:a: {}
        f:theirs: {}
      f:ssa-sim/undo:
        f:Apply v1  other:
          f:data:
            f:theirs: {}
        f:added:
          f:data:
            f:theirs: {}
    manager: ci
    operation: Apply
  - apiVersion: v1
    fieldsType: FieldsV1
    fieldsV1:
      f:data:
        f:claimed: {}
    manager: other
    operation: Apply
    time: "2026-12-31T07:23:21Z"
  name: settings
  namespace: shop
  resourceVersion: "209"
  uid: b170130d-766b-41bb-af16-6bf281f4cd6c
