# One manifest of every kind that a server stores, for the tests to mutate.
apiVersion: v1
kind: Pod
metadata: {name: subject, labels: {app: a}}
spec:
  serviceAccountName: runner
  hostAliases: [{ip: 10.1.1.1, hostnames: [db]}]
  imagePullSecrets: [{name: pull}]
  tolerations: [{key: gpu, operator: Exists}]
  topologySpreadConstraints: [{maxSkew: 1, topologyKey: zone, whenUnsatisfiable: DoNotSchedule, labelSelector: {}, matchLabelKeys: [app]}]
  affinity:
    nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [{matchExpressions: [{key: os, operator: Exists}]}]}}
    podAntiAffinity: {preferredDuringSchedulingIgnoredDuringExecution: [{weight: 1, podAffinityTerm: {topologyKey: zone, labelSelector: {}, matchLabelKeys: [app]}}]}
  securityContext: {seccompProfile: {type: RuntimeDefault}}
  initContainers:
  - {name: init, image: "busybox@sha256:0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef", restartPolicy: Always, resources: {limits: {cpu: "0.1", memory: 1Mi}}}
  containers:
  - name: app
    image: example.com:5000/team/app
    ports: [{containerPort: 80, name: http}]
    env:
    - {name: A, value: a}
    - {name: B, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
    - {name: C, valueFrom: {resourceFieldRef: {resource: limits.cpu}}}
    - {name: D, valueFrom: {secretKeyRef: {name: s, key: k}}}
    envFrom: [{configMapRef: {name: c}}]
    resources: {limits: {cpu: 1.0001, memory: 1024Mi}}
    livenessProbe: {httpGet: {port: http}}
    readinessProbe: {grpc: {port: 81}}
    startupProbe: {exec: {command: ["true"]}}
    lifecycle: {preStop: {httpGet: {port: 80}}}
    volumeMounts: [{name: bare, mountPath: /a}]
  volumes:
  - {name: bare}
  - {name: secret, secret: {secretName: s, items: [{key: k, path: p}]}}
  - {name: config, configMap: {name: c}}
  - {name: host, hostPath: {path: /x}}
  - {name: down, downwardAPI: {items: [{path: p, fieldRef: {fieldPath: metadata.labels}}]}}
  - {name: all, projected: {sources: [{serviceAccountToken: {path: t}}, {configMap: {name: c}}]}}
  - {name: temp, ephemeral: {volumeClaimTemplate: {spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}}}
  - {name: azure, azureDisk: {diskName: d, diskURI: "https://a.example/d"}}
  - {name: rbd, rbd: {monitors: [m], image: i}}
  - {name: scale, scaleIO: {gateway: g, system: s, volumeName: v, secretRef: {name: s}}}
  - {name: iscsi, iscsi: {targetPortal: "1.1.1.1:1", iqn: "iqn.2001-04.com.example:a", lun: 0}}
---
apiVersion: v1
kind: List
items:
- apiVersion: v1
  kind: Pod
  metadata: {name: sized}
  spec:
    hostNetwork: true
    resources: {limits: {cpu: 2, memory: 1Gi}}
    schedulingGates: [{name: wait}]
    containers: [{name: app, image: "app:latest", ports: [{containerPort: 80}], resources: {requests: {cpu: 1}}}]
- {apiVersion: v1, kind: PodTemplate, metadata: {name: subject}, template: &template {metadata: {labels: {app: a}}, spec: {containers: [{name: app, image: "app:1"}]}}}
- {apiVersion: v1, kind: ReplicationController, metadata: {name: subject}, spec: {template: *template}}
- {apiVersion: apps/v1, kind: Deployment, metadata: {name: subject}, spec: {selector: &selector {matchLabels: {app: a}}, template: *template, strategy: {rollingUpdate: {maxSurge: 1}}}}
- {apiVersion: apps/v1, kind: ReplicaSet, metadata: {name: subject}, spec: {selector: *selector, template: *template}}
- {apiVersion: apps/v1, kind: DaemonSet, metadata: {name: subject}, spec: {selector: *selector, template: *template, updateStrategy: {type: RollingUpdate}}}
- apiVersion: apps/v1
  kind: StatefulSet
  metadata: {name: subject}
  spec:
    selector: *selector
    template: *template
    updateStrategy: {type: RollingUpdate}
    volumeClaimTemplates: [{metadata: {name: data}, spec: &claim {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}]
- {apiVersion: apps/v1, kind: ControllerRevision, metadata: {name: subject}, revision: 1, data: {spec: {a: 1}}}
- apiVersion: batch/v1
  kind: Job
  metadata: {name: subject}
  spec: &job
    podFailurePolicy: {rules: [{action: Ignore, onPodConditions: [{type: DisruptionTarget}]}]}
    template: {metadata: {labels: {app: a}}, spec: {restartPolicy: Never, containers: [{name: app, image: "app:1"}]}}
- {apiVersion: batch/v1, kind: CronJob, metadata: {name: subject}, spec: {schedule: "0 * * * *", jobTemplate: {spec: *job}}}
- {apiVersion: v1, kind: ConfigMap, metadata: {name: subject, finalizers: [example.com/a]}, data: {a: b}, binaryData: {c: ZA==}}
- {apiVersion: v1, kind: Secret, metadata: {name: subject}, data: {a: Yg==}, stringData: {c: d}}
- {apiVersion: v1, kind: ServiceAccount, metadata: {name: subject}, secrets: [{name: s}], imagePullSecrets: [{name: p}]}
- {apiVersion: v1, kind: Namespace, metadata: {name: subject}, spec: {finalizers: [example.com/a]}}
- {apiVersion: v1, kind: Node, metadata: {name: subject}, spec: {podCIDR: 10.1.0.0/24, taints: [{key: a, effect: NoSchedule}]}, status: {capacity: {cpu: 2}}}
- {apiVersion: v1, kind: Service, metadata: {name: subject}, spec: {selector: {app: a}, ports: [{port: 80}], sessionAffinity: ClientIP}}
- {apiVersion: v1, kind: Service, metadata: {name: headless}, spec: {clusterIP: None, selector: {app: a}, ports: [{port: 80, targetPort: http}]}}
- {apiVersion: v1, kind: Service, metadata: {name: alias}, spec: {type: ExternalName, externalName: a.example}}
- apiVersion: v1
  kind: Service
  metadata: {name: balanced}
  spec: {type: LoadBalancer, externalTrafficPolicy: Local, ports: [{name: a, port: 53}, {name: b, port: 53, protocol: UDP}]}
- {apiVersion: v1, kind: Endpoints, metadata: {name: subject}, subsets: [{addresses: [{ip: 10.1.1.1}], ports: [{port: 80}]}]}
- {apiVersion: v1, kind: Event, metadata: {name: subject}, involvedObject: {kind: Pod, name: a, namespace: default}, reason: Started, message: up}
- apiVersion: events.k8s.io/v1
  kind: Event
  metadata: {name: modern}
  eventTime: "2026-01-02T03:04:05.000000Z"
  reportingController: example.com/a
  reportingInstance: a
  action: Start
  reason: Started
  type: Normal
  regarding: {kind: Pod, name: a, namespace: default}
- {apiVersion: v1, kind: LimitRange, metadata: {name: subject, namespace: limited}, spec: {limits: [{type: Container, max: {cpu: 2}, min: {memory: 1Mi}}]}}
- {apiVersion: v1, kind: ResourceQuota, metadata: {name: subject, namespace: limited}, spec: {hard: {cpu: "0.5"}, scopes: [Terminating]}}
- {apiVersion: v1, kind: PersistentVolume, metadata: {name: subject}, spec: {capacity: {storage: 1Gi}, accessModes: [ReadWriteOnce], hostPath: {path: /a}}}
- apiVersion: v1
  kind: PersistentVolumeClaim
  metadata: {name: subject}
  spec: {<<: *claim, dataSource: {kind: PersistentVolumeClaim, name: other}}
- {apiVersion: autoscaling/v1, kind: HorizontalPodAutoscaler, metadata: {name: subject}, spec: {maxReplicas: 3, scaleTargetRef: &target {apiVersion: apps/v1, kind: Deployment, name: a}}}
- apiVersion: autoscaling/v2
  kind: HorizontalPodAutoscaler
  metadata: {name: subject}
  spec:
    maxReplicas: 3
    scaleTargetRef: *target
    behavior: {scaleDown: {stabilizationWindowSeconds: 60}}
    metrics:
    - {type: Resource, resource: {name: memory, target: {type: AverageValue, averageValue: 1Gi}}}
    - {type: External, external: {metric: {name: queue}, target: {type: Value, value: 10}}}
- {apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: subject}, spec: {minAvailable: 1, selector: *selector}}
- {apiVersion: coordination.k8s.io/v1, kind: Lease, metadata: {name: subject}, spec: {holderIdentity: a}}
- {apiVersion: discovery.k8s.io/v1, kind: EndpointSlice, metadata: {name: subject}, addressType: IPv4, endpoints: [{addresses: [10.1.1.1]}], ports: [{port: 80}]}
- apiVersion: networking.k8s.io/v1
  kind: Ingress
  metadata: {name: subject}
  spec: {tls: [{secretName: t}], rules: [{http: {paths: [{path: /, pathType: Prefix, backend: {service: {name: a, port: {number: 80}}}}]}}]}
- {apiVersion: networking.k8s.io/v1, kind: IngressClass, metadata: {name: subject}, spec: {controller: example.com/a, parameters: {kind: A, name: a}}}
- {apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, metadata: {name: subject}, spec: {ingress: [{from: [{podSelector: {}}]}], egress: [{ports: [{port: 53}]}]}}
- {apiVersion: networking.k8s.io/v1, kind: IPAddress, metadata: {name: 10.9.0.1}, spec: {parentRef: {resource: pods, name: a}}}
- {apiVersion: networking.k8s.io/v1, kind: ServiceCIDR, metadata: {name: subject}, spec: {cidrs: [10.0.200.0/24]}}
- {apiVersion: node.k8s.io/v1, kind: RuntimeClass, metadata: {name: subject}, handler: runc, overhead: {podFixed: {cpu: "0.0001"}}}
- {apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: subject}, value: 5}
- {apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: subject}, rules: &rules [{apiGroups: [""], resources: [pods], verbs: [get]}]}
- {apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: subject}, rules: *rules}
- {apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: subject}, roleRef: {kind: Role, name: a}, subjects: [{kind: User, name: a}, {kind: ServiceAccount, name: a}]}
- {apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRoleBinding, metadata: {name: subject}, roleRef: {kind: ClusterRole, name: a}, subjects: [{kind: Group, name: a}]}
- {apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: subject}, provisioner: example.com/a, parameters: {a: b}}
- {apiVersion: storage.k8s.io/v1, kind: CSIDriver, metadata: {name: subject}, spec: {podInfoOnMount: true}}
- {apiVersion: storage.k8s.io/v1, kind: CSINode, metadata: {name: subject}, spec: {drivers: [{name: a.example, nodeID: a}]}}
- {apiVersion: storage.k8s.io/v1, kind: CSIStorageCapacity, metadata: {name: subject}, storageClassName: a, capacity: 1Gi}
- {apiVersion: storage.k8s.io/v1, kind: VolumeAttachment, metadata: {name: subject}, spec: {attacher: a.example, nodeName: a, source: {persistentVolumeName: a}}}
- {apiVersion: storage.k8s.io/v1, kind: VolumeAttributesClass, metadata: {name: subject}, driverName: a.example, parameters: {a: b}}
# Nothing here can be called: the webhooks and the policy match a group that does not exist, and the services do not either.
- apiVersion: admissionregistration.k8s.io/v1
  kind: ValidatingWebhookConfiguration
  metadata: {name: subject}
  webhooks: &webhooks
  - name: a.example.com
    sideEffects: None
    admissionReviewVersions: [v1]
    clientConfig: {service: {name: absent, namespace: absent}}
    rules: &nothing [{operations: [CREATE], apiGroups: [absent.example], apiVersions: [v9], resources: [absents]}]
- {apiVersion: admissionregistration.k8s.io/v1, kind: MutatingWebhookConfiguration, metadata: {name: subject}, webhooks: *webhooks}
- apiVersion: admissionregistration.k8s.io/v1
  kind: ValidatingAdmissionPolicy
  metadata: {name: subject}
  spec: {matchConstraints: {resourceRules: *nothing}, validations: [{expression: "true"}]}
- apiVersion: admissionregistration.k8s.io/v1
  kind: ValidatingAdmissionPolicyBinding
  metadata: {name: subject}
  spec: {policyName: absent, validationActions: [Audit], matchResources: {}}
- apiVersion: flowcontrol.apiserver.k8s.io/v1
  kind: FlowSchema
  metadata: {name: subject}
  spec:
    priorityLevelConfiguration: {name: catch-all}
    rules: [{subjects: [{kind: User, user: {name: absent}}], nonResourceRules: [{verbs: [get], nonResourceURLs: [/absent]}]}]
- apiVersion: flowcontrol.apiserver.k8s.io/v1
  kind: PriorityLevelConfiguration
  metadata: {name: subject}
  spec: {type: Limited, limited: {limitResponse: {type: Queue, queuing: {}}}}
- {apiVersion: resource.k8s.io/v1, kind: DeviceClass, metadata: {name: subject}, spec: {selectors: [{cel: {expression: "true"}}]}}
- apiVersion: resource.k8s.io/v1
  kind: ResourceClaim
  metadata: {name: subject}
  spec: &devices {devices: {requests: [{name: a, exactly: {deviceClassName: a}}, {name: b, firstAvailable: [{name: c, deviceClassName: a}]}]}}
- {apiVersion: resource.k8s.io/v1, kind: ResourceClaimTemplate, metadata: {name: subject}, spec: {spec: *devices}}
- apiVersion: resource.k8s.io/v1
  kind: ResourceSlice
  metadata: {name: subject}
  spec: {driver: a.example, nodeName: a, pool: {name: a, generation: 1, resourceSliceCount: 1}, devices: [{name: a}]}
- apiVersion: apiregistration.k8s.io/v1
  kind: APIService
  metadata: {name: v1.absent.example}
  spec: {group: absent.example, version: v1, groupPriorityMinimum: 100, versionPriority: 10}
- apiVersion: certificates.k8s.io/v1
  kind: CertificateSigningRequest
  metadata: {name: subject}
  spec:
    signerName: example.com/a
    usages: [client auth]
    request: LS0tLS1CRUdJTiBDRVJUSUZJQ0FURSBSRVFVRVNULS0tLS0KTUlHUk1FVUNBUUF3RWpFUU1BNEdBMVVFQXd3SGMzVmlhbVZqZERBcU1BVUdBeXRsY0FNaEFQdWJWQmtoa0sreApLOFZmc0Ezbko4NEVmNXJ4Zy80TmZHMnE4NHpZcG9MdW9BQXdCUVlESzJWd0EwRUFsUDNWOFRGWUVBUnF6bjFKCjRhSUlJOGFaSGZIMVovQ2psMCtkMndRYnBsNFIwRk9yL1VtR3ZYWmlORVNLeSt1RG81cHhjUXljdGdWeHNBSVIKWmJKc0FBPT0KLS0tLS1FTkQgQ0VSVElGSUNBVEUgUkVRVUVTVC0tLS0tCg==
# These came after 1.34.
- apiVersion: admissionregistration.k8s.io/v1
  kind: MutatingAdmissionPolicy
  metadata: {name: subject}
  spec:
    reinvocationPolicy: Never
    matchConstraints: {resourceRules: [{apiGroups: [absent.example], apiVersions: [v1], operations: [CREATE], resources: [things]}]}
    mutations: [{patchType: ApplyConfiguration, applyConfiguration: {expression: "Object{}"}}]
- apiVersion: admissionregistration.k8s.io/v1
  kind: MutatingAdmissionPolicyBinding
  metadata: {name: subject}
  spec: {policyName: absent}
- apiVersion: certificates.k8s.io/v1
  kind: ClusterTrustBundle
  metadata: {name: subject}
  spec:
    trustBundle: |
      -----BEGIN CERTIFICATE-----
      MIIBOjCB7aADAgECAhQvlvcs7mx1feTdu3CqwUumTWtoDTAFBgMrZXAwEjEQMA4G
      A1UEAwwHc3ViamVjdDAgFw0yNjEyMjkxNzQ1MTZaGA8yMTI2MTIwNTE3NDUxNlow
      EjEQMA4GA1UEAwwHc3ViamVjdDAqMAUGAytlcAMhAF3QGWVDi4UT5DcpgKkrfqdv
      QOJz9sV9mCQMUF356cz5o1MwUTAdBgNVHQ4EFgQUSVTChwkuxqfD6vG4OXdjuxfY
      GfowHwYDVR0jBBgwFoAUSVTChwkuxqfD6vG4OXdjuxfYGfowDwYDVR0TAQH/BAUw
      AwEB/zAFBgMrZXADQQArnarCHGSHuAS6hS22NBYr/uKbzrsii6WU4FoHRH8RrTOt
      hMG0f4iJAEtfeGJJj4cjWhJsFPGN5f2X93rSjjIK
      -----END CERTIFICATE-----
- apiVersion: certificates.k8s.io/v1
  kind: PodCertificateRequest
  metadata: {name: subject}
  spec:
    signerName: example.com/a
    podName: a
    podUID: a
    serviceAccountName: a
    serviceAccountUID: a
    nodeName: a
    nodeUID: a
    stubPKCS10Request: MH8wMwIBADAAMCowBQYDK2VwAyEAXdAZZUOLhRPkNymAqSt+p29A4nP2xX2YJAxQXfnpzPmgADAFBgMrZXADQQA9vACuH2WdAO42YehYMnMGGivtaN5ChSoIniz+qrSGBT8r0oL11VNlZgTC540sbcpWBb1Y4TXwR2HTYBbn0xsP
- apiVersion: resource.k8s.io/v1
  kind: DeviceTaintRule
  metadata: {name: subject}
  spec: {deviceSelector: {driver: a.example}, taint: {key: example.com/a, effect: NoSchedule}}
- apiVersion: storagemigration.k8s.io/v1
  kind: StorageVersionMigration
  metadata: {name: subject}
  spec: {resource: {group: absent.example, resource: things}}
