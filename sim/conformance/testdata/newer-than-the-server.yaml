apiVersion: ssa-sim/v1
kind: Scenario
description: Kubernetes 1.37 lets an autoscaler scale to zero, and an older server does not.
kubernetesVersion: "1.37"
steps:
- manager: ci
  apply:
    apiVersion: autoscaling/v2
    kind: HorizontalPodAutoscaler
    metadata: {name: zero}
    spec:
      scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}
      minReplicas: 0
      maxReplicas: 5
      metrics: [{type: External, external: {metric: {name: queue}, target: {type: Value, value: "1"}}}]
