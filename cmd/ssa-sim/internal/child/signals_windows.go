package child

import (
	"os"
	"os/exec"
)

// prepareSignals passes nothing on: Windows sends Ctrl-C, and the closing of a console, to each of its processes.
func prepareSignals(*exec.Cmd) (pass func(os.Signal)) {
	return func(os.Signal) {}
}
