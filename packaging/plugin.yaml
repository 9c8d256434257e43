# Makes `helm plan upgrade …` mean `ssa-sim plan -- helm upgrade …`, in Helm 3 and Helm 4.
name: plan
version: 0.3.0
usage: Show what a Helm command would do, without doing it
description: Runs a Helm command against a simulator that only reads the cluster.
platformCommand:
  - command: ${HELM_PLUGIN_DIR}/ssa-sim
    args: [as-helm-plugin]
  - os: windows
    command: ${HELM_PLUGIN_DIR}/ssa-sim.exe
    args: [as-helm-plugin]
