apiVersion: v1
kind: Secret
metadata: {name: login}
stringData: {password: example}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: settings}
data: {mode: fast}
