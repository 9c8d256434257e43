apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: reminders.example.com}
spec:
  group: example.com
  scope: Namespaced
  names: {kind: Reminder, plural: reminders}
  versions:
  - name: v1
    served: true
    storage: true
    subresources: {status: {}}
    schema:
      openAPIV3Schema:
        type: object
        properties:
          spec: {type: object, properties: {after: {type: string}}}
          status: {type: object, properties: {due: {type: boolean}}}
