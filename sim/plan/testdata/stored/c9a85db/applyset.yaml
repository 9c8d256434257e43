apiVersion: ssa-sim/v1
format: 2
kind: Survey
kubernetesVersion: "1.34"
namespace: shop
notServed:
- apiVersion: admissionregistration.k8s.io/v1
  kind: MutatingAdmissionPolicy
- apiVersion: admissionregistration.k8s.io/v1
  kind: MutatingAdmissionPolicyBinding
searched:
- apiVersion: v1
  kind: Secret
  name: set
  namespace: shop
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
selected:
- labels: applyset.kubernetes.io/part-of=applyset-FzxrwoaIPTCEj0WYvvKYzh_1_3tCFpkt2KWr_V1lRL4-v1
  of:
    apiVersion: v1
    kind: ConfigMap
    namespace: shop
- labels: applyset.kubernetes.io/part-of=applyset-FzxrwoaIPTCEj0WYvvKYzh_1_3tCFpkt2KWr_V1lRL4-v1
  of:
    apiVersion: v1
    kind: Secret
    namespace: shop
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
