# A dump of a cluster that runs the chart beside this file at an earlier image, under a quota of one Pod. It was taken
# with --show-secrets. The Secret is Helm's record of the release, and holds nothing secret.
apiVersion: ssa-sim/v1
cluster:
  context: local
  server: https://127.0.0.1:17443
discovery:
- groupVersion: v1
  resources:
  - kind: Binding
    name: bindings
    namespaced: true
    singularName: binding
    verbs:
    - create
  - kind: ComponentStatus
    name: componentstatuses
    namespaced: false
    shortNames:
    - cs
    singularName: componentstatus
    verbs:
    - get
    - list
  - kind: ConfigMap
    name: configmaps
    namespaced: true
    shortNames:
    - cm
    singularName: configmap
    verbs:
    - create
    - delete
    - deletecollection
    - get
    - list
    - patch
    - update
    - watch
  - kind: Endpoints
    name: endpoints
    namespaced: true
    shortNames:
    - ep
    singularName: endpoints
    verbs:
    - create
    - delete
    - deletecollection
    - get
    - list
    - patch
    - update
    - watch
  - kind: Event
    name: events
    namespaced: true
    shortNames:
    - ev
    singularName: event
    verbs:
    - create
    - delete
    - deletecollection
    - get
    - list
    - patch
    - update
    - watch
  - kind: LimitRange
    name: limitranges
    namespaced: true
    shortNames:
    - limits
    singularName: limitrange
    verbs:
    - create
    - delete
    - deletecollection
    - get
    - list
    - patch
    - update
    - watch
  - kind: Namespace
    name: namespaces
    namespaced: false
    shortNames:
    - ns
    singularName: namespace
    verbs:
    - create
    - delete
    - get
    - list
    - patch
    - update
    - watch
  - kind: Namespace
    name: namespaces/finalize
    namespaced: false
    singularName: namespace
    verbs:
    - update
  - kind: Namespace
    name: namespaces/status
    namespaced: false
    singularName: namespace
    verbs:
    - get
    - patch
    - update
  - kind: Node
    name: nodes
    namespaced: false
    shortNames:
    - "no"
    singularName: node
    verbs:
    - create
    - delete
    - deletecollection
    - get
    - list
    - patch
    - update
    - watch
  - kind: NodeProxyOptions
    name: nodes/proxy
    namespaced: false
    singularName: node
    verbs:
    - create
    - delete
    - get
    - patch
    - update
  - kind: Node
    name: nodes/status
    namespaced: false
    singularName: node
    verbs:
    - get
    - patch
    - update
  - kind: PersistentVolumeClaim
    name: persistentvolumeclaims
    namespaced: true
    shortNames:
    - pvc
    singularName: persistentvolumeclaim
    verbs:
    - create
    - delete
    - deletecollection
    - get
    - list
    - patch
    - update
    - watch
  - kind: PersistentVolumeClaim
    name: persistentvolumeclaims/status
    namespaced: true
    singularName: persistentvolumeclaim
    verbs:
    - get
    - patch
    - update
  - kind: PersistentVolume
    name: persistentvolumes
    namespaced: false
    shortNames:
    - pv
    singularName: persistentvolume
    verbs:
    - create
    - delete
    - deletecollection
    - get
    - list
    - patch
    - update
    - watch
  - kind: PersistentVolume
    name: persistentvolumes/status
    namespaced: false
    singularName: persistentvolume
    verbs:
    - get
    - patch
    - update
  - categories:
    - all
    kind: Pod
    name: pods
    namespaced: true
    shortNames:
    - po
    singularName: pod
    verbs:
    - create
    - delete
    - deletecollection
    - get
    - list
    - patch
    - update
    - watch
  - kind: PodAttachOptions
    name: pods/attach
    namespaced: true
    singularName: pod
    verbs:
    - create
    - get
  - kind: Binding
    name: pods/binding
    namespaced: true
    singularName: pod
    verbs:
    - create
  - kind: Pod
    name: pods/ephemeralcontainers
    namespaced: true
    singularName: pod
    verbs:
    - get
    - patch
    - update
  - group: policy
    kind: Eviction
    name: pods/eviction
    namespaced: true
    singularName: pod
    verbs:
    - create
    version: v1
  - kind: PodExecOptions
    name: pods/exec
    namespaced: true
    singularName: pod
    verbs:
    - create
    - get
  - kind: Pod
    name: pods/log
    namespaced: true
    singularName: pod
    verbs:
    - get
  - kind: PodPortForwardOptions
    name: pods/portforward
    namespaced: true
    singularName: pod
    verbs:
    - create
    - get
  - kind: PodProxyOptions
    name: pods/proxy
    namespaced: true
    singularName: pod
    verbs:
    - create
    - delete
    - get
    - patch
    - update
  - kind: Pod
    name: pods/resize
    namespaced: true
    singularName: pod
    verbs:
    - get
    - patch
    - update
  - kind: Pod
    name: pods/status
    namespaced: true
    singularName: pod
    verbs:
    - get
    - patch
    - update
  - kind: PodTemplate
    name: podtemplates
    namespaced: true
    singularName: podtemplate
    verbs:
    - create
    - delete
    - deletecollection
    - get
    - list
    - patch
    - update
    - watch
  - categories:
    - all
    kind: ReplicationController
    name: replicationcontrollers
    namespaced: true
    shortNames:
    - rc
    singularName: replicationcontroller
    verbs:
    - create
    - delete
    - deletecollection
    - get
    - list
    - patch
    - update
    - watch
  - group: autoscaling
    kind: Scale
    name: replicationcontrollers/scale
    namespaced: true
    singularName: replicationcontroller
    verbs:
    - get
    - patch
    - update
    version: v1
  - kind: ReplicationController
    name: replicationcontrollers/status
    namespaced: true
    singularName: replicationcontroller
    verbs:
    - get
    - patch
    - update
  - kind: ResourceQuota
    name: resourcequotas
    namespaced: true
    shortNames:
    - quota
    singularName: resourcequota
    verbs:
    - create
    - delete
    - deletecollection
    - get
    - list
    - patch
    - update
    - watch
  - kind: ResourceQuota
    name: resourcequotas/status
    namespaced: true
    singularName: resourcequota
    verbs:
    - get
    - patch
    - update
  - kind: Secret
    name: secrets
    namespaced: true
    singularName: secret
    verbs:
    - create
    - delete
    - deletecollection
    - get
    - list
    - patch
    - update
    - watch
  - kind: ServiceAccount
    name: serviceaccounts
    namespaced: true
    shortNames:
    - sa
    singularName: serviceaccount
    verbs:
    - create
    - delete
    - deletecollection
    - get
    - list
    - patch
    - update
    - watch
  - group: authentication.k8s.io
    kind: TokenRequest
    name: serviceaccounts/token
    namespaced: true
    singularName: serviceaccount
    verbs:
    - create
    version: v1
  - categories:
    - all
    kind: Service
    name: services
    namespaced: true
    shortNames:
    - svc
    singularName: service
    verbs:
    - create
    - delete
    - deletecollection
    - get
    - list
    - patch
    - update
    - watch
  - kind: ServiceProxyOptions
    name: services/proxy
    namespaced: true
    singularName: service
    verbs:
    - create
    - delete
    - get
    - patch
    - update
  - kind: Service
    name: services/status
    namespaced: true
    singularName: service
    verbs:
    - get
    - patch
    - update
- groupVersion: apiregistration.k8s.io/v1
  resources:
  - categories:
    - api-extensions
    kind: APIService
    name: apiservices
    namespaced: false
    singularName: apiservice
    verbs:
    - create
    - delete
    - deletecollection
    - get
    - list
    - patch
    - update
    - watch
  - kind: APIService
    name: apiservices/status
    namespaced: false
    singularName: apiservice
    verbs:
    - get
    - patch
    - update
- groupVersion: apps/v1
  resources:
  - kind: ControllerRevision
    name: controllerrevisions
    namespaced: true
    singularName: controllerrevision
    verbs:
    - create
    - delete
    - deletecollection
    - get
    - list
    - patch
    - update
    - watch
  - categories:
    - all
    kind: DaemonSet
    name: daemonsets
    namespaced: true
    shortNames:
    - ds
    singularName: daemonset
    verbs:
    - create
    - delete
    - deletecollection
    - get
    - list
    - patch
    - update
    - watch
  - kind: DaemonSet
    name: daemonsets/status
    namespaced: true
    singularName: daemonset
    verbs:
    - get
    - patch
    - update
  - categories:
    - all
    kind: Deployment
    name: deployments
    namespaced: true
    shortNames:
    - deploy
    singularName: deployment
    verbs:
    - create
    - delete
    - deletecollection
    - get
    - list
    - patch
    - update
    - watch
  - group: autoscaling
    kind: Scale
    name: deployments/scale
    namespaced: true
    singularName: deployment
    verbs:
    - get
    - patch
    - update
    version: v1
  - kind: Deployment
    name: deployments/status
    namespaced: true
    singularName: deployment
    verbs:
    - get
    - patch
    - update
  - categories:
    - all
    kind: ReplicaSet
    name: replicasets
    namespaced: true
    shortNames:
    - rs
    singularName: replicaset
    verbs:
    - create
    - delete
    - deletecollection
    - get
    - list
    - patch
    - update
    - watch
  - group: autoscaling
    kind: Scale
    name: replicasets/scale
    namespaced: true
    singularName: replicaset
    verbs:
    - get
    - patch
    - update
    version: v1
  - kind: ReplicaSet
    name: replicasets/status
    namespaced: true
    singularName: replicaset
    verbs:
    - get
    - patch
    - update
  - categories:
    - all
    kind: StatefulSet
    name: statefulsets
    namespaced: true
    shortNames:
    - sts
    singularName: statefulset
    verbs:
    - create
    - delete
    - deletecollection
    - get
    - list
    - patch
    - update
    - watch
  - group: autoscaling
    kind: Scale
    name: statefulsets/scale
    namespaced: true
    singularName: statefulset
    verbs:
    - get
    - patch
    - update
    version: v1
  - kind: StatefulSet
    name: statefulsets/status
    namespaced: true
    singularName: statefulset
    verbs:
    - get
    - patch
    - update
- groupVersion: events.k8s.io/v1
  resources:
  - kind: Event
    name: events
    namespaced: true
    shortNames:
    - ev
    singularName: event
    verbs:
    - create
    - delete
    - deletecollection
    - get
    - list
    - patch
    - update
    - watch
- groupVersion: authentication.k8s.io/v1
  resources:
  - kind: SelfSubjectReview
    name: selfsubjectreviews
    namespaced: false
    singularName: selfsubjectreview
    verbs:
    - create
  - kind: TokenReview
    name: tokenreviews
    namespaced: false
    singularName: tokenreview
    verbs:
    - create
- groupVersion: authorization.k8s.io/v1
  resources:
  - kind: LocalSubjectAccessReview
    name: localsubjectaccessreviews
    namespaced: true
    singularName: localsubjectaccessreview
    verbs:
    - create
  - kind: SelfSubjectAccessReview
    name: selfsubjectaccessreviews
    namespaced: false
    singularName: selfsubjectaccessreview
    verbs:
    - create
  - kind: SelfSubjectRulesReview
    name: selfsubjectrulesreviews
    namespaced: false
    singularName: selfsubjectrulesreview
    verbs:
    - create
  - kind: SubjectAccessReview
    name: subjectaccessreviews
    namespaced: false
    singularName: subjectaccessreview
    verbs:
    - create
- groupVersion: autoscaling/v2
  resources:
  - categories:
    - all
    kind: HorizontalPodAutoscaler
    name: horizontalpodautoscalers
    namespaced: true
    shortNames:
    - hpa
    singularName: horizontalpodautoscaler
    verbs:
    - create
    - delete
    - deletecollection
    - get
    - list
    - patch
    - update
    - watch
  - kind: HorizontalPodAutoscaler
    name: horizontalpodautoscalers/status
    namespaced: true
    singularName: horizontalpodautoscaler
    verbs:
    - get
    - patch
    - update
- groupVersion: autoscaling/v1
  resources:
  - categories:
    - all
    kind: HorizontalPodAutoscaler
    name: horizontalpodautoscalers
    namespaced: true
    shortNames:
    - hpa
    singularName: horizontalpodautoscaler
    verbs:
    - create
    - delete
    - deletecollection
    - get
    - list
    - patch
    - update
    - watch
  - kind: HorizontalPodAutoscaler
    name: horizontalpodautoscalers/status
    namespaced: true
    singularName: horizontalpodautoscaler
    verbs:
    - get
    - patch
    - update
- groupVersion: batch/v1
  resources:
  - categories:
    - all
    kind: CronJob
    name: cronjobs
    namespaced: true
    shortNames:
    - cj
    singularName: cronjob
    verbs:
    - create
    - delete
    - deletecollection
    - get
    - list
    - patch
    - update
    - watch
  - kind: CronJob
    name: cronjobs/status
    namespaced: true
    singularName: cronjob
    verbs:
    - get
    - patch
    - update
  - categories:
    - all
    kind: Job
    name: jobs
    namespaced: true
    singularName: job
    verbs:
    - create
    - delete
    - deletecollection
    - get
    - list
    - patch
    - update
    - watch
  - kind: Job
    name: jobs/status
    namespaced: true
    singularName: job
    verbs:
    - get
    - patch
    - update
- groupVersion: certificates.k8s.io/v1
  resources:
  - kind: CertificateSigningRequest
    name: certificatesigningrequests
    namespaced: false
    shortNames:
    - csr
    singularName: certificatesigningrequest
    verbs:
    - create
    - delete
    - deletecollection
    - get
    - list
    - patch
    - update
    - watch
  - kind: CertificateSigningRequest
    name: certificatesigningrequests/approval
    namespaced: false
    singularName: certificatesigningrequest
    verbs:
    - get
    - patch
    - update
  - kind: CertificateSigningRequest
    name: certificatesigningrequests/status
    namespaced: false
    singularName: certificatesigningrequest
    verbs:
    - get
    - patch
    - update
- groupVersion: networking.k8s.io/v1
  resources:
  - kind: IngressClass
    name: ingressclasses
    namespaced: false
    singularName: ingressclass
    verbs:
    - create
    - delete
    - deletecollection
    - get
    - list
    - patch
    - update
    - watch
  - kind: Ingress
    name: ingresses
    namespaced: true
    shortNames:
    - ing
    singularName: ingress
    verbs:
    - create
    - delete
    - deletecollection
    - get
    - list
    - patch
    - update
    - watch
  - kind: Ingress
    name: ingresses/status
    namespaced: true
    singularName: ingress
    verbs:
    - get
    - patch
    - update
  - kind: IPAddress
    name: ipaddresses
    namespaced: false
    shortNames:
    - ip
    singularName: ipaddress
    verbs:
    - create
    - delete
    - deletecollection
    - get
    - list
    - patch
    - update
    - watch
  - kind: NetworkPolicy
    name: networkpolicies
    namespaced: true
    shortNames:
    - netpol
    singularName: networkpolicy
    verbs:
    - create
    - delete
    - deletecollection
    - get
    - list
    - patch
    - update
    - watch
  - kind: ServiceCIDR
    name: servicecidrs
    namespaced: false
    singularName: servicecidr
    verbs:
    - create
    - delete
    - deletecollection
    - get
    - list
    - patch
    - update
    - watch
  - kind: ServiceCIDR
    name: servicecidrs/status
    namespaced: false
    singularName: servicecidr
    verbs:
    - get
    - patch
    - update
- groupVersion: policy/v1
  resources:
  - kind: PodDisruptionBudget
    name: poddisruptionbudgets
    namespaced: true
    shortNames:
    - pdb
    singularName: poddisruptionbudget
    verbs:
    - create
    - delete
    - deletecollection
    - get
    - list
    - patch
    - update
    - watch
  - kind: PodDisruptionBudget
    name: poddisruptionbudgets/status
    namespaced: true
    singularName: poddisruptionbudget
    verbs:
    - get
    - patch
    - update
- groupVersion: rbac.authorization.k8s.io/v1
  resources:
  - kind: ClusterRoleBinding
    name: clusterrolebindings
    namespaced: false
    singularName: clusterrolebinding
    verbs:
    - create
    - delete
    - deletecollection
    - get
    - list
    - patch
    - update
    - watch
  - kind: ClusterRole
    name: clusterroles
    namespaced: false
    singularName: clusterrole
    verbs:
    - create
    - delete
    - deletecollection
    - get
    - list
    - patch
    - update
    - watch
  - kind: RoleBinding
    name: rolebindings
    namespaced: true
    singularName: rolebinding
    verbs:
    - create
    - delete
    - deletecollection
    - get
    - list
    - patch
    - update
    - watch
  - kind: Role
    name: roles
    namespaced: true
    singularName: role
    verbs:
    - create
    - delete
    - deletecollection
    - get
    - list
    - patch
    - update
    - watch
- groupVersion: storage.k8s.io/v1
  resources:
  - kind: CSIDriver
    name: csidrivers
    namespaced: false
    singularName: csidriver
    verbs:
    - create
    - delete
    - deletecollection
    - get
    - list
    - patch
    - update
    - watch
  - kind: CSINode
    name: csinodes
    namespaced: false
    singularName: csinode
    verbs:
    - create
    - delete
    - deletecollection
    - get
    - list
    - patch
    - update
    - watch
  - kind: CSIStorageCapacity
    name: csistoragecapacities
    namespaced: true
    singularName: csistoragecapacity
    verbs:
    - create
    - delete
    - deletecollection
    - get
    - list
    - patch
    - update
    - watch
  - kind: StorageClass
    name: storageclasses
    namespaced: false
    shortNames:
    - sc
    singularName: storageclass
    verbs:
    - create
    - delete
    - deletecollection
    - get
    - list
    - patch
    - update
    - watch
  - kind: VolumeAttachment
    name: volumeattachments
    namespaced: false
    singularName: volumeattachment
    verbs:
    - create
    - delete
    - deletecollection
    - get
    - list
    - patch
    - update
    - watch
  - kind: VolumeAttachment
    name: volumeattachments/status
    namespaced: false
    singularName: volumeattachment
    verbs:
    - get
    - patch
    - update
  - kind: VolumeAttributesClass
    name: volumeattributesclasses
    namespaced: false
    shortNames:
    - vac
    singularName: volumeattributesclass
    verbs:
    - create
    - delete
    - deletecollection
    - get
    - list
    - patch
    - update
    - watch
- groupVersion: admissionregistration.k8s.io/v1
  resources:
  - categories:
    - api-extensions
    kind: MutatingWebhookConfiguration
    name: mutatingwebhookconfigurations
    namespaced: false
    singularName: mutatingwebhookconfiguration
    verbs:
    - create
    - delete
    - deletecollection
    - get
    - list
    - patch
    - update
    - watch
  - categories:
    - api-extensions
    kind: ValidatingAdmissionPolicy
    name: validatingadmissionpolicies
    namespaced: false
    singularName: validatingadmissionpolicy
    verbs:
    - create
    - delete
    - deletecollection
    - get
    - list
    - patch
    - update
    - watch
  - kind: ValidatingAdmissionPolicy
    name: validatingadmissionpolicies/status
    namespaced: false
    singularName: validatingadmissionpolicy
    verbs:
    - get
    - patch
    - update
  - categories:
    - api-extensions
    kind: ValidatingAdmissionPolicyBinding
    name: validatingadmissionpolicybindings
    namespaced: false
    singularName: validatingadmissionpolicybinding
    verbs:
    - create
    - delete
    - deletecollection
    - get
    - list
    - patch
    - update
    - watch
  - categories:
    - api-extensions
    kind: ValidatingWebhookConfiguration
    name: validatingwebhookconfigurations
    namespaced: false
    singularName: validatingwebhookconfiguration
    verbs:
    - create
    - delete
    - deletecollection
    - get
    - list
    - patch
    - update
    - watch
- groupVersion: apiextensions.k8s.io/v1
  resources:
  - categories:
    - api-extensions
    kind: CustomResourceDefinition
    name: customresourcedefinitions
    namespaced: false
    shortNames:
    - crd
    - crds
    singularName: customresourcedefinition
    verbs:
    - create
    - delete
    - deletecollection
    - get
    - list
    - patch
    - update
    - watch
  - kind: CustomResourceDefinition
    name: customresourcedefinitions/status
    namespaced: false
    singularName: customresourcedefinition
    verbs:
    - get
    - patch
    - update
- groupVersion: scheduling.k8s.io/v1
  resources:
  - kind: PriorityClass
    name: priorityclasses
    namespaced: false
    shortNames:
    - pc
    singularName: priorityclass
    verbs:
    - create
    - delete
    - deletecollection
    - get
    - list
    - patch
    - update
    - watch
- groupVersion: coordination.k8s.io/v1
  resources:
  - kind: Lease
    name: leases
    namespaced: true
    singularName: lease
    verbs:
    - create
    - delete
    - deletecollection
    - get
    - list
    - patch
    - update
    - watch
- groupVersion: node.k8s.io/v1
  resources:
  - kind: RuntimeClass
    name: runtimeclasses
    namespaced: false
    singularName: runtimeclass
    verbs:
    - create
    - delete
    - deletecollection
    - get
    - list
    - patch
    - update
    - watch
- groupVersion: discovery.k8s.io/v1
  resources:
  - kind: EndpointSlice
    name: endpointslices
    namespaced: true
    singularName: endpointslice
    verbs:
    - create
    - delete
    - deletecollection
    - get
    - list
    - patch
    - update
    - watch
- groupVersion: resource.k8s.io/v1
  resources:
  - kind: DeviceClass
    name: deviceclasses
    namespaced: false
    singularName: deviceclass
    verbs:
    - create
    - delete
    - deletecollection
    - get
    - list
    - patch
    - update
    - watch
  - kind: ResourceClaim
    name: resourceclaims
    namespaced: true
    singularName: resourceclaim
    verbs:
    - create
    - delete
    - deletecollection
    - get
    - list
    - patch
    - update
    - watch
  - kind: ResourceClaim
    name: resourceclaims/status
    namespaced: true
    singularName: resourceclaim
    verbs:
    - get
    - patch
    - update
  - kind: ResourceClaimTemplate
    name: resourceclaimtemplates
    namespaced: true
    singularName: resourceclaimtemplate
    verbs:
    - create
    - delete
    - deletecollection
    - get
    - list
    - patch
    - update
    - watch
  - kind: ResourceSlice
    name: resourceslices
    namespaced: false
    singularName: resourceslice
    verbs:
    - create
    - delete
    - deletecollection
    - get
    - list
    - patch
    - update
    - watch
- groupVersion: flowcontrol.apiserver.k8s.io/v1
  resources:
  - kind: FlowSchema
    name: flowschemas
    namespaced: false
    singularName: flowschema
    verbs:
    - create
    - delete
    - deletecollection
    - get
    - list
    - patch
    - update
    - watch
  - kind: FlowSchema
    name: flowschemas/status
    namespaced: false
    singularName: flowschema
    verbs:
    - get
    - patch
    - update
  - kind: PriorityLevelConfiguration
    name: prioritylevelconfigurations
    namespaced: false
    singularName: prioritylevelconfiguration
    verbs:
    - create
    - delete
    - deletecollection
    - get
    - list
    - patch
    - update
    - watch
  - kind: PriorityLevelConfiguration
    name: prioritylevelconfigurations/status
    namespaced: false
    singularName: prioritylevelconfiguration
    verbs:
    - get
    - patch
    - update
discoveryInOrder: true
format: 2
hasPods: true
kind: Survey
kubernetesVersion: "1.34"
namespace: default
nodes:
- allocatable:
    cpu: "64"
    memory: 256Gi
    pods: 1k
  labels:
    kubernetes.io/arch: amd64
    kubernetes.io/hostname: node-a
    kubernetes.io/os: linux
  name: node-a
- allocatable:
    cpu: "64"
    memory: 256Gi
    pods: 1k
  labels:
    kubernetes.io/arch: amd64
    kubernetes.io/hostname: node-b
    kubernetes.io/os: linux
  name: node-b
searched:
- apiVersion: admissionregistration.k8s.io/v1
  kind: MutatingWebhookConfiguration
  name: ""
- apiVersion: admissionregistration.k8s.io/v1
  kind: ValidatingAdmissionPolicyBinding
  name: ""
- apiVersion: admissionregistration.k8s.io/v1
  kind: ValidatingWebhookConfiguration
  name: ""
- apiVersion: apps/v1
  kind: Deployment
  name: web
  namespace: shop
- apiVersion: scheduling.k8s.io/v1
  kind: PriorityClass
  name: ""
- apiVersion: v1
  kind: LimitRange
  name: ""
  namespace: shop
- apiVersion: v1
  kind: Namespace
  name: shop
- apiVersion: v1
  kind: ResourceQuota
  name: ""
  namespace: shop
- apiVersion: v1
  kind: ResourceQuota
  name: pods
  namespace: shop
- apiVersion: v1
  kind: Secret
  name: sh.helm.release.v1.shop.v2
  namespace: shop
- apiVersion: v1
  kind: ServiceAccount
  name: default
  namespace: shop
selected:
- labels: app=web
  of:
    apiVersion: apps/v1
    kind: ReplicaSet
    name: ""
    namespace: shop
- labels: app=web
  of:
    apiVersion: v1
    kind: Pod
    name: ""
    namespace: shop
- labels: name=shop,owner=helm
  of:
    apiVersion: v1
    kind: Secret
    name: ""
    namespace: shop
version:
  buildDate: "2025-12-11T01:26:27Z"
  compiler: gc
  emulationMajor: "1"
  emulationMinor: "34"
  gitCommit: df11db1c0f08fab3c0baee1e5ce6efbf816af7f1
  gitTreeState: archive
  gitVersion: v1.34.3
  goVersion: go1.25.5
  major: "1"
  minCompatibilityMajor: "1"
  minCompatibilityMinor: "33"
  minor: "34"
  platform: linux/amd64
---
apiVersion: apps/v1
kind: Deployment
metadata:
  annotations:
    deployment.kubernetes.io/revision: "1"
    meta.helm.sh/release-name: shop
    meta.helm.sh/release-namespace: shop
  creationTimestamp: "2026-12-31T10:15:27Z"
  generation: 1
  labels:
    app.kubernetes.io/managed-by: Helm
  managedFields:
  - apiVersion: apps/v1
    fieldsType: FieldsV1
    fieldsV1:
      f:metadata:
        f:annotations:
          f:meta.helm.sh/release-name: {}
          f:meta.helm.sh/release-namespace: {}
        f:labels:
          f:app.kubernetes.io/managed-by: {}
      f:spec:
        f:selector: {}
        f:template:
          f:metadata:
            f:labels:
              f:app: {}
          f:spec:
            f:containers:
              k:{"name":"app"}:
                .: {}
                f:image: {}
                f:name: {}
                f:readinessProbe:
                  f:httpGet:
                    f:path: {}
                    f:port: {}
    manager: helm
    operation: Apply
    time: "2026-12-31T10:15:27Z"
  - apiVersion: apps/v1
    fieldsType: FieldsV1
    fieldsV1:
      f:metadata:
        f:annotations:
          f:deployment.kubernetes.io/revision: {}
      f:status:
        f:availableReplicas: {}
        f:conditions:
          .: {}
          k:{"type":"Available"}:
            .: {}
            f:lastTransitionTime: {}
            f:lastUpdateTime: {}
            f:message: {}
            f:reason: {}
            f:status: {}
            f:type: {}
          k:{"type":"Progressing"}:
            .: {}
            f:lastTransitionTime: {}
            f:lastUpdateTime: {}
            f:message: {}
            f:reason: {}
            f:status: {}
            f:type: {}
        f:observedGeneration: {}
        f:readyReplicas: {}
        f:replicas: {}
        f:updatedReplicas: {}
    manager: kube-controller-manager
    operation: Update
    subresource: status
    time: "2026-12-31T10:15:27Z"
  name: web
  namespace: shop
  resourceVersion: "239"
  uid: b10bbee0-493b-4dfc-8fe6-ff1fa06698fa
spec:
  progressDeadlineSeconds: 600
  replicas: 1
  revisionHistoryLimit: 10
  selector:
    matchLabels:
      app: web
  strategy:
    rollingUpdate:
      maxSurge: 25%
      maxUnavailable: 25%
    type: RollingUpdate
  template:
    metadata:
      labels:
        app: web
    spec:
      containers:
      - image: shop:1.4.0
        imagePullPolicy: IfNotPresent
        name: app
        readinessProbe:
          failureThreshold: 3
          httpGet:
            path: /ready
            port: 8080
            scheme: HTTP
          periodSeconds: 10
          successThreshold: 1
          timeoutSeconds: 1
        resources: {}
        terminationMessagePath: /dev/termination-log
        terminationMessagePolicy: File
      dnsPolicy: ClusterFirst
      restartPolicy: Always
      schedulerName: default-scheduler
      securityContext: {}
      terminationGracePeriodSeconds: 30
status:
  availableReplicas: 1
  conditions:
  - lastTransitionTime: "2026-12-31T10:15:27Z"
    lastUpdateTime: "2026-12-31T10:15:27Z"
    message: Deployment has minimum availability.
    reason: MinimumReplicasAvailable
    status: "True"
    type: Available
  - lastTransitionTime: "2026-12-31T10:15:27Z"
    lastUpdateTime: "2026-12-31T10:15:27Z"
    message: ReplicaSet "web-65f9d9f96f" has successfully progressed.
    reason: NewReplicaSetAvailable
    status: "True"
    type: Progressing
  observedGeneration: 1
  readyReplicas: 1
  replicas: 1
  updatedReplicas: 1
---
apiVersion: v1
kind: Namespace
metadata:
  creationTimestamp: "2026-12-31T10:15:27Z"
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
    time: "2026-12-31T10:15:27Z"
  name: shop
  resourceVersion: "221"
  uid: 8176b5cf-6671-4b3a-9a84-fa639fb26d49
spec:
  finalizers:
  - kubernetes
status:
  phase: Active
---
apiVersion: v1
kind: Pod
metadata:
  creationTimestamp: "2026-12-31T10:15:27Z"
  generateName: web-65f9d9f96f-
  generation: 1
  labels:
    app: web
    pod-template-hash: 65f9d9f96f
  managedFields:
  - apiVersion: v1
    fieldsType: FieldsV1
    fieldsV1:
      f:metadata:
        f:generateName: {}
        f:labels:
          .: {}
          f:app: {}
          f:pod-template-hash: {}
        f:ownerReferences:
          .: {}
          k:{"uid":"2d229ee5-4ced-4a95-b0bd-39aeeb785ca8"}: {}
      f:spec:
        f:containers:
          k:{"name":"app"}:
            .: {}
            f:image: {}
            f:imagePullPolicy: {}
            f:name: {}
            f:readinessProbe:
              .: {}
              f:failureThreshold: {}
              f:httpGet:
                .: {}
                f:path: {}
                f:port: {}
                f:scheme: {}
              f:periodSeconds: {}
              f:successThreshold: {}
              f:timeoutSeconds: {}
            f:resources: {}
            f:terminationMessagePath: {}
            f:terminationMessagePolicy: {}
        f:dnsPolicy: {}
        f:enableServiceLinks: {}
        f:restartPolicy: {}
        f:schedulerName: {}
        f:securityContext: {}
        f:terminationGracePeriodSeconds: {}
    manager: kube-controller-manager
    operation: Update
    time: "2026-12-31T10:15:27Z"
  - apiVersion: v1
    fieldsType: FieldsV1
    fieldsV1:
      f:status:
        f:conditions:
          k:{"type":"ContainersReady"}:
            .: {}
            f:lastProbeTime: {}
            f:lastTransitionTime: {}
            f:status: {}
            f:type: {}
          k:{"type":"Ready"}:
            .: {}
            f:lastProbeTime: {}
            f:lastTransitionTime: {}
            f:status: {}
            f:type: {}
        f:phase: {}
        f:startTime: {}
    manager: kubelet
    operation: Update
    subresource: status
    time: "2026-12-31T10:15:27Z"
  name: web-65f9d9f96f-2jvgb
  namespace: shop
  ownerReferences:
  - apiVersion: apps/v1
    blockOwnerDeletion: true
    controller: true
    kind: ReplicaSet
    name: web-65f9d9f96f
    uid: 2d229ee5-4ced-4a95-b0bd-39aeeb785ca8
  resourceVersion: "237"
  uid: 6a49394a-d9fd-4d52-95cc-605872242b6c
spec:
  containers:
  - image: shop:1.4.0
    imagePullPolicy: IfNotPresent
    name: app
    readinessProbe:
      failureThreshold: 3
      httpGet:
        path: /ready
        port: 8080
        scheme: HTTP
      periodSeconds: 10
      successThreshold: 1
      timeoutSeconds: 1
    resources: {}
    terminationMessagePath: /dev/termination-log
    terminationMessagePolicy: File
    volumeMounts:
    - mountPath: /var/run/secrets/kubernetes.io/serviceaccount
      name: kube-api-access-5sxnj
      readOnly: true
  dnsPolicy: ClusterFirst
  enableServiceLinks: true
  nodeName: node-a
  preemptionPolicy: PreemptLowerPriority
  priority: 0
  restartPolicy: Always
  schedulerName: default-scheduler
  securityContext: {}
  serviceAccount: default
  serviceAccountName: default
  terminationGracePeriodSeconds: 30
  tolerations:
  - effect: NoExecute
    key: node.kubernetes.io/not-ready
    operator: Exists
    tolerationSeconds: 300
  - effect: NoExecute
    key: node.kubernetes.io/unreachable
    operator: Exists
    tolerationSeconds: 300
  volumes:
  - name: kube-api-access-5sxnj
    projected:
      defaultMode: 420
      sources:
      - serviceAccountToken:
          expirationSeconds: 3607
          path: token
      - configMap:
          items:
          - key: ca.crt
            path: ca.crt
          name: kube-root-ca.crt
      - downwardAPI:
          items:
          - fieldRef:
              apiVersion: v1
              fieldPath: metadata.namespace
            path: namespace
status:
  conditions:
  - lastProbeTime: null
    lastTransitionTime: "2026-12-31T10:15:27Z"
    status: "True"
    type: Ready
  - lastProbeTime: null
    lastTransitionTime: "2026-12-31T10:15:27Z"
    status: "True"
    type: ContainersReady
  - lastProbeTime: null
    lastTransitionTime: "2026-12-31T10:15:27Z"
    status: "True"
    type: PodScheduled
  phase: Running
  qosClass: BestEffort
  startTime: "2026-12-31T10:15:27Z"
---
apiVersion: scheduling.k8s.io/v1
description: Used for system critical pods that must run in the cluster, but can be moved to another node if necessary.
kind: PriorityClass
metadata:
  creationTimestamp: "2026-12-31T10:15:24Z"
  generation: 1
  managedFields:
  - apiVersion: scheduling.k8s.io/v1
    fieldsType: FieldsV1
    fieldsV1:
      f:description: {}
      f:preemptionPolicy: {}
      f:value: {}
    manager: kube-apiserver
    operation: Update
    time: "2026-12-31T10:15:24Z"
  name: system-cluster-critical
  resourceVersion: "64"
  uid: c2748bc2-a885-4c2b-8400-0365fb14f3f2
preemptionPolicy: PreemptLowerPriority
value: 2000000000
---
apiVersion: scheduling.k8s.io/v1
description: Used for system critical pods that must not be moved from their current node.
kind: PriorityClass
metadata:
  creationTimestamp: "2026-12-31T10:15:24Z"
  generation: 1
  managedFields:
  - apiVersion: scheduling.k8s.io/v1
    fieldsType: FieldsV1
    fieldsV1:
      f:description: {}
      f:preemptionPolicy: {}
      f:value: {}
    manager: kube-apiserver
    operation: Update
    time: "2026-12-31T10:15:24Z"
  name: system-node-critical
  resourceVersion: "63"
  uid: bd5db6f9-70cb-435d-8dcc-c6d5af89f9b9
preemptionPolicy: PreemptLowerPriority
value: 2000001000
---
apiVersion: apps/v1
kind: ReplicaSet
metadata:
  annotations:
    deployment.kubernetes.io/desired-replicas: "1"
    deployment.kubernetes.io/max-replicas: "2"
    deployment.kubernetes.io/revision: "1"
    meta.helm.sh/release-name: shop
    meta.helm.sh/release-namespace: shop
  creationTimestamp: "2026-12-31T10:15:27Z"
  generation: 1
  labels:
    app: web
    pod-template-hash: 65f9d9f96f
  managedFields:
  - apiVersion: apps/v1
    fieldsType: FieldsV1
    fieldsV1:
      f:metadata:
        f:annotations:
          .: {}
          f:deployment.kubernetes.io/desired-replicas: {}
          f:deployment.kubernetes.io/max-replicas: {}
          f:deployment.kubernetes.io/revision: {}
          f:meta.helm.sh/release-name: {}
          f:meta.helm.sh/release-namespace: {}
        f:labels:
          .: {}
          f:app: {}
          f:pod-template-hash: {}
        f:ownerReferences:
          .: {}
          k:{"uid":"b10bbee0-493b-4dfc-8fe6-ff1fa06698fa"}: {}
      f:spec:
        f:replicas: {}
        f:selector: {}
        f:template:
          f:metadata:
            f:labels:
              .: {}
              f:app: {}
              f:pod-template-hash: {}
          f:spec:
            f:containers:
              k:{"name":"app"}:
                .: {}
                f:image: {}
                f:imagePullPolicy: {}
                f:name: {}
                f:readinessProbe:
                  .: {}
                  f:failureThreshold: {}
                  f:httpGet:
                    .: {}
                    f:path: {}
                    f:port: {}
                    f:scheme: {}
                  f:periodSeconds: {}
                  f:successThreshold: {}
                  f:timeoutSeconds: {}
                f:resources: {}
                f:terminationMessagePath: {}
                f:terminationMessagePolicy: {}
            f:dnsPolicy: {}
            f:restartPolicy: {}
            f:schedulerName: {}
            f:securityContext: {}
            f:terminationGracePeriodSeconds: {}
    manager: kube-controller-manager
    operation: Update
    time: "2026-12-31T10:15:27Z"
  - apiVersion: apps/v1
    fieldsType: FieldsV1
    fieldsV1:
      f:status:
        f:availableReplicas: {}
        f:fullyLabeledReplicas: {}
        f:observedGeneration: {}
        f:readyReplicas: {}
        f:replicas: {}
    manager: kube-controller-manager
    operation: Update
    subresource: status
    time: "2026-12-31T10:15:27Z"
  name: web-65f9d9f96f
  namespace: shop
  ownerReferences:
  - apiVersion: apps/v1
    blockOwnerDeletion: true
    controller: true
    kind: Deployment
    name: web
    uid: b10bbee0-493b-4dfc-8fe6-ff1fa06698fa
  resourceVersion: "238"
  uid: 2d229ee5-4ced-4a95-b0bd-39aeeb785ca8
spec:
  replicas: 1
  selector:
    matchLabels:
      app: web
      pod-template-hash: 65f9d9f96f
  template:
    metadata:
      labels:
        app: web
        pod-template-hash: 65f9d9f96f
    spec:
      containers:
      - image: shop:1.4.0
        imagePullPolicy: IfNotPresent
        name: app
        readinessProbe:
          failureThreshold: 3
          httpGet:
            path: /ready
            port: 8080
            scheme: HTTP
          periodSeconds: 10
          successThreshold: 1
          timeoutSeconds: 1
        resources: {}
        terminationMessagePath: /dev/termination-log
        terminationMessagePolicy: File
      dnsPolicy: ClusterFirst
      restartPolicy: Always
      schedulerName: default-scheduler
      securityContext: {}
      terminationGracePeriodSeconds: 30
status:
  availableReplicas: 1
  fullyLabeledReplicas: 1
  observedGeneration: 1
  readyReplicas: 1
  replicas: 1
---
apiVersion: v1
kind: ResourceQuota
metadata:
  creationTimestamp: "2026-12-31T10:15:28Z"
  managedFields:
  - apiVersion: v1
    fieldsType: FieldsV1
    fieldsV1:
      f:status:
        f:hard:
          .: {}
          f:pods: {}
        f:used:
          .: {}
          f:pods: {}
    manager: kube-controller-manager
    operation: Update
    subresource: status
    time: "2026-12-31T10:15:28Z"
  - apiVersion: v1
    fieldsType: FieldsV1
    fieldsV1:
      f:spec:
        f:hard:
          .: {}
          f:pods: {}
    manager: kubectl-create
    operation: Update
    time: "2026-12-31T10:15:28Z"
  name: pods
  namespace: shop
  resourceVersion: "242"
  uid: c3cc75ea-7029-43e0-9462-898f1506e029
spec:
  hard:
    pods: "1"
status:
  hard:
    pods: "1"
  used:
    pods: "1"
---
apiVersion: v1
data:
  release: SDRzSUFBQUFBQUFDLzVSVVc0L2FSaFQrSzlicHEySEg1aFpHNmdQUVl0aUVUYlBaMk9DNmlzYjJZSHQzYnZJTVVCYngzNnN4bHlWcHFpcVdIenpmbkt2UDk1MERDTUlwWU5DbFZPQkNKZFlTOEFIV1ZhM04xNXdxSnZjMEJ3dys4dnN0ejI5MXZDY1BZYStIL1VIYjczZTd3KzdRODJOd2daR2ZkTWlwenVwS21Vb0t3REFYMmhER25FeHl4YWloNElJMnhHdzBZTGhHUGJxUWxhUTJ0a0pPRGNtSklmYjcyeDYydE5hbm9GNGJ0Ukc0UUZRVlhzR3RiK013bWIwQUZodkdYRENVSzBZTTFZRC92QWE3Z25jN21yYjNoRE5iYzVNUVZzdXhDbm00ejN5MlRaOWxzVnFPZDlsKzZDOCtxWnBFdlplUDFmajNlRG5XYVllWk9PcWhDZmRZSGt4ZlZzdkg4bU1oaTNuUUs5UG9TMzgreTltcVVLOVpFRDQzK095QnBVSDRuQWZEZlhPZWpJbzBtcUtWWHk1VzBUMUxaNHYrZkdiS2JEWTYrUXIwZmo0Wm96anlkbWt3UmZHVGZHOTk1c0YzK1N3Mkdldi9qakd5dVhkeHRPaFBxdEhKUG5qWXB1S3hKRkdQWmVJR242QWk1Vk1UUDUzNmZzTkhCWW04TXZadFgyWXduL1NpVmZTM0Z5OFhtek5lckpmblhLZDZCblNQaXR4bmlFeEdtNUJQZFI2RnJ4L0VQVnRGanlybDRXdm1qZmVwZjgvbU0yOTRteWZqWVJrSGJCTXZIMTYvek82M0szN09PWHZjZmhZUDI3UWFiYjczb1IxdDVrRzRpU2ZqNGZxVC9CVmM0REkzVlRQc0c3S2lQdTUyY1JlMU83MUJkK0I3dzJFTXg3OWMyQksyc1F3NVFNVkpjYUViOXRxOWhtSTFKWGtscU5aLzFES2wxcXcwUmdXMDRhb2lwZ1FNZDlab0R5NG9hVG44RHIxRHgrUFJCWjJWbEpNTEcwK250OW9RUWw2cmVaOFF3czFyNWJPdW1DM241UFAvblNDRU90MjRVWkFVNjZyNFFTUGROckwzbklocVRiVUJESzFXS3hHL09KL2xwczRvZHF6ZDNiOTFrWWczZldHSEtLWHZ0bDRpWGlxUlkrZTNScnVjQ3BPSWkyUnhJaHpIeWd3N081b21RaXVhTlppbWpHWkcxczNCY1RneFdmbUJwSlJwN0J5SVVvMzkwVjVlcXJoWTNrYTJEL3VobCtOY1U5a25rOEtRU3RCYVg2SFd1UzZpMUFWeW5PWS9uZG8vL2FhM3EyL0hqcDFEY3BsN0F2aVFOSk5QQUNmbjJTZmdKczMwazh2NEU1R0kyNTNsdWMwQzBvcGtOeXVOS01YMlh6azFwYlM3VldzQ3gzOENBQUQvLzdodnliVzdCUUFB
kind: Secret
metadata:
  creationTimestamp: "2026-12-31T10:15:27Z"
  labels:
    modifiedAt: "1798712127"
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
    time: "2026-12-31T10:15:27Z"
  name: sh.helm.release.v1.shop.v1
  namespace: shop
  resourceVersion: "240"
  uid: c65fef17-1f9e-4947-bfa5-c201ef56edd4
type: helm.sh/release.v1
---
apiVersion: v1
kind: ServiceAccount
metadata:
  creationTimestamp: "2026-12-31T10:15:27Z"
  name: default
  namespace: shop
  resourceVersion: "222"
  uid: 2fdeb6a8-fdf2-44cf-948b-0f852372e18d
