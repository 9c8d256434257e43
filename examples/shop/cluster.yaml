# A cluster with the chart beside this file in it, at an earlier image. Somebody has since used kubectl edit to replace
# the readiness probe's httpGet with a tcpSocket. The Secret is Helm's record of the release, and holds nothing secret.
apiVersion: v1
kind: Namespace
metadata:
  creationTimestamp: "2026-12-29T20:43:15Z"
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
    time: "2026-12-29T20:43:15Z"
  name: shop
  resourceVersion: "198"
  uid: ce1e96b8-f1f1-4abd-b6ce-06dbeae75b76
spec:
  finalizers:
  - kubernetes
status:
  phase: Active
---
apiVersion: apps/v1
kind: Deployment
metadata:
  annotations:
    meta.helm.sh/release-name: shop
    meta.helm.sh/release-namespace: shop
  creationTimestamp: "2026-12-29T20:43:52Z"
  generation: 2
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
    manager: helm
    operation: Apply
    time: "2026-12-29T20:43:52Z"
  - apiVersion: apps/v1
    fieldsType: FieldsV1
    fieldsV1:
      f:spec:
        f:template:
          f:spec:
            f:containers:
              k:{"name":"app"}:
                f:readinessProbe:
                  f:tcpSocket:
                    .: {}
                    f:port: {}
    manager: kubectl-edit
    operation: Update
    time: "2026-12-29T20:43:52Z"
  name: web
  namespace: shop
  resourceVersion: "213"
  uid: b030f6ff-9218-4124-a3a6-aa04411d7cef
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
          periodSeconds: 10
          successThreshold: 1
          tcpSocket:
            port: 8080
          timeoutSeconds: 1
        resources: {}
        terminationMessagePath: /dev/termination-log
        terminationMessagePolicy: File
      dnsPolicy: ClusterFirst
      restartPolicy: Always
      schedulerName: default-scheduler
      securityContext: {}
      terminationGracePeriodSeconds: 30
status: {}
---
apiVersion: v1
data:
  release: SDRzSUFBQUFBQUFDLzVSVVhaUGFOaFQ5SzU3YlY4UEszc0NDWnZvQXRCZzJZZE5zTmphNDdtUmtXZGplbFdTTkphQXN3My92eUFhV0pPMTA0dEdEZFhRLzU1eDdEeUNKWUlCQkY1VUNGMHE1cmdBZllGM1cybnpObU9MVm5tV0F3VWQrditQNUhYLzQ1Q1A4N2hiM3ZHNS9lTmUvODRlb0g0TUxuUHlrUThZMHJVdGx5a29DaHJuVWhuRHUwRW9vemd3REY3UWhacU1Cd3lYcTBRVmFrTnJZQ2dVekpDT0cyUDl2ZTlpeVdyZEJ2UzdxSW5DQnFESzhnRnZmeHVFVmZRRXNONXk3WUpoUW5CaW1BZjk1Q1hZQmIzWXM3ZTZKNExibUppR3NsbU1WaW5CUGZiNU5uNnQ4dFJ6djZIN29MejZwbWtTOWw0L2wrUGQ0T2RicExUZHgxRU1UNGZFc21MNnNsby9GeDd6SzUwR3ZTS012L2ZrczQ2dGN2ZElnZkc3dzJRTlBnL0E1QzRiNzVqNFo1V2swUlN1L1dLeWllNTdPRnYzNXpCUjBObXA5SlhvL240eFJISG03TkppaStLbDZiMzNtd1hmNUxEWVo2LytPTWJLNWQzRzA2RS9LVVdzZlBHeFQrVmlRcU1lcHZNSW5LRS9GMU1SUGJkOXYrQ2dua1ZmRXZ1M0wzTTBudldnVi9lM0Z5OFhtaE9mcjVTbFhXODhkMjZNODh6a2lrOUVtRkZPZFJlSHJCM25QVjlHalNrWDRTcjN4UHZYditYem1EYS96VUJFV2NjQTM4ZkxoOWN2c2Zyc1NwNXl6eCsxbitiQk55OUhtZXg5MnE4MDhDRGZ4WkR4Y2Y2cCtCUmRFbFpteUlmdEhzYUp1eit2ZDNRNVFmeEREOFM4WHRvUnZyRUlPVUFxU24rV0d2ZTY3Um1JMUkxa3BtZFovMUZYS3JGbGhqQXBZbzFWRlRBRVlicXpSSGx4UWxkWHdBQTNROFhoMFFkT0NDWEpXWTN0N3F3MGg1SFdhODRRUWJvNGRuM1hKYlRtdHovOTIwdXNQL1lFZlcrVUxJc3MxMHdZd2REcWRSUDdpZks0Mk5XWFlzUTNkL0tqN1JMN05EM2FJVXZwbTZ5WHlwWlFaZG41clpsTXdhUko1SGttY1NNZXhZNFNkSFVzVHFSV2pEYVlaWjlSVWRYTnhIRUVNTFQ2UWxIR05uUU5ScXJFLzJzZHpGV2ZMNjhqMjQvL3E1VGlYVlBhamxUU2tsS3pXRjZoenFvc29kWVljcHlHMGJiL2w4KzNwVzFxeGMwak92Q2FBRDBuRGJBSTRPWEdiZ0pzMDdDWm5laE9aeU91ZDVMbk5ndEdLMEt1VlJaVGkrNitDbWFLeXUxTnJBc2QvQWdBQS8vK2Z4alA5bXdVQUFBPT0=
kind: Secret
metadata:
  creationTimestamp: "2026-12-29T20:43:52Z"
  labels:
    modifiedAt: "1798577032"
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
    time: "2026-12-29T20:43:52Z"
  name: sh.helm.release.v1.shop.v1
  namespace: shop
  resourceVersion: "212"
  uid: 79144db3-091f-45ae-9244-61c4059ebe39
type: helm.sh/release.v1
