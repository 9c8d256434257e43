//go:build unix

package child

import (
	"os"
	"os/exec"
	"syscall"

	"golang.org/x/sys/unix"
)

// prepareSignals returns a function that passes a signal on, so that the process gets each signal once.
//
// A terminal sends Ctrl-C to every process of its foreground group. The process must stay in our group to use the
// terminal, so it has had that signal already. Without a terminal it gets a group of its own, and so a signal to our
// group reaches it only through us.
func prepareSignals(process *exec.Cmd) (pass func(os.Signal)) {
	if _, hasTerminal := foregroundGroup(); !hasTerminal {
		process.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
		return func(received os.Signal) {
			_ = syscall.Kill(-process.Process.Pid, received.(syscall.Signal)) // It may just have ended.
		}
	}
	return func(received os.Signal) {
		foreground, _ := foregroundGroup()
		fromKeyboard := (received == os.Interrupt || received == syscall.SIGQUIT) && foreground == syscall.Getpgrp()
		if !fromKeyboard {
			_ = process.Process.Signal(received) // It may just have ended.
		}
	}
}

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
