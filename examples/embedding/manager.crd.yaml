# Holds DeploymentSpecs for a controller to apply. To let it store markers:
#   ssa-sim crd embed -f manager.crd.yaml --at .spec.deploymentTemplates --from apps/v1/Deployment:.spec
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: multideploymentmanagers.example.com}
spec:
  group: example.com
  scope: Namespaced
  names: {kind: MultiDeploymentManager, plural: multideploymentmanagers}
  versions:
  - name: v1
    served: true
    storage: true
    schema:
      openAPIV3Schema:
        type: object
        properties:
          spec:
            type: object
            properties:
              deploymentTemplates:
                type: array
                x-kubernetes-list-type: map
                x-kubernetes-list-map-keys: [name]
                items:
                  type: object
                  required: [name]
                  properties:
                    name: {type: string, description: The Deployment that this template is for.}
