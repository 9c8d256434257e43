apiVersion: v1
kind: ConfigMap
metadata: {name: settings}
data:
  color: red
  debug: {k8s_io__value: unset}
