package heap

import (
	"runtime/debug"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestTheUsersOwnLimitOutranksOurs(t *testing.T) {
	before := debug.SetMemoryLimit(-1)
	defer debug.SetMemoryLimit(before)
	t.Setenv("GOMEMLIMIT", "1GiB")
	Limit(1 << 40)
	assert.Equal(t, before, debug.SetMemoryLimit(-1))
	t.Setenv("GOMEMLIMIT", "")
	Limit(1 << 40)
	assert.EqualValues(t, 1<<40+len(ballast), debug.SetMemoryLimit(-1))
}

func TestTheUsersOwnGrowthOutranksOurs(t *testing.T) {
	defer debug.SetGCPercent(debug.SetGCPercent(400))
	t.Setenv("GOGC", "400")
	Tighten()
	assert.Equal(t, 400, debug.SetGCPercent(400))
	t.Setenv("GOGC", "")
	Tighten()
	assert.Less(t, debug.SetGCPercent(400), 100)
}
