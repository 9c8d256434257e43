package protocol_test

import (
	"context"
	"fmt"
	"net/http/httptest"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	corev1apply "k8s.io/client-go/applyconfigurations/core/v1"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"

	"github.com/ssa-sim/ssa-sim/escape"
	"github.com/ssa-sim/ssa-sim/sim"
	"github.com/ssa-sim/ssa-sim/sim/server"
	"github.com/ssa-sim/ssa-sim/transport"
)

func Example() {
	// A stand-in for a stock cluster, which knows nothing of markers.
	simulator, _ := sim.New(sim.Options{Syntax: escape.Syntax{Mode: escape.Off}})
	stock := httptest.NewServer(server.New(simulator, server.Options{}))
	defer stock.Close()

	config := &rest.Config{Host: stock.URL}
	config.Wrap(transport.Wrapper(transport.Options{}))

	configMaps := corev1client.NewForConfigOrDie(config).ConfigMaps("default")
	apply := func(manager string, force bool, data map[string]string) {
		settings := corev1apply.ConfigMap("settings", "default").WithData(data)
		stored, err := configMaps.Apply(context.Background(), settings,
			metav1.ApplyOptions{FieldManager: manager, Force: force})
		fmt.Println(stored.Data, err)
	}
	apply("helm", false, map[string]string{"mode": "fast", "debug": "on"})
	apply("security", true, map[string]string{"unset_k8s_io__debug": "true"})
	apply("helm", false, map[string]string{"mode": "fast", "debug": "on"})
	// Output:
	// map[debug:on mode:fast] <nil>
	// map[mode:fast] <nil>
	// map[] Apply failed with 1 conflict: conflict with "security": .data.debug
}
