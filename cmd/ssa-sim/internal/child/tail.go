package child

import (
	"slices"
	"strings"
)

// tailSize is far more than is shown, so that a Secret's value is still recognized where the shown part begins.
const tailSize = 256 << 10

// A Tail keeps the end of what is written to it. The zero value is ready to use.
type Tail struct{ kept []byte }

func (t *Tail) Write(data []byte) (int, error) {
	t.kept = append(t.kept, data...)
	if len(t.kept) > 2*tailSize {
		t.kept = slices.Clone(t.kept[len(t.kept)-tailSize:])
	}
	return len(data), nil
}

func (t *Tail) String() string { return string(t.kept) }

// LastLines returns as much of the end of some output as a report has room for.
func LastLines(output string) string {
	const mostLines, mostBytes = 15, 3000
	lines := strings.Split(strings.TrimSpace(output), "\n")
	end := strings.Join(lines[max(len(lines)-mostLines, 0):], "\n")
	if len(end) > mostBytes {
		end = "…" + end[len(end)-mostBytes:]
	}
	return strings.ToValidUTF8(end, "")
}
