apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: holders.example.com}
spec:
  group: example.com
  scope: Namespaced
  names: {kind: Holder, plural: holders}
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
              template:
                type: object
                required: [size]
                properties:
                  size: {type: integer, minimum: 1, default: 3}
                  metadata: {type: object}
                  weights: {type: object, additionalProperties: {type: integer}}
                  modes: {type: object, additionalProperties: {type: string, enum: [a]}}
                  ports: {type: array, x-kubernetes-list-type: set, items: {type: integer}}
                  pinned: {type: object, x-kubernetes-map-type: atomic,
                      required: [id], properties: {id: {type: string}}}
