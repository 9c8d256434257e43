package main

import (
	"cmp"
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ssa-sim/ssa-sim/cmd/ssa-sim/internal/connection"
	"github.com/ssa-sim/ssa-sim/sim/cluster"
	"github.com/ssa-sim/ssa-sim/sim/plan"
)

// This file opens the cluster that a plan reads.

// readCluster returns the current cluster.
func readCluster(ctx context.Context, settings *connection.Settings) (*plan.Cluster, error) {
	config, namespace, err := settings.Config()
	if err != nil {
		return nil, err
	}
	options := cluster.ReadOptions{
		Identity:  settings.Cluster(),
		Namespace: namespace,
		Planner:   settings.WithoutDeployer(),
	}
	return cluster.Read(ctx, config, options)
}

// openDump refuses settings that name another cluster than the dump's.
func openDump(settings *connection.Settings, documents []plan.Document) (*plan.Cluster, error) {
	live, err := plan.FromDump(documents)
	if err != nil {
		return nil, err
	}
	return live, settings.UseDump(live.Identity())
}

// openLive returns a dump, or the current cluster if that is nil, with the namespace that a command is to use.
func openLive(
	ctx context.Context, settings *connection.Settings, dump []plan.Document,
) (live *plan.Cluster, namespace string, err error) {
	if dump == nil {
		live, err = readCluster(ctx, settings)
	} else if live, err = openDump(settings, dump); err == nil {
		namespace, err = settings.OfflineNamespace()
	}
	if err != nil {
		return nil, "", err
	}
	return live, cmp.Or(namespace, live.Namespace(), metav1.NamespaceDefault), nil
}
