// Command program recovers a panic outside a test binary.
package main

import (
	"fmt"

	"github.com/ssa-sim/ssa-sim/sim/internal/panics"
)

func plantedPanic() (err error) {
	defer func() { err = panics.Report(recover()) }()
	panic("planted")
}

func main() {
	fmt.Println("survived:", plantedPanic())
}
