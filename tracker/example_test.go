package tracker_test

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/kubernetes/typed/core/v1/fake"
	"k8s.io/client-go/testing"

	"github.com/ssa-sim/ssa-sim/tracker"
)

func Example() {
	client := &fake.FakeCoreV1{Fake: &testing.Fake{}} // or a whole fake clientset
	tracker.Install(client.Fake, tracker.New(scheme.Scheme, nil))
	configMaps, ctx := client.ConfigMaps("shop"), context.Background()

	settings := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: "settings"}}
	settings.Data = map[string]string{"color": "red", "debug": "on"}
	_, err := configMaps.Create(ctx, settings, metav1.CreateOptions{FieldManager: "admin"})
	fmt.Println(err)

	marked := []byte(`{"apiVersion": "v1", "kind": "ConfigMap", "data": {"unset_k8s_io__debug": "true"}}`)
	for _, force := range []bool{false, true} {
		options := metav1.PatchOptions{FieldManager: "operator", Force: &force}
		settings, err = configMaps.Patch(ctx, "settings", types.ApplyPatchType, marked, options)
		fmt.Println(err)
	}
	fmt.Println(settings.Data)
	// Output:
	// <nil>
	// Apply failed with 1 conflict: conflict with "admin" using v1: .data.debug
	// <nil>
	// map[color:red]
}
