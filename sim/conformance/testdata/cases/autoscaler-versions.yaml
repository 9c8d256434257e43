apiVersion: ssa-sim/v1
kind: Scenario
description: Version 1 of an autoscaler carries the metrics, behavior and conditions of version 2 in annotations.
steps:
- manager: modern
  apply:
    apiVersion: autoscaling/v2
    kind: HorizontalPodAutoscaler
    metadata: {name: web}
    spec:
      maxReplicas: 5
      scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}
      behavior: {scaleUp: {selectPolicy: Min}}
      metrics:
      - {type: Resource, resource: {name: cpu, target: {type: Utilization, averageUtilization: 60}}}
      - {type: Pods, pods: {metric: {name: hits, selector: {matchLabels: {a: b}}}, target: {type: AverageValue, averageValue: 1k}}}
      - {type: Object, object: {describedObject: {kind: Service, name: web, apiVersion: v1}, metric: {name: lag}, target: {type: Value, value: 2}}}
      - {type: External, external: {metric: {name: queue}, target: {type: AverageValue, averageValue: 3}}}
      - {type: ContainerResource, containerResource: {name: memory, container: app, target: {type: Utilization, averageUtilization: 70}}}
- manager: controller
  subresource: status
  apply:
    apiVersion: autoscaling/v2
    kind: HorizontalPodAutoscaler
    metadata: {name: web}
    status:
      desiredReplicas: 2
      currentMetrics: [{type: Resource, resource: {name: cpu, current: {averageUtilization: 40, averageValue: 10m}}}]
      conditions: [{type: AbleToScale, status: "True", reason: Ready, lastTransitionTime: "2026-01-02T03:04:05Z"}]
- manager: legacy
  patch: {apiVersion: autoscaling/v1, kind: HorizontalPodAutoscaler, metadata: {name: web}, spec: {maxReplicas: 6}, status: {currentCPUUtilizationPercentage: 1}}
  expect: {values: {.spec.targetCPUUtilizationPercentage: 60, .status.currentCPUUtilizationPercentage: 40}}
- manager: reader
  patch: {apiVersion: autoscaling/v2, kind: HorizontalPodAutoscaler, metadata: {name: web, labels: {seen: "yes"}}}
  expect: {values: {".spec.metrics[4].resource.name": cpu, .spec.behavior.scaleUp.selectPolicy: Min}}
