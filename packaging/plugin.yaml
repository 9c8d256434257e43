# Makes `helm plan upgrade …` mean `ssa-sim plan -- helm upgrade …`, in Helm 3 and Helm 4.
name: plan
version: 0.3.0
usage: Show what a Helm command would do, without doing it
description: Runs a Helm command against a simulator that only reads the cluster.
# Helm before 3.18 knows no args, and then loads no plugin at all. Windows adds .exe by itself.
command: ${HELM_PLUGIN_DIR}/ssa-sim as-helm-plugin
