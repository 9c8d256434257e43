// Command operator is the use that KEP-5051 describes. A MultiDeploymentManager holds Deployment templates, which may
// have unset markers, and the operator applies each to the Deployment of its name.
//
// It runs against the current kubeconfig. ../../docs/embedding.md has the steps.
package main

import (
	"context"
	"flag"
	"log"

	"k8s.io/client-go/rest"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/log/zap"
	metrics "sigs.k8s.io/controller-runtime/pkg/metrics/server"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/ssa-sim/ssa-sim/applyconfig"
	"github.com/ssa-sim/ssa-sim/transport"
)

func main() {
	flag.Parse() // controller-runtime has added --kubeconfig.
	ctrl.SetLogger(zap.New())
	if err := run(ctrl.SetupSignalHandler(), ctrl.GetConfigOrDie(), ctrl.Options{}); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, config *rest.Config, options ctrl.Options) error {
	// A stock API server reads no markers. This carries them out for every client that is made from config.
	config = rest.CopyConfig(config)
	config.Wrap(transport.Wrapper(transport.Options{}))

	options.Metrics = metrics.Options{BindAddress: "0"}
	manager, err := ctrl.NewManager(config, options)
	if err != nil {
		return err
	}
	r := reconciler{client: manager.GetClient(), memory: applyconfig.NewMemory(applyconfig.Editor{})}
	builder := ctrl.NewControllerManagedBy(manager).For(&MultiDeploymentManager{})
	err = builder.Complete(reconcile.AsReconciler(r.client, r))
	if err != nil {
		return err
	}
	return manager.Start(ctx)
}
