# Holds the spec of a MultiDeploymentManager, for an operator one level up. To let it store markers:
#   ssa-sim crd embed -f platform.crd.yaml --at .spec.manager \
#     --from example.com/v1/MultiDeploymentManager:.spec --schema EMBEDDED-MANAGER-CRD
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: platforms.example.com}
spec:
  group: example.com
  scope: Namespaced
  names: {kind: Platform, plural: platforms}
  versions:
  - name: v1
    served: true
    storage: true
    schema:
      openAPIV3Schema:
        type: object
        properties:
          spec: {type: object}
