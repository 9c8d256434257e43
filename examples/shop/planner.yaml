# What a plan reads. It holds no verb that writes.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: planner}
rules:
- apiGroups: [""]
  resources: [namespaces]
  verbs: [get, list]
- apiGroups: [apiextensions.k8s.io]
  resources: [customresourcedefinitions]
  verbs: [get, list]
# Admission reads the rest. Without it the plan still runs, and lists it as not checked.
- apiGroups: [admissionregistration.k8s.io, storage.k8s.io, scheduling.k8s.io, node.k8s.io]
  resources: ["*"]
  verbs: [get, list]
- apiGroups: [networking.k8s.io]
  resources: [ingressclasses]
  verbs: [get, list]
# These say whether a Node fits a Pod, and whether a volume goes with its claim.
- apiGroups: [""]
  resources: [nodes, persistentvolumes]
  verbs: [get, list]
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
# Not "*", which would include pods/exec and the other subresources that a GET can reach. Add your chart's kinds.
- apiGroups: ["", apps, batch, networking.k8s.io, policy, autoscaling, rbac.authorization.k8s.io, discovery.k8s.io]
  resources:
    [configmaps, secrets, services, serviceaccounts, persistentvolumeclaims, pods, deployments, statefulsets, daemonsets,
     jobs, cronjobs, ingresses, networkpolicies, poddisruptionbudgets, horizontalpodautoscalers, roles, rolebindings,
     replicasets, controllerrevisions, endpointslices, resourcequotas, limitranges]
  verbs: [get]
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
