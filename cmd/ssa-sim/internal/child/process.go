package child

import (
	"context"
	"errors"
	"os/exec"
	"syscall"
	"time"
)

// jobGrace is how long a background job may keep the output of a command that has ended.
const jobGrace = time.Second

func (s *session) process(words []string) *exec.Cmd {
	process := exec.Command(words[0], words[1:]...)
	process.Env = s.env
	process.WaitDelay = jobGrace
	return process
}

// run passes signals on to a process, and kills it if the context ends.
func (s *session) run(ctx context.Context, process *exec.Cmd) (Exit, error) {
	running, err := start(process)
	if err != nil {
		return Exit{}, err
	}
	s.watchdog.watch(running)
	if s.Rehearsal {
		defer running.kill()
	}
	done := make(chan error, 1)
	go func() { done <- process.Wait() }()
	for {
		select {
		case received := <-s.signals:
			running.pass(received)
		case <-ctx.Done():
			running.kill()
			<-done
			return Exit{}, context.Cause(ctx)
		case err := <-done:
			return exitOf(process, err)
		}
	}
}

func exitOf(process *exec.Cmd, err error) (Exit, error) {
	if errors.Is(err, exec.ErrWaitDelay) {
		return Exit{LeftJob: true}, nil
	}
	if !errors.As(err, new(*exec.ExitError)) {
		return Exit{}, err
	}
	if status, ok := process.ProcessState.Sys().(syscall.WaitStatus); ok && status.Signaled() {
		return Exit{Status: 128 + int(status.Signal()), Signaled: true}, nil
	}
	return Exit{Status: process.ProcessState.ExitCode()}, nil
}
