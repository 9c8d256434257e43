package child

import (
	"os"
	"os/exec"
)

// A job is a process that has been started.
type job struct{ process *os.Process }

func start(process *exec.Cmd) (job, error) {
	err := process.Start()
	return job{process.Process}, err
}

// pass does nothing: Windows sends Ctrl-C, and the closing of a console, to each of its processes.
func (job) pass(os.Signal) {}

func (j job) kill() { _ = j.process.Kill() } // It may just have ended.

// A watchdog does nothing on Windows.
type watchdog struct{}

func startWatchdog(string) watchdog { return watchdog{} }

func (watchdog) watch(job) {}

func (watchdog) dismiss() {}
