package parallel

import (
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestResultsAndErrorsComeInOrder(t *testing.T) {
	numbers, err := Map([]string{"1", "2", "3"}, strconv.Atoi)
	require.NoError(t, err)
	assert.Equal(t, []int{1, 2, 3}, numbers)
	_, err = Map([]string{"1", "first", "second"}, strconv.Atoi)
	assert.ErrorContains(t, err, "first")
}
