package registry

import (
	"context"

	"k8s.io/apimachinery/pkg/runtime"

	"github.com/ssa-sim/ssa-sim/sim/internal/apiserver/listers"
)

// Cluster is what upstream's storages need of the simulator that they act for. As
// all simulators share the storages, it comes with each call's context.
type Cluster interface {
	Informers() *listers.Informers
	// UpdateStatus writes the status of an object from k8s.io/api, as the server itself.
	UpdateStatus(ctx context.Context, object runtime.Object) error
	Ranges() Ranges
}

type clusterKey struct{}

// WithCluster returns the context for a call to a storage.
func WithCluster(ctx context.Context, cluster Cluster) context.Context {
	return context.WithValue(ctx, clusterKey{}, cluster)
}

// ClusterFrom is the inverse of WithCluster.
func ClusterFrom(ctx context.Context) Cluster { return ctx.Value(clusterKey{}).(Cluster) }
