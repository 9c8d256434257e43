//go:build unix

package child

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"syscall"

	"golang.org/x/sys/unix"
)

// A job is a process that has been started, with its group if it has one of its own.
type job struct {
	process  *os.Process
	hasGroup bool
}

// start arranges that the process gets each signal once.
//
// A terminal sends Ctrl-C to every process of its foreground group. The process must stay in our group to use the
// terminal, so it has had that signal already. Without a terminal it gets a group of its own, and so a signal to our
// group reaches it only through us.
func start(process *exec.Cmd) (job, error) {
	_, hasTerminal := foregroundGroup()
	process.SysProcAttr = &syscall.SysProcAttr{Setpgid: !hasTerminal}
	err := process.Start()
	return job{process: process.Process, hasGroup: !hasTerminal}, err
}

func (j job) pass(received os.Signal) {
	if j.hasGroup {
		_ = syscall.Kill(-j.process.Pid, received.(syscall.Signal)) // It may just have ended.
		return
	}
	foreground, _ := foregroundGroup()
	fromKeyboard := (received == os.Interrupt || received == syscall.SIGQUIT) && foreground == syscall.Getpgrp()
	if !fromKeyboard {
		_ = j.process.Signal(received) // It may just have ended.
	}
}

func (j job) kill() { j.pass(os.Kill) }

// foregroundGroup returns the process group that the controlling terminal sends its signals to.
func foregroundGroup() (group int, hasTerminal bool) {
	terminal, err := os.Open("/dev/tty")
	if err != nil {
		return 0, false
	}
	defer func() { _ = terminal.Close() }()
	group, err = unix.IoctlGetInt(int(terminal.Fd()), unix.TIOCGPGRP)
	return group, err == nil
}

// A watchdog is a shell that cleans up if we are killed, which it learns from the end of its input. Where there is no
// shell, it does nothing.
type watchdog struct {
	shell *exec.Cmd
	input io.Writer
}

const watchdogScript = `while read -r line; do target=$line; done; kill -s KILL -- "$target"; rm -rf "$1"`

func startWatchdog(folder string) watchdog {
	shell := exec.Command("/bin/sh", "-c", watchdogScript, "ssa-sim-watchdog", folder)
	shell.SysProcAttr = &syscall.SysProcAttr{Setpgid: true} // A signal to our group must leave it alive.
	input, err := shell.StdinPipe()
	if err != nil || shell.Start() != nil {
		return watchdog{input: io.Discard}
	}
	return watchdog{shell: shell, input: input}
}

// watch names the job to kill, in place of any earlier one.
func (w watchdog) watch(j job) {
	target := j.process.Pid
	if j.hasGroup {
		target = -target
	}
	_, _ = fmt.Fprintln(w.input, target) // A watchdog that has gone cannot help.
}

func (w watchdog) dismiss() {
	if w.shell != nil {
		_ = w.shell.Process.Kill()
		_ = w.shell.Wait()
	}
}
