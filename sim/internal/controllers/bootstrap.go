package controllers

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/kubernetes/pkg/api/legacyscheme"
	schedulinghelpers "k8s.io/kubernetes/pkg/apis/scheduling/v1"
	"k8s.io/kubernetes/plugin/pkg/auth/authorizer/rbac/bootstrappolicy"
	"k8s.io/utils/ptr"
)

// Bootstrap stores what a new kube-apiserver creates for itself, but for its flow control and its own endpoints.
func (c *Controllers) Bootstrap() error {
	objects := c.initialObjects()
	contents := make([]object, len(objects))
	for i, o := range objects {
		kinds, _, err := legacyscheme.Scheme.ObjectKinds(o)
		if err != nil {
			return err
		}
		contents[i], err = runtime.DefaultUnstructuredConverter.ToUnstructured(o)
		if err != nil {
			return err
		}
		contents[i]["apiVersion"], contents[i]["kind"] = kinds[0].ToAPIVersionAndKind()
	}
	_, err := c.Server.Load(contents)
	return err
}

func (c *Controllers) initialObjects() []runtime.Object {
	defer c.Server.Release().Hold()() // The default roles depend on feature gates.
	objects := []runtime.Object{
		&corev1.Service{
			ObjectMeta: metav1.ObjectMeta{Name: "kubernetes", Namespace: metav1.NamespaceDefault, Labels: map[string]string{"component": "apiserver", "provider": "kubernetes"}},
			Spec: corev1.ServiceSpec{
				ClusterIP: "10.0.0.1", ClusterIPs: []string{"10.0.0.1"}, IPFamilies: []corev1.IPFamily{corev1.IPv4Protocol}, IPFamilyPolicy: ptr.To(corev1.IPFamilyPolicySingleStack),
				Ports: []corev1.ServicePort{{Name: "https", Port: 443}},
			},
		},
		&networkingv1.ServiceCIDR{ObjectMeta: metav1.ObjectMeta{Name: "kubernetes"}, Spec: networkingv1.ServiceCIDRSpec{CIDRs: []string{"10.0.0.0/16"}}},
	}
	for _, name := range []string{metav1.NamespaceDefault, metav1.NamespaceSystem, metav1.NamespacePublic, corev1.NamespaceNodeLease} {
		objects = append(objects, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: corev1.NamespaceSpec{Finalizers: []corev1.FinalizerName{corev1.FinalizerKubernetes}}})
	}
	for _, class := range schedulinghelpers.SystemPriorityClasses() {
		objects = append(objects, class)
	}
	objects = appendEach(objects, bootstrappolicy.ClusterRoles(), bootstrappolicy.ControllerRoles())
	objects = appendEach(objects, bootstrappolicy.ClusterRoleBindings(), bootstrappolicy.ControllerRoleBindings())
	for _, name := range slices.Sorted(maps.Keys(bootstrappolicy.NamespaceRoles())) {
		objects = appendEach(appendEach(objects, bootstrappolicy.NamespaceRoles()[name]), bootstrappolicy.NamespaceRoleBindings()[name])
	}
	return objects
}

func appendEach[T any, P interface {
	*T
	runtime.Object
}](objects []runtime.Object, lists ...[]T) []runtime.Object {
	for _, item := range slices.Concat(lists...) {
		objects = append(objects, P(&item))
	}
	return objects
}
