# Each document is requests for both servers, in a namespace of its own. "want" is part of the answer to the last.
name: LimitRanger
want: '"cpu":"500m"'
steps:
- {apiVersion: v1, kind: LimitRange, metadata: {name: l}, spec: {limits: [{type: Container, default: {cpu: 500m}, max: {cpu: 1}}]}}
- {apiVersion: v1, kind: Pod, metadata: {name: big}, spec: {containers: [{name: a, image: i, resources: {limits: {cpu: 2}}}]}}
- {apiVersion: v1, kind: Pod, metadata: {name: p}, spec: {containers: [{name: a, image: i}]}}
---
name: ResourceQuota
want: exceeded quota
steps:
- {apiVersion: v1, kind: ResourceQuota, metadata: {name: q}, spec: {hard: {count/configmaps: 1}}}
- {subresource: status, apiVersion: v1, kind: ResourceQuota, metadata: {name: q}, status: {hard: {count/configmaps: 1}, used: {count/configmaps: 0}}}
- {apiVersion: v1, kind: ConfigMap, metadata: {name: a}}
- {apiVersion: v1, kind: ConfigMap, metadata: {name: b}}
---
name: PodSecurity
want: would violate PodSecurity
labels: {pod-security.kubernetes.io/enforce: baseline, pod-security.kubernetes.io/warn: restricted}
steps:
- {apiVersion: v1, kind: Pod, metadata: {name: host}, spec: {hostNetwork: true, containers: [{name: a, image: i}]}}
- {apiVersion: v1, kind: PodTemplate, metadata: {name: t}, template: {spec: {containers: [{name: a, image: i}]}}}
---
name: DefaultStorageClass and PersistentVolumeClaimResize
want: only dynamically provisioned pvc can be resized
steps:
- {apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: fixed, annotations: {storageclass.kubernetes.io/is-default-class: "true"}}, provisioner: example.com/disk}
- {apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: c}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}
- {subresource: status, apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: c}, status: {phase: Bound}}
- {apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: c}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 2Gi}}}}
---
name: DefaultIngressClass
want: '"ingressClassName":"usual"'
steps:
- {apiVersion: networking.k8s.io/v1, kind: IngressClass, metadata: {name: usual, annotations: {ingressclass.kubernetes.io/is-default-class: "true"}}, spec: {controller: example.com/c}}
- {apiVersion: networking.k8s.io/v1, kind: Ingress, metadata: {name: i}, spec: {defaultBackend: {service: {name: s, port: {number: 80}}}}}
---
name: RuntimeClass
want: '"overhead":{"cpu":"1"}'
steps:
- {apiVersion: v1, kind: Pod, metadata: {name: early}, spec: {runtimeClassName: boxed, containers: [{name: a, image: i}]}}
- {apiVersion: node.k8s.io/v1, kind: RuntimeClass, metadata: {name: boxed}, handler: box, overhead: {podFixed: {cpu: 1}}}
- {apiVersion: v1, kind: Pod, metadata: {name: p}, spec: {runtimeClassName: boxed, containers: [{name: a, image: i}]}}
---
name: TaintNodesByCondition
want: node.kubernetes.io/not-ready
steps:
- {apiVersion: v1, kind: Node, metadata: {name: tainted}}
---
name: ValidatingAdmissionPolicy
want: at most 1 keys in admit-
steps:
- {apiVersion: v1, kind: ConfigMap, metadata: {name: limit}, data: {keys: "1"}}
- apiVersion: admissionregistration.k8s.io/v1
  kind: ValidatingAdmissionPolicy
  metadata: {name: small}
  spec:
    paramKind: {apiVersion: v1, kind: ConfigMap}
    matchConstraints: {resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [secrets]}], objectSelector: {matchLabels: {checked: "yes"}}}
    matchConditions: [{name: named, expression: "object.metadata.name != 'exempt'"}]
    variables: [{name: most, expression: int(params.data.keys)}]
    validations: [{expression: size(object.data) <= variables.most, messageExpression: "'at most ' + params.data.keys + ' keys in ' + namespaceObject.metadata.name"}]
- {apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicyBinding, metadata: {name: small}, spec: {policyName: small, validationActions: [Deny], paramRef: {name: limit, parameterNotFoundAction: Deny}}}
- {apiVersion: v1, kind: Secret, metadata: {name: exempt, labels: {checked: "yes"}}, stringData: {a: a, b: b}}
- {apiVersion: v1, kind: Secret, metadata: {name: s, labels: {checked: "yes"}}, stringData: {a: a, b: b}}
---
name: ServiceAccount, Priority and DefaultTolerationSeconds
optional: true
want: '"priority":7'
steps:
- {apiVersion: v1, kind: Pod, metadata: {name: early}, spec: {serviceAccountName: missing, containers: [{name: a, image: i}]}}
- {apiVersion: v1, kind: ServiceAccount, metadata: {name: default}, imagePullSecrets: [{name: pull}]}
- {apiVersion: v1, kind: Pod, metadata: {name: system}, spec: {priorityClassName: system-node-critical, containers: [{name: a, image: i}]}}
- {apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: seven}, value: 7, globalDefault: true}
- {apiVersion: v1, kind: Pod, metadata: {name: p}, spec: {containers: [{name: a, image: i}]}}
---
name: StorageObjectInUseProtection
optional: true
want: kubernetes.io/pvc-protection
steps:
- {apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: c}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}
