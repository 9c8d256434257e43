apiVersion: ssa-sim/v1
helmRelease: shop
kind: Survey
kubernetesVersion: "1.34"
namespace: shop
redacted: true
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
  password: eyJyZWRhY3RlZCI6dHJ1ZX0=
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
  release: SDRzSUFBQUFBQUFBLzR5UVQwdjBRQXlINysrbkdISnU0UzJDaDRDbjlhQUxYbGJ3VHhtUTRLVHQ0RXhtYUdLWHN1eDNsMFhXZ3loNERubWVoOThCaERJRGdrNmxRZ01MenhxTEFIWU5SQmtLNEFIVXlONFZFQUxYVkZZT2NHd2drOFNCMVFDQmFuejRmRU8zZEY3ZW9nUjA5L3c2czNuSmJCVElDTDA0ZDVLaFMyV000a1Z0ampKZW4yK1ZWUGRsRHVoNDNhNzk0MjU2dnRpbGZuTjdHVzYyWGYvMC84cEwyN1pldnZ1KzZMa0VScWVwN004Um15SkRITytvL3RpaGJCWmwxRis0ZjBFa3BvWFZDelJBdGFiMUpiTk5KWndHVllManY0OEFBQUQvL3pOQkVwUmdBUUFB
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
