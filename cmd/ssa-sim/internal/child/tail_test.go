package child_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ssa-sim/ssa-sim/cmd/ssa-sim/internal/child"
)

func TestOnlyTheEndOfLongOutputIsKept(t *testing.T) {
	var tail child.Tail
	for i := range 200_000 {
		_, err := fmt.Fprintln(&tail, "line", i)
		require.NoError(t, err)
	}
	assert.Less(t, len(tail.String()), 1<<20)
	lines := strings.Split(child.LastLines(tail.String()), "\n")
	assert.Len(t, lines, 15)
	assert.Equal(t, "line 199999", lines[14])
}

func TestALongLineIsCutBetweenCharacters(t *testing.T) {
	assert.Equal(t, "…"+strings.Repeat("é", 1499)+".", child.LastLines(strings.Repeat("é", 5000)+"."))
}
