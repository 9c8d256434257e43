// Package panics keeps a recovered panic from going unnoticed.
package panics

import (
	"fmt"
	"log"
	"runtime/debug"
	"testing"
)

// Report logs a recovered panic with its stack, and returns it as an error. It must be called from the deferred
// function that recovered, while the stack still shows where the panic began.
//
// In a test binary it ends the process instead, because a test that expects a refusal would accept the error.
func Report(cause any) error {
	err := fmt.Errorf("the request caused a panic: %v", cause)
	report := fmt.Sprintf("ssa-sim: %v\n%s", err, debug.Stack())
	if testing.Testing() {
		crash(report)
	}
	log.Print(report)
	return err
}

// crash panics in a goroutine of its own, where neither net/http nor a test can recover.
func crash(report string) {
	go panic(report)
	select {}
}
