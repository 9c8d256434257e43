# What a plan reads. It holds no verb that writes. It has list and not get, since get on "*" would include pods/exec and
# the other subresources that a GET can reach. A plan that may not get an object lists it by its name.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: planner}
rules:
- apiGroups: [apiextensions.k8s.io]
  resources: [customresourcedefinitions]
  verbs: [get, list]
# Admission reads these, and charts have them. Add the cluster-scoped custom resources of yours.
- apiGroups:
    [admissionregistration.k8s.io, apiregistration.k8s.io, node.k8s.io, rbac.authorization.k8s.io, scheduling.k8s.io,
     storage.k8s.io]
  resources: ["*"]
  verbs: [list]
- apiGroups: [networking.k8s.io]
  resources: [ingressclasses, servicecidrs]
  verbs: [list]
# These say whether a Node fits a Pod, whether a volume goes with its claim, whether a node port is taken, and whether a
# webhook can be reached.
- apiGroups: ["", discovery.k8s.io]
  resources: [namespaces, nodes, persistentvolumes, services, endpointslices]
  verbs: [list]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: planner}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: planner}
subjects: [{kind: ServiceAccount, name: planner, namespace: shop}]
---
# All that is in the release's namespace. That includes Secrets, in which Helm keeps its records.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: planner, namespace: shop}
rules:
- apiGroups: ["*"]
  resources: ["*"]
  verbs: [list]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: planner, namespace: shop}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: planner}
subjects: [{kind: ServiceAccount, name: planner, namespace: shop}]
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: planner, namespace: shop}
