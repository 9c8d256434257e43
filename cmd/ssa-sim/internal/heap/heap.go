// Package heap tunes the collector for a command that mostly runs for a tenth of a second.
package heap

import (
	"os"
	"runtime/debug"
)

// ballast is never touched, so it takes no memory, but the collector counts it and does not
// run in a short command. It is made before Kubernetes' packages are initialised, because
// this package's path sorts first.
var ballast = make([]byte, 48<<20)

// Limit has the collector work harder, rather than let the heap double, once a dump
// is so large that the heap nears a size in bytes. GOMEMLIMIT overrules it.
func Limit(size int64) {
	if os.Getenv("GOMEMLIMIT") == "" {
		debug.SetMemoryLimit(size + int64(len(ballast)))
	}
}

// Tighten lets the heap grow by less between two collections. Most of a large one is the text of a dump, which the
// collector need not scan, so that costs little. GOGC overrules it.
func Tighten() {
	const percent = 70
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(percent)
	}
}
