package sim_test

import (
	"context"
	"fmt"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/ssa-sim/ssa-sim/sim"
)

func Example() {
	simulator, _ := sim.New(sim.Options{})
	apply := func(manager, ports string) {
		service := &unstructured.Unstructured{}
		_ = yaml.Unmarshal([]byte("{apiVersion: v1, kind: Service, metadata: {name: web}, spec: {ports: "+ports+"}}"),
			service)
		result, err := simulator.Do(context.Background(),
			sim.Request{Verb: sim.Apply, Object: service, Manager: manager})
		if err != nil {
			fmt.Println(result.Outcome, err)
			return
		}
		stored, _, _ := unstructured.NestedSlice(result.Object.Object, "spec", "ports")
		fmt.Println(result.Outcome, stored)
	}
	apply("helm", "[{port: 80}]")
	apply("operator", "[{port: 443, name: https}]")
	// Output:
	// created [map[port:80 protocol:TCP targetPort:80]]
	// rejected Service "web" is invalid: spec.ports[0].name: Required value
}
