package transport_test

import (
	"context"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	corev1apply "k8s.io/client-go/applyconfigurations/core/v1"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"

	"github.com/ssa-sim/ssa-sim/transport"
)

func Example() {
	config, err := rest.InClusterConfig()
	if err != nil {
		log.Fatal(err)
	}
	config.Wrap(transport.Wrapper(transport.Options{}))

	// This apply removes the key debug, whoever has set it, and owns its absence.
	settings := corev1apply.ConfigMap("settings", "default").WithData(map[string]string{"unset_k8s_io__debug": "true"})
	options := metav1.ApplyOptions{FieldManager: "security", Force: true}
	_, err = corev1client.NewForConfigOrDie(config).ConfigMaps("default").Apply(context.Background(), settings, options)
	if err != nil {
		log.Fatal(err)
	}
}

// Only an apply reads markers. Any other write stores them, and gets a warning.
func ExampleWrapper() {
	echo := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		_, _ = io.Copy(w, r.Body)
	}))
	defer echo.Close()

	warnings := rest.NewWarningWriter(io.Discard, rest.WarningWriterOptions{})
	config := &rest.Config{Host: echo.URL, WarningHandler: warnings}
	config.ContentType = "application/json"
	config.Wrap(transport.Wrapper(transport.Options{}))

	settings := &corev1.ConfigMap{Data: map[string]string{"unset_k8s_io__debug": "true"}}
	configMaps := corev1client.NewForConfigOrDie(config).ConfigMaps("default")
	stored, _ := configMaps.Create(context.Background(), settings, metav1.CreateOptions{})
	fmt.Println(stored.Data)
	fmt.Println("warned:", warnings.WarningCount() > 0)
	// Output:
	// map[unset_k8s_io__debug:true]
	// warned: true
}
