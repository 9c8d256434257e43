package server_test

import (
	"context"
	"fmt"
	"net/http/httptest"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	applycorev1 "k8s.io/client-go/applyconfigurations/core/v1"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"

	"github.com/ssa-sim/ssa-sim/sim"
	"github.com/ssa-sim/ssa-sim/sim/server"
)

// reconcile gives a Deployment a Service.
func reconcile(
	ctx context.Context, client kubernetes.Interface, deployment *appsv1.Deployment,
) (*corev1.Service, error) {
	spec := applycorev1.ServiceSpec().WithSelector(deployment.Spec.Selector.MatchLabels).WithPorts(
		applycorev1.ServicePort().WithPort(80))
	service := applycorev1.Service(deployment.Name, deployment.Namespace).WithSpec(spec)
	return client.CoreV1().Services(deployment.Namespace).Apply(ctx, service,
		metav1.ApplyOptions{FieldManager: "exposer"})
}

func web() *appsv1.Deployment {
	labels := map[string]string{"app": "web"}
	return &appsv1.Deployment{ObjectMeta: metav1.ObjectMeta{Name: "web"}, Spec: appsv1.DeploymentSpec{
		Selector: &metav1.LabelSelector{MatchLabels: labels},
		Template: corev1.PodTemplateSpec{
			ObjectMeta: metav1.ObjectMeta{Labels: labels},
			Spec:       corev1.PodSpec{Containers: []corev1.Container{{Name: "app", Image: "web:1"}}},
		},
	}}
}

// This tests a small reconciler, which an informer drives.
func Example() {
	simulator, _ := sim.New(sim.Options{})
	listening := httptest.NewServer(server.New(simulator, server.Options{}))
	defer listening.Close()
	client := kubernetes.NewForConfigOrDie(&rest.Config{Host: listening.URL})
	ctx, stop := context.WithCancel(context.Background())
	defer stop()

	done := make(chan struct{})
	factory := informers.NewSharedInformerFactory(client, 0)
	_, _ = factory.Apps().V1().Deployments().Informer().AddEventHandler(
		cache.ResourceEventHandlerFuncs{AddFunc: func(added any) {
			defer close(done)
			service, err := reconcile(ctx, client, added.(*appsv1.Deployment))
			fmt.Println("error:", err)
			if err == nil {
				fmt.Println(service.Spec.Selector, service.Spec.Type, service.ManagedFields[0].Manager)
			}
		}})
	factory.Start(ctx.Done())
	factory.WaitForCacheSync(ctx.Done())

	if _, err := client.AppsV1().Deployments("default").Create(ctx, web(), metav1.CreateOptions{}); err != nil {
		panic(err)
	}
	<-done
	// Output:
	// error: <nil>
	// map[app:web] ClusterIP exposer
}
