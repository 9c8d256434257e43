package builtin

import (
	"cmp"
	"maps"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apiserver/pkg/registry/generic"
	apirest "k8s.io/apiserver/pkg/registry/rest"
	serverstorage "k8s.io/apiserver/pkg/server/storage"
	kubeletclient "k8s.io/kubernetes/pkg/kubelet/client"
	configmapstore "k8s.io/kubernetes/pkg/registry/core/configmap/storage"
	endpointstore "k8s.io/kubernetes/pkg/registry/core/endpoint/storage"
	eventstore "k8s.io/kubernetes/pkg/registry/core/event/storage"
	limitrangestore "k8s.io/kubernetes/pkg/registry/core/limitrange/storage"
	namespacestore "k8s.io/kubernetes/pkg/registry/core/namespace/storage"
	nodestore "k8s.io/kubernetes/pkg/registry/core/node/storage"
	persistentvolumestore "k8s.io/kubernetes/pkg/registry/core/persistentvolume/storage"
	persistentvolumeclaimstore "k8s.io/kubernetes/pkg/registry/core/persistentvolumeclaim/storage"
	podstore "k8s.io/kubernetes/pkg/registry/core/pod/storage"
	podtemplatestore "k8s.io/kubernetes/pkg/registry/core/podtemplate/storage"
	replicationcontrollerstore "k8s.io/kubernetes/pkg/registry/core/replicationcontroller/storage"
	resourcequotastore "k8s.io/kubernetes/pkg/registry/core/resourcequota/storage"
	secretstore "k8s.io/kubernetes/pkg/registry/core/secret/storage"
	serviceaccountstore "k8s.io/kubernetes/pkg/registry/core/serviceaccount/storage"

	"github.com/ssa-sim/ssa-sim/sim/internal/apiserver/registry"
	"github.com/ssa-sim/ssa-sim/sim/internal/apiserver/services"
)

// A groupVersion collects the storages of one version of a group, and the errors of their constructors.
type groupVersion struct {
	storages map[string]apirest.Storage
	err      error
}

// add returns a function that takes what a constructor returns.
func (g *groupVersion) add(resource string) func(apirest.Storage, error) {
	return func(main apirest.Storage, err error) {
		g.storages[resource] = main
		g.err = cmp.Or(g.err, err)
	}
}

func (g *groupVersion) addWithStatus(resource string) func(main, status apirest.Storage, err error) {
	return func(main, status apirest.Storage, err error) {
		g.add(resource)(main, err)
		g.storages[resource+"/status"] = status
	}
}

// coreStorages stands in for upstream's provider of the core group, which needs a
// running etcd for its allocators. It leaves out what talks to a kubelet.
func coreStorages(_ serverstorage.APIResourceConfigSource, options generic.RESTOptionsGetter) (Storages, error) {
	v1 := &groupVersion{storages: map[string]apirest.Storage{}}
	v1.add("configmaps")(configmapstore.NewREST(options))
	v1.add("endpoints")(endpointstore.NewREST(options))
	v1.add("events")(eventstore.NewREST(options, 0))
	v1.add("limitranges")(limitrangestore.NewREST(options))
	v1.add("podtemplates")(podtemplatestore.NewREST(options))
	v1.add("secrets")(secretstore.NewREST(options))
	v1.addWithStatus("persistentvolumeclaims")(persistentvolumeclaimstore.NewREST(options))
	v1.addWithStatus("persistentvolumes")(persistentvolumestore.NewREST(options))
	v1.addWithStatus("resourcequotas")(resourcequotastore.NewREST(options))
	v1.addWithStatus("services")(services.NewStorages(options))

	namespaces, status, finalize, err := namespacestore.NewREST(options)
	v1.addWithStatus("namespaces")(namespaces, status, err)
	v1.storages["namespaces/finalize"] = finalize

	controllers, err := replicationcontrollerstore.NewStorage(options)
	v1.addWithStatus("replicationcontrollers")(controllers.Controller, controllers.Status, err)
	v1.storages["replicationcontrollers/scale"] = controllers.Scale

	if v1.err != nil {
		return nil, v1.err
	}
	return Storages{"v1": v1.storages}, v1.addPodsAndAccounts(options)
}

// addPodsAndAccounts adds Nodes too. A ServiceAccount's token can be bound to a Pod, a Secret or a Node.
func (g *groupVersion) addPodsAndAccounts(options generic.RESTOptionsGetter) error {
	nodes, err := nodestore.NewStorage(options, kubeletclient.KubeletClientConfig{}, nil)
	if err != nil {
		return err
	}
	pods, err := podstore.NewStorage(options, nil, nil, nil, authorizerOfContext)
	if err != nil {
		return err
	}
	const noLimit = 0
	secrets := g.storages["secrets"].(apirest.Getter)
	accounts, err := serviceaccountstore.NewREST(options, tokenIssuer{}, audiences, authorizerOfContext, noLimit,
		pods.Pod.Store, secrets, nodes.Node.Store, nil, nil, false, noLimit)
	if err != nil {
		return err
	}
	maps.Copy(g.storages, map[string]apirest.Storage{
		"bindings":                 pods.LegacyBinding,
		"nodes":                    nodes.Node,
		"nodes/status":             nodes.Status,
		"pods":                     pods.Pod,
		"pods/binding":             pods.Binding,
		"pods/ephemeralcontainers": pods.EphemeralContainers,
		"pods/eviction":            evictions{pods.Eviction, options},
		"pods/resize":              pods.Resize,
		"pods/status":              pods.Status,
		"serviceaccounts":          accounts,
		"serviceaccounts/token":    accounts.Token,
	})
	return nil
}

// decoratorOf returns nil for all but the two kinds whose storages change what they read.
func decoratorOf(k *registry.Kind) func(runtime.Object) {
	if k.Stored != corev1.Resource("services") && k.Stored != corev1.Resource("persistentvolumeclaims") {
		return nil
	}
	return func(object runtime.Object) {
		endpoints, err := k.Endpoints()
		if err != nil {
			return
		}
		switch s := endpoints[""].Storage.(type) {
		case services.Storage:
			s.Decorator(object)
		case *persistentvolumeclaimstore.REST:
			s.Decorator(object)
		}
	}
}
