package conformance

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
	"github.com/ssa-sim/ssa-sim/internal/testing/fixture"
)

// BenchmarkGrowth has no peer, which would take hours. Its check is that the one change arrives.
func BenchmarkGrowth(b *testing.B) {
	for _, series := range []struct {
		name  string
		build func(testing.TB, int) workload
		sizes []int
	}{
		{"list", listWorkload, []int{1000, 10_000, 100_000}},
		{"map", mapWorkload, []int{1000, 10_000, 100_000}},
		{"managers", managersWorkload, []int{5, 50, 500}},
		{"depth", depthWorkload, []int{10, 100, 1000}},
	} {
		for i := 1; i < len(series.sizes); i++ {
			for _, size := range series.sizes[i-1 : i+1] {
				w := series.build(b, size)
				result, err := w.by(w.ours, w.live)
				require.NoError(b, err)
				require.False(b, jsonvalue.Equal(w.live["spec"], result["spec"]))
				fixture.Measure(b, fmt.Sprint(series.name, "-to-", series.sizes[i]), fmt.Sprint(size), w.runOurs())
				fixture.Measure(b, fmt.Sprint(series.name, "-to-", series.sizes[i], "-walk"), fmt.Sprint(size),
					w.runWalk())
			}
		}
	}
}
