package release

import (
	"fmt"
	"maps"
	"sync"

	"k8s.io/apiserver/pkg/server/resourceconfig"
	serverstorage "k8s.io/apiserver/pkg/server/storage"
	utilfeature "k8s.io/apiserver/pkg/util/feature"
	"k8s.io/kubernetes/pkg/api/legacyscheme"

	"github.com/ssa-sim/ssa-sim/internal/mergeschema"
)

//go:generate go run ./generate

// optionalSchemas has the alpha and beta APIs, as the imported code has them.
var optionalSchemas = archived("optional")

// customized maps a description to its *Release, so that simulators with the same flags share their turns and storages.
var customized sync.Map

// Customized returns the release as kube-apiserver's --feature-gates and --runtime-config make it.
func (r *Release) Customized(gates map[string]bool, runtimeConfig map[string]string) (*Release, error) {
	if len(gates)+len(runtimeConfig) == 0 {
		return r, nil
	}
	changed := *r
	changed.gates = maps.Clone(gates)
	if err := changed.setGates(utilfeature.DefaultMutableFeatureGate.DeepCopyAndReset().(quietGates)); err != nil {
		return nil, fmt.Errorf("the feature gates: %w", err)
	}
	schemas, err := r.servedWith(runtimeConfig)
	if err != nil {
		return nil, fmt.Errorf("the runtime config: %w", err)
	}
	changed.Schemas = func() *mergeschema.Catalog { return schemas }
	known, _ := customized.LoadOrStore(fmt.Sprint(r, gates, runtimeConfig), &changed)
	return known.(*Release), nil
}

func (r *Release) servedWith(runtimeConfig map[string]string) (*mergeschema.Catalog, error) {
	config := serverstorage.NewResourceConfig()
	for _, resource := range optionalSchemas().Resources() {
		config.DisableVersions(resource.GVK().GroupVersion())
	}
	for _, resource := range r.Schemas().Resources() {
		config.EnableVersions(resource.GVK().GroupVersion())
	}
	config, err := resourceconfig.MergeAPIResourceConfigs(config, runtimeConfig, legacyscheme.Scheme)
	if err != nil {
		return nil, err
	}
	isServed := func(resource mergeschema.Resource) bool {
		isBody := resource.Plural == ""
		return isBody || config.ResourceEnabled(resource.GVK().GroupVersion().WithResource(resource.Plural))
	}
	return mergeschema.Select(isServed, r.Schemas(), optionalSchemas()), nil
}
