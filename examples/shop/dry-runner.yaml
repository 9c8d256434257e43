# What --server-dry-run needs beside planner.yaml. RBAC has no verb for a dry run, so the planner gets the verbs that
# write, and a policy refuses each of its writes that is not one.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: planner-only-dry-runs}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
    - {apiGroups: ["*"], apiVersions: ["*"], operations: ["*"], resources: ["*/*"]}
  matchConditions:
  - {name: is-planner, expression: "request.userInfo.username == 'system:serviceaccount:shop:planner'"}
  validations:
  - {expression: "has(request.dryRun) && request.dryRun", message: the planner may only make dry runs, reason: Forbidden}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: planner-only-dry-runs}
spec: {policyName: planner-only-dry-runs, validationActions: [Deny]}
---
# Add your chart's kinds by name. Never use "*", and never add admissionregistration.k8s.io: no policy guards that group.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: dry-runner, namespace: shop}
rules:
- apiGroups: ["", apps, autoscaling, batch, networking.k8s.io, policy]
  resources:
    [configmaps, cronjobs, daemonsets, deployments, horizontalpodautoscalers, ingresses, jobs, networkpolicies,
     persistentvolumeclaims, poddisruptionbudgets, pods, secrets, serviceaccounts, services, statefulsets]
  verbs: [create, update, patch, delete]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: dry-runner, namespace: shop}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: dry-runner}
subjects: [{kind: ServiceAccount, name: planner, namespace: shop}]
