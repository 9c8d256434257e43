package builtin

import (
	"fmt"
	"sync"

	apiextensionsinstall "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/install"
	"k8s.io/apiextensions-apiserver/pkg/registry/customresourcedefinition"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apiserver/pkg/registry/generic"
	apirest "k8s.io/apiserver/pkg/registry/rest"
	genericapiserver "k8s.io/apiserver/pkg/server"
	serverstorage "k8s.io/apiserver/pkg/server/storage"
	apiregistrationinstall "k8s.io/kube-aggregator/pkg/apis/apiregistration/install"
	apiservicestore "k8s.io/kube-aggregator/pkg/registry/apiservice/etcd"
	"k8s.io/kubernetes/pkg/api/legacyscheme"
	_ "k8s.io/kubernetes/pkg/apis/admissionregistration/install"
	_ "k8s.io/kubernetes/pkg/apis/apps/install"
	_ "k8s.io/kubernetes/pkg/apis/authentication/install"
	_ "k8s.io/kubernetes/pkg/apis/authorization/install"
	_ "k8s.io/kubernetes/pkg/apis/autoscaling/install"
	_ "k8s.io/kubernetes/pkg/apis/batch/install"
	_ "k8s.io/kubernetes/pkg/apis/certificates/install"
	_ "k8s.io/kubernetes/pkg/apis/coordination/install"
	_ "k8s.io/kubernetes/pkg/apis/core/install"
	_ "k8s.io/kubernetes/pkg/apis/discovery/install"
	_ "k8s.io/kubernetes/pkg/apis/events/install"
	_ "k8s.io/kubernetes/pkg/apis/flowcontrol/install"
	_ "k8s.io/kubernetes/pkg/apis/networking/install"
	_ "k8s.io/kubernetes/pkg/apis/node/install"
	_ "k8s.io/kubernetes/pkg/apis/policy/install"
	_ "k8s.io/kubernetes/pkg/apis/rbac/install"
	_ "k8s.io/kubernetes/pkg/apis/resource/install"
	_ "k8s.io/kubernetes/pkg/apis/scheduling/install"
	_ "k8s.io/kubernetes/pkg/apis/storage/install"
	_ "k8s.io/kubernetes/pkg/apis/storagemigration/install"
	admissionregistrationrest "k8s.io/kubernetes/pkg/registry/admissionregistration/rest"
	appsrest "k8s.io/kubernetes/pkg/registry/apps/rest"
	authorizationrest "k8s.io/kubernetes/pkg/registry/authorization/rest"
	autoscalingrest "k8s.io/kubernetes/pkg/registry/autoscaling/rest"
	batchrest "k8s.io/kubernetes/pkg/registry/batch/rest"
	certificatesrest "k8s.io/kubernetes/pkg/registry/certificates/rest"
	coordinationrest "k8s.io/kubernetes/pkg/registry/coordination/rest"
	discoveryrest "k8s.io/kubernetes/pkg/registry/discovery/rest"
	eventsrest "k8s.io/kubernetes/pkg/registry/events/rest"
	flowcontrolrest "k8s.io/kubernetes/pkg/registry/flowcontrol/rest"
	networkingrest "k8s.io/kubernetes/pkg/registry/networking/rest"
	noderest "k8s.io/kubernetes/pkg/registry/node/rest"
	policyrest "k8s.io/kubernetes/pkg/registry/policy/rest"
	rbacrest "k8s.io/kubernetes/pkg/registry/rbac/rest"
	resourcerest "k8s.io/kubernetes/pkg/registry/resource/rest"
	schedulingrest "k8s.io/kubernetes/pkg/registry/scheduling/rest"
	storagerest "k8s.io/kubernetes/pkg/registry/storage/rest"
	storagemigrationrest "k8s.io/kubernetes/pkg/registry/storagemigration/rest"

	"github.com/ssa-sim/ssa-sim/sim/internal/apiserver/listers"
	"github.com/ssa-sim/ssa-sim/sim/internal/apiserver/storage"
)

// Storages has a group's storages by version, and then by resource or resource/subresource.
type Storages = map[string]map[string]apirest.Storage

// A provider makes the storages of a group.
type provider func(serverstorage.APIResourceConfigSource, generic.RESTOptionsGetter) (Storages, error)

// An upstreamProvider is the part of upstream's RESTStorageProvider that makes storages.
type upstreamProvider interface {
	NewRESTStorage(
		serverstorage.APIResourceConfigSource, generic.RESTOptionsGetter,
	) (genericapiserver.APIGroupInfo, error)
}

func upstream(p upstreamProvider) provider {
	return func(enabled serverstorage.APIResourceConfigSource, options generic.RESTOptionsGetter) (Storages, error) {
		group, err := p.NewRESTStorage(enabled, options)
		return group.VersionedResourcesStorageMap, err
	}
}

// groups are in the order of a server's discovery. A test compares them with upstream's.
var groups = []struct {
	name     string
	provider provider
}{
	{"", coreStorages},
	{"apiregistration.k8s.io", apiServiceStorages},
	{"apps", upstream(appsrest.StorageProvider{})},
	{"events.k8s.io", upstream(eventsrest.RESTStorageProvider{})},
	{"authentication.k8s.io", authenticationStorages},
	{"authorization.k8s.io", upstream(authorizationrest.RESTStorageProvider{
		Authorizer:   authorizerOfContext,
		RuleResolver: rulesOfContext{},
	})},
	{"autoscaling", upstream(autoscalingrest.RESTStorageProvider{})},
	{"batch", upstream(batchrest.RESTStorageProvider{})},
	{"certificates.k8s.io", upstream(certificatesrest.RESTStorageProvider{Authorizer: authorizerOfContext})},
	{"networking.k8s.io", upstream(networkingrest.RESTStorageProvider{})},
	{"policy", upstream(policyrest.RESTStorageProvider{})},
	{"rbac.authorization.k8s.io", upstream(rbacrest.RESTStorageProvider{Authorizer: authorizerOfContext})},
	{"storage.k8s.io", upstream(storagerest.RESTStorageProvider{})},
	{"admissionregistration.k8s.io", admissionStorages},
	{"apiextensions.k8s.io", crdStorages},
	{"scheduling.k8s.io", upstream(schedulingrest.RESTStorageProvider{})},
	{"coordination.k8s.io", upstream(coordinationrest.RESTStorageProvider{})},
	{"node.k8s.io", upstream(noderest.RESTStorageProvider{})},
	{"discovery.k8s.io", upstream(discoveryrest.StorageProvider{})},
	{"resource.k8s.io", resourceStorages},
	{"flowcontrol.apiserver.k8s.io", upstream(flowcontrolrest.RESTStorageProvider{})},
	{"storagemigration.k8s.io", upstream(storagemigrationrest.RESTStorageProvider{})},
}

// rank returns a built-in group's place in groups, and for any other group their number.
func rank(group string) int {
	for i := range groups {
		if groups[i].name == group {
			return i
		}
	}
	return len(groups)
}

// NewStorages makes upstream's storages for the enabled resources of a group.
func NewStorages(
	group string, enabled serverstorage.APIResourceConfigSource, options storage.Options,
) (Storages, error) {
	if !HasGroup(group) {
		return nil, fmt.Errorf("the group %q has no provider", group)
	}
	return groups[rank(group)].provider(enabled, options)
}

// extensionScheme has the kinds of the two servers that kube-apiserver chains to its own.
var extensionScheme = sync.OnceValue(func() *runtime.Scheme {
	scheme := runtime.NewScheme()
	apiextensionsinstall.Install(scheme)
	apiregistrationinstall.Install(scheme)
	return scheme
})

// SchemeOf returns the Go types of a built-in group.
func SchemeOf(group string) *runtime.Scheme {
	if group == "apiextensions.k8s.io" || group == "apiregistration.k8s.io" {
		return extensionScheme()
	}
	return legacyscheme.Scheme
}

func crdStorages(_ serverstorage.APIResourceConfigSource, options generic.RESTOptionsGetter) (Storages, error) {
	main, err := customresourcedefinition.NewREST(extensionScheme(), options)
	if err != nil {
		return nil, err
	}
	return Storages{
		"v1": {
			"customresourcedefinitions":        main,
			"customresourcedefinitions/status": customresourcedefinition.NewStatusREST(extensionScheme(), main),
		},
	}, nil
}

func apiServiceStorages(_ serverstorage.APIResourceConfigSource, options generic.RESTOptionsGetter) (Storages, error) {
	main := apiservicestore.NewREST(extensionScheme(), options)
	return Storages{
		"v1": {"apiservices": main, "apiservices/status": apiservicestore.NewStatusREST(extensionScheme(), main)},
	}, nil
}

// admissionStorages get no discovery, because upstream asks for it without the request's context. So a user who
// writes a policy with parameters needs permission to read every resource of the parameters' group.
func admissionStorages(
	enabled serverstorage.APIResourceConfigSource, options generic.RESTOptionsGetter,
) (Storages, error) {
	group := admissionregistrationrest.RESTStorageProvider{
		Authorizer:      authorizerOfContext,
		DiscoveryClient: listers.Unconnected().Discovery(),
	}
	return upstream(group)(enabled, options)
}

func resourceStorages(
	enabled serverstorage.APIResourceConfigSource, options generic.RESTOptionsGetter,
) (Storages, error) {
	group := resourcerest.RESTStorageProvider{
		Authorizer:      authorizerOfContext,
		NamespaceClient: namespacesOfContext{listers.Unconnected().CoreV1().Namespaces()},
	}
	return upstream(group)(enabled, options)
}

// HasGroup reports whether a group is built in.
func HasGroup(group string) bool { return rank(group) < len(groups) }
