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

	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/sim/internal/apiserver/admission"
)

// Bootstrap stores what a new kube-apiserver creates for itself, but for its flow control and its own endpoints.
func (c *Controllers) Bootstrap() error {
	var contents []api.Object
	for _, object := range slices.Concat(c.networking(), namespaces(), c.roles()) {
		kinds, _, err := legacyscheme.Scheme.ObjectKinds(object)
		if err != nil {
			return err
		}
		content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(object)
		if err != nil {
			return err
		}
		content["apiVersion"], content["kind"] = kinds[0].ToAPIVersionAndKind()
		contents = append(contents, content)
	}
	_, err := c.Server.Load(contents)
	return err
}

func (c *Controllers) networking() []runtime.Object {
	ranges := c.Server.Ranges().CIDRs
	cidr := &networkingv1.ServiceCIDR{ObjectMeta: metav1.ObjectMeta{Name: "kubernetes"}}
	for _, prefix := range ranges {
		cidr.Spec.CIDRs = append(cidr.Spec.CIDRs, prefix.String())
	}
	first := ranges[0].Masked().Addr().Next()
	family := corev1.IPv4Protocol
	if first.Is6() {
		family = corev1.IPv6Protocol
	}
	service := &corev1.Service{
		ObjectMeta: metav1.ObjectMeta{
			Name:      "kubernetes",
			Namespace: metav1.NamespaceDefault,
			Labels:    map[string]string{"component": "apiserver", "provider": "kubernetes"},
		},
		Spec: corev1.ServiceSpec{
			ClusterIP:      first.String(),
			ClusterIPs:     []string{first.String()},
			IPFamilies:     []corev1.IPFamily{family},
			IPFamilyPolicy: new(corev1.IPFamilyPolicySingleStack),
			Ports:          []corev1.ServicePort{{Name: "https", Port: 443}},
		},
	}
	return []runtime.Object{service, cidr}
}

func namespaces() (objects []runtime.Object) {
	for _, name := range admission.SystemNamespaces {
		objects = append(objects, &corev1.Namespace{
			ObjectMeta: metav1.ObjectMeta{Name: name},
			Spec:       corev1.NamespaceSpec{Finalizers: []corev1.FinalizerName{corev1.FinalizerKubernetes}},
		})
	}
	return objects
}

// roles also has the system's priority classes.
func (c *Controllers) roles() (objects []runtime.Object) {
	defer c.Server.Release().Hold()() // The default roles depend on feature gates.
	for _, class := range schedulinghelpers.SystemPriorityClasses() {
		objects = append(objects, class)
	}
	for _, role := range slices.Concat(bootstrappolicy.ClusterRoles(), bootstrappolicy.ControllerRoles()) {
		objects = append(objects, &role)
	}
	for _, binding := range slices.Concat(bootstrappolicy.ClusterRoleBindings(),
		bootstrappolicy.ControllerRoleBindings()) {
		objects = append(objects, &binding)
	}
	for _, namespace := range slices.Sorted(maps.Keys(bootstrappolicy.NamespaceRoles())) {
		for _, role := range bootstrappolicy.NamespaceRoles()[namespace] {
			objects = append(objects, &role)
		}
		for _, binding := range bootstrappolicy.NamespaceRoleBindings()[namespace] {
			objects = append(objects, &binding)
		}
	}
	return objects
}
