# The Deployment as somebody else has made it.
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  replicas: 5
  selector:
    matchLabels: {app: web}
  template:
    metadata:
      labels: {app: web, debug: "on"}
      finalizers: [example.com/hold, example.com/backup]
    spec:
      containers:
      - name: app
        image: web:1.0
        args: [--verbose]
        env: [{name: DEBUG, value: "1"}, {name: REGION, value: eu}]
        livenessProbe: {tcpSocket: {port: 80}}
        resources:
          limits: {cpu: "1", memory: 1Gi}
