package printable

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestNothingActsOnATerminal(t *testing.T) {
	assert.Equal(t, "naïve 👩\u200d💻", Text("naïve 👩\u200d💻"))
	assert.Equal(t, `a\x1b[2J\n\u202e`, Text("a\x1b[2J\n\u202e"))
	assert.Equal(t, "a\n  b\\r", Lines("a\nb\r\n", "  "))
	assert.Equal(t, `"a\u009b"`, JSON([]byte("\"a\u009b\"")))
	assert.Equal(t, `"a"`, JSON([]byte(`"a"`)))
}
