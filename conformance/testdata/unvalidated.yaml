apiVersion: ssa-sim/v1
kind: Scenario
description: The simulator does not check the form of a CIDR, and a server does.
steps:
- manager: ci
  apply:
    apiVersion: networking.k8s.io/v1
    kind: NetworkPolicy
    metadata: {name: odd}
    spec: {egress: [{to: [{ipBlock: {cidr: everywhere}}]}]}
