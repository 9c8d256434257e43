// Command compare replays marker-free scenarios on the simulator and on a real
// API server, and prints the differences. It exits with 1 if there are any.
//
//	go run ./conformance/compare -kubeconfig "$(scripts/control-plane start /tmp/server)" FILE...
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"

	"k8s.io/client-go/tools/clientcmd"

	"github.com/ssa-sim/ssa-sim/sim/conformance"
	"github.com/ssa-sim/ssa-sim/sim/scenario"
)

func main() {
	kubeconfig := flag.String("kubeconfig", "", "a server that is there for tests; the current context is never used")
	flag.Parse()
	os.Exit(run(*kubeconfig, flag.Args()))
}

func run(kubeconfig string, files []string) (status int) {
	differing, err := compare(kubeconfig, files)
	if err != nil {
		fmt.Fprintln(os.Stderr, "compare:", err.Error())
		return 2
	}
	fmt.Printf("%d of %d scenarios agree\n", len(files)-differing, len(files))
	return min(differing, 1)
}

func compare(kubeconfig string, files []string) (differing int, err error) {
	if kubeconfig == "" || len(files) == 0 {
		return 0, errors.New("usage: compare -kubeconfig FILE SCENARIO")
	}
	config, err := clientcmd.BuildConfigFromFlags("", kubeconfig)
	if err != nil {
		return 0, err
	}
	for _, file := range files {
		s, err := scenario.Load(file)
		if err != nil {
			return 0, err
		}
		differences, err := conformance.Compare(context.Background(), config, s)
		if err != nil {
			return 0, fmt.Errorf("%s: %w", file, err)
		}
		for _, difference := range differences {
			fmt.Printf("%s: %v\n", file, difference)
		}
		differing += min(len(differences), 1)
	}
	return differing, nil
}
