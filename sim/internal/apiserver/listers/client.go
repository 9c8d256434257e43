package listers

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"sync"

	corev1 "k8s.io/api/core/v1"
	nodev1 "k8s.io/api/node/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	nodev1client "k8s.io/client-go/kubernetes/typed/node/v1"
	"k8s.io/client-go/rest"
)

// ErrUnsupported is wrapped by the error for a call that upstream's code did not make when the simulator was written.
var ErrUnsupported = errors.New("the simulator does not answer this call of Kubernetes' own code")

// Unconnected returns a client each of whose requests fails with ErrUnsupported. The simulator's clients embed its
// parts, and override the methods that upstream is known to call.
var Unconnected = sync.OnceValue(func() kubernetes.Interface {
	config := &rest.Config{Host: "http://simulator.invalid", QPS: -1, Transport: refuseAll{}}
	return kubernetes.NewForConfigOrDie(config)
})

type refuseAll struct{}

func (refuseAll) RoundTrip(*http.Request) (*http.Response, error) { return nil, ErrUnsupported }

// Client returns what plugins ask when a lister lacks an object. It gives the listers' answer.
func (f *Informers) Client() kubernetes.Interface { return client{Unconnected(), f} }

type (
	client struct {
		kubernetes.Interface
		informers *Informers
	}
	coreClient struct {
		corev1client.CoreV1Interface
		informers *Informers
	}
	namespaceClient struct {
		corev1client.NamespaceInterface
		informers *Informers
	}
	serviceAccountClient struct {
		corev1client.ServiceAccountInterface
	}
	nodeClient struct {
		nodev1client.NodeV1Interface
	}
	runtimeClassClient struct {
		nodev1client.RuntimeClassInterface
	}
)

func (c client) CoreV1() corev1client.CoreV1Interface {
	return coreClient{c.Interface.CoreV1(), c.informers}
}

func (c client) NodeV1() nodev1client.NodeV1Interface { return nodeClient{c.Interface.NodeV1()} }

func (c coreClient) Namespaces() corev1client.NamespaceInterface {
	return namespaceClient{c.CoreV1Interface.Namespaces(), c.informers}
}

func (c coreClient) ServiceAccounts(namespace string) corev1client.ServiceAccountInterface {
	return serviceAccountClient{c.CoreV1Interface.ServiceAccounts(namespace)}
}

func (c nodeClient) RuntimeClasses() nodev1client.RuntimeClassInterface {
	return runtimeClassClient{c.NodeV1Interface.RuntimeClasses()}
}

func (c namespaceClient) Get(_ context.Context, name string, _ metav1.GetOptions) (*corev1.Namespace, error) {
	return c.informers.Core().V1().Namespaces().Lister().Get(name)
}

// Get fails without a Status. For a 404 the plugin would sleep, and ask again.
func (serviceAccountClient) Get(_ context.Context, name string, _ metav1.GetOptions) (*corev1.ServiceAccount, error) {
	return nil, fmt.Errorf("serviceaccount %q not found", name)
}

func (runtimeClassClient) Get(_ context.Context, name string, _ metav1.GetOptions) (*nodev1.RuntimeClass, error) {
	return nil, apierrors.NewNotFound(nodev1.Resource("runtimeclasses"), name)
}
