# The Deployment of the benchmarks, as its first manager applies it.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: shop
  namespace: prod
  labels:
    app.kubernetes.io/name: shop
    app.kubernetes.io/instance: shop-prod
    app.kubernetes.io/version: 1.4.2
    app.kubernetes.io/managed-by: Helm
  annotations:
    meta.helm.sh/release-name: shop
    meta.helm.sh/release-namespace: prod
spec:
  revisionHistoryLimit: 5
  minReadySeconds: 10
  selector:
    matchLabels: {app.kubernetes.io/name: shop}
  strategy:
    type: RollingUpdate
    rollingUpdate: {maxSurge: 25%, maxUnavailable: 0}
  template:
    metadata:
      labels: {app.kubernetes.io/name: shop, app.kubernetes.io/instance: shop-prod}
      annotations: {prometheus.io/scrape: "true", prometheus.io/port: "9090"}
    spec:
      serviceAccountName: shop
      terminationGracePeriodSeconds: 45
      securityContext: {runAsNonRoot: true, runAsUser: 1000, fsGroup: 2000}
      nodeSelector: {kubernetes.io/os: linux}
      tolerations:
      - {key: dedicated, operator: Equal, value: shop, effect: NoSchedule}
      containers:
      - name: app
        image: shop:1.4.2
        imagePullPolicy: IfNotPresent
        args: [--listen=:8080, --metrics=:9090]
        ports:
        - {name: http, containerPort: 8080, protocol: TCP}
        - {name: metrics, containerPort: 9090, protocol: TCP}
        env:
        - {name: LOG_LEVEL, value: info}
        - {name: REGION, value: eu-west}
        - {name: CACHE_SIZE, value: "512"}
        - {name: FEATURES, value: "search,reviews"}
        - name: DB_PASSWORD
          valueFrom: {secretKeyRef: {name: shop-db, key: password}}
        - name: POD_NAME
          valueFrom: {fieldRef: {apiVersion: v1, fieldPath: metadata.name}}
        resources:
          requests: {cpu: 250m, memory: 256Mi}
          limits: {cpu: "1", memory: 512Mi}
        livenessProbe:
          httpGet: {path: /healthz, port: http}
          initialDelaySeconds: 10
          periodSeconds: 20
        readinessProbe:
          httpGet: {path: /ready, port: http}
          periodSeconds: 5
        securityContext:
          allowPrivilegeEscalation: false
          readOnlyRootFilesystem: true
          capabilities: {drop: [ALL]}
        volumeMounts:
        - {name: config, mountPath: /etc/shop, readOnly: true}
        - {name: scratch, mountPath: /tmp}
      - name: proxy
        image: proxy:2.8
        ports:
        - {name: proxy, containerPort: 15001, protocol: TCP}
        resources:
          requests: {cpu: 50m, memory: 64Mi}
      volumes:
      - name: config
        configMap: {name: shop-config}
      - name: scratch
        emptyDir: {sizeLimit: 1Gi}
