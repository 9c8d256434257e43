# An apply by c9a85db was killed after its hand-over of .data.theirs, which the manager "other" owned.
apiVersion: v1
data:
  a: "1"
  theirs: "1"
kind: ConfigMap
metadata:
  creationTimestamp: "2026-12-31T07:23:22Z"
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
        f:absent v1: {}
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
    time: "2026-12-31T07:23:23Z"
  name: settings
  namespace: shop
  resourceVersion: "214"
  uid: 00848a85-45b6-474e-b49f-03a851646943
