apiVersion: ssa-sim/v1
helmRelease: shop
kind: Survey
kubernetesVersion: "1.34"
namespace: shop
searched:
- apiVersion: admissionregistration.k8s.io/v1
  kind: ValidatingAdmissionPolicy
- apiVersion: admissionregistration.k8s.io/v1
  kind: ValidatingAdmissionPolicyBinding
- apiVersion: admissionregistration.k8s.io/v1
  kind: MutatingAdmissionPolicy
- apiVersion: admissionregistration.k8s.io/v1
  kind: MutatingAdmissionPolicyBinding
- apiVersion: admissionregistration.k8s.io/v1
  kind: ValidatingWebhookConfiguration
- apiVersion: admissionregistration.k8s.io/v1
  kind: MutatingWebhookConfiguration
- apiVersion: v1
  kind: Secret
  name: login
  namespace: shop
- apiVersion: v1
  kind: Namespace
  name: shop
- apiVersion: v1
  kind: ResourceQuota
  namespace: shop
- apiVersion: v1
  kind: ConfigMap
  name: settings
  namespace: shop
- apiVersion: v1
  kind: ConfigMap
  name: leaves
  namespace: shop
---
apiVersion: v1
kind: ConfigMap
metadata:
  annotations:
    meta.helm.sh/release-name: shop
    meta.helm.sh/release-namespace: shop
  creationTimestamp: "2026-12-31T07:23:18Z"
  labels:
    app.kubernetes.io/managed-by: Helm
  managedFields:
  - apiVersion: v1
    fieldsType: FieldsV1
    fieldsV1:
      f:metadata:
        f:annotations:
          f:meta.helm.sh/release-name: {}
          f:meta.helm.sh/release-namespace: {}
        f:labels:
          f:app.kubernetes.io/managed-by: {}
    manager: helm
    operation: Apply
    time: "2026-12-31T07:23:18Z"
  name: leaves
  namespace: shop
  resourceVersion: "201"
  uid: 74d07614-5576-4b09-8a13-53212cf03f69
---
apiVersion: v1
data:
  mode: slow
kind: ConfigMap
metadata:
  annotations:
    meta.helm.sh/release-name: shop
    meta.helm.sh/release-namespace: shop
  creationTimestamp: "2026-12-31T07:23:18Z"
  labels:
    app.kubernetes.io/managed-by: Helm
  managedFields:
  - apiVersion: v1
    fieldsType: FieldsV1
    fieldsV1:
      f:data:
        f:mode: {}
      f:metadata:
        f:annotations:
          f:meta.helm.sh/release-name: {}
          f:meta.helm.sh/release-namespace: {}
        f:labels:
          f:app.kubernetes.io/managed-by: {}
    manager: helm
    operation: Apply
    time: "2026-12-31T07:23:18Z"
  name: settings
  namespace: shop
  resourceVersion: "202"
  uid: 8ba68eac-0c31-4c42-83cc-7d911cee2c2d
---
apiVersion: v1
kind: Namespace
metadata:
  creationTimestamp: "2026-12-31T07:23:18Z"
  labels:
    kubernetes.io/metadata.name: shop
    name: shop
  managedFields:
  - apiVersion: v1
    fieldsType: FieldsV1
    fieldsV1:
      f:metadata:
        f:labels:
          f:name: {}
      f:spec: {}
    manager: helm
    operation: Apply
    time: "2026-12-31T07:23:18Z"
  name: shop
  resourceVersion: "198"
  uid: 1748ff8c-17a5-4efa-8e18-f64d64c89a16
spec:
  finalizers:
  - kubernetes
status:
  phase: Active
---
apiVersion: v1
data:
  password: ZXhhbXBsZQ==
kind: Secret
metadata:
  annotations:
    meta.helm.sh/release-name: shop
    meta.helm.sh/release-namespace: shop
  creationTimestamp: "2026-12-31T07:23:18Z"
  labels:
    app.kubernetes.io/managed-by: Helm
  managedFields:
  - apiVersion: v1
    fieldsType: FieldsV1
    fieldsV1:
      f:metadata:
        f:annotations:
          f:meta.helm.sh/release-name: {}
          f:meta.helm.sh/release-namespace: {}
        f:labels:
          f:app.kubernetes.io/managed-by: {}
      f:stringData:
        f:password: {}
    manager: helm
    operation: Apply
    time: "2026-12-31T07:23:18Z"
  name: login
  namespace: shop
  resourceVersion: "200"
  uid: a26059c3-03a2-4568-bb1b-7fdbf06bbbbd
type: Opaque
---
apiVersion: v1
data:
  release: SDRzSUFBQUFBQUFDLzdTVWJXL2FPaHpGdjByMHYyOERkUUlFOEx0YldoN1VlNWxLS1ExWnBzcEpUSkxpSjhVbVFDdSsrMlM2UWF0Vm1xWnRrbDhrSjhvNUovSHY3eGNRaEZQQW9BdXB3SVZTckNUZ0YxaVZsVGFQR1ZWTTdta0dHSHprQnczUGI3UzhPZXBpdjRXOVhqUHdlKzEyM3d1Q0NGeGc1QmRmeUtoT3ExS1pVZ3JBTUJIYUVNYWNWSExGcUtIZ2dqYkViRFJnT0xrZVhFZ0xVaG5ia0ZORE1tS0l2WDcvRFRXdDlLdXAxMFJOQkM0UVZTNU9ZdTFiSHliVE5XQ3hZY3dGUTdsaXhGQU4rUFBKN0NSZUVNYWFlOEtaN1h3TWhHVjRxUlo4c1U5OVZpZFBNcytlcm0rSXp6YlJsY3p2L2NWVHloZG93RDJXalliclpUZ3JQcFdYM1lRUFRUU1hlVExxQy9MUTZRL0VGS1djYlNJMEs3TFJkVEFabSsweW5ENW5mbjl2ZmFLd0tKTHdVa2NodXZudkRwa0JIMjdKSW1LcG1LckVid2VUOFhJMzRFWWwvRGFZWEUvcmhFY3FRbDZSL3F0TUZNNkthRFJFeTduTXFkOHBrb2Y3WURLZXNtdzhVd25QbmxlMzZ0enJvYisydlZKL1YyZXRQNVExMnJGbEdMRzBoVzdBQlM0elV4NS82a2RRZFB4dTErKzEybDRFaHk4dTFJUnQ3RTY4Ym8xT0M4ckorN3V6SFVMSWF4elhIQ0Y4WEphc1Zjbk9EajhMOTlwZDFPdEVsZ2xPUkxtaTJnQ0dScU1SaTMrY083bXBVb29kUzliRmowVEU0a3dXZG1vdkZ1dFNaTmk1bzJsRlRTeStNNHFkRjBzVmRwak1TM0dJaFRaVktmS3IxMGVLYUwyVlZZWWR1aU9XL2tNc2ZpOS9JTVdxelA4bjZvTUttaHBUaWx3Zll2Rk41ekt6T3BQYnZ4ck1LS21walkzRjJ5SDEzT1BFYVVYU056Tk1sR0w3UjA1TkllMWhvaldCdzljQUFBRC8vK0tQTDUyc0JBQUE=
kind: Secret
metadata:
  creationTimestamp: "2026-12-31T07:23:18Z"
  labels:
    modifiedAt: "1798701798"
    name: shop
    owner: helm
    status: deployed
    version: "1"
  managedFields:
  - apiVersion: v1
    fieldsType: FieldsV1
    fieldsV1:
      f:data:
        .: {}
        f:release: {}
      f:metadata:
        f:labels:
          .: {}
          f:modifiedAt: {}
          f:name: {}
          f:owner: {}
          f:status: {}
          f:version: {}
      f:type: {}
    manager: Helm
    operation: Update
    time: "2026-12-31T07:23:18Z"
  name: sh.helm.release.v1.shop.v1
  namespace: shop
  resourceVersion: "203"
  uid: 955a46a1-b001-41c8-8c6f-fdd0a4e4c2a9
type: helm.sh/release.v1
