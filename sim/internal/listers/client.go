package listers

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	nodev1 "k8s.io/api/node/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	nodev1client "k8s.io/client-go/kubernetes/typed/node/v1"
)

// Client returns what plugins ask when a lister lacks an object. It has only the
// methods that they call, and gives the listers' answer.
func (f *Informers) Client() kubernetes.Interface { return client{f: f} }

type (
	client struct {
		kubernetes.Interface
		f *Informers
	}
	coreClient struct {
		corev1client.CoreV1Interface
		f *Informers
	}
	namespaceClient struct {
		corev1client.NamespaceInterface
		f *Informers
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

func (c client) CoreV1() corev1client.CoreV1Interface { return coreClient{f: c.f} }

func (client) NodeV1() nodev1client.NodeV1Interface { return nodeClient{} }

func (c coreClient) Namespaces() corev1client.NamespaceInterface { return namespaceClient{f: c.f} }

func (coreClient) ServiceAccounts(string) corev1client.ServiceAccountInterface {
	return serviceAccountClient{}
}

func (nodeClient) RuntimeClasses() nodev1client.RuntimeClassInterface { return runtimeClassClient{} }

func (c namespaceClient) Get(_ context.Context, name string, _ metav1.GetOptions) (*corev1.Namespace, error) {
	return c.f.Core().V1().Namespaces().Lister().Get(name)
}

// Get fails without a Status, for which the plugin would sleep and ask again.
func (serviceAccountClient) Get(_ context.Context, name string, _ metav1.GetOptions) (*corev1.ServiceAccount, error) {
	return nil, fmt.Errorf("serviceaccount %q not found", name)
}

func (runtimeClassClient) Get(_ context.Context, name string, _ metav1.GetOptions) (*nodev1.RuntimeClass, error) {
	return nil, apierrors.NewNotFound(nodev1.Resource("runtimeclasses"), name)
}
