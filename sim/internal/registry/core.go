package registry

import (
	"errors"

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
)

// coreStorages stands in for upstream's provider of the core group, which needs a
// running etcd for its allocators. It leaves out what talks to a kubelet.
func coreStorages(_ serverstorage.APIResourceConfigSource, options generic.RESTOptionsGetter) (Storages, error) {
	s := map[string]apirest.Storage{}
	var errs [14]error
	s["configmaps"], errs[0] = configmapstore.NewREST(options)
	s["secrets"], errs[1] = secretstore.NewREST(options)
	s["endpoints"], errs[2] = endpointstore.NewREST(options)
	s["events"], errs[3] = eventstore.NewREST(options, 0)
	s["limitranges"], errs[4] = limitrangestore.NewREST(options)
	s["podtemplates"], errs[5] = podtemplatestore.NewREST(options)
	s["namespaces"], s["namespaces/status"], s["namespaces/finalize"], errs[6] = namespacestore.NewREST(options)
	s["persistentvolumes"], s["persistentvolumes/status"], errs[7] = persistentvolumestore.NewREST(options)
	s["persistentvolumeclaims"], s["persistentvolumeclaims/status"], errs[8] = persistentvolumeclaimstore.NewREST(options)
	s["resourcequotas"], s["resourcequotas/status"], errs[9] = resourcequotastore.NewREST(options)
	s["services"], s["services/status"], errs[10] = newServiceStorages(options)
	var controllers replicationcontrollerstore.ControllerStorage
	var nodes *nodestore.NodeStorage
	var pods podstore.PodStorage
	controllers, errs[11] = replicationcontrollerstore.NewStorage(options)
	nodes, errs[12] = nodestore.NewStorage(options, kubeletclient.KubeletClientConfig{}, nil)
	pods, errs[13] = podstore.NewStorage(options, nil, nil, nil, authorizerOfContext)
	if err := errors.Join(errs[:]...); err != nil {
		return nil, err
	}
	s["replicationcontrollers"], s["replicationcontrollers/status"], s["replicationcontrollers/scale"] = controllers.Controller, controllers.Status, controllers.Scale
	s["nodes"], s["nodes/status"] = nodes.Node, nodes.Status
	s["pods"], s["pods/status"], s["pods/ephemeralcontainers"], s["pods/resize"] = pods.Pod, pods.Status, pods.EphemeralContainers, pods.Resize
	s["pods/binding"], s["pods/eviction"], s["bindings"] = pods.Binding, evictions{pods.Eviction, options}, pods.LegacyBinding
	const longestToken = 0
	accounts, err := serviceaccountstore.NewREST(options, tokenIssuer{}, audiences, authorizerOfContext, longestToken,
		pods.Pod.Store, s["secrets"].(apirest.Getter), nodes.Node.Store, nil, nil, false, longestToken)
	if err != nil {
		return nil, err
	}
	s["serviceaccounts"], s["serviceaccounts/token"] = accounts, accounts.Token
	return Storages{"v1": s}, nil
}

// decoratorOf returns nil for all but the two kinds whose storages change what they read.
func decoratorOf(k *Kind) func(runtime.Object) {
	if k.Stored != corev1.Resource("services") && k.Stored != corev1.Resource("persistentvolumeclaims") {
		return nil
	}
	return func(object runtime.Object) {
		if endpoints, err := k.Endpoints(); err == nil {
			switch s := endpoints[""].Storage.(type) {
			case services:
				s.Decorator(object)
			case *persistentvolumeclaimstore.REST:
				s.Decorator(object)
			}
		}
	}
}
