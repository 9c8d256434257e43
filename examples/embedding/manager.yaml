# A stored template with one target of each sort.
apiVersion: example.com/v1
kind: MultiDeploymentManager
metadata: {name: shop}
spec:
  deploymentTemplates:
  - name: web
    unset_k8s_io__replicas: true                               # an integer field
    template:
      metadata:
        labels: {unset_k8s_io__debug: "true"}                  # a key of a string map
        unset_k8s_io__finalizers__members: [example.com/hold]  # a member of a set
      spec:
        containers:
        - name: app
          unset_k8s_io__livenessProbe: true                    # a struct
          unset_k8s_io__args: true                             # an atomic list
          env:
          - {name: DEBUG, unset_k8s_io: true}                  # an item of a keyed list
          resources:
            unset_k8s_io__limits__keys: [cpu]                  # a key of a quantity map
