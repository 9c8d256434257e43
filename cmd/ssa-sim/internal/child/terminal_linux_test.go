package child_test

import (
	"bufio"
	"fmt"
	"os"
	"os/exec"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"
)

// openTerminal returns the two ends of a new pseudo-terminal.
func openTerminal(t *testing.T) (keyboard, terminal *os.File) {
	keyboard, err := os.OpenFile("/dev/ptmx", os.O_RDWR, 0)
	if err != nil {
		t.Skipf("there are no pseudo-terminals: %v", err)
	}
	t.Cleanup(func() { _ = keyboard.Close() })
	require.NoError(t, unix.IoctlSetPointerInt(int(keyboard.Fd()), unix.TIOCSPTLCK, 0))
	number, err := unix.IoctlGetInt(int(keyboard.Fd()), unix.TIOCGPTN)
	require.NoError(t, err)
	terminal, err = os.OpenFile(fmt.Sprint("/dev/pts/", number), os.O_RDWR|unix.O_NOCTTY, 0)
	require.NoError(t, err)
	t.Cleanup(func() { _ = terminal.Close() })
	return keyboard, terminal
}

func TestCtrlCArrivesOnce(t *testing.T) {
	for range 5 { // Two signals can merge into one, so a single run may miss the second.
		keyboard, terminal := openTerminal(t)
		parent := exec.CommandContext(t.Context(), os.Args[0], "parent")
		parent.Stdin = terminal
		parent.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Setctty: true}
		output, err := parent.StdoutPipe()
		require.NoError(t, err)
		require.NoError(t, parent.Start())
		lines := bufio.NewScanner(output)
		require.True(t, lines.Scan())
		_, err = keyboard.WriteString("\x03")
		require.NoError(t, err)
		require.True(t, lines.Scan())
		assert.Equal(t, "1", lines.Text())
		assert.NoError(t, parent.Wait())
	}
}
